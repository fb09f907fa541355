"""The durable queue of training jobs."""

import hashlib
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from hedgerow_active.app.versions import Registry
from hedgerow_active.store import uploads
from hedgerow_active.store.active_store import State
from hedgerow_common import clock, limits
from hedgerow_common.errors import ConflictError, HedgerowError, InputError, LimitError, NotFoundError
from hedgerow_common.runtime.telemetry import log
from hedgerow_common.storage.database import DatabaseError
from hedgerow_common.storage.files import replacing
from hedgerow_common.v1 import model_service_pb2 as pb

UNFINISHED = (pb.JOB_STATE_QUEUED, pb.JOB_STATE_RUNNING)
_INTERRUPTED = "The service stopped while this job ran. Submit it again."


class Jobs:
    def __init__(self, state: State, registry: Registry) -> None:
        self._state, self._database, self._registry = state, state.database, registry
        self.changed = threading.Condition()
        self._unstored: dict[str, pb.Job] = {}  # the running job's progress, and any end that a full disk refused

    def recover(self) -> None:
        """At start-up, from whatever the last service left."""
        for job in self._stored(pb.JOB_STATE_RUNNING):
            self.interrupt(job.id)
        queued = {job.id for job in self._stored(pb.JOB_STATE_QUEUED)}
        for path in self._state.upload_folder.iterdir():
            if path.name not in queued:
                path.unlink()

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
                uploads.receive_table(pieces, file)
            content = b""
            if request_id:
                with path.open("rb") as stored:
                    content = hashlib.file_digest(stored, lambda: hashlib.sha256(serialised)).digest()
            with self.changed:
                if earlier := self._earlier(request_id):
                    if earlier["content_digest"] != content:
                        raise ConflictError("That request id was used for another table or other settings.")
                    return self.get(earlier["id"])
                self._check_room()
                values = (job.id, job.state, job.SerializeToString(), serialised, request_id or None, content)
                self._database.run("INSERT INTO jobs VALUES (NULL, ?, ?, ?, ?, ?, ?)", *values)
                queued = True
                self.changed.notify_all()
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
        with self.changed:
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
            with self.changed:
                if (job := self.get(job_id)) == seen:
                    self.changed.wait(1)
                    continue
            seen = job
            yield job

    def cancel(self, job_id: str) -> pb.Job:
        with self.changed:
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
        with self.changed:
            job.state, job.error, job.reason, job.model = state, str(error), error.reason, ""
            self._unstored[job.id] = job
            (self._state.upload_folder / job.id).unlink(missing_ok=True)
            with suppress(DatabaseError):
                self._store(job)
                del self._unstored[job.id]
            self.changed.notify_all()
        log.info("job ended", job=job.id, state=pb.JobState.Name(state), reason=error.reason)

    def unfinished(self) -> list[str]:
        """Oldest first."""
        rows = self._database.all("SELECT id FROM jobs WHERE state IN (?, ?) ORDER BY position", *UNFINISHED)
        return [row[0] for row in rows if self.is_unfinished(row[0])]

    def is_unfinished(self, job_id: str) -> bool:
        return self.get(job_id).state in UNFINISHED

    def settings(self, job_id: str) -> pb.TrainSettings:
        return pb.TrainSettings.FromString(self._database.all("SELECT settings FROM jobs WHERE id = ?", job_id)[0][0])

    def begin(self, job_id: str) -> None:
        with self.changed:
            job = self.get(job_id)
            if job.state == pb.JOB_STATE_QUEUED:
                job.state = pb.JOB_STATE_RUNNING
                self._unstored[job.id] = job
                self._store(job)
                self.changed.notify_all()

    def report(self, job_id: str, stage: str, done: float) -> None:
        """Only the running job shows its progress."""
        with self.changed:
            if (job := self._unstored.get(job_id)) and job.state == pb.JOB_STATE_RUNNING:
                job.progress.stage, job.progress.done = stage, done
                self.changed.notify_all()

    def fail(self, job_id: str, error: HedgerowError, state: "pb.JobState" = pb.JOB_STATE_FAILED) -> None:
        with self.changed:
            if (job := self.get(job_id)).state in UNFINISHED:
                self._end(job, state, error)

    def interrupt(self, job_id: str) -> None:
        self.fail(job_id, HedgerowError(_INTERRUPTED), pb.JOB_STATE_INTERRUPTED)

    def succeed(self, job_id: str, description: pb.Model) -> None:
        with self.changed:
            job = self.get(job_id)
            if job.state != pb.JOB_STATE_RUNNING:
                return
            ended = pb.Job(id=job.id, name=job.name, state=pb.JOB_STATE_SUCCEEDED, created=job.created)
            with self._database.transaction():
                ended.model = str(self._registry.add(job.id, description))
                self._store(ended)
            del self._unstored[job.id]
            self.changed.notify_all()
        (self._state.upload_folder / job.id).unlink()
        log.info("job ended", job=job.id, state=pb.JobState.Name(ended.state), model=ended.model)
