"""The two processes that do a job's work, and the service's end of each.

One asks the partners as soon as a job is submitted. The other trains, a job at a time, and under the root exchange
never calls a partner. So no partner can see when work on labels begins or ends, for this job or the one before it.
"""

import gc
import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from multiprocessing import reduction
from multiprocessing.connection import Connection
from typing import IO, NamedTuple

import pyarrow as pa

from hedgerow_active.peers.retries import Progress
from hedgerow_active.store.active_store import State
from hedgerow_common.errors import HedgerowError
from hedgerow_common.rpc.status import error_for
from hedgerow_common.runtime.background import Background, Work
from hedgerow_common.runtime.cluster import runner_for
from hedgerow_common.runtime.telemetry import explain
from hedgerow_common.storage.home import Home
from hedgerow_common.v1 import model_service_pb2 as pb

_PROGRESS_SECONDS = 0.1
_POLL_SECONDS = 0.1


class Order(NamedTuple):
    job: str
    request_id: str
    settings: bytes


# A process's part of a job. It is given the file of the partners' answers, to write or read, if the job has one.
Step = Callable[[State, Order, IO[bytes] | None, Progress], bytes]


class Worker:
    """The service's end."""

    def __init__(self, work: Work, home: Home, niceness: int) -> None:
        self._start = partial(Background, work, home, niceness)
        self._process = self._start()

    def run(
        self, order: Order, answers: IO[bytes] | None, is_wanted: Callable[[], bool], progress: Progress
    ) -> bytes | None:
        """The step's result, or None if it stopped being wanted first, and the process was killed."""
        self.revive()
        pipe = self._process.pipe
        try:
            pipe.send((order, answers is not None))
            if answers is not None:
                reduction.send_handle(pipe, answers.fileno(), 0)
            while is_wanted():
                match pipe.recv() if pipe.poll(_POLL_SECONDS) else None:
                    case ("progress", stage, done):
                        progress(stage, done)
                    case ("failed", reason, message):
                        raise error_for(reason, message)
                    case ("done", result):
                        return bytes(result)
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


def ask_partners(home: Home, pipe: Connection) -> int:
    # Imported here and below, so that the service itself does not load what only these processes need.
    from hedgerow_active.training.asking import exchange
    from hedgerow_common.warm_up import warm_exchange

    def step(state: State, order: Order, answers: IO[bytes] | None, progress: Progress) -> bytes:
        settings = pb.TrainSettings.FromString(order.settings)
        answered = exchange(state, settings, state.upload_folder / order.job, progress, order.request_id)
        if answers is not None:
            answered.save(answers)
        return b""

    warm_exchange()
    return _take_orders(State(home), pipe, step)


def train_models(home: Home, pipe: Connection) -> int:
    from hedgerow_active.app.start_up import warm_up
    from hedgerow_active.training.asking import Answers
    from hedgerow_active.training.fitting import train, train_per_node

    def step(state: State, order: Order, answers: IO[bytes] | None, progress: Progress) -> bytes:
        settings, upload = pb.TrainSettings.FromString(order.settings), state.upload_folder / order.job
        with runner_for(home.settings) as run:
            if answers is None:
                model = train_per_node(state, settings, upload, run, progress, order.request_id)
            else:
                model = train(home.settings, settings, upload, Answers.load(answers), run, progress)
        model.save(state.model_folder / order.job)
        return model.description.SerializeToString()

    warm_up()
    return _take_orders(State(home), pipe, step)


def _take_orders(state: State, pipe: Connection, step: Step) -> int:
    while True:
        order, has_answers = pipe.recv()
        with ExitStack() as stack:
            answers = stack.enter_context(os.fdopen(reduction.recv_handle(pipe), "r+b", 0)) if has_answers else None
            try:
                pipe.send(("done", step(state, order, answers, _Reporter(pipe))))
            except Exception as error:
                explained = explain(error)
                pipe.send(("failed", explained.reason, str(explained)))
                del explained
        gc.collect()  # no partner's buckets outlive the job
        pa.default_memory_pool().release_unused()


class _Reporter:
    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._lock = pipe, threading.Lock()
        self._stage, self._sent = "", 0.0

    def __call__(self, stage: str, done: float) -> None:
        with self._lock:
            if stage != self._stage or time.monotonic() - self._sent > _PROGRESS_SECONDS:
                self._stage, self._sent = stage, time.monotonic()
                self._pipe.send(("progress", stage, float(done)))
