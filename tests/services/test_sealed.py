"""Training and scoring under a sealed grant, as its users see it."""

import contextlib
import os
import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from hedgerow_active.store.active_store import ActiveStore
from hedgerow_common.errors import ConflictError, DeniedError, InputError, QuotaError, StorageError
from hedgerow_common.v1 import model_service_pb2 as pb
from tests.support import tables
from tests.support.tables import as_rows, replaced


class Sealed:
    """One more data set of the shop, under a sealed grant."""

    def __init__(self, market, table=None, *options):
        self.market, self.shop, self.client = market, market.shop, market.client
        self.name = market.share(table, *options, grant=["--sealed"])
        self.partner = f"shop/{self.name}"

    def train(self, table=None, others=(), **options):
        return self.market.train(table, partners=[self.partner, *others], **{"exchange": "sealed", **options})

    def grant(self, *options):
        self.shop.run("peer", "grant", "bank", "--dataset", self.name, *options)

    def requests(self, *options):
        """Those about people, as (call, people served)."""
        records = self.shop.json("audit", "--last", 10**6, *options)
        return [
            (one["rpc"], one["rows_served"]) for one in records if one["data_set"] == self.name and one["rows_named"]
        ]

    @contextlib.contextmanager
    def capped(self, fits=20, lookups=50):
        self.grant("--weekly-fits", fits, "--weekly-lookups", lookups)
        try:
            yield
        finally:
            self.grant("--weekly-fits", 20, "--weekly-lookups", 50)


@pytest.fixture(scope="module")
def sealed(market):
    return Sealed(market)


@pytest.fixture(scope="module")
def model(sealed):
    return sealed.train(trees=40)


def held_loans(market):
    return market.loans[:1500].filter(pc.is_in(market.loans[:1500]["id"], market.tables.shop["id"].combine_chunks()))


def test_the_score_is_one_column_that_keeps_most_of_the_gain(market, sealed, model):
    opened = market.train(trees=40)
    assert [column.name for column in model.columns] == ["age", "income", "job", f"{sealed.partner}/(score)"]
    assert model.partners[0].value.gain > 0.8 * opened.partners[0].value.gain > 0.1
    assert (model.partners[0].partial, model.partners[0].score.people, model.matched) == (True, 1350, opened.matched)
    assert sealed.requests()[:2] == [("FitScore", 1350), ("LookUpScores", 1350)]


def test_scoring_needs_no_flag_and_every_way_gives_the_same_scores(market, sealed, model):
    batch = market.scores(model, reasons=2)
    online = market.client.predict_rows(model.model, as_rows(market.loans[:300]), reasons=2).predictions
    assert [row.score for row in online] == batch["score"][:300].to_pylist()
    for row, expected in zip(as_rows(market.loans[:8]), batch["score"][:8].to_pylist(), strict=True):
        assert market.client.predict_rows(model.model, [row]).predictions[0].score == expected
    assert set(batch["status"].to_pylist()) == {"ok", "partial"}
    assert batch["reason_1"].to_pylist().count(f"{sealed.partner}/(score)") > 500
    assert market.client.evaluate(model.model, market.loans).metrics[model.model]["auc"] == pytest.approx(
        model.metrics["auc"]
    )
    assert {call for call, _ in sealed.requests()} == {"FitScore", "LookUpScores"}
    with pytest.raises(InputError, match="has a sealed partner"):
        market.scores(model, exchange="per-node")


def test_predictions_go_on_across_prepared_streams_and_leave_no_failure_behind(market, sealed, model):
    rows, since = as_rows(market.loans[100:125]), len(market.shop.log)
    expected = market.scores(model, market.loans[100:125])["score"].to_pylist()
    for row, score in zip(rows, expected, strict=True):
        assert market.client.predict_rows(model.model, [row]).predictions[0].score == score
        time.sleep(0.25)
    assert {line.get("outcome", "OK") for line in market.shop.log[since:]} == {"OK"}


def test_drift_and_the_report_have_the_score(market, sealed, model, tmp_path):
    risky = market.loans.filter(pc.equal(market.loans["bad"], "yes"))
    worst = market.client.drift(model.model, risky).columns[0]
    assert (worst.column, worst.psi > 0.25) == (f"{sealed.partner}/(score)", True)
    market.client.report(model.model, tmp_path / "report.html")
    page = " ".join((tmp_path / "report.html").read_text().split())
    assert all(text in page for text in ("Its grant was sealed", "rests on cryptography", "--exchange sealed"))
    assert "Each held person\N{RIGHT SINGLE QUOTATION MARK}s bucket" not in page


