"""A modeller's work: baselines, weights, back-tests, reasons, comparison and drift."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from hedgerow_common.errors import ConflictError, InputError
from hedgerow_common.v1 import model_service_pb2 as pb
from tests.support.market import fresh_name
from tests.support.tables import as_rows, labelled, replaced, shuffled


def test_fallback_scores_unmatched_rows_from_our_own_columns(market):
    model = market.train(matched_only=True)
    plain, filled = (market.scores(model, fallback=fallback).to_pandas() for fallback in (False, True))
    unmatched = plain.status == "unmatched"
    assert filled[~unmatched].equals(plain[~unmatched])
    assert set(filled.status[unmatched]) == {"fallback"}
    strangers = replaced(market.loans, id=[f"x{n}" for n in range(len(market.loans))])
    assert market.scores(model, strangers, fallback=True).to_pandas().score[unmatched].equals(filled.score[unmatched])
    online = market.client.predict_rows(model.model, as_rows(market.loans[:60]), fallback=True).predictions
    assert [row.score for row in online] == list(filled.score[:60])
    assert {row.status for row in online} == {pb.STATUS_OK, pb.STATUS_FALLBACK}
    assert not market.train(baseline=False).baseline_metrics


def test_the_baseline_also_learns_from_unmatched_rows(market):
    strangers = pa.table({"id": [f"x{n}" for n in range(300)], "income": [50.0] * 300, "bad": ["no"] * 300})
    loans = market.loans.select(["id", "income", "bad"])
    without, extended = (market.train(one, matched_only=True) for one in (loans, pa.concat_tables([loans, strangers])))
    scores = [market.scores(model, strangers[:1], fallback=True)["score"][0].as_py() for model in (without, extended)]
    assert scores[0] > 0.4 > 0.05 > scores[1]


@pytest.mark.parametrize(
    ("label", "metric", "least"), [("bad", "auc", 0.85), ("grade", "accuracy", 0.6), ("loss", "r2", 0.65)]
)
def test_boosting_for_each_task(market, label, metric, least):
    model = market.train(label=label, algorithm="boosting", trees=400, learning_rate=0.2, early_stopping=5)
    assert model.patterns[0].metrics[metric] > least, "of the rows that the shop holds"
    assert model.trees < 400
    again = market.train(
        shuffled(labelled(market.tables.bank, label)),
        label,
        algorithm="boosting",
        trees=400,
        learning_rate=0.2,
        early_stopping=5,
    )
    assert market.trees(again) == market.trees(model)
    assert market.scores(model, exchange="per-node") == market.scores(model)


def test_monotone_constraints_on_either_partys_columns(market):
    name = market.share()
    market.shop.run("dataset", "publish", name, "all")
    options = {"algorithm": "boosting", "trees": 60, "partners": [f"shop/{name}"]}
    model = market.train(monotone={"Income": 1, "spend": -1}, **options)
    person = market.tables.shop["id"][0].as_py()
    rows = [(person, {"income": income, "age": 40, "job": "nurse"}) for income in np.linspace(-3, 3, 200)]
    scores = [row.score for row in market.client.predict_rows(model.model, rows).predictions]
    assert scores == sorted(scores)
    assert scores[0] < scores[-1]
    assert model.metrics["auc"] < market.train(**options).metrics["auc"] - 0.05, "spend truly raises the risk"
    with pytest.raises(InputError, match="`monotone=job`"):
        market.train(monotone={"job": 1}, **options)


@pytest.mark.parametrize("algorithm", ["forest", "boosting"])
def test_weights_and_balancing(market, algorithm):
    def mean_score(table, **options):
        model = market.train(table, algorithm=algorithm, trees=30, max_depth=2, **options)
        assert "weight" not in [column.name for column in model.columns]
        return np.nanmean(market.scores(model)["score"])

    bad = np.asarray(market.loans["bad"]) == "yes"
    weighted = market.loans.append_column("weight", pa.array(np.where(bad, 1 / bad.mean(), 1 / (~bad).mean())))
    assert mean_score(market.loans) == pytest.approx(bad.mean(), abs=0.03)
    assert mean_score(weighted, weight="weight") == pytest.approx(mean_score(market.loans, balance=True), abs=0.02)
    assert mean_score(market.loans, balance=True) > bad.mean() + 0.1


def test_a_back_test_has_no_hindsight(market):
    """The partner's `arrears` gives the label away, but only in the snapshot taken after every application."""
    random, count = np.random.default_rng(0), 1200
    ids, bad = [f"p{n}" for n in range(count)], random.integers(2, size=count)
    days = np.datetime64("2022-12-02") + random.permutation(count) // 4
    loans = pa.table({"id": ids, "applied": days, "x": random.normal(size=count), "bad": bad})

    def snapshot(arrears, rows=count):
        return pa.table({"id": ids, "arrears": arrears})[:rows]

    name = market.share(snapshot(random.integers(2, size=count)), "--as-of", "2023-01-01")
    market.shop.run("dataset", "update", name, market.file(snapshot(bad)), "--as-of", "2024-01-01")
    middle = market.shop.json(
        "dataset", "update", name, market.file(snapshot(random.integers(2, size=count), 1000)), "--as-of", "2023-05-01"
    )
    assert not middle["current"]
    partners = [f"shop/{name}"]
    assert market.train(loans.drop_columns("applied"), partners=partners).metrics["auc"] == 1

    model = market.train(loans, partners=partners, date="applied", holdout_after="2023-07-01")
    matched = (days >= np.datetime64("2023-01-01")) & ((days < np.datetime64("2023-05-01")) | (np.arange(count) < 1000))
    assert model.metrics["auc"] < 0.6
    assert (model.matched, model.curves.rows) == (matched.sum(), (days > np.datetime64("2023-07-01")).sum())
    (warning,) = model.warnings
    assert warning.startswith("120 of 1,200 rows have no date, or are older than the first snapshot")
    assert "rows with snapshots" in market.bank.run("model", "describe", model.model)
    recent = loans.filter(days >= np.datetime64("2023-01-01"))
    (coverage,) = market.client.drift(model.model, recent, date="applied").partners
    assert coverage.rate == coverage.training_rate
    assert [used.as_of for used in model.partners[0].snapshots] == ["2023-01-01", "2023-05-01"]
    assert [column.name for column in model.columns if column.kind] == ["x"]
    statuses = np.select([matched, days < np.datetime64("2023-01-01")], ["ok", "unmatched"], "partial")
    assert market.scores(model, loans, date="applied")["status"].to_pylist() == statuses.tolist()
    with pytest.raises(ConflictError, match="would lose the other snapshots"):
        market.shop.run("dataset", "update", name, market.file(snapshot(bad)), "--new-cuts")
    with pytest.raises(ConflictError, match="no dated snapshot"):
        market.train(loans, date="applied")


