"""Live models through a partner's updates, rollbacks and new cut tables."""

import shutil

import numpy as np
import pyarrow.compute as pc
import pytest

from hedgerow_common.errors import ConflictError, InputError, NotFoundError
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.tables.values.ids import digest_id
from tests.support.tables import as_rows, replaced


class Live:
    """A data set of its own, and a model that was trained on it."""

    def __init__(self, market):
        self.market, self.name = market, market.share()
        self.rows = market.loans.filter(pc.is_in(market.loans["id"], market.tables.shop["id"]))[:40]
        self.model = self.train()

    def train(self):
        return self.market.train(partners=[f"shop/{self.name}"], matched_only=True)

    def run(self, command, *arguments):
        return self.market.shop.run("dataset", command, self.name, *arguments)

    def update(self, *options, without=0, **columns):
        table = replaced(self.market.tables.shop, **columns)
        table = table.filter(pc.invert(pc.is_in(table["id"], self.rows["id"][:without])))
        return self.run("update", self.market.file(table), *options)

    def scores(self, model=None):
        """From a table and from `Predict`, which must agree."""
        model = model or self.model
        batch = self.market.scores(model, self.rows)["score"].to_pylist()
        online = self.market.client.predict_rows(model.model, as_rows(self.rows)).predictions
        assert [row.score if row.HasField("score") else None for row in online] == batch
        return batch

    def files_with(self, row):
        wanted = digest_id(self.rows["id"][row].as_py(), IdRule.EXACT)
        shown = (
            self.market.shop.json("dataset", "list")
            + self.market.shop.json("dataset", "show", self.name)["kept_for_rollback"]
        )
        names = [one["snapshot"] for one in shown if one.get("data_set", self.name) == self.name]
        return sum(wanted in (self.market.shop.path / f"state/snapshots/{name}/digests").read_bytes() for name in names)


@pytest.fixture
def live(market):
    return Live(market)


@pytest.fixture
def spend(market):
    return np.asarray(market.tables.shop["spend"])


def test_a_rollback_restores_the_scores_but_nobody_who_was_erased(live, spend):
    before = live.scores()
    with pytest.raises(ConflictError, match="no update to undo"):
        live.run("rollback")
    live.update("--force", spend=spend * 100, without=1)
    assert live.scores()[1:] != before[1:]
    assert (live.files_with(0), live.files_with(1)) == (1, 2)
    live.run("forget", *live.rows["id"][:2].to_pylist())
    assert (live.files_with(0), live.files_with(1)) == (0, 0)
    live.run("rollback")
    assert live.scores() == [None, None, *before[2:]]
    with pytest.raises(ConflictError, match="no update to undo"):
        live.run("rollback")


def test_both_cut_tables_are_served_and_refreshed_until_the_older_is_retired(live, spend):
    before = live.scores()
    assert "dataset retire" in live.update("--new-cuts", "--buckets", "4")
    newer = live.train()
    assert newer.partners[0].cut_table != live.model.partners[0].cut_table
    assert live.model.partners[0].cut_table in live.run("show")
    assert live.scores() == before != live.scores(newer)

    under_newer = live.scores(newer)
    live.update(spend=spend + 0.3, without=1)
    live.run("forget", live.rows["id"][1].as_py())
    live.market.shop.run("peer", "rotate-key", "bank")
    for scores, earlier in [(live.scores(), before), (live.scores(newer), under_newer)]:
        assert scores[:2] == [None, None]
        assert np.mean(scores[2:]) > np.mean(earlier[2:])
    assert live.files_with(1) == 0

    with pytest.raises(NotFoundError, match="latest is never retired"):
        live.run("retire", newer.partners[0].cut_table)
    live.run("retire")
    with pytest.raises(ConflictError, match="is gone"):
        live.scores()
    live.run("rollback")
    assert live.scores(newer) == [under_newer[0], None, *under_newer[2:]]


@pytest.mark.parametrize("change", ["cents", "words"])
def test_a_changed_column_never_reaches_the_models_of_the_older_cut_table(live, spend, change):
    before = live.scores()
    changed = spend * 100 if change == "cents" else np.where(spend > 0, "high", "low")
    with pytest.raises(InputError):
        live.update(spend=changed)
    assert "does not fit the older cut table" in live.update("--new-cuts", spend=changed, without=1)
    assert live.scores() == [None, *before[1:]]
    assert "does not fit the older cut table" in live.update("--force", spend=changed, without=2)
    assert live.scores() == [None, None, *before[2:]]
    assert live.train().metrics["auc"] > 0.75


def test_rolling_back_new_cuts_drops_them(live):
    before = live.scores()
    with pytest.raises(InputError, match="keeps only 3"):
        live.run("update", live.market.file(live.market.tables.shop[:3]), "--new-cuts")
    live.update("--new-cuts", without=5)
    newer = live.train()
    assert f"{newer.partners[0].cut_table} is gone" in live.run("rollback")
    assert live.scores() == before
    assert live.train().partners[0].cut_table == live.model.partners[0].cut_table


def test_a_change_that_is_forced_reaches_the_older_cut_table_too(live, spend):
    before = live.scores()
    live.update("--new-cuts")
    assert "does not fit" not in live.update("--force", spend=spend + 2)
    assert np.mean(live.scores()) > np.mean(before) + 0.1


def test_a_rollback_never_drops_a_cut_table_that_the_update_did_not_make(live):
    lost = live.market.shop.json("dataset", "update", live.name, live.market.file(), "--new-cuts")["snapshot"]
    newer = live.train()
    before = live.scores(newer)
    shutil.rmtree(live.market.shop.path / "state/snapshots" / lost)
    live.update()
    with pytest.raises(ConflictError, match="would return to is lost"):
        live.run("rollback")
    assert live.scores(newer) == before