def test_an_exported_model_scores_the_same_and_damaged_points_are_refused(market, model, tmp_path):
    market.client.export_model(model.model, tmp_path / "model")
    copy = market.client.describe(market.client.import_model(tmp_path / "model", "sealed-copy"))
    assert market.scores(copy, market.loans[:50]) == market.scores(model, market.loans[:50])
    with np.load(tmp_path / "model") as file:
        arrays = dict(file)
    for field, value in [("points", b"short"), ("buckets", b"\xff" * 1024), ("scores", 2)]:
        described = pb.Model.FromString(arrays["description"].tobytes())
        setattr(described.partners[0].score, field, value)
        np.savez(tmp_path / "bad.npz", **arrays | {"description": np.frombuffer(described.SerializeToString(), "u1")})
        with pytest.raises(StorageError, match="damaged"):
            market.client.import_model(tmp_path / "bad.npz")


@pytest.mark.parametrize(
    ("label", "algorithm", "other", "scores"),
    [("grade", "forest", "telco/customers", [2, 0]), ("loss", "boosting", "shop/customers", [0, 1])],
)
def test_other_tasks_and_learners_before_and_after_an_open_partner(market, sealed, label, algorithm, other, scores):
    trained = sealed.train(label=label, algorithm=algorithm, others=[other], trees=40)
    assert [partner.score.scores for partner in trained.partners] == scores
    for partner in trained.settings.partners:
        assert sum(column.importance for column in trained.columns if column.name.startswith(partner)) > 0.01
    online = market.client.predict_rows(trained.model, as_rows(market.loans[:30])).predictions
    batch = market.scores(trained, market.loans[:30])["prediction"].to_pylist()
    assert [row.prediction.string_value or row.prediction.number_value for row in online] == batch


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exchange": "root"}, "is sealed.*`exchange=sealed`.*rests on cryptography"),
        ({"exchange": "per-node"}, "is sealed"),
        ({"folds": 3}, "`folds` would flatter it"),
        ({"positive": "maybe"}, "maybe"),
        ({"exchange": "root", "reuse_score": "other"}, "needs `exchange=sealed`"),
    ],
)
def test_what_cannot_work_is_refused_before_it_costs_anything(sealed, options, message):
    before = sealed.shop.json("usage")
    with pytest.raises(InputError, match=message):
        sealed.train(**options)
    assert sealed.shop.json("usage") == before


def test_too_few_people_are_refused_and_never_named(market, sealed):
    before = sealed.requests()
    with pytest.raises(InputError, match=r"at least 1,000 people .* there are 999"):
        sealed.train(held_loans(market)[:999])
    assert sealed.requests() == before


def test_with_open_grants_alone_the_model_is_roots(market):
    assert market.trees(market.train(exchange="sealed")) == market.trees(market.train())


def test_a_partner_of_noise_is_left_out(market):
    """Its sums may look like something by chance, about once in thirty."""
    noise = Sealed(market, replaced(market.tables.shop, id=tables.shuffled(market.tables.shop)["id"].to_pylist()))
    assert any(noise.train(baseline=False).partners[0].idle for _ in range(4))


def test_a_reused_score_is_asked_for_only_about_new_people(market):
    sealed, held = Sealed(market), held_loans(market)
    first = sealed.train(held[:1200])
    again = sealed.train(held[:1200], reuse_score=first.settings.name)
    assert market.trees(again) == market.trees(first)
    assert again.settings.reuse_score == first.model
    sealed.train(held, reuse_score=again.model, algorithm="boosting", holdout=0.1)
    assert sealed.requests() == [("FitScore", 1200), ("LookUpScores", 1200), ("LookUpScores", 150)]

    smaller = sealed.train(held[:300], reuse_score=first.model)
    assert market.client.evaluate(smaller.model, held).trained_on == first.training_rows
    for flattering in ({"seed": 1}, {"holdout": 0.3}, {"folds": 2}):
        with pytest.raises(InputError, match=r"has seen labels.*`holdout=0.2` and `seed=0`"):
            sealed.train(reuse_score=first.model, **flattering)
    with pytest.raises(InputError, match="needs the partners of"):
        sealed.train(reuse_score=first.model, others=["telco/customers"])


def test_kept_totals_go_after_a_week_and_are_asked_for_again(market, sealed, model):
    store = ActiveStore(market.bank.home).kept_totals
    files = list((market.bank.home.state / "totals").iterdir())
    store.sweep()
    assert files and all(file.exists() for file in files)
    for file in files:
        os.utime(file, (0, time.time() - 8 * 24 * 3600))
    store.sweep()
    assert not any(file.exists() for file in files)
    before = sealed.requests()
    assert market.trees(sealed.train(reuse_score=model.model, trees=40)) == market.trees(model)
    assert sealed.requests() == [*before, ("LookUpScores", 1350)]


