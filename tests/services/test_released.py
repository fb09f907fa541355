"""Homes that the release made open whole, and either side may be upgraded first."""

import shutil
import sqlite3
from contextlib import ExitStack, closing

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from hedgerow.demo.terminal import free_ports
from hedgerow_common.errors import ConflictError, InputError, StorageError
from tests.support import released, tables
from tests.support.parties import World, link
from tests.support.released import ReleasedParty
from tests.support.tables import replaced

MODELS = ["credit@1", "credit@2", "credit@3"]
LISTINGS = {"shop": [["peer", "list"], ["audit"], ["usage"]], "bank": [["peer", "list"], ["client", "list"], ["usage"]]}


def scores(bank, model, file, *options):
    output = file.with_name("scores.csv")
    bank.run("predict", model, file, "--output", output, "--fallback", *options)
    return pd.read_csv(output, dtype=str, keep_default_na=False)


class Before:
    """What a bank and a shop did with the release, and what they saw."""

    def __init__(self, folder, environment):
        self.folder, self.environment, world = folder, environment, World(folder)
        generated = tables.generate(600)
        count, held = len(generated.bank), generated.shop["id"].to_pylist()
        loans = tables.labelled(generated.bank)
        loans = replaced(loans, job=["Nurse", "0", *loans["job"].to_pylist()[2:]])  # too rare for a bucket
        # Only the baseline sees this column's real nulls.
        loans = loans.append_column(
            "pledge", pa.array(["None" if one in held[2:] else None for one in loans["id"].to_pylist()])
        )
        loans = loans.append_column("region", pa.array(np.where(np.asarray(loans["bad"]) == "yes", "NULL", "north")))
        self.loans = world.file("loans.parquet", replaced(loans, id=[*loans["id"].to_pylist()[: count - 1], "NULL"]))
        self.table, self.forgotten = loans, held[1]
        self.shop_table = replaced(generated.shop, id=["NULL", *held[1:]])
        self.customers = world.file("shop.parquet", self.shop_table)
        bank, shop = (ReleasedParty(folder / name, environment) for name in ("bank", "shop"))
        for party, role in ((bank, "active"), (shop, "passive")):
            party.run("init", role, "--name", party.path.name, "--listen", f"127.0.0.1:{free_ports(1)[0]}")
        options = ["--id", "id", "--columns", "all", "--epsilon", "visits=3", "--as-of", "2024-01-01"]
        shop.run("dataset", "add", "customers", self.customers, *options)
        shop.run("dataset", "update", "customers", self.customers)
        shop.run("dataset", "publish", "customers", "spend=Monthly spend")
        shop.run("dataset", "forget", "customers", self.forgotten)
        link(bank, shop, "--dataset", "customers", "--expires", "2999-01-01", "--daily-ids", 10**6)
        bank.run("client", "add", "web", "--output", folder / "web")
        with ExitStack() as running:
            for party in (bank, shop):
                party.start(wait=False)
                running.callback(party.stop, 15)
            for party in (bank, shop):
                party.wait()
            shop.wait_for_tags()
            train = [
                "train",
                self.loans,
                "--id",
                "id",
                "--label",
                "bad",
                "--with",
                "shop/customers",
                "--name",
                "credit",
            ]
            bank.run(*train, "--trees", 10, "--min-leaf", 1)
            bank.run(*train, "--trees", 10, "--algorithm", "boosting", "--drop", "region")
            matched = world.file(
                "matched.parquet", loans.filter(pa.array([one in held[2:] for one in loans["id"].to_pylist()]))
            )
            bank.run("train", matched, *train[2:], "--trees", 10, "--holdout", 0, "--drop", "pledge")
            bank.run("model", "export", "credit", "--output", folder / "exported")
            self.scores = {model: scores(bank, model, self.loans) for model in MODELS}
            self.described = bank.json("model", "describe", "credit")
        self.listed = {party.name: [party.json(*one) for one in LISTINGS[party.name]] for party in (bank, shop)}
        self.preview = shop.json("dataset", "show", "customers")
        self.disclosed = shop.json("audit", "--id", held[2])

    def copy(self, world, name, upgraded=True):
        path = shutil.copytree(self.folder / name, world.folder / name)
        if upgraded:
            return world.adopt(path)
        world.parties.append(party := ReleasedParty(path, self.environment))
        world.callback(party.stop)
        return party

    def assert_same_scores(self, bank):
        """But for the last row, whose id is NULL."""
        for model, expected in self.scores.items():
            found = scores(bank, model, self.loans)
            pd.testing.assert_frame_equal(found[expected.columns][:-1], expected[:-1])
            assert (expected["status"].iloc[-1], found["status"].iloc[-1]) == ("ok", "fallback")


@pytest.fixture(scope="module")
def before(tmp_path_factory, pytestconfig):
    environment = released.unpack(released.FORMAT_1, pytestconfig.cache.mkdir(released.FORMAT_1))
    return Before(tmp_path_factory.mktemp("before"), environment)


