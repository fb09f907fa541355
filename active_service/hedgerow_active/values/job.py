"""A training job, and how long work tells of its progress."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

OnProgress = Callable[[str, float], None]  # is told the stage, and how much of it is done, from 0 to 1


def unwatched(stage: str, done: float) -> None:
    """For work whose progress nobody follows."""


class JobState(IntEnum):
    QUEUED = 1
    RUNNING = 2
    SUCCEEDED = 3
    FAILED = 4
    CANCELLED = 5
    INTERRUPTED = 6


UNFINISHED = (JobState.QUEUED, JobState.RUNNING)


@dataclass(frozen=True)
class Progress:
    stage: str
    done: float


@dataclass(frozen=True)
class Job:
    id: str
    name: str
    state: JobState
    created: str
    progress: Progress | None = None
    model: str = ""
    error: str = ""
    reason: str = ""
