"""Which tables `dataset update` takes, and which it stops."""

import numpy as np
import pandas as pd
import pytest

from hedgerow_common.errors import InputError
from tests.support.market import fresh_name
from tests.support.parties import World


def customers(random, count):
    bill = random.lognormal(7, 1, count)
    return pd.DataFrame(
        {
            "id": [f"{number:010}" for number in random.choice(10**10, count, replace=False)],
            "bill": bill.round(2),
            "last_bill": (bill * random.lognormal(0, 0.3, count)).round(2),
            "arrears": np.where(random.random(count) < 0.1, random.lognormal(5, 1, count).round(2), 0),
            "months": random.geometric(0.08, count),
            "last_visit": np.datetime64("2026-06-30") - random.geometric(0.02, count),
            "limit": np.where(random.random(count) < 0.85, np.nan, random.integers(1, 50, count) * 100),
            "plan": random.choice(["basic", "plus", "family"], count, p=[0.35, 0.55, 0.1]),
            "paperless": random.choice(["Yes", "No"], count),
            "insured": random.choice(["Yes", "No"], count),
        }
    )


def a_month_later(table, random):
    """A tenth leave and more join, bills rise by a fifth and move along, and some people change their plan."""
    count, others = len(table), customers(random, len(table))
    later = table.assign(
        last_bill=table.bill,
        bill=(table.bill * random.lognormal(0.18, 0.3, count)).round(2),
        arrears=others.arrears.to_numpy(),
        months=table.months + 1,
        last_visit=table.last_visit.mask(random.random(count) < 0.6, np.datetime64("2026-07-20")),
        plan=table.plan.mask(random.random(count) < 0.1, "student"),
    )
    return pd.concat([later.sample(frac=0.9, random_state=random), others[: count // 6]], ignore_index=True)


class Shop:
    def __init__(self, party, seed, count, *options):
        self.party, self.name, self.random = party, fresh_name(), np.random.default_rng(seed)
        self.table = customers(self.random, count)
        self.load("add", self.table, "--id", "id", "--columns", "all", *options)

    def load(self, command, table, *options):
        table.to_csv(file := self.party.path.parent / "customers.csv", index=False)
        return self.party.json("dataset", command, self.name, file, *options)

    @property
    def snapshots(self):
        return [row["snapshot"] for row in self.party.json("dataset", "list") if row["data_set"] == self.name]


@pytest.fixture(scope="module")
def party(tmp_path_factory):
    return World(tmp_path_factory.mktemp("refreshing")).party("passive", "shop")


@pytest.mark.parametrize(("seed", "count"), list(enumerate([60, 300, 300, 3000, 20_000])))
@pytest.mark.parametrize("options", [[], ["--epsilon", "2"]], ids=["exact", "noisy"])
def test_ordinary_months_pass(party, seed, count, options):
    shop = Shop(party, seed, count, *options)
    table = shop.table
    for _ in range(3):
        before, table = table, a_month_later(table, shop.random)
        loaded = shop.load("update", table)
        assert (loaded["joined"], loaded["left"]) == (len(before) // 6, len(before) - round(0.9 * len(before)))


def swapped(first, second):
    return lambda table: table.rename(columns={first: second, second: first})


BREAKS = {
    "three rows": (lambda table: table[:3], "keeps only 3 of the 3,000 people"),
    "half the file": (lambda table: table[:1500], "keeps only 1,500 of the 3,000"),
    "other people": (lambda table: table.assign(id="x" + table.id), "keeps only 0"),
    "lost zeros": (lambda table: table.assign(id=table.id.astype(int)), r"About \d{3} ids have lost leading zeros"),
    "cents": (lambda table: table.assign(bill=table.bill * 100), "Column bill has moved up"),
    "thousands": (lambda table: table.assign(bill=table.bill / 1000), "Column bill has moved down"),
    "cents among zeros": (lambda table: table.assign(arrears=table.arrears * 100), "Column arrears has moved up"),
    "all zero": (lambda table: table.assign(arrears=0), "Column arrears has 100% of its values in one bucket"),
    "blank": (lambda table: table.assign(months=None), "Column months is blank in 100% of rows, against 0%"),
    "blank text": (lambda table: table.assign(plan=None), "Column plan is blank in 100%"),
    "sparse and now blank": (lambda table: table.assign(limit=None), "Column limit is blank in 100%"),
    "zero for blank": (lambda table: table.fillna({"limit": 0}), "Column limit is blank in 0%"),
    "dates reset": (lambda table: table.assign(last_visit="1970-01-01"), "Column last_visit has moved down"),
    "recoded": (lambda table: table.assign(plan=table.plan.str.len()), "Column plan has numbers or booleans"),
    "translated": (lambda table: table.replace({"plan": {"basic": "Basis"}}), "Column plan has unknown values in 3"),
    "renamed": (lambda table: table.replace({"plan": {"family": "home"}}), "Column plan has lost a category"),
    "booleans": (lambda table: table.assign(months=table.months > 9), "Column months has true and false"),
    "swapped": (swapped("bill", "months"), "Column bill has moved down.*Column months has moved up"),
    "swapped and alike": (swapped("bill", "last_bill"), "Columns bill and last_bill seem"),
    "swapped text": (swapped("paperless", "insured"), "Columns insured and paperless seem"),
}


@pytest.fixture(scope="module")
def shop(party):
    return Shop(party, 0, 3000)


@pytest.mark.parametrize("name", BREAKS)
def test_a_broken_table_is_refused_with_what_moved_unless_it_is_forced(shop, name):
    (spoil, message), before = BREAKS[name], shop.snapshots
    files = set(shop.party.path.glob("state/snapshots/*"))
    with pytest.raises(InputError, match=f"(?s){message}.*--force") as refusal:
        shop.load("update", spoil(shop.table))
    assert (shop.snapshots, set(shop.party.path.glob("state/snapshots/*"))) == (before, files)
    forced = shop.load("update", spoil(shop.table), "--force")
    assert shop.snapshots == [forced["snapshot"]]
    assert forced["warnings"][0] in str(refusal.value)
    shop.party.run("dataset", "rollback", shop.name)
    assert (shop.snapshots, set(shop.party.path.glob("state/snapshots/*"))) == (before, files)


@pytest.mark.parametrize("name", ["cents", "blank", "swapped and alike", "lost zeros"])
def test_noise_and_an_ordinary_month_hide_no_break(party, name):
    shop = Shop(party, 1, 3000, "--epsilon", "8")
    spoil, message = BREAKS[name]
    later = a_month_later(shop.table, shop.random)
    if name == "swapped and alike":
        later = shop.table.assign(bill=(shop.table.bill * shop.random.lognormal(0, 0.05, 3000)).round(2))
    with pytest.raises(InputError, match=message):
        shop.load("update", spoil(later))


def test_history_is_checked_too_and_its_rollback_leaves_the_rest(party):
    shop = Shop(party, 2, 3000, "--as-of", "2026-06-30")
    earlier = shop.table[:900].assign(last_visit=shop.table.last_visit - np.timedelta64(365, "D"))
    for table, message in [(earlier[:3], "It has 3 people"), (earlier.assign(bill=earlier.bill * 100), "bill has")]:
        with pytest.raises(InputError, match=message):
            shop.load("update", table, "--as-of", "2025-06-30")
    shop.load("update", earlier, "--as-of", "2025-06-30")
    before = shop.snapshots
    for day in ("2025-06-30", "2026-06-30", "2026-07-31"):
        shop.load("update", earlier if day < "2026" else shop.table, "--as-of", day)
        assert shop.snapshots != before
        party.run("dataset", "rollback", shop.name)
        assert shop.snapshots == before
