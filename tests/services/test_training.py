from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from hedgerow_common.errors import ConflictError, DeniedError, InputError, NotFoundError
from hedgerow_common.v1 import model_service_pb2 as pb
from tests.support.market import fresh_name
from tests.support.tables import as_rows, labelled, replaced, shuffled

BOTH = ("shop/customers", "telco/customers")


@pytest.mark.parametrize("label", ["bad", "grade", "loss"])
def test_both_exchanges_give_the_same_forest_and_scores(market, label):
    root = market.train(label=label, partners=BOTH)
    per_node = market.train(label=label, partners=BOTH, exchange="per-node")
    assert market.trees(root) == market.trees(per_node)
    assert root.metrics == per_node.metrics
    assert market.scores(root) == market.scores(root, exchange="per-node") == market.scores(per_node)


@pytest.mark.parametrize(
    ("label", "task", "metrics", "headline", "least"),
    [
        ("bad", "binary", {"auc", "ks", "accuracy", "log_loss"}, "auc", 0.9),
        ("grade", "multiclass", {"accuracy", "log_loss"}, "accuracy", 0.65),
        ("loss", "regression", {"rmse", "r2"}, "r2", 0.7),
    ],
)
def test_each_task_learns_from_every_party(market, label, task, metrics, headline, least):
    model = market.train(label=label, partners=BOTH, trees=50)
    assert (model.settings.task, set(model.metrics)) == (task, metrics)
    assert model.metrics[headline] > least
    assert model.gain.value == pytest.approx(model.metrics[headline] - model.baseline_metrics[headline])
    assert 0 < model.gain.low < model.gain.value < model.gain.high
    assert sum(model.importance.values()) == pytest.approx(1)
    assert min(model.importance[party] for party in ("bank", "shop", "telco")) > 0.1


@pytest.mark.parametrize("matched_only", [False, True])
def test_matched_rows_are_those_that_every_partner_holds(market, matched_only):
    bank, shop, telco = (table["id"].to_pylist() for table in market.tables)
    held = [one in set(shop) & set(telco) for one in bank]
    is_scored = [one or not matched_only for one in held]
    model = market.train(partners=BOTH, matched_only=matched_only)
    assert (model.rows, model.matched) == (len(bank), sum(held))
    assert [partner.held for partner in model.partners] == [np.isin(bank, ids).sum() for ids in (shop, telco)]
    assert model.training_rows + model.curves.rows == sum(is_scored)
    scores = market.scores(model)
    assert scores["id"].to_pylist() == bank
    assert scores["status"].to_pylist() == ["ok" if one else "unmatched" if matched_only else "partial" for one in held]
    assert scores["prediction"].is_valid().to_pylist() == scores["score"].is_valid().to_pylist() == is_scored


def test_the_order_of_rows_columns_and_partners_changes_nothing(market):
    first = market.train(partners=BOTH)
    reordered = shuffled(market.loans).select(market.loans.column_names[::-1])
    assert market.trees(market.train(reordered, partners=BOTH[::-1])) == market.trees(first)
    theirs = market.share(shuffled(market.tables.shop).select(["visits", "plan", "id", "spend"]))
    assert market.trees(market.train(partners=[f"shop/{theirs}", BOTH[1]])) == market.trees(first)
    assert market.trees(market.train(partners=BOTH, seed=1)) != market.trees(first)


def test_csv_and_parquet_give_the_same_model(market):
    csv, parquet = (market.train(market.file(market.loans, extension)) for extension in ("csv", "parquet"))
    assert market.trees(csv) == market.trees(parquet)


@pytest.mark.parametrize("exchange", ["root", "per-node"])
@pytest.mark.parametrize("label", ["bad", "grade", "loss"])
def test_predict_agrees_exactly_with_batch_scoring(market, label, exchange):
    model, rows = market.train(label=label, partners=BOTH), market.loans[:120]
    batch = market.scores(model, rows).to_pylist()
    together = market.client.predict_rows(model.model, as_rows(rows), exchange=exchange)
    alone = [
        market.client.predict_rows(model.model, [row], exchange=exchange).predictions[0] for row in as_rows(rows)[:9]
    ]
    assert together.model == model.model
    assert set(together.snapshots) == set(BOTH)
    assert alone == together.predictions[:9]
    for expected, got in zip(batch, together.predictions, strict=True):
        kind = got.prediction.WhichOneof("kind")
        assert expected == {
            "id": got.id,
            "prediction": kind and getattr(got.prediction, kind),
            "score": got.score if got.HasField("score") else None,
            **{f"score_{name}": got.scores.get(name) for name in model.classes if label == "grade"},
            "status": pb.Status.Name(got.status).removeprefix("STATUS_").lower(),
            "new_values": "; ".join(got.new_values),
            "partners": "; ".join(got.partners),
            "fallback_reason": got.fallback_reason,
        }


