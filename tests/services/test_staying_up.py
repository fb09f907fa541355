"""Scoring through a partner's refusals, a full disk and many callers; and what operators are told."""

import resource
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import psutil
import pyarrow as pa
import pytest

from hedgerow import Client
from hedgerow.rows import as_row
from hedgerow_common import clock, limits
from hedgerow_common.errors import HedgerowError, LimitError, QuotaError, UnavailableError
from hedgerow_common.v1 import model_service_pb2 as pb
from tests.support.market import fresh_name
from tests.support.parties import eventually, link
from tests.support.tables import as_rows


@pytest.fixture
def market(own_market):
    return own_market


def limit_files(party, size):
    psutil.Process(party.process.pid).rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


REFUSALS = {
    "QUOTA": lambda market, _: market.shop.run("peer", "grant", "bank", "--daily-ids", 0),
    "DENIED": lambda market, name: market.shop.run("peer", "revoke", "bank", "--dataset", name),
    "STORAGE": lambda market, _: limit_files(market.shop, 1),
    "CONFLICT": lambda market, name: [
        market.shop.run("dataset", "update", name, market.file(), "--new-cuts"),
        market.shop.run("dataset", "retire", name),
    ],
    "NOT_FOUND": lambda market, _: market.bank.run("peer", "remove", "shop"),
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_fallback_covers_every_refusal_and_says_why(market, tmp_path, reason):
    name, rows = market.share(), market.loans[:30]
    model = market.train(partners=[f"shop/{name}"])
    nobodies = [("", features) for _, features in as_rows(rows)]
    expected = [row.score for row in market.client.predict_rows(model.model, nobodies, fallback=True).predictions]
    REFUSALS[reason](market, name)
    try:
        reply = market.client.predict_rows(model.model, as_rows(rows), fallback=True)
        summary = market.client.predict_to(model.model, rows, tmp_path / "scores.csv", fallback=True)
        with pytest.raises(HedgerowError) as refusal:
            market.client.predict_rows(model.model, as_rows(rows))
    finally:
        limit_files(market.shop, resource.RLIM_INFINITY)
        link(market.bank, market.shop, "--daily-ids", 5_000_000)
    assert [(row.status, row.score) for row in reply.predictions] == [(pb.STATUS_FALLBACK, one) for one in expected]
    assert (
        dict(reply.silent) == dict(summary.silent) == {f"shop/{name}": refusal.value.reason} == {f"shop/{name}": reason}
    )
    assert {row.fallback_reason for row in reply.predictions} == {f"shop/{name}: {reason}"}
    assert "shop" in reply.outage and "shop" in summary.warnings[0]


@pytest.mark.parametrize("exchange", ["root", "per-node"])
def test_with_one_partner_silent_the_other_scores_as_it_would_alone(market, exchange):
    name, rows = market.share(), market.loans[:200]
    both, alone = market.train(partners=[f"shop/{name}", "telco/customers"]), market.train(partners=["telco/customers"])
    market.shop.run("peer", "revoke", "bank", "--dataset", name)
    expected = market.scores(alone, rows)
    scores = market.scores(both, rows, fallback=True, exchange=exchange)
    online = market.client.predict_rows(both.model, as_rows(rows), fallback=True, exchange=exchange).predictions
    assert scores.select(["score", "partners"]) == expected.select(["score", "partners"])
    assert [row.score for row in online] == expected["score"].to_pylist()
    assert set(scores["status"].to_pylist()) == {"fallback"}
    assert set(scores["fallback_reason"].to_pylist()) == {f"shop/{name}: DENIED"}


def test_a_table_fails_if_nothing_is_left_to_fall_back_on(market):
    names, loans = [market.share(), market.share()], market.loans.select(["id", "bad"])
    model = market.train(loans, partners=[f"shop/{name}" for name in names])
    market.shop.run("peer", "revoke", "bank", "--dataset", names[0])
    assert set(market.scores(model, loans, fallback=True)["status"].to_pylist()) == {"fallback"}
    market.shop.run("peer", "revoke", "bank", "--dataset", names[1])
    with pytest.raises(HedgerowError, match="no grant"):
        market.scores(model, loans, fallback=True)


@pytest.mark.parametrize("people", [250, 1500], ids=["oprf", "bulk"])
def test_jobs_and_tables_cannot_spend_what_is_kept_for_live_scoring(market, people):
    model, table = market.train(partners=["telco/customers"]), market.loans[:people]
    spent = sum(day["ids_tested"] + day["rows_named"] for day in market.telco.json("usage"))
    market.telco.run("peer", "grant", "bank", "--daily-ids", spent + 10_100, "--live-ids", 10_000)
    try:
        for work in (lambda: market.train(table, partners=["telco/customers"]), lambda: market.scores(model, table)):
            with pytest.raises(QuotaError, match="besides 10,000 that are kept for live scoring"):
                work()
        assert pb.STATUS_OK in {
            row.status for row in market.client.predict_rows(model.model, as_rows(table[:250])).predictions
        }
    finally:
        market.telco.run("peer", "grant", "bank", "--daily-ids", 5_000_000)


def test_predict_follows_a_partners_refreshes_with_our_own_disk_full(market):
    name, rows = market.share(), as_rows(market.loans[:20])
    model = market.train(partners=[f"shop/{name}"])
    expected = market.client.predict_rows(model.model, rows).predictions
    limit_files(market.bank, 1)
    try:
        for _ in range(2):
            snapshot = market.shop.json("dataset", "update", name, market.file())["snapshot"]
            reply = market.client.predict_rows(model.model, rows)
            assert (reply.predictions, reply.snapshots[f"shop/{name}"]) == (expected, snapshot)
    finally:
        limit_files(market.bank, resource.RLIM_INFINITY)


def test_as_many_calls_as_an_application_may_open_all_get_their_scores(market):
    """Too large to share their questions, and all waiting on the partner at once."""
    model, rows = market.train(), as_rows(market.loans[:9])
    expected = market.client.predict_rows(model.model, rows)
    with ThreadPoolExecutor(limits.MAX_CLIENT_CALLS) as pool:
        market.shop.process.send_signal(signal.SIGSTOP)
        replies = [
            pool.submit(market.client.predict_rows, model.model, rows) for _ in range(limits.MAX_CLIENT_CALLS - 1)
        ]
        time.sleep(1)
        market.shop.process.send_signal(signal.SIGCONT)
    assert all(reply.result() == expected for reply in replies)


def test_a_large_reply_arrives_or_is_refused_with_advice(market):
    random, ids = np.random.default_rng(0), market.tables.shop["id"][:1000]
    columns = {f"a column whose name is as long as some really are {n}": random.normal(size=1000) for n in range(100)}
    table = pa.table({"id": ids, "bad": random.integers(2, size=1000), **columns})
    model, rows = market.train(table, trees=60), as_rows(table)
    assert market.client.predict_rows(model.model, rows, reasons=100).ByteSize() > 4 << 20
    request = pb.PredictRequest(model=model.model, rows=[as_row(*row) for row in rows], reasons=100)
    with pytest.raises(LimitError, match=r"Send at most \d{3} rows at a time"), market.client._calling() as stub:
        stub.Predict(request)


def test_a_missed_deadline_is_not_called_a_stopped_service(market):
    model, rows = market.train(), as_rows(market.loans[:1])
    for party, message in [(market.shop, "^shop did not answer in time"), (market.bank, "^The deadline passed")]:
        market.client.predict_rows(model.model, rows)
        party.process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(UnavailableError, match=message):
                raise UnavailableError(market.client.predict_rows(model.model, rows, timeout=1).outage)
        finally:
            party.process.send_signal(signal.SIGCONT)


def test_the_logs_call_success_success_and_name_a_deleted_model(market):
    for party in (market.bank, market.shop):
        party.log_file.write_text("")
    model = market.train(partners=[f"shop/{market.share()}"])
    market.scores(model, market.loans[:50])
    market.client.delete(model.model)
    calls = {"DescribeDataSet", "Intersect", "GetSplitSets", "Evaluate", "GetTags", "GetBranches"}
    eventually(lambda: {line.get("rpc") for line in market.shop.log} >= calls)
    assert {line["outcome"] for line in market.shop.log if "rpc" in line} == {"OK"}
    assert [line["model"] for line in market.bank.log if line.get("rpc") == "DeleteModel"] == [model.model]


def test_models_are_listed_while_others_are_deleted(market, tmp_path):
    model, name = market.train(trees=1), fresh_name()
    market.client.export_model(model.model, tmp_path / "model")
    versions = [market.client.import_model(tmp_path / "model", name) for _ in range(60)]
    with ThreadPoolExecutor(1) as pool, Client(market.bank.path) as other:
        deleting = pool.submit(list, map(other.delete, versions[:0:-1]))
        while not deleting.done():
            assert [one.model for one in market.client.models() if one.live and name in one.model] == versions[:1]
    assert len(deleting.result()) == 59


def test_a_promoted_model_has_its_tags_and_a_live_one_is_loaded_before_the_service_is_ready(market):
    name, folder = fresh_name(), market.bank.path / "state"
    market.train(name=name)
    models, tags = set(folder.glob("models/*")), set(folder.glob("tags/*"))
    second = market.train(name=name, partners=[f"shop/{market.share()}"])
    market.client.promote(second.model)
    assert len(set(folder.glob("tags/*")) - tags) == 1
    market.bank.stop()
    market.bank.start()
    assert market.client.ready(wait=10)
    (file,) = set(folder.glob("models/*")) - models
    file.unlink()
    assert market.client.predict_rows(name, as_rows(market.loans[:1])).model == second.model
    assert findings(market.bank)[second.model] == (False, "cannot score")
    market.client.delete(name)


def findings(party):
    return {check["subject"]: (check["ok"], check["finding"]) for check in party.json("doctor")}


def test_both_doctors_warn_of_a_grant_that_ends_soon(market):
    tomorrow = date.fromisoformat(clock.today()) + timedelta(days=1)
    name = market.share(grant=["--expires", tomorrow])
    for party in (market.bank, market.shop):
        assert f"the grant for {name} ends on {tomorrow}" in party.run("doctor")
    market.shop.run("peer", "grant", "bank", "--dataset", name, "--expires", "2999-01-01")
    assert "ends on" not in market.bank.run("doctor") + market.shop.run("doctor")


def test_lost_snapshots_show_on_both_sides_and_an_update_mends_them(market):
    model = market.train(partners=["telco/customers"])
    scores = market.scores(model)
    shutil.rmtree(next(market.telco.path.glob("state/snapshots/*")))
    eventually(lambda: not market.telco.json("status")["ready"], 10)
    assert "lost or damaged" in findings(market.telco)["customers"][1]
    at_bank = findings(market.bank)
    assert (at_bank["telco/customers"], at_bank[model.model]) == ((False, "cannot be used"), (False, "cannot score"))
    market.telco.run("dataset", "update", "customers", market.file(market.tables.telco))
    eventually(lambda: all(ok for ok, _ in findings(market.telco).values()), 10)
    assert market.scores(model) == scores


def test_removing_a_peer_deletes_its_tags_on_both_sides(market):
    for partner in ("shop", "telco"):
        market.client.predict_rows(market.train(partners=[f"{partner}/customers"]).model, as_rows(market.loans[:1]))
    before = set(market.bank.path.glob("state/tags/*"))
    assert list(market.telco.path.rglob("tags-*"))
    market.bank.run("peer", "remove", "telco")
    market.telco.run("peer", "remove", "bank")
    assert not list(market.telco.path.rglob("tags-*"))
    after = set(market.bank.path.glob("state/tags/*"))
    assert after < before
    market.bank.run("peer", "remove", "shop")
    assert after and not list(market.bank.path.glob("state/tags/*"))