@pytest.mark.parametrize("exchange", ["root", "per-node"])
def test_a_back_test_from_our_dates_alone_says_what_it_leaves_open(market, exchange):
    days = np.datetime64("2024-01-01") + np.arange(len(market.loans)) % 366
    loans = market.loans.append_column("applied", pa.array(days))
    model = market.train(loans, date="applied", holdout_after="2024-09-30", exchange=exchange)
    assert model.curves.rows == len(loans) - model.training_rows == (days > np.datetime64("2024-09-30")).sum()
    (warning,) = model.warnings
    assert "shop/customers gave its columns as they are today" in warning


def test_adding_history_never_displaces_todays_snapshot(market):
    name = market.share()
    assert not market.shop.json(
        "dataset", "update", name, market.file(market.tables.shop[:99]), "--as-of", "2020-01-01"
    )["current"]
    assert market.train(partners=[f"shop/{name}"]).matched == market.train().matched


@pytest.mark.parametrize("algorithm", ["forest", "boosting"])
def test_reasons_add_up_and_cost_the_partner_nothing_more(market, algorithm):
    name = market.share()
    market.shop.run("dataset", "publish", name, "spend=Monthly spend")
    model, rows = market.train(algorithm=algorithm, partners=[f"shop/{name}"]), market.loans[:50]
    market.scores(model, rows)

    def requests(**options):
        before = len(market.shop.json("audit", "--last", 10**6))
        return market.scores(model, rows, fallback=True, **options).to_pandas(), len(
            market.shop.json("audit", "--last", 10**6)
        ) - before

    (plain, asked), (explained, asked_for_reasons) = requests(), requests(reasons=50)
    assert asked == asked_for_reasons
    assert explained[plain.columns].equals(plain)
    amounts = explained.filter(like="contribution_")
    total = explained.base + amounts.sum(axis=1)
    assert np.allclose(total if algorithm == "forest" else 1 / (1 + np.exp(-total)), explained.score, atol=1e-6)
    assert (amounts.abs().fillna(0).diff(axis=1).iloc[:, 1:] <= 0).all(axis=None)
    assert f"shop/{name}/Monthly spend" in set(explained.reason_1)
    online = market.client.predict_rows(model.model, as_rows(rows), reasons=2, fallback=True).predictions
    assert [[(r.column, r.contribution) for r in row.reasons] for row in online] == [
        [(row.reason_1, row.contribution_1), (row.reason_2, row.contribution_2)] for row in explained.itertuples()
    ]


