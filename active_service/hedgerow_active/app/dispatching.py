"""The two threads that hand queued jobs to their processes: one for the exchanges, and one for training."""

import tempfile
import threading
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

from hedgerow_active.app.callers import new_request_id
from hedgerow_active.app.job_steps import Order, ask_partners, train_models
from hedgerow_active.app.jobs import JobQueue
from hedgerow_active.app.workers import Worker
from hedgerow_active.exchanges import exchange_named
from hedgerow_common.runtime.telemetry import explain, log
from hedgerow_common.storage.home import Home

# Training gives way to an exchange, whose pace would otherwise show whether trees are growing beside it.
_ASKING_NICENESS = 2
_TRAINING_NICENESS = 10


@dataclass(frozen=True)
class _Ready:
    """A job that can be trained."""

    order: Order
    answers: IO[bytes]  # a file with no name


class Dispatcher:
    def __init__(self, home: Home, jobs: JobQueue, model_folder: Path) -> None:
        self._jobs = jobs
        self._model_folder = model_folder
        self._changed = jobs.changed  # which also guards the next four
        self._ready: dict[str, _Ready] = {}
        self._running = ""
        self._draining = False
        self._stopped = False
        self._asker = Worker(ask_partners, home, _ASKING_NICENESS)
        self._trainer = Worker(train_models, home, _TRAINING_NICENESS)
        self._asking = threading.Thread(target=self._ask_in_turn, daemon=True)
        self._training = threading.Thread(target=self._train_in_turn, daemon=True)

    def start(self) -> None:
        self._jobs.recover()
        self._asking.start()
        self._training.start()

    def drain(self, seconds: float) -> None:
        """Start nothing new, and give the running job this long to finish. Queued jobs wait for the next start."""
        with self._changed:
            self._draining = True
            self._changed.notify_all()
        if self._training.is_alive():
            self._training.join(seconds)
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
        for thread in (self._asking, self._training):
            if thread.is_alive():
                thread.join()
        self._asker.stop()
        self._trainer.stop()

    def _is_wanted(self, job: str) -> bool:
        if self._stopped or (self._draining and job != self._running):
            return False
        return self._jobs.is_unfinished(job)

    def _ask_in_turn(self) -> None:
        while job := self._next_to_ask():
            try:
                self._ask(job)
            except Exception as error:
                self._jobs.fail(job, explain(error))
            if not self._draining:
                self._asker.revive()

    def _next_to_ask(self) -> str | None:
        with self._changed:
            while not self._stopped:
                unfinished = self._jobs.unfinished()
                for ended in self._ready.keys() - {*unfinished, self._running}:
                    self._forget(ended)
                for job in unfinished:
                    if job not in self._ready and self._is_wanted(job):
                        return job
                self._changed.wait()
        return None

    def _ask(self, job: str) -> None:
        order = Order(job, new_request_id(), self._jobs.settings(job), self._jobs.upload(job))
        log.info("job started", job=job, request_id=order.request_id)
        answers = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (`_forget` closes it, or losing it does)
        if not exchange_named(order.settings.exchange).reveals_labels:
            outline = self._asker.run(order, answers, partial(self._is_wanted, job), partial(self._jobs.report, job))
            if outline is None:
                return
            order = replace(order, outline=outline)
        with self._changed:
            self._ready[job] = _Ready(order, answers)
            self._changed.notify_all()

    def _forget(self, job: str) -> None:
        ready = self._ready.pop(job, None)
        if ready:
            ready.answers.close()

    def _train_in_turn(self) -> None:
        while job := self._next_to_train():
            try:
                self._train(job)
            except Exception as error:
                self._jobs.fail(job, explain(error))
            self._jobs.interrupt(job)  # if it is still unfinished, the service is stopping
            with self._changed:
                self._running = ""
                self._forget(job)
            if not self._jobs.get(job).model:
                for leftover in self._model_folder.glob(f"*{job}*"):
                    leftover.unlink()
            if not self._draining:
                self._trainer.revive()

    def _next_to_train(self) -> str | None:
        with self._changed:
            while not self._draining:
                unfinished = self._jobs.unfinished()
                if unfinished:
                    self._running = unfinished[0]
                    return self._running
                self._changed.wait()
        return None

    def _train(self, job: str) -> None:
        is_wanted = partial(self._is_wanted, job)
        self._jobs.begin(job)
        with self._changed:
            self._changed.wait_for(lambda: job in self._ready or not is_wanted())
            ready = self._ready.get(job)
        if ready and is_wanted():
            description = self._trainer.run(ready.order, ready.answers, is_wanted, partial(self._jobs.report, job))
            if description is not None:
                self._jobs.succeed(job, description)
