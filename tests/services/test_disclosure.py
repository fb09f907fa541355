"""The passive party's control over what leaves it."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from hedgerow_common import clock
from hedgerow_common.errors import ConflictError, DeniedError, InputError, QuotaError
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.tables.values.ids import digest_id
from hedgerow_common.v1 import model_service_pb2 as pb
from tests.support.parties import eventually
from tests.support.tables import as_rows, replaced, shuffled


@pytest.fixture
def market(own_market):
    return own_market


def train_on(market, name, **options):
    return market.train(partners=[f"shop/{name}"], **options)


def held_rows(market, count=None):
    return market.loans.filter(pc.is_in(market.loans["id"], market.tables.shop["id"]))[:count]


def statuses(market, model, rows):
    online = market.client.predict_rows(model.model, as_rows(rows)).predictions
    batch = market.scores(model, rows)["status"].to_pylist()
    assert [pb.Status.Name(row.status) for row in online] == [f"STATUS_{status.upper()}" for status in batch]
    return batch


def spent(party, peer):
    return next((day for day in party.json("usage") if day["peer"] == peer), {"ids_tested": 0, "rows_named": 0})


def test_only_granted_columns_leave_and_their_names_are_opaque_until_published(market):
    name = market.share(grant=["--columns", "Spend,visits"])
    assert [column.name for column in train_on(market, name).columns[3:]] == [f"shop/{name}/column_{n}" for n in (1, 2)]
    market.shop.run("dataset", "publish", name, "spend=Monthly spend", "plan", "--describe", "visits=Visits a week")
    model = train_on(market, name)
    theirs = [(column.name.rpartition("/")[2], column.description) for column in model.columns[3:]]
    assert theirs == [("Monthly spend", ""), ("column_2", "Visits a week")]
    with pytest.raises(InputError, match="Two columns"):
        market.shop.run("dataset", "publish", name, "visits=plan")
    market.shop.run("peer", "grant", "bank", "--dataset", name, "--columns", "spend")
    with pytest.raises(DeniedError, match=f"{model.model} cannot score.* lacks a column"):
        statuses(market, model, market.loans[:3])


def test_a_grant_ends_on_its_expiry_or_revocation_and_changes_keep_the_rest(market):
    name = market.share(grant=["--columns", "spend", "--expires", clock.today()])
    model = train_on(market, name)
    market.shop.run("peer", "grant", "bank", "--dataset", name, "--expires", "2020-01-01")
    with pytest.raises(DeniedError, match="ended on 2020-01-01"):
        statuses(market, model, market.loans[:3])
    market.shop.run("peer", "grant", "bank", "--dataset", name, "--expires", "never")
    assert len(train_on(market, name).columns) == 4
    market.shop.run("peer", "revoke", "bank", "--dataset", name)
    with pytest.raises(DeniedError, match="no grant"):
        statuses(market, model, market.loans[:3])


def test_a_failed_grant_pins_nobody(market):
    other = market.world.party("active", "hasty")
    with pytest.raises(InputError, match="nearest is 'spend'"):
        market.shop.run("peer", "add", other.home.public_certificate, "--dataset", "customers", "--columns", "spnd")
    assert "hasty" not in market.shop.run("peer", "list")


@pytest.mark.parametrize("exchange", ["root", "per-node"])
def test_each_id_tested_and_each_row_named_counts_once(market, exchange):
    rows = market.loans[:200]
    before = spent(market.shop, "bank")
    model = market.train(pa.concat_tables([rows, rows]), exchange=exchange)
    market.scores(model, rows, exchange=exchange)
    after = spent(market.shop, "bank")
    assert after["ids_tested"] - before["ids_tested"] == 2 * 200
    assert after["rows_named"] - before["rows_named"] == model.matched


def test_the_quota_says_what_ran_out_and_outlives_the_process_and_the_certificate(market):
    model, rows = market.train(partners=["telco/customers"]), market.tables.telco["id"][:3].to_pylist()
    rows = [(one, {"income": 1, "age": 30, "job": "clerk"}) for one in rows]
    today = spent(market.telco, "bank")
    market.telco.run("peer", "grant", "bank", "--daily-ids", today["ids_tested"] + today["rows_named"] + 8)
    market.client.predict_rows(model.model, rows)
    market.telco.stop()
    market.bank.run("renew")
    market.telco.start()
    with pytest.raises(QuotaError, match=r"telco: bank's daily ids have run out: this needs 3, and 2 of .* resets at"):
        eventually(lambda: not market.client.predict_rows(model.model, rows).outage)
    assert market.client.predict_rows(model.model, rows[:1]).predictions[0].status == pb.STATUS_OK
    assert market.telco.json("audit")[-3]["outcome"] == "QUOTA"


def test_usage_reconciles_between_the_two_sides(market):
    model = market.train()
    market.scores(model, exchange="per-node")
    statuses(market, model, market.loans[:30])
    assert eventually(lambda: {**spent(market.bank, "shop"), "peer": "bank"} == spent(market.shop, "bank"), 5)


def test_the_preview(market):
    count = 400
    table = pa.table(
        {
            "id": [f"+86{n:04d}" for n in range(count)],
            "phone": [float(f"86{n:04d}") for n in range(count)],
            "again": [f"+86{n:04d}" for n in range(count)],
            "email": [f"p{n}@x.org" for n in range(count)],
            "amount": np.arange(count) * 1.5,
            "coarse": np.arange(count) * 1.5,
            "flag": np.arange(count) % 2,
            "town": ["a"] * 200 + ["b"] * 197 + ["c", "d", "e"],
        }
    )
    options = ["--buckets", "coarse=2", "--min-bucket", "40", "--min-bucket", "coarse=1"]
    loaded = market.shop.json(
        "dataset", "add", "previewed", market.file(table), "--id", "id", "--columns", "all", *options
    )
    assert loaded["withheld"] == {"phone": "repeats the id", "again": "repeats the id", "email": "unique text"}
    shown = market.shop.json("dataset", "show", "previewed")
    assert [
        (c["column"], c["published_name"], c["buckets"], c["smallest_bucket"], c["exact"]) for c in shown["columns"]
    ] == [
        ("amount", "column_0", 10, 40, False),
        ("coarse", "column_1", 2, 200, False),
        ("flag", "column_2", 2, 200, True),
        ("town", "column_3", 3, 3, False),
    ]
    assert (shown["unique_share"], shown["row_epsilon"]) == (1 / count, None)
    assert "Given away exactly, up to naming: flag." in market.shop.run("dataset", "show", "previewed")


def test_named_columns_are_the_only_ones_read(market):
    junk = [str(n) for n in range(len(market.tables.shop) - 1)] + ["oops"]
    file = market.file(market.tables.shop.append_column("junk", pa.array(junk)), "csv")
    loaded = market.shop.json("dataset", "add", "named", file, "--id", "id", "--columns", "PLAN, spend")
    assert [column["column"] for column in loaded["columns"]] == ["id", "spend", "plan"]
    recut = market.shop.json("dataset", "update", "named", file, "--new-cuts")
    assert recut["columns"] == loaded["columns"]
    for columns, message in [("spnd", "nearest is 'spend'"), ("", "Name the columns")]:
        with pytest.raises(InputError, match=message):
            market.shop.run("dataset", "add", "other", file, "--id", "id", "--columns", columns)


def test_noise_is_the_same_for_every_snapshot_exchange_and_rpc(market):
    name = market.share(None, "--epsilon", "2", "--epsilon", "plan=1")
    assert market.shop.json("dataset", "show", name)["row_epsilon"] == 5
    model = train_on(market, name)
    assert [column.epsilon for column in model.columns[3:]] == [1, 2, 2]
    assert market.trees(model) != market.trees(market.train())
    scores = market.scores(model)
    market.shop.run("dataset", "update", name, market.file(shuffled(market.tables.shop)))
    assert market.trees(train_on(market, name, exchange="per-node")) == market.trees(model)
    assert market.scores(model, exchange="per-node") == scores
    market.shop.run("dataset", "update", name, market.file(), "--new-cuts", "--buckets", "8")
    assert market.shop.json("dataset", "show", name)["row_epsilon"] == 5


def test_an_update_keeps_old_models_working(market):
    shop, rows = market.tables.shop, held_rows(market, 20)
    is_first = pc.is_in(shop["id"], rows["id"][:10])
    name = market.share(shop.filter(pc.invert(is_first)))
    model = train_on(market, name)
    assert statuses(market, model, rows) == ["partial"] * 10 + ["ok"] * 10
    before, old = market.scores(model, rows), market.client.predict_rows(model.model, as_rows(rows)).snapshots
    loaded = market.shop.json("dataset", "update", name, market.file(shop.append_column("extra", shop["spend"])))
    assert statuses(market, model, rows) == ["ok"] * 20
    assert market.scores(model, rows)[10:] == before[10:]
    new = market.client.predict_rows(model.model, as_rows(rows)).snapshots
    assert old != new == {f"shop/{name}": loaded["snapshot"]}
    market.shop.run("dataset", "update", name, market.file(replaced(shop, spend=np.full(len(shop), 9.0))), "--force")
    assert np.mean(market.scores(model, rows)["score"][10:]) > np.mean(before["score"][10:]) + 0.1


@pytest.mark.parametrize(
    "spoil",
    [
        lambda table: table.drop_columns("spend"),
        lambda table: replaced(table, spend=table["plan"].to_pylist()),
        lambda table: pa.concat_tables([table, table[:1]]),
    ],
)
def test_a_failed_update_leaves_the_old_snapshot_serving(market, spoil):
    model, files = market.train(), set(market.shop.path.glob("state/snapshots/*"))
    before = market.scores(model)
    with pytest.raises(InputError):
        market.shop.run("dataset", "update", "customers", market.file(spoil(market.tables.shop)))
    assert market.scores(model) == before
    assert set(market.shop.path.glob("state/snapshots/*")) == files


def test_a_model_whose_cut_table_is_gone_is_refused_by_name(market):
    name = market.share()
    model = train_on(market, name)
    with pytest.raises(InputError, match="--new-cuts"):
        market.shop.run("dataset", "update", name, market.file(), "--buckets", "8")
    wider = market.tables.shop.append_column("added", market.tables.shop["visits"])
    market.shop.run("dataset", "update", name, market.file(wider), "--new-cuts", "--columns", "all")
    market.shop.run("dataset", "retire", name)
    for score in (
        lambda: market.scores(model),
        lambda: market.client.predict_rows(model.model, as_rows(market.loans[:1])),
    ):
        with pytest.raises(
            ConflictError, match=f"{model.model} cannot score. shop: The cut table of {name} .* is gone"
        ):
            score()
    assert len(train_on(market, name).columns) == len(model.columns), "a new column needs a new grant"


def test_rotating_a_key_changes_every_tag_and_no_score(market):
    def tags():
        return {path.read_bytes()[:16] for path in market.bank.path.glob("state/tags/*")}

    model, rows = market.train(partners=["shop/customers"]), as_rows(market.loans[:20])
    before, held = market.client.predict_rows(model.model, rows), tags()
    market.shop.run("peer", "rotate-key", "bank")
    assert market.client.predict_rows(model.model, rows) == before
    assert len(tags() - held) == len(held - tags()) == 1


def test_forgotten_people_leave_every_file_and_stay_out(market):
    ids = [f"erased-{one}" for one in market.tables.shop["id"].to_pylist()]
    shop, loans = replaced(market.tables.shop, id=ids), held_rows(market)
    loans = replaced(loans, id=[f"erased-{one}" for one in loans["id"].to_pylist()])
    name = market.share(shop, "--as-of", "2024-01-01")
    market.shop.run("dataset", "update", name, market.file(shop), "--as-of", "2025-01-01")
    model, rows = market.train(loans, partners=[f"shop/{name}"]), loans[:4]
    first, second, third, _ = rows["id"].to_pylist()
    before = market.scores(model, rows)

    def files_with(one):
        wanted = digest_id(one, IdRule.EXACT)
        return [
            path
            for path in market.shop.path.rglob("*")
            if path.is_file() and (wanted in (stored := path.read_bytes()) or one.encode() in stored)
        ]

    assert len(files_with(first)) == 2
    erased = market.shop.json("dataset", "forget", name, first, "stranger", "--file", market.file(rows[1:2], "csv"))
    assert erased == {"held": 2, "blocked": 3}
    assert (files_with(first), files_with(second), len(files_with(third))) == ([], [], 2)
    assert statuses(market, model, rows) == ["unmatched", "unmatched", "ok", "ok"]
    assert market.scores(model, rows)[2:] == before[2:]
    assert market.shop.json("dataset", "update", name, market.file(shop))["forgotten"] == 2
    assert statuses(market, model, rows) == ["unmatched", "unmatched", "ok", "ok"]
    market.shop.run("dataset", "remove", name)
    again = market.shop.json(
        "dataset", "add", name, market.file(shop), "--id", "id", "--columns", "all", "--normalise", "digits"
    )
    assert again["forgotten"] == 2
    assert market.shop.json("audit", "--id", first), "the record of past disclosures stays"


@pytest.mark.parametrize("holds_them", [True, False])
def test_a_job_that_is_still_asking_fails_if_it_holds_a_forgotten_person(market, holds_them):
    name, rows = market.share(), held_rows(market, 400)
    job = market.client.submit(
        rows[1:], id="id", label="bad", name=name, partners=[f"shop/{name}"], trees=600, exchange="per-node"
    )
    with market.paused_while_growing(job):
        market.shop.run("dataset", "forget", name, rows["id"][1 if holds_them else 0].as_py())
    if holds_them:
        with pytest.raises(ConflictError, match="erased"):
            market.client.wait(job.id)
    else:
        assert market.client.wait(job.id).matched == 399


def test_a_running_job_sees_one_snapshot(market):
    name = market.share()
    expected = train_on(market, name, trees=300)
    job = market.client.submit(
        market.loans, id="id", label="bad", name=name, partners=[f"shop/{name}"], trees=300, exchange="per-node"
    )
    with market.paused_while_growing(job):
        market.shop.run(
            "dataset",
            "update",
            name,
            market.file(replaced(market.tables.shop, spend=np.zeros(len(market.tables.shop)))),
            "--force",
        )
    assert market.trees(market.client.wait(job.id)) == market.trees(expected)


def test_the_audit_says_whose_buckets_went_to_whom(market):
    shop = pa.table({"id": [f"audited-{n}" for n in range(300)], "x": np.arange(300) / 2})
    loans = pa.table({"id": [f"audited-{n}" for n in range(100, 400)], "bad": np.arange(300) % 2})
    name = market.share(shop)
    model = market.train(loans, partners=[f"shop/{name}"])
    market.client.predict_rows(model.model, [("audited-150", {}), ("audited-350", {})])
    records = market.shop.json("audit", "--id", "audited-150")
    assert [(r["peer"], r["rpc"], r["data_set"], r["columns"], r["rows_served"], r["outcome"]) for r in records] == [
        ("bank", "GetSplitSets", name, ["x"], 200, "OK"),
        ("bank", "GetBranches", name, ["x"], 1, "OK"),
    ]
    assert records[0]["snapshot"] == model.partners[0].snapshots[0].id
    assert records[0]["time"].startswith(clock.today())
    assert market.shop.json("audit", "--id", "audited-5") == market.shop.json("audit", "--id", "audited-350") == []
    assert records[1]["request_id"] in {line.get("request_id") for line in market.bank.log}
    assert records[1]["request_id"] in {line.get("request_id") for line in market.shop.log}


def test_guessing_ids_shows_in_logs_and_metrics(market):
    market.telco.run("peer", "grant", "bank", "--daily-ids", 10**8)
    telco, model = market.telco, market.train(market.loans[:200], partners=["telco/customers"])
    eventually(lambda: 'hedgerow_served_ratio_collapsed{peer="bank"} 0.0' in telco.metrics)
    count = 60 * spent(telco, "bank")["rows_served"]
    guesses = pa.table(
        {"id": np.arange(count), "income": np.zeros(count), "age": np.zeros(count), "job": pa.nulls(count)}
    )
    assert market.client.predict_to(model.model, guesses, market.world.folder / "guesses.parquet").matched == 0
    eventually(lambda: 'hedgerow_served_ratio_collapsed{peer="bank"} 1.0' in telco.metrics)
    assert any(line["event"] == "possible id guessing" for line in telco.log)


def test_logs_and_metrics_hold_no_id_value_or_label(market):
    model, (identifier, features) = market.train(), as_rows(held_rows(market, 1))[0]
    market.client.predict_rows(model.model, [(identifier, {**features, "job": "astronaut"})])
    with pytest.raises(InputError):
        market.client.predict_rows(model.model, [(identifier, {**features, "income": "astronaut"})])
    for party in (market.bank, market.shop):
        assert party.json("status")["metrics"].startswith("http://127.0.0.1:")
        text = json.dumps(party.log) + party.metrics
        assert "hedgerow_requests_total" in text
        assert not any(secret in text for secret in [*market.loans["id"].to_pylist(), "astronaut", "nurse", '"yes"'])