def within(old, new):
    """Whether `new` is `old`, perhaps with more fields."""
    if isinstance(old, dict):
        return all(within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


def test_both_homes_open_whole(before, world):
    bank, shop = before.copy(world, "bank"), before.copy(world, "shop")
    for party in (bank, shop):
        assert within(before.listed[party.name], [party.json(*one) for one in LISTINGS[party.name]])
    assert within(before.preview, shop.json("dataset", "show", "customers"))
    assert before.disclosed
    assert within(before.disclosed, shop.json("audit", "--id", before.shop_table["id"][2].as_py()))
    world.start()
    assert within(before.described, bank.json("model", "describe", "credit"))
    before.assert_same_scores(bank)
    bank.run("model", "import", before.folder / "exported", "--name", "copy")
    assert scores(bank, "copy", before.loans)["score"].equals(scores(bank, "credit", before.loans)["score"])

    bank.run("report", "credit", "--output", world.folder / "report.html")
    assert "--matched-only" in (world.folder / "report.html").read_text()
    assert "did not record whom" in bank.json("evaluate", "credit", before.loans)["warnings"][0]
    assert bank.json("drift", "credit", before.loans)["partners"][0]["change"] == 0

    with pytest.raises(InputError, match="Column spend has moved"):
        shop.run(
            "dataset",
            "update",
            "customers",
            world.file("x.parquet", replaced(before.shop_table, spend=np.asarray(before.shop_table["spend"]) + 2)),
        )
    loaded = shop.json("dataset", "update", "customers", before.customers)
    assert (loaded["forgotten"], loaded["blank_ids"], loaded["warnings"]) == (1, 1, [])
    before.assert_same_scores(bank)

    regions = [None if region == "NULL" else "North" for region in before.table["region"].to_pylist()]
    respelled = world.file("y.parquet", replaced(before.table, region=regions))
    assert scores(bank, "credit@3", respelled)["score"][:-1].equals(before.scores["credit@3"]["score"][:-1])
    # This one's counts leave out some rows, in which those spellings may have been.
    with pytest.raises(InputError, match="region has unknown values in 100%"):
        scores(bank, "credit@1", respelled)
    with bank.client() as client:
        (rare,) = client.predict_rows("credit@1", tables.as_rows(before.table[1:2]), fallback=True).predictions
    assert rare.score == float(before.scores["credit@1"]["score"][1])


@pytest.mark.parametrize("upgraded", ["bank", "shop"])
def test_either_side_may_upgrade_first(before, world, upgraded):
    bank, shop = (before.copy(world, name, name == upgraded) for name in ("bank", "shop"))
    world.start()
    before.assert_same_scores(bank)
    if upgraded == "shop":
        shop.run("dataset", "update", "customers", before.customers)
        shop.run("dataset", "rollback", "customers")
    trained = bank.json(
        "train", before.loans, "--id", "id", "--label", "bad", "--with", "shop/customers", "--name", "c"
    )
    assert trained["matched"] == before.described["matched"] - 1
    with bank.client() as client:
        online = client.predict_rows("credit", tables.as_rows(before.table[:20]), fallback=True).predictions
    assert [row.score for row in online] == list(map(float, before.scores["credit@1"]["score"][:20]))


def test_a_sealed_grant_of_an_upgraded_home_refuses_the_released_lender(before, world):
    bank, shop = (before.copy(world, name, name == "shop") for name in ("bank", "shop"))
    shop.run("peer", "grant", "bank", "--dataset", "customers", "--sealed")
    assert len(shop.json("dataset", "show", "customers", "--sealed")["pairs"]) == 3
    world.start()
    refused = bank.shell(
        "train", before.loans, "--id", "id", "--label", "bad", "--with", "shop/customers", "--name", "c"
    )
    assert "is sealed" in refused.stderr
    assert "must be upgraded" in " ".join(refused.stderr.split())


def test_a_home_is_not_upgraded_under_a_running_release(before, world):
    shop = before.copy(world, "shop", upgraded=False)
    shop.start()
    with pytest.raises(ConflictError, match="older release is still serving"):
        world.adopt(shop.path).run("dataset", "list")
    assert shop.json("dataset", "list")


def test_a_failed_migration_changes_nothing(before, world, monkeypatch):
    def dumped():
        with closing(sqlite3.connect(shop.path / "state/state.db")) as database:
            return [*database.iterdump(), *database.execute("PRAGMA user_version")]

    def fail(*_, **__):
        raise StorageError("in the middle")

    shop = before.copy(world, "shop")
    whole = dumped()
    with monkeypatch.context() as patch, pytest.raises(StorageError, match="in the middle"):
        patch.setattr("hedgerow_common.tables.buckets.cuts.with_counts", fail)
        shop.run("dataset", "list")
    assert dumped() == whole
    assert len(shop.json("dataset", "list")) == 2
