"""A child process that does one step of each job, and the service's end of it."""

import gc
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing import reduction
from multiprocessing.connection import Connection
from typing import IO, Any

import pyarrow as pa

from hedgerow_active.values.job import OnProgress, Progress
from hedgerow_common.errors import HedgerowError
from hedgerow_common.runtime import collector
from hedgerow_common.runtime.background import Background, Work
from hedgerow_common.runtime.telemetry import explain
from hedgerow_common.storage.home import Home

_PROGRESS_SECONDS = 0.1
_POLL_SECONDS = 0.1

# It is given an order and an open file, both from the service, and gives a result for the service.
Step = Callable[[Any, IO[bytes], OnProgress], Any]


@dataclass(frozen=True)
class _Done:
    result: Any


class Worker:
    """The service's end. The process runs `work`, which is to call `take_orders`."""

    def __init__(self, work: Work, home: Home, niceness: int) -> None:
        self._start = partial(Background, work, home, niceness)
        self._process = self._start()

    def run(self, order: Any, file: IO[bytes], is_wanted: Callable[[], bool], on_progress: OnProgress) -> Any | None:
        """The step's result, or None if it stopped being wanted first, and the process was killed."""
        self.revive()
        pipe = self._process.pipe
        try:
            pipe.send(order)
            reduction.send_handle(pipe, file.fileno(), 0)
            while is_wanted():
                if not pipe.poll(_POLL_SECONDS):
                    continue
                match pipe.recv():
                    case Progress(stage, done):
                        on_progress(stage, done)
                    case HedgerowError() as error:
                        raise error
                    case _Done(result):
                        return result
        except (EOFError, OSError):
            self.stop()
            raise HedgerowError("The training process was killed, perhaps for lack of memory.") from None
        self.stop()
        return None

    def revive(self) -> None:
        if self._process.exit_code is not None:
            self._process = self._start()

    def stop(self) -> None:
        self._process.stop()


def take_orders(pipe: Connection, step: Step) -> int:
    """The process's end, which goes on until it is killed."""
    collector.resume()
    while True:
        _take_order(pipe, step)
        gc.collect()  # no partner's buckets outlive the job
        pa.default_memory_pool().release_unused()


def _take_order(pipe: Connection, step: Step) -> None:
    order = pipe.recv()
    with os.fdopen(reduction.recv_handle(pipe), "r+b", buffering=0) as file:
        try:
            pipe.send(_Done(step(order, file, _Reporter(pipe))))
        except Exception as error:
            pipe.send(explain(error))


class _Reporter:
    """Passes on each new stage at once, and progress within one a few times a second."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._lock = threading.Lock()
        self._stage = ""
        self._sent_at = 0.0

    def __call__(self, stage: str, done: float) -> None:
        with self._lock:
            if stage != self._stage or time.monotonic() - self._sent_at > _PROGRESS_SECONDS:
                self._stage = stage
                self._sent_at = time.monotonic()
                self._pipe.send(Progress(stage, float(done)))
