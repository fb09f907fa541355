"""Every job that was submitted, in order."""

import hashlib
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from hedgerow_active.store.tables import jobs
from hedgerow_active.values.job import Job, JobState
from hedgerow_active.values.settings import TrainSettings
from hedgerow_common.messages import from_message, to_message
from hedgerow_common.storage.database import Database
from hedgerow_common.v1 import model_service_pb2 as pb


@dataclass(frozen=True)
class Submission:
    """What tells a repeated request from another."""

    job_id: str
    content_digest: bytes


class JobTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def transaction(self) -> AbstractContextManager[None]:
        """It covers the home's other tables too."""
        return self._database.transaction()

    def add(self, job: Job, settings: TrainSettings, request_id: str, content_digest: bytes) -> None:
        self._database.run(
            sa.insert(jobs),
            id=job.id,
            state=job.state,
            job=to_message(job, pb.Job).SerializeToString(),
            settings=_serialised(settings),
            request_id=request_id or None,
            content_digest=content_digest,
        )

    def update(self, job: Job) -> None:
        stored = to_message(job, pb.Job).SerializeToString()
        self._database.run(sa.update(jobs).where(jobs.c.id == job.id).values(state=job.state, job=stored))

    def find(self, job_id: str) -> Job | None:
        return next(iter(self._read(sa.select(jobs.c.job).where(jobs.c.id == job_id))), None)

    def in_state(self, *states: JobState) -> list[Job]:
        """Oldest first."""
        return self._read(sa.select(jobs.c.job).where(jobs.c.state.in_(states)).order_by(jobs.c.position))

    def latest(self, count: int) -> list[Job]:
        """Newest first."""
        return self._read(sa.select(jobs.c.job).order_by(jobs.c.position.desc()).limit(count))

    def settings(self, job_id: str) -> TrainSettings:
        (stored,) = self._database.column(sa.select(jobs.c.settings).where(jobs.c.id == job_id))
        return from_message(pb.TrainSettings.FromString(stored), TrainSettings)

    def submission(self, request_id: str) -> Submission | None:
        row = self._database.one(sa.select(jobs.c.id, jobs.c.content_digest).where(jobs.c.request_id == request_id))
        return row and Submission(*row)

    def _read(self, query: sa.Executable) -> list[Job]:
        return [from_message(pb.Job.FromString(stored), Job) for stored in self._database.column(query)]


def content_digest(settings: TrainSettings, upload: Path) -> bytes:
    with upload.open("rb") as table:
        return hashlib.file_digest(table, lambda: hashlib.sha256(_serialised(settings))).digest()


def _serialised(settings: TrainSettings) -> bytes:
    return to_message(settings, pb.TrainSettings).SerializeToString(deterministic=True)
