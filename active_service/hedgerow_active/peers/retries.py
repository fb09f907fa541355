"""How long to wait for a partner, and when to ask again."""

import time
from collections.abc import Callable
from typing import Protocol, TypeVar

from hedgerow_active.peers.links import Link
from hedgerow_active.values.job import OnProgress
from hedgerow_common.errors import DeniedError, StaleError, UnavailableError

Result = TypeVar("Result")

_SILENCE_SECONDS = 20
_OUTAGE_SECONDS = 25
_ROWS_A_SECOND = 500_000
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 2


class RetryPolicy(Protocol):
    def seconds(self, rows: int = 0) -> float:
        """How long one answer about so many rows may take."""

    def attempt(self, link: Link, step: Callable[[], Result]) -> Result: ...

    def progress(self, stage: str, done: float) -> None: ...


class OneTry:
    """For a caller who is waiting: every answer must come within the time that it gave."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def seconds(self, rows: int = 0) -> float:
        return self._end - time.monotonic()

    def attempt(self, link: Link, step: Callable[[], Result]) -> Result:
        return step()

    def progress(self, stage: str, done: float) -> None:
        """Nobody watches a single request."""


class Retrying:
    """For jobs and whole tables: ride out a short outage, and give up on a long one within a minute."""

    def __init__(self, on_progress: OnProgress) -> None:
        self._on_progress = on_progress

    def seconds(self, rows: int = 0) -> float:
        return _SILENCE_SECONDS + rows / _ROWS_A_SECOND

    def progress(self, stage: str, done: float) -> None:
        self._on_progress(stage, done)

    def attempt(self, link: Link, step: Callable[[], Result]) -> Result:
        outage_began = None
        last_fault = None
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                return step()
            except StaleError:  # the same question would fail again
                raise
            except UnavailableError as error:
                outage_began = outage_began or time.monotonic()
                waited = time.monotonic() - outage_began
                if waited > _OUTAGE_SECONDS:
                    raise UnavailableError(f"{error} Gave up after {_OUTAGE_SECONDS} seconds of trying.") from None
            self.progress(f"waiting for {link.peer.name}", waited / _OUTAGE_SECONDS)
            fault = link.diagnose()
            # A server that dies during the handshake looks once like one that does not trust us.
            if fault and not fault.may_pass and fault == last_fault:
                raise DeniedError(f"{link.peer.name}: {fault.name}. {fault.advice}")
            last_fault = fault
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            link.reconnect()
