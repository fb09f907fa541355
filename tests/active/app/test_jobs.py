import pyarrow as pa
import pytest

from hedgerow_active.app.jobs import JobQueue
from hedgerow_active.store.active_store import ActiveStore
from hedgerow_active.values.description import Description
from hedgerow_active.values.job import JobState, Progress
from hedgerow_active.values.settings import TrainSettings
from hedgerow_common import limits
from hedgerow_common.errors import ConflictError, DatabaseError, InputError, LimitError, NotFoundError
from hedgerow_common.rpc.streams import arrow_pieces
from tests.support.parties import World

SETTINGS = TrainSettings("credit", "id", "bad", ("shop/customers",), exchange="root", trees={"seed": 3})
TRAINED = Description(settings=SETTINGS, classes=(), party="bank", partners=(), columns=(), rows=1, matched=1)


def table(value=1):
    return list(arrow_pieces([pa.record_batch({"id": [value]})]))


def queue_of(store):
    return JobQueue(store.jobs, store.versions, store.upload_folder)


def uploads(store):
    return {path.name for path in store.upload_folder.iterdir()}


@pytest.fixture
def store(tmp_path):
    return ActiveStore(World(tmp_path).party("active", "bank").home)


@pytest.fixture
def queue(store):
    return queue_of(store)


def test_a_job_keeps_its_table_and_settings_until_it_becomes_a_version(store, queue):
    first, second = (queue.add(SETTINGS, table()).id for _ in range(2))
    assert queue.unfinished() == [first, second]
    assert (queue.settings(first), queue.upload(first).read_bytes()) == (SETTINGS, b"".join(table()))

    queue.begin(first)
    for job in (first, second):
        queue.report(job, "grow", 0.5)
    assert [job.progress for job in queue.latest()] == [None, Progress("grow", 0.5)]

    queue.succeed(first, TRAINED)
    assert (queue.get(first).state, queue.get(first).model) == (JobState.SUCCEEDED, "credit@1")
    assert store.versions.live("credit").file == first
    assert (queue.unfinished(), uploads(store)) == ([second], {second})


def test_a_cancelled_job_cannot_succeed_and_a_finished_one_cannot_be_cancelled(store, queue):
    cancelled, finished = (queue.add(SETTINGS, table()).id for _ in range(2))
    for job in (cancelled, finished):
        queue.begin(job)
    queue.cancel(cancelled)
    for job in (cancelled, finished):
        queue.succeed(job, TRAINED)
    assert queue.cancel(cancelled).state == JobState.CANCELLED
    assert [version.file for version in store.versions.all()] == [finished]
    with pytest.raises(ConflictError, match="already ended"):
        queue.cancel(finished)
    with pytest.raises(NotFoundError):
        queue.cancel("another")


def test_a_restart_interrupts_the_running_job_and_keeps_the_queue(store, queue):
    running, queued = (queue.add(SETTINGS, table()).id for _ in range(2))
    queue.begin(running)
    (store.upload_folder / "left by a crash").touch()
    restarted = queue_of(store)
    restarted.recover()
    assert restarted.get(running).state == JobState.INTERRUPTED
    assert (restarted.unfinished(), uploads(store)) == ([queued], {queued})


def test_a_full_queue_refuses_before_the_table_is_taken_but_still_knows_a_repeat(store, queue, monkeypatch):
    monkeypatch.setattr(limits, "MAX_QUEUED_JOBS", 1)
    job = queue.add(SETTINGS, table(), "once")
    with pytest.raises(LimitError):
        queue.add(SETTINGS, map(pytest.fail, ["the table was read"]))
    assert queue.add(SETTINGS, table(), "once") == job
    with pytest.raises(ConflictError, match="another table"):
        queue.add(SETTINGS, table(2), "once")
    assert uploads(store) == {job.id}


def test_a_broken_upload_leaves_nothing(store, queue):
    def broken():
        yield from table()
        raise InputError("cut off")

    with pytest.raises(InputError):
        queue.add(SETTINGS, broken())
    assert (queue.latest(), uploads(store)) == ([], set())


def test_a_job_ends_even_if_the_disk_cannot_store_that(store, queue, monkeypatch):
    def refuse(job):
        raise DatabaseError("full")

    job = queue.add(SETTINGS, table()).id
    queue.begin(job)
    monkeypatch.setattr(store.jobs, "update", refuse)
    with pytest.raises(DatabaseError):
        queue.succeed(job, TRAINED)
    queue.fail(job, DatabaseError("full"))
    assert (queue.get(job).state, queue.unfinished(), store.versions.all()) == (JobState.FAILED, [], [])


def test_a_watcher_sees_each_change_and_then_stops(queue):
    job = queue.add(SETTINGS, table()).id
    steps = [lambda: queue.begin(job), lambda: queue.succeed(job, TRAINED), lambda: None]
    seen = []
    for change in queue.watch(job, lambda: True):
        seen.append(change.state)
        steps.pop(0)()
    assert seen == [JobState.QUEUED, JobState.RUNNING, JobState.SUCCEEDED]