def test_columns_bind_by_name(market):
    model = market.train()
    renamed = market.loans.rename_columns([f" {name.upper()} " for name in market.loans.column_names])
    renamed = renamed.select(renamed.column_names[::-1]).append_column("extra", market.loans["id"])
    assert market.scores(model, renamed)["score"] == market.scores(model)["score"]
    with pytest.raises(InputError, match="income"):
        market.scores(model, market.loans.drop_columns("income"))
    (identifier, features), *_ = as_rows(market.loans)
    loose = {name.upper(): str(value) for name, value in features.items()}
    both = market.client.predict_rows(model.model, [(identifier, features), (identifier, loose)]).predictions
    assert both[0] == both[1]
    with pytest.raises(InputError, match=r"Row 1: .* needs the column 'income'"):
        market.client.predict_rows(model.model, [(identifier, {"age": 30, "job": None})])


def test_a_categorical_column_of_digits_stays_text(market):
    model = market.train(market.file(market.loans, "csv"), categorical=["age"])
    assert {column.name: column.kind for column in model.columns}["age"] == "text"
    online = market.client.predict_rows(model.model, as_rows(market.loans[:30])).predictions
    assert [row.score for row in online] == market.scores(model, market.loans[:30])["score"].fill_null(0).to_pylist()


def test_blank_ids_and_missing_labels_are_counted(market):
    ids, labels = market.loans["id"].to_pylist(), market.loans["bad"].to_pylist()
    table = replaced(market.loans, id=[None, " ", "", *ids[3:]], bad=[*labels[:-5], *[None] * 5])
    model = market.train(table)
    assert (model.blank_ids, model.unlabelled) == (3, 5)
    assert market.scores(model, table)["status"][:3].to_pylist() == ["unmatched"] * 3


def test_no_shared_ids_gives_the_count_and_likely_causes(market):
    table = replaced(market.loans, id=pc.utf8_ltrim(market.loans["id"], "0").to_pylist())
    with pytest.raises(InputError, match=r"^0 of 1,650 matched .*leading zeros"):
        market.train(table)


def test_a_passive_table_with_repeated_ids_is_refused_with_a_count(market):
    with pytest.raises(InputError, match="repeated ids: 7 of its rows"):
        market.share(pa.concat_tables([market.tables.shop, market.tables.shop[:7]]))


@pytest.mark.parametrize(
    ("rule", "respell"), [("lower", lambda one: f"A{one}@X.org"), ("digits", lambda one: f"({one[:4]}) {one[4:]}")]
)
def test_the_active_party_follows_a_partners_normalisation(market, rule, respell):
    theirs = [f"a{one}@x.org" if rule == "lower" else one for one in market.tables.shop["id"].to_pylist()]
    name = market.share(replaced(market.tables.shop, id=theirs), "--normalise", rule)
    table = replaced(market.loans, id=list(map(respell, market.loans["id"].to_pylist())))
    model = market.train(table, partners=[f"shop/{name}"])
    assert model.matched == market.train().matched
    online = market.client.predict_rows(model.model, as_rows(table[:20])).predictions
    assert [row.score for row in online] == market.scores(model, table[:20])["score"].fill_null(0).to_pylist()


def test_a_party_may_have_only_useless_columns_or_none(market):
    count = len(market.tables.shop)
    useless = pa.table({"id": market.tables.shop["id"], "same": [1] * count, "none": pa.nulls(count, pa.float64())})
    assert market.train(partners=[f"shop/{market.share(useless)}"]).importance["shop"] == 0
    labels_only = market.train(market.loans.select(["id", "bad"]))
    assert dict(labels_only.importance) == pytest.approx({"shop": 1})
    assert (
        market.client.predict_rows(labels_only.model, [(market.tables.shop["id"][0].as_py(), {})])
        .predictions[0]
        .HasField("score")
    )
    with pytest.raises(ConflictError, match="no baseline"):
        market.scores(labels_only, fallback=True)


def test_the_holdout_takes_whole_customers(market):
    """Labels here are noise that each customer repeats, so a split customer would be predicted perfectly."""
    random, people = np.random.default_rng(0), market.tables.shop["id"]
    once = pa.table({"id": people, "x": random.normal(size=len(people)), "bad": random.integers(2, size=len(people))})
    model = market.train(pa.concat_tables([once] * 4), min_leaf=1)
    assert model.curves.rows % 4 == 0
    assert model.metrics["auc"] < 0.6
    assert not market.train(holdout=0).metrics


