"""How long to wait for a partner, and when to ask again."""

import time
from collections.abc import Callable
from typing import Protocol, TypeVar

from hedgerow_active.peers.diagnosis import diagnose
from hedgerow_active.peers.links import Link
from hedgerow_common.errors import DeniedError, StaleError, UnavailableError

Result = TypeVar("Result")
Progress = Callable[[str, float], None]

_SILENCE_SECONDS = 20
_OUTAGE_SECONDS = 25
_ROWS_A_SECOND = 500_000


class Patience(Protocol):
    def seconds(self, rows: int = 0) -> float:
        """How long one answer about so many rows may take."""

    def attempt(self, link: Link, step: Callable[[], Result]) -> Result: ...

    def progress(self, stage: str, done: float) -> None: ...


class Deadline:
    """For a caller who is waiting: one try, within the time that it gave."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def seconds(self, rows: int = 0) -> float:
        return self._end - time.monotonic()

    def attempt(self, link: Link, step: Callable[[], Result]) -> Result:
        return step()

    def progress(self, stage: str, done: float) -> None:
        """Nobody watches a single request."""


class Persistence:
    """For jobs and whole tables: ride out a short outage, and give up on a long one within a minute."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def seconds(self, rows: int = 0) -> float:
        return _SILENCE_SECONDS + rows / _ROWS_A_SECOND

    def progress(self, stage: str, done: float) -> None:
        self._progress(stage, done)

    def attempt(self, link: Link, step: Callable[[], Result]) -> Result:
        began, pause, last_fault = None, 0.1, None
        while True:
            try:
                return step()
            except StaleError:
                raise
            except UnavailableError as error:
                began = began or time.monotonic()
                if time.monotonic() - began > _OUTAGE_SECONDS:
                    raise UnavailableError(f"{error} Gave up after {_OUTAGE_SECONDS} seconds of trying.") from None
            self.progress(f"waiting for {link.peer.name}", (time.monotonic() - began) / _OUTAGE_SECONDS)
            fault = diagnose(link.state.home, link.peer)
            # A server that dies during the handshake looks once like one that does not trust us.
            if fault and not fault.may_pass and fault == last_fault:
                raise DeniedError(f"{link.peer.name}: {fault.name}. {fault.advice}")
            time.sleep(pause)
            link.reconnect()
            pause, last_fault = min(2 * pause, 2), fault
