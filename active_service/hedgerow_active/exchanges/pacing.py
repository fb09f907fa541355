"""Hiding how long work on labels takes, when a partner is waiting for what follows it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_STRETCH = 4


@contextmanager
def paced(seconds: float) -> Iterator[None]:
    """The block ends after just so long, whether or not it fails.

    `seconds` must follow from public sizes, and be several times what the work needs. A machine that is too slow for
    that gets four times as long, or sixteen, and so on.
    """
    started = time.monotonic()
    try:
        yield
    finally:
        while time.monotonic() > started + seconds:
            seconds *= _STRETCH
        time.sleep(max(started + seconds - time.monotonic(), 0))
