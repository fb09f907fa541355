"""Locks between a home's processes. Whoever has to wait for one says so."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

OnWait = Callable[[str], None]  # is told what is being waited for
QUIET_SECONDS = 1


def silently(_: str) -> None:
    """For a service, which has nobody to tell."""


@contextmanager
def holding(path: Path, on_wait: OnWait, what: str) -> Iterator[None]:
    lock = FileLock(path, mode=0o600)
    try:
        lock.acquire(timeout=QUIET_SECONDS)
    except Timeout:
        on_wait(what)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def if_free(path: Path) -> Iterator[bool]:
    """Whether the lock was free, in which case it is now held."""
    lock = FileLock(path, mode=0o600)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()
