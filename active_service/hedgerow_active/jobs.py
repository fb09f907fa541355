"""The durable queue of training jobs, and the thread that hands them to the worker process."""

import hashlib
import secrets
import sqlite3
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from hedgerow_active import uploads, worker
from hedgerow_active.registry import Registry
from hedgerow_active.state import State
from hedgerow_common import clock, limits
from hedgerow_common.background import Background
from hedgerow_common.errors import ConflictError, HedgerowError, InputError, LimitError, NotFoundError
from hedgerow_common.files import replacing
from hedgerow_common.rpc.status import error_for
from hedgerow_common.telemetry import explain, log
from hedgerow_common.v1 import model_service_pb2 as pb

UNFINISHED = (pb.JOB_STATE_QUEUED, pb.JOB_STATE_RUNNING)
_POLL_SECONDS = 0.1
_INTERRUPTED = "The service stopped while this job ran. Submit it again."


class Jobs:
    def __init__(self, state: State, registry: Registry) -> None:
        self._state, self._database, self._registry = state, state.database, registry
        self._changed = threading.Condition()
        self._unstored: dict[str, pb.Job] = {}  # the running job's progress, and any end that a full disk refused
        self._draining = self._stopped = False
        self._worker = Background(worker.work, state.home)
        self._thread = threading.Thread(target=self._dispatch, daemon=True)

    def start(self) -> None:
        for job in self._stored(pb.JOB_STATE_RUNNING):
            self._end(job, pb.JOB_STATE_INTERRUPTED, HedgerowError(_INTERRUPTED))
        queued = {job.id for job in self._stored(pb.JOB_STATE_QUEUED)}
        for path in self._state.upload_folder.iterdir():
            if path.name not in queued:
                path.unlink()
        self._thread.start()

    def drain(self, seconds: float) -> None:
        """Start nothing new, and give the running job this long to finish. Queued jobs wait for the next start."""
        with self._changed:
            self._draining = True
            self._changed.notify_all()
        if self._thread.is_alive():
            self._thread.join(seconds)
            self._stopped = True
            self._thread.join()
        self._worker.stop()

    def submit(self, settings: pb.TrainSettings, request_id: str, pieces: Iterable[bytes]) -> pb.Job:
        if len(request_id) > 200:
            raise InputError("A request id has at most 200 characters.")
        if not self._earlier(request_id):
            self._check_room()
        job = pb.Job(id=uuid.uuid4().hex[:12], name=settings.name, state=pb.JOB_STATE_QUEUED, created=clock.now())
        path, serialised = self._state.upload_folder / job.id, settings.SerializeToString(deterministic=True)
        queued = False
        try:
            with replacing(path) as file:
                uploads.receive(pieces, file)
            content = b""
            if request_id:
                with path.open("rb") as stored:
                    content = hashlib.file_digest(stored, lambda: hashlib.sha256(serialised)).digest()
            with self._changed:
                if earlier := self._earlier(request_id):
                    if earlier["content_digest"] != content:
                        raise ConflictError("That request id was used for another table or other settings.")
                    return self.get(earlier["id"])
                self._check_room()
                values = (job.id, job.state, job.SerializeToString(), serialised, request_id or None, content)
                self._database.run("INSERT INTO jobs VALUES (NULL, ?, ?, ?, ?, ?, ?)", *values)
                queued = True
                self._changed.notify_all()
            return job
        finally:
            if not queued:
                path.unlink(missing_ok=True)

    def _earlier(self, request_id: str) -> Any:
        return self._database.one("SELECT id, content_digest FROM jobs WHERE request_id = ?", request_id)

    def _check_room(self) -> None:
        if len(self._stored(pb.JOB_STATE_QUEUED)) >= limits.MAX_QUEUED_JOBS:
            raise LimitError(f"{limits.MAX_QUEUED_JOBS} jobs are already queued. Wait, or cancel one.")

    def get(self, job_id: str) -> pb.Job:
        with self._changed:
            if job_id in self._unstored:
                return pb.Job.FromString(self._unstored[job_id].SerializeToString())
            row = self._database.one("SELECT job FROM jobs WHERE id = ?", job_id)
        if row is None:
            raise NotFoundError("There is no such job. `hedgerow job list` shows them.")
        return pb.Job.FromString(row[0])

    def latest(self) -> list[pb.Job]:
        return [self.get(row[0]) for row in self._database.all("SELECT id FROM jobs ORDER BY position DESC LIMIT 1000")]

    def watch(self, job_id: str, is_wanted: Callable[[], bool]) -> Iterator[pb.Job]:
        seen = None
        while is_wanted() and (seen is None or seen.state in UNFINISHED):
            with self._changed:
                if (job := self.get(job_id)) == seen:
                    self._changed.wait(1)
                    continue
            seen = job
            yield job

    def cancel(self, job_id: str) -> pb.Job:
        with self._changed:
            job = self.get(job_id)
            if job.state in UNFINISHED:
                self._end(job, pb.JOB_STATE_CANCELLED, HedgerowError("The job was cancelled."))
            elif job.state != pb.JOB_STATE_CANCELLED:
                raise ConflictError(f"Job {job.id} has already ended.")
        return job

    def _stored(self, state: int) -> list[pb.Job]:
        rows = self._database.all("SELECT job FROM jobs WHERE state = ? ORDER BY position", state)
        return [pb.Job.FromString(row[0]) for row in rows]

    def _store(self, job: pb.Job) -> None:
        self._database.run(
            "UPDATE jobs SET state = ?, job = ? WHERE id = ?", job.state, job.SerializeToString(), job.id
        )

    def _end(self, job: pb.Job, state: "pb.JobState", error: HedgerowError) -> None:
        with self._changed:
            job.state, job.error, job.reason, job.model = state, str(error), error.reason, ""
            self._unstored[job.id] = job
            (self._state.upload_folder / job.id).unlink(missing_ok=True)
            with suppress(sqlite3.Error):
                self._store(job)
                del self._unstored[job.id]
            self._changed.notify_all()
        log.info("job ended", job=job.id, state=pb.JobState.Name(state), reason=error.reason)

    def _dispatch(self) -> None:
        while job := self._next():
            try:
                self._run(job)
            except Exception as error:
                with self._changed:
                    if self._is_running(job):
                        self._end(job, pb.JOB_STATE_FAILED, explain(error))
            if not job.model:
                for leftover in self._state.model_folder.glob(f"*{job.id}*"):
                    leftover.unlink()

    def _next(self) -> pb.Job | None:
        with self._changed:
            while not self._draining:
                for job in self._stored(pb.JOB_STATE_QUEUED):
                    if job.id not in self._unstored:
                        job.state = pb.JOB_STATE_RUNNING
                        self._unstored[job.id] = job
                        return job
                self._changed.wait()
        return None

    def _is_running(self, job: pb.Job) -> bool:
        return self.get(job.id).state == pb.JOB_STATE_RUNNING

    def _run(self, job: pb.Job) -> None:
        with self._changed:
            if not self._is_running(job):
                return
            self._store(job)
            self._changed.notify_all()
        request_id = secrets.token_hex(8)
        log.info("job started", job=job.id, request_id=request_id)
        settings = self._database.all("SELECT settings FROM jobs WHERE id = ?", job.id)[0][0]
        if self._worker.exit_code is not None:
            self._replace_worker()
        try:
            self._worker.pipe.send((job.id, request_id, settings))
            result = self._follow(job)
        except (EOFError, OSError):
            self._replace_worker()
            raise HedgerowError("The training process was killed, perhaps for lack of memory.") from None
        match result:
            case ("failed", reason, message):
                raise error_for(reason, message)
            case ("trained", description):
                self._succeed(job, pb.Model.FromString(description))
            case _ if self._stopped:
                self._worker.stop()
                self._end(job, pb.JOB_STATE_INTERRUPTED, HedgerowError(_INTERRUPTED))
            case _:
                self._replace_worker()

    def _follow(self, job: pb.Job) -> Any:
        """The worker's result, or None if the job is cancelled or the service stops first."""
        while self._is_running(job) and not self._stopped:
            if self._worker.pipe.poll(_POLL_SECONDS):
                message = self._worker.pipe.recv()
                if message[0] != "progress":
                    return message
                with self._changed:
                    job.progress.stage, job.progress.done = message[1:]
                    self._changed.notify_all()
        return None

    def _succeed(self, job: pb.Job, description: pb.Model) -> None:
        with self._changed:
            if not self._is_running(job):
                return
            ended = pb.Job(id=job.id, name=job.name, state=pb.JOB_STATE_SUCCEEDED, created=job.created)
            with self._database.transaction():
                ended.model = str(self._registry.add(job.id, description))
                self._store(ended)
            job.CopyFrom(ended)
            del self._unstored[job.id]
            self._changed.notify_all()
        (self._state.upload_folder / job.id).unlink()
        log.info("job ended", job=job.id, state=pb.JobState.Name(job.state), model=job.model)

    def _replace_worker(self) -> None:
        self._worker.stop()
        self._worker = Background(worker.work, self._state.home)