def test_evaluate_leaves_out_whom_either_model_was_trained_on(market):
    name, loans = fresh_name(), market.loans[:1500]
    weak = market.train(loans[:900], name=name, partners=["telco/customers"], holdout=0)
    strong = market.train(loans[:600], name=name, holdout=0)
    file, scores = market.file(loans, "csv"), np.asarray(market.scores(strong, loans)["score"])
    bad = np.asarray(loans["bad"]) == "yes"
    for options, first in [([], 600), (["--include-trained"], 0), (["--against", name], 900)]:
        result = market.bank.json("evaluate", strong.model, file, *options)
        assert (result["trained_on"], result["judged"]) == (first, 1500 - first)
        assert result["metrics"][strong.model]["auc"] == pytest.approx(roc_auc_score(bad[first:], scores[first:]))
    aucs = [result["metrics"][model.model]["auc"] for model in (strong, weak)]
    assert result["gain"]["value"] == pytest.approx(aucs[0] - aucs[1])
    shown = market.bank.run("evaluate", strong.model, file, "--against", name)
    assert "95% interval" in shown and "900 are of people who were trained on" in shown
    with pytest.raises(InputError, match=r"600 of 600 rows are of people who were trained on.*`include_trained`"):
        market.client.evaluate(strong.model, loans[:600])


def test_evaluate_uses_the_models_weight_column_if_the_table_has_it(market):
    weights = np.random.default_rng(0).exponential(size=len(market.loans))
    loans = market.loans.append_column("Weight", pa.array(weights))
    model = market.train(loans, weight="weight")
    assert market.client.evaluate(model.model, loans).metrics[model.model] == pytest.approx(dict(model.metrics))
    unweighted = market.client.evaluate(model.model, market.loans)
    assert unweighted.metrics[model.model]["auc"] != pytest.approx(model.metrics["auc"])
    assert "unweighted" in unweighted.warnings[0]


@pytest.mark.parametrize("matched_only", [False, True])
def test_drift_sees_rows_that_no_partner_holds_and_a_fall_in_coverage(market, matched_only):
    loans, ids = market.loans, market.loans["id"].to_pylist()

    def held(share):
        return replaced(loans, id=[one if n % 100 < 100 * share else f"x{n}" for n, one in enumerate(ids)])

    model = market.train(held(0.55), matched_only=matched_only, holdout=0.3, min_leaf=20, trees=50)
    assert not model.warnings
    older = replaced(held(0.55), age=np.where(np.arange(len(ids)) % 100 < 55, loans["age"], 79))
    worst = market.client.drift(model.model, older).columns[0]
    assert worst.column == "age" and worst.psi > 0.25
    for share, exit_code in [(0.52, 0), (0.31, 3)]:
        result = market.bank.json("drift", model.model, market.file(held(share)))
        assert result["match_psi"] < 0.25 and result["columns"][0]["psi"] < 0.25
        assert (market.bank.exit_code, result["partners"][0]["change"] > 0.25) == (exit_code, exit_code == 3)


def test_scoring_warns_of_a_match_rate_only_if_it_has_fallen_far(market, tmp_path):
    ids = market.loans["id"].to_pylist()
    a_third = replaced(market.loans, id=[one if n % 3 == 0 else f"x{n}" for n, one in enumerate(ids)])
    usual, fallen = (
        market.client.predict_to(market.train(table).model, a_third, tmp_path / "scores.csv")
        for table in (a_third, market.loans)
    )
    assert not usual.warnings
    assert usual.statuses == {"ok": usual.matched, "partial": usual.rows - usual.matched}
    assert "against 90% in training. Likely causes" in fallen.warnings[0]


def test_drift_of_our_columns_the_partners_and_the_match_rate(market):
    name = market.share()
    market.shop.run("dataset", "publish", name, "spend")
    model = market.train(partners=[f"shop/{name}"], trees=50, min_leaf=20)

    def drifted(table):
        result = market.bank.json("drift", model.model, market.file(table))
        indexes = {c["column"]: c["psi"] for c in result["columns"]} | {
            "score": result["score_psi"],
            "match": result["match_psi"],
        }
        assert (market.bank.exit_code, result["drifted"]) == ((3, True) if max(indexes.values()) > 0.25 else (0, False))
        return {name for name, psi in indexes.items() if psi > 0.25}

    loans, ids = market.loans, market.loans["id"].to_pylist()
    assert drifted(loans) == set()
    assert drifted(replaced(loans, age=np.full(len(loans), 20))) == {"age"}
    assert drifted(replaced(loans, id=[one if n % 2 else "x" for n, one in enumerate(ids)])) - {"score"} == {"match"}
    assert drifted(replaced(loans, id=["x"] * len(ids))) == {"match", "score"}
    market.shop.run(
        "dataset",
        "update",
        name,
        market.file(replaced(market.tables.shop, spend=np.asarray(market.tables.shop["spend"]) + 2)),
        "--force",
    )
    assert drifted(loans) == {f"shop/{name}/spend", "score"}


def test_frames_come_back_as_they_went_in(market):
    frame = market.loans.to_pandas().set_axis(range(100, 100 + len(market.loans)))
    model = market.train(frame)
    assert (
        market.trees(model) == market.trees(market.train(pl.from_arrow(market.loans))) == market.trees(market.train())
    )
    arrow = market.client.predict(model.model, market.loans)
    pd.testing.assert_frame_equal(market.client.predict(model.model, frame), arrow.to_pandas().set_axis(frame.index))
    assert market.client.predict(model.model, pl.from_arrow(market.loans)).equals(pl.from_arrow(arrow))
