"""Python's garbage collector, in a process that imports much and then runs for long."""

import gc


def pause() -> None:
    """While the process starts. Nearly all that it makes then will last, so collecting only slows it."""
    gc.disable()


def resume() -> None:
    """Once it has started. What it has made is set aside, or each full collection would walk all that was imported."""
    gc.freeze()
    gc.enable()
