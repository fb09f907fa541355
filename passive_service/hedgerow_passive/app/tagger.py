"""Computes missing tags in a process of its own, so that the service goes on answering."""

import time
from collections.abc import Callable

from hedgerow_common.errors import StaleError
from hedgerow_common.runtime.background import Background
from hedgerow_common.runtime.cluster import runner_for
from hedgerow_common.runtime.runner import Runner
from hedgerow_common.runtime.telemetry import explain, log
from hedgerow_common.storage.home import Home
from hedgerow_passive.access.grant_tags import GrantTags, MissingTags
from hedgerow_passive.app.assembly import Assembly
from hedgerow_passive.store.passive_store import PassiveStore

_LOG_SECONDS = 10
_RETRY_SECONDS = 10


class Tagger:
    def __init__(self, home: Home, grant_tags: GrantTags) -> None:
        self._home = home
        self._grant_tags = grant_tags
        self._process: Background | None = None
        self._not_before = 0.0

    def look(self) -> None:
        """Start the process if tags are missing, unless it is running or has just failed."""
        if self._process:
            exit_code = self._process.exit_code
            if exit_code is None:
                return
            if exit_code != 0:
                self._not_before = time.monotonic() + _RETRY_SECONDS
            self.stop()
        if time.monotonic() >= self._not_before and self._grant_tags.next_missing():
            self._process = Background(_compute_all, self._home, niceness=19)

    def stop(self) -> None:
        if self._process:
            self._process.stop()
            self._process = None


def _compute_all(home: Home, _: object) -> int:
    """The process's work. Gives its exit code."""
    grant_tags = Assembly(home, PassiveStore(home)).grant_tags
    try:
        with runner_for(home.settings) as run:
            while missing := grant_tags.next_missing():
                _compute(grant_tags, missing, run)
    except Exception as error:
        log.error("tags failed", reason=explain(error).reason)
        return 1
    return 0


def _compute(grant_tags: GrantTags, missing: MissingTags, run: Runner) -> None:
    try:
        grant_tags.compute_missing(missing, run, _reporter(grant_tags, missing))
    except (FileNotFoundError, StaleError):
        if _is_next(grant_tags, missing):  # or else a command has changed what is wanted, which is no failure
            raise
    else:
        grant = missing.grant
        log.info("tags ready", peer=grant.peer, data_set=grant.data_set, rows=missing.tags.snapshot.rows)


def _is_next(grant_tags: GrantTags, missing: MissingTags) -> bool:
    wanted = grant_tags.next_missing()
    return wanted is not None and wanted.tags == missing.tags


def _reporter(grant_tags: GrantTags, missing: MissingTags) -> Callable[[float], None]:
    """Logs progress now and then, and gives way to tags that are wanted sooner."""
    grant = missing.grant
    last = time.monotonic()

    def report(done: float) -> None:
        nonlocal last
        if done < 1 and time.monotonic() - last > _LOG_SECONDS:
            last = time.monotonic()
            log.info("computing tags", peer=grant.peer, data_set=grant.data_set, done=round(done, 3))
            if not _is_next(grant_tags, missing):
                raise StaleError("Other tags are wanted sooner.")

    return report
