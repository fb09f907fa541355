"""Jobs, and an active party that is stopped, killed or short of disk."""

import resource
import signal
import socket
import time

import psutil
import pytest

from hedgerow_common import limits
from hedgerow_common.errors import ConflictError, HedgerowError, LimitError, StorageError
from hedgerow_common.names import split_address
from hedgerow_common.v1 import model_service_pb2 as pb
from tests.support.market import fresh_name
from tests.support.parties import eventually, open_in
from tests.support.tables import as_rows

LONG = {"trees": 10_000, "exchange": "per-node"}


@pytest.fixture
def market(own_market):
    return own_market


def submit(market, table=None, **options):
    options = {"name": fresh_name(), "trees": 5, **options}
    table = market.loans if table is None else table
    return market.client.submit(table, id="id", label="bad", partners=["shop/customers"], **options)


def state(market, job):
    return next(row["state"] for row in market.bank.json("job", "list") if row["id"] == job.id)


def restart(market):
    market.bank.start()
    assert market.client.ready(wait=10)


def leftovers(market):
    stored = len(market.client.models())
    return list(market.bank.path.glob("state/uploads/*")), len(list(market.bank.path.glob("state/models/*"))) - stored


def test_a_retried_submission_trains_once(market):
    first, again = (submit(market, name="once", request_id="ticket-7") for _ in range(2))
    assert first.id == again.id
    assert market.client.wait(first.id).model == "once@1"
    assert submit(market, name="once", request_id="ticket-7").model == "once@1"
    with pytest.raises(ConflictError, match="another table or other settings"):
        submit(market, market.loans[1:], name="once", request_id="ticket-7")


def test_jobs_queue_up_to_a_limit_and_can_be_cancelled(market):
    running = submit(market, **LONG)
    eventually(lambda: state(market, running) == "running")
    queued = [submit(market) for _ in range(limits.MAX_QUEUED_JOBS)]
    with pytest.raises(LimitError, match="already queued"):
        submit(market)
    for job in [*queued[1:], running]:
        market.bank.run("job", "cancel", job.id)
    assert market.client.wait(queued[0].id).matched
    assert {state(market, job) for job in [*queued[1:], running]} == {"cancelled"}
    with pytest.raises(HedgerowError, match="cancelled"):
        market.client.wait(running.id)
    with pytest.raises(ConflictError, match="already ended"):
        market.client.cancel(queued[0].id)
    assert eventually(lambda: leftovers(market) == ([], 0))


def test_a_killed_training_process_fails_its_job_and_nothing_else(market):
    model, job = market.train(), submit(market, **LONG)
    eventually(lambda: market.client.jobs()[0].progress.stage == "grow")
    market.trainer.kill()
    with pytest.raises(HedgerowError, match="training process was killed"):
        market.client.wait(job.id)
    assert market.trees(market.train()) == market.trees(model)


def test_after_a_kill_the_running_job_is_interrupted_and_the_queue_goes_on(market):
    running, queued = submit(market, **LONG), submit(market)
    eventually(lambda: market.client.jobs()[1].progress.stage == "grow")
    children = psutil.Process(market.bank.process.pid).children()
    market.bank.stop()
    assert eventually(lambda: all(not c.is_running() or c.status() == psutil.STATUS_ZOMBIE for c in children))
    restart(market)
    assert state(market, running) == "interrupted"
    assert market.client.wait(queued.id).matched


@pytest.mark.parametrize("stage", ["open", "named"])
def test_a_kill_while_a_model_is_saved_leaves_only_whole_models(market, stage):
    def files():
        return set(folder.glob("[0-9a-f]*")) | (open_in(trainer, folder) if stage == "open" else set())

    market.train()
    folder, trainer = market.bank.path / "state/models", market.trainer
    before, job = files(), submit(market, trees=3000)
    end = time.monotonic() + 60
    while files() == before:
        assert time.monotonic() < end
    market.bank.stop()
    restart(market)
    names = [model.model for model in market.client.models()]
    assert state(market, job) == ("succeeded" if f"{job.name}@1" in names else "interrupted")
    assert all(market.client.predict_rows(name, as_rows(market.loans[:1])).predictions for name in names)
    assert leftovers(market) == ([], 0)


def test_sigterm_lets_the_running_job_finish_and_keeps_the_queue(market):
    market.train()
    running, queued = submit(market, trees=3000), submit(market)
    eventually(lambda: market.client.jobs()[1].progress.stage == "grow")
    assert market.bank.stop(signal.SIGTERM) == 0
    restart(market)
    assert state(market, running) == "succeeded"
    assert market.client.wait(queued.id).matched


def test_sigterm_lets_a_partner_finish_the_questions_it_is_answering(market):
    expected, job = market.train(trees=300), submit(market, trees=300, exchange="per-node")
    eventually(lambda: market.client.jobs()[0].progress.stage == "grow")
    listings = len([record for record in market.shop.json("audit") if record["rows_served"]])
    assert market.shop.stop(signal.SIGTERM) == 0
    market.shop.start()
    assert market.trees(market.client.wait(job.id)) == market.trees(expected)
    assert len([record for record in market.shop.json("audit") if record["rows_served"]]) <= listings


def test_a_disk_that_refuses_writes_fails_the_job_and_nothing_else(market):
    """A limit on file size makes writes fail as a full disk does."""
    model = market.train()
    online = market.client.predict_rows(model.model, rows := as_rows(market.loans[:5]))
    scores, service = market.scores(model), psutil.Process(market.bank.process.pid)
    for processes, limit, options in [(service.children(), 5 << 20, {"trees": 2000}), ([service], 30_000, {})]:
        for process in processes:
            process.rlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        with pytest.raises(StorageError, match="Check its disk space"):
            market.train(**options)
        assert market.client.predict_rows(model.model, rows) == online
        for process in processes:
            process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert eventually(lambda: leftovers(market) == ([], 0))
    assert market.scores(model) == scores
    assert market.trees(market.train()) == market.trees(model)


def test_a_corrupt_model_file_harms_only_itself(market):
    sound, folder = market.train(), market.bank.path / "state/models"
    before, damaged = set(folder.iterdir()), market.train()
    (path,) = set(folder.iterdir()) - before
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(StorageError, match=f"{damaged.model} is damaged"):
        market.scores(damaged)
    assert len(market.scores(sound)) == len(market.loans)
    assert market.client.delete(damaged.model) == [damaged.model]


def test_a_port_in_use_and_a_second_service_are_refused_plainly(market, world):
    twice = market.shop.shell("serve", timeout=60)
    assert (twice.returncode, "already running" in twice.stderr) == (1, True)
    for role in ("active", "passive"):
        party = world.party(role, role)
        with socket.create_server(split_address(party.address)):
            refused = party.shell("serve", timeout=60)
        assert refused.returncode == 1
        assert refused.stderr.startswith(f"Error: Cannot listen on {party.address}: the port is in use")


def test_predict_refuses_too_many_rows(market):
    model = market.train()
    rows = as_rows(market.loans[: limits.MAX_PREDICT_ROWS + 1])
    assert market.client.predict_rows(model.model, rows[1:]).predictions[-1].status in (
        pb.STATUS_OK,
        pb.STATUS_UNMATCHED,
    )
    with pytest.raises(LimitError, match="at most 1,000 rows"):
        market.client.predict_rows(model.model, rows)
    with pytest.raises(LimitError, match="Predict takes at most 64 MiB"):
        market.client.predict_rows(model.model, [("x" * (65 << 20), {})])
