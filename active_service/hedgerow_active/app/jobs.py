"""The durable queue of training jobs."""

import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hedgerow_active.store import uploads
from hedgerow_active.store.job_table import JobTable, content_digest
from hedgerow_active.store.version_table import VersionTable
from hedgerow_active.values.description import Description
from hedgerow_active.values.job import UNFINISHED, Job, JobState, Progress
from hedgerow_active.values.settings import TrainSettings
from hedgerow_common import clock, limits
from hedgerow_common.errors import ConflictError, DatabaseError, HedgerowError, InputError, LimitError, NotFoundError
from hedgerow_common.runtime.telemetry import log
from hedgerow_common.storage.files import replacing

_LONGEST_REQUEST_ID = 200
_MOST_LISTED = 1_000


class JobQueue:
    """A job's table is kept in `upload_folder`, under the job's id, until the job ends."""

    def __init__(self, table: JobTable, versions: VersionTable, upload_folder: Path) -> None:
        self._table = table
        self._versions = versions
        self._upload_folder = upload_folder
        self.changed = threading.Condition()  # guards every change of a job, and is notified of each
        self._unstored: dict[str, Job] = {}  # the running job's progress, and any end that a full disk refused

    def recover(self) -> None:
        """At start-up, from whatever the last service left."""
        for job in self._table.in_state(JobState.RUNNING):
            self.interrupt(job.id)
        queued = {job.id for job in self._table.in_state(JobState.QUEUED)}
        for path in self._upload_folder.iterdir():
            if path.name not in queued:
                path.unlink()

    def add(self, settings: TrainSettings, pieces: Iterable[bytes], request_id: str = "") -> Job:
        """With the id and content of an earlier request, it gives that one's job."""
        if len(request_id) > _LONGEST_REQUEST_ID:
            raise InputError(f"A request id has at most {_LONGEST_REQUEST_ID} characters.")
        if not self._table.submission(request_id):
            self._check_room()  # before the table is taken
        job = Job(uuid.uuid4().hex[:12], settings.name, JobState.QUEUED, clock.now())
        upload = self.upload(job.id)
        queued = None
        try:
            with replacing(upload) as file:
                file.writelines(uploads.table_within_limits(pieces))
            queued = self._queue_once(job, settings, request_id)
            return queued
        finally:
            if queued is not job:
                upload.unlink(missing_ok=True)

    def get(self, job_id: str) -> Job:
        with self.changed:
            job = self._unstored.get(job_id) or self._table.find(job_id)
        if job is None:
            raise NotFoundError("There is no such job. `hedgerow job list` shows them.")
        return job

    def latest(self) -> list[Job]:
        """Newest first."""
        with self.changed:
            return self._up_to_date(self._table.latest(_MOST_LISTED))

    def watch(self, job_id: str, is_wanted: Callable[[], bool]) -> Iterator[Job]:
        """The job as it is, and then at each change until it ends."""
        seen = None
        while is_wanted() and (seen is None or seen.state in UNFINISHED):
            with self.changed:
                job = self.get(job_id)
                if job == seen:
                    self.changed.wait(1)
                    continue
            seen = job
            yield job

    def cancel(self, job_id: str) -> Job:
        with self.changed:
            self.fail(job_id, HedgerowError("The job was cancelled."), JobState.CANCELLED)
            job = self.get(job_id)
        if job.state != JobState.CANCELLED:
            raise ConflictError(f"Job {job.id} has already ended.")
        return job

    # For the dispatcher.

    def upload(self, job_id: str) -> Path:
        return self._upload_folder / job_id

    def settings(self, job_id: str) -> TrainSettings:
        return self._table.settings(job_id)

    def unfinished(self) -> list[str]:
        """Their ids, oldest first."""
        with self.changed:
            jobs = self._up_to_date(self._table.in_state(*UNFINISHED))
        return [job.id for job in jobs if job.state in UNFINISHED]

    def is_unfinished(self, job_id: str) -> bool:
        return self.get(job_id).state in UNFINISHED

    def begin(self, job_id: str) -> None:
        with self.changed:
            job = self.get(job_id)
            if job.state == JobState.QUEUED:
                running = replace(job, state=JobState.RUNNING)
                self._note(running)
                self._table.update(running)

    def report(self, job_id: str, stage: str, done: float) -> None:
        """Only the running job shows its progress."""
        with self.changed:
            job = self._unstored.get(job_id)
            if job and job.state == JobState.RUNNING:
                self._note(replace(job, progress=Progress(stage, done)))

    def succeed(self, job_id: str, description: Description) -> None:
        """Its model, in the file named by its id, becomes a version in the same transaction. Unless it has ended."""
        with self.changed:
            job = self.get(job_id)
            if job.state != JobState.RUNNING:
                return
            with self._table.transaction():
                version = self._versions.add(job.id, description)
                ended = replace(job, state=JobState.SUCCEEDED, progress=None, model=str(version))
                self._table.update(ended)
            del self._unstored[job.id]
            self.changed.notify_all()
        self.upload(job.id).unlink()
        _log_end(ended, model=ended.model)

    def fail(self, job_id: str, error: HedgerowError, state: JobState = JobState.FAILED) -> None:
        """Unless it has already ended."""
        with self.changed:
            job = self.get(job_id)
            if job.state not in UNFINISHED:
                return
            ended = replace(job, state=state, error=str(error), reason=error.reason)
            self._note(ended)
            self.upload(job.id).unlink(missing_ok=True)
            with suppress(DatabaseError):
                self._table.update(ended)
                del self._unstored[job.id]
        _log_end(ended, reason=error.reason)

    def interrupt(self, job_id: str) -> None:
        error = HedgerowError("The service stopped while this job ran. Submit it again.")
        self.fail(job_id, error, JobState.INTERRUPTED)

    def _queue_once(self, job: Job, settings: TrainSettings, request_id: str) -> Job:
        digest = b""
        if request_id:
            digest = content_digest(settings, self.upload(job.id))
        with self.changed:
            earlier = self._table.submission(request_id)
            if earlier and earlier.content_digest != digest:
                raise ConflictError("That request id was used for another table or other settings.")
            if earlier:
                return self.get(earlier.job_id)
            self._check_room()
            self._table.add(job, settings, request_id, digest)
            self.changed.notify_all()
        return job

    def _check_room(self) -> None:
        if len(self._table.in_state(JobState.QUEUED)) >= limits.MAX_QUEUED_JOBS:
            raise LimitError(f"{limits.MAX_QUEUED_JOBS} jobs are already queued. Wait, or cancel one.")

    def _note(self, job: Job) -> None:
        self._unstored[job.id] = job
        self.changed.notify_all()

    def _up_to_date(self, stored: list[Job]) -> list[Job]:
        return [self._unstored.get(job.id, job) for job in stored]


def _log_end(job: Job, **fields: str) -> None:
    log.info("job ended", job=job.id, state=f"JOB_STATE_{job.state.name}", **fields)
