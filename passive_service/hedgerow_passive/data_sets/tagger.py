"""Computes missing tags in a process of its own, so that the service goes on answering."""

import time
from collections.abc import Callable

from hedgerow_common.errors import StaleError
from hedgerow_common.runtime.background import Background
from hedgerow_common.runtime.cluster import runner_for
from hedgerow_common.runtime.telemetry import explain, log
from hedgerow_common.storage.home import Home
from hedgerow_passive.access import grants
from hedgerow_passive.access.grants import Grant
from hedgerow_passive.data_sets.tags import Tags
from hedgerow_passive.store.state import State

_LOG_SECONDS = 10
_RETRY_SECONDS = 10


class Tagger:
    def __init__(self, state: State) -> None:
        self._state = state
        self._process: Background | None = None
        self._not_before = 0.0

    def look(self) -> None:
        if self._process and self._process.exit_code is not None:
            self._not_before = time.monotonic() + (_RETRY_SECONDS if self._process.exit_code else 0)
            self.stop()
        if not self._process and time.monotonic() >= self._not_before and _missing(self._state):
            self._process = Background(_compute_missing, self._state.home, niceness=19)

    def stop(self) -> None:
        if self._process:
            self._process.stop()
            self._process = None


def _missing(state: State) -> list[tuple[Grant, Tags]]:
    in_force = [grant for grant in grants.every(state) if not grant.expired]
    wanted = [(grant, tags) for grant in in_force for tags in grants.current_tags(state, grant)]
    return sorted(
        (pair for pair in wanted if not pair[1].ready and pair[1].snapshot.is_whole),
        key=lambda pair: pair[1].snapshot.rows,
    )


def _compute_missing(home: Home, _: object) -> int:
    state = State(home)
    try:
        with runner_for(home.settings) as run:
            while missing := _missing(state):
                grant, tags = missing[0]
                try:
                    ready = (
                        other for other in grants.current_tags(state, grant) if other.ready and other.snapshot.is_whole
                    )
                    tags.compute(run, _reporter(state, grant, tags), next(ready, None))
                except (FileNotFoundError, StaleError):
                    if tags in [tags for _, tags in _missing(state)[:1]]:
                        raise
                else:
                    log.info("tags ready", peer=grant.peer, data_set=grant.data_set, rows=tags.snapshot.rows)
    except Exception as error:
        log.error("tags failed", reason=explain(error).reason)
        return 1
    return 0


def _reporter(state: State, grant: Grant, tags: Tags) -> Callable[[float], None]:
    """Logs progress now and then, and gives way to tags that are wanted sooner."""
    last = time.monotonic()

    def report(done: float) -> None:
        nonlocal last
        if done < 1 and time.monotonic() - last > _LOG_SECONDS:
            last = time.monotonic()
            log.info("computing tags", peer=grant.peer, data_set=grant.data_set, done=round(done, 3))
            if tags not in [tags for _, tags in _missing(state)[:1]]:
                raise StaleError("These tags are no longer the next ones wanted.")

    return report