def test_a_refresh_an_erasure_and_new_cuts(market):
    sealed, held, shop = Sealed(market), held_loans(market), market.tables.shop
    trained = sealed.train()
    before, aggregates = market.scores(trained, held), sealed.shop.json("dataset", "show", sealed.name, "--sealed")
    changed, erased = held["id"][0].as_py(), held["id"][1].as_py()
    spend = pc.if_else(pc.equal(shop["id"], changed), pc.negate(pc.multiply(pc.sign(shop["spend"]), 9)), shop["spend"])
    sealed.shop.run("dataset", "update", sealed.name, market.file(replaced(shop, spend=spend.to_pylist())))
    sealed.shop.run("dataset", "forget", sealed.name, erased)
    after = market.scores(trained, held)
    assert after[2:] == before[2:]
    assert (after["score"][0] != before["score"][0], after["status"][1].as_py()) == (True, "partial")
    assert sealed.shop.json("dataset", "show", sealed.name, "--sealed")["pairs"] == aggregates["pairs"]
    assert sealed.requests("--id", erased) == [("FitScore", 1350), ("LookUpScores", 1350), ("LookUpScores", 1350)]

    reused = sealed.train(reuse_score=trained.model)
    assert (reused.partners[0].snapshots[0].held, sealed.requests()[-1]) == (1349, ("LookUpScores", 1349))
    sealed.shop.run("dataset", "update", sealed.name, market.file(), "--new-cuts", "--buckets", 5)
    assert market.scores(trained, held)[2:] == before[2:]
    sealed.shop.run("dataset", "retire", sealed.name)
    with pytest.raises(ConflictError, match="is gone"):
        sealed.train(reuse_score=trained.model)


def test_each_row_gets_the_score_of_its_own_snapshot(market):
    """In the second snapshot everyone has another's columns, so only the first says anything."""
    shop = market.tables.shop
    sealed = Sealed(market, shop, "--as-of", "2020-01-01")
    swapped = replaced(shop, id=tables.shuffled(shop)["id"].to_pylist())
    sealed.shop.run("dataset", "update", sealed.name, market.file(swapped), "--as-of", "2021-01-01")
    loans = market.loans
    days = np.where(np.arange(len(loans)) < 1200, np.datetime64("2020-06-01"), np.datetime64("2021-06-01"))
    loans = loans.append_column("day", pa.array(days))
    with sealed.capped(lookups=1), pytest.raises(QuotaError, match="needs 2 lookups of some people"):
        sealed.train(loans, date="day")
    trained = sealed.train(loans, date="day", trees=40)
    first, second = (use.held for use in trained.partners[0].snapshots)
    assert first + second > 1350
    assert sealed.requests() == [("FitScore", 1350), ("LookUpScores", first), ("LookUpScores", second)]

    def auc(**options):
        return market.client.evaluate(trained.model, loans[:1200], **options).metrics[trained.model]["auc"]

    assert auc(date="day") > auc() + 0.1


def test_sealing_a_grant_stops_open_models_and_opening_one_stops_none(market):
    sealed = Sealed(market)
    with_score = sealed.train()
    scores = market.scores(with_score)
    sealed.grant("--open")
    opened = sealed.train(exchange="root")
    assert market.scores(with_score) == scores
    sealed.grant("--sealed")
    for use in (market.scores, lambda model: market.client.promote(model.model)):
        with pytest.raises(DeniedError, match=r"is now sealed.*`exchange=sealed`"):
            use(opened)
    with pytest.raises(DeniedError, match="is sealed"):
        market.client.predict_rows(opened.model, as_rows(market.loans[:9]))
    assert set(market.scores(opened, fallback=True)["status"].to_pylist()) == {"fallback"}


def test_one_persons_lookups_running_out_stops_nobody_elses(market):
    sealed, held = Sealed(market), held_loans(market)
    rows = as_rows(held[:2])
    with sealed.capped(fits=2, lookups=4):
        trained = sealed.train()
        for _ in range(3):
            assert market.client.predict_rows(trained.model, rows[:1]).predictions[0].status == pb.STATUS_OK
        response = market.client.predict_rows(trained.model, rows)
        assert [row.status for row in response.predictions] == [pb.STATUS_UNAVAILABLE, pb.STATUS_OK]
        assert "lookups have run out" in response.outage
        (alone,) = market.client.predict_rows(trained.model, rows[:1], fallback=True).predictions
        assert (alone.status, alone.fallback_reason) == (pb.STATUS_FALLBACK, f"{sealed.partner}: CAPPED")

        batch = market.scores(trained, held)
        assert batch["status"].to_pylist() == ["unavailable"] + ["ok"] * 1349
        assert batch["score"][1].as_py() == response.predictions[1].score
        second = sealed.train(held)
        assert (second.matched, second.partners[0].value.low > 0) == (1349, True)
        assert any("no score for 1 of 1,350 rows" in warning for warning in second.warnings)

        with pytest.raises(QuotaError, match=r"fits of .* have run out.*`reuse_score=MODEL`"):
            sealed.train()
        market.scores(trained, held)
        with pytest.raises(QuotaError, match="Most of these people's lookups"):
            market.scores(trained, held)
    assert sealed.requests()[-1] == ("LookUpScores", 0)