def test_messages_past_four_mebibytes(market):
    """The ids, the buckets, node info, the upload and the scores each pass gRPC's limit."""
    random, count = np.random.default_rng(0), 300_000
    ids, signal = pa.array(np.arange(count)).cast(pa.string()), random.normal(size=count)
    name = fresh_name()
    theirs = pa.table({"id": ids, **{f"x{n}": signal + random.normal(size=count) for n in range(16)}})
    market.telco.run("dataset", "add", name, market.file(theirs), "--id", "id", "--columns", "all")
    market.telco.run("peer", "grant", "bank", "--dataset", name)
    ours = pa.table({"id": ids, "own": random.normal(size=count), "bad": signal > 0})
    options = {"partners": [f"telco/{name}"], "trees": 8, "max_depth": 3, "baseline": False}
    root, per_node = (market.train(ours, exchange=exchange, **options) for exchange in ("root", "per-node"))
    scores = market.scores(root, ours)
    online = market.client.predict_rows(root.model, as_rows(ours[:1]))
    market.telco.run("dataset", "remove", name)
    assert online.predictions[0].status == pb.STATUS_UNAVAILABLE, "tags take longer than both jobs, which need none"
    assert "tags" in online.outage
    assert (root.matched, len(scores), scores["score"].null_count) == (count, count, 0)
    assert root.metrics["auc"] > 0.9
    assert market.trees(root) == market.trees(per_node)


def test_four_thousand_columns(market):
    random = np.random.default_rng(0)
    values, ids = random.normal(size=(4000, 300)), [f"p{n}" for n in range(300)]
    signal = random.normal(size=300)
    theirs = pa.table({"id": ids, **{f"x{n}": column + signal for n, column in enumerate(values[:3000])}})
    ours = pa.table({"id": ids, "bad": signal > 0, **{f"x{n}": column for n, column in enumerate(values[3000:])}})
    model = market.train(ours, partners=[f"shop/{market.share(theirs)}"])
    assert len(model.columns) == 4000
    assert model.metrics["auc"] > 0.9
    assert (
        market.client.predict_rows(model.model, as_rows(ours[:1])).predictions[0].score
        == market.scores(model, ours[:1])["score"][0].as_py()
    )


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"partners": ["shop"]}, InputError, "PEER/DATA_SET"),
        ({"partners": ["shp/customers"]}, NotFoundError, r"no peer shp \(peers: shop, telco\)"),
        ({"partners": ["shop/custmers"]}, DeniedError, "shop: bank has no grant .* customers"),
        ({"name": "../credit"}, InputError, "model's name"),
        ({"trees": 0}, InputError, "`trees`"),
        ({"max_depth": -1}, InputError, "`max_depth`"),
        ({"holdout": 1}, InputError, "`holdout`"),
        ({"holdout": float("nan")}, InputError, "`holdout`"),
        ({"learning_rate": 0.1}, InputError, "`learning_rate` needs `algorithm=boosting`"),
        ({"algorithm": "boosting", "exchange": "per-node"}, InputError, "`exchange=root` only"),
        ({"holdout_after": "2020-01-01"}, InputError, "add `date`"),
        ({"algorithm": "ridge"}, InputError, "`algorithm` is forest or boosting"),
        ({"task": "ranking"}, InputError, "`task`"),
        ({"weight": "income"}, InputError, "`weight`"),
    ],
)
def test_wrong_settings_are_refused_by_name(market, options, error, message):
    with pytest.raises(error, match=message):
        market.train(**options)


def test_a_model_outlives_both_services_and_ignores_the_thread_count(own_market):
    market = own_market
    model = market.train(labelled(market.tables.bank))
    scores = market.scores(model)
    for party in (market.bank, market.shop):
        party.stop()
    market.shop.start(wait=False)
    market.bank.start("--threads", 1)
    market.shop.wait()
    assert market.client.ready(wait=10)
    assert market.scores(model) == scores
    assert market.trees(market.train()) == market.trees(model)


def test_concurrent_predictions_share_questions_and_keep_their_own_answers(market):
    model, rows = market.train(partners=BOTH), as_rows(market.loans[:240])
    requests = [rows[start : start + 1 + start % 3] for start in range(len(rows))]

    def predict(request):
        return market.client.predict_rows(model.model, request, reasons=len(request) % 2)

    expected, before = list(map(predict, requests)), len(market.shop.json("audit", "--last", 10**6))
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(predict, requests)) == expected
    assert len(market.shop.json("audit", "--last", 10**6)) - before < 1.5 * len(requests)
