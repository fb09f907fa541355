from collections import Counter

import numpy as np
import pytest

from hedgerow_common import clock
from hedgerow_common.errors import InputError, QuotaError
from hedgerow_common.psi import digests
from hedgerow_passive.access.caps import Caps
from hedgerow_passive.access.quota import Quota
from hedgerow_passive.store.keys import Keys
from hedgerow_passive.store.passive_store import PassiveStore
from tests.common.psi.sets import random_digests
from tests.support.parties import World
from tests.support.tables import generate

QUOTA = Quota("bank", 0, 0, weekly_fits=3, weekly_lookups=5)


@pytest.fixture
def caps(tmp_path):
    """Each call opens the home again."""
    home = World(tmp_path).party("passive", "shop").home

    def opened():
        store = PassiveStore(home)
        store.database.favour_speed()
        return Caps(store.caps, Keys(home))

    return opened


def on(monkeypatch, day):
    monkeypatch.setattr(clock, "today", lambda: day)


def test_lookups_are_counted_as_a_plain_counter_would(caps):
    random, everyone, spent = np.random.default_rng(0), digests.unique(random_digests(3000))[0], Counter()
    for _ in range(12):
        chosen = np.sort(random.choice(3000, random.choice([1, 40, 2500]), replace=False))
        count = int(random.integers(1, 4))
        expected = [spent[person] + count <= 5 for person in chosen]
        assert caps().charge_lookups(QUOTA, "customers", everyone[chosen], count).tolist() == expected
        spent.update(dict.fromkeys(chosen[expected], count))
    assert 5 in spent.values()


def test_each_week_peer_and_data_set_has_its_own_count(caps, monkeypatch):
    def charge(quota=QUOTA, data_set="customers"):
        return caps().charge_lookups(quota, data_set, random_digests(1), 5).all()

    on(monkeypatch, "2027-01-04")
    assert charge()
    on(monkeypatch, "2027-01-10")
    assert not charge()
    assert charge(data_set="others")
    assert charge(Quota("rival", 0, 0, 3, 5))
    on(monkeypatch, "2027-01-11")
    assert [charge(), charge()] == [True, False]


def test_fits_run_out_until_monday(caps, monkeypatch):
    on(monkeypatch, "2027-01-06")
    caps().charge_fits(QUOTA, "customers", 2)
    with pytest.raises(QuotaError, match=r"needs 2, and 1 of 3 are left.*2027-01-11T00:00Z"):
        caps().charge_fits(QUOTA, "customers", 2)
    caps().charge_fits(QUOTA, "customers", 1)
    on(monkeypatch, "2027-01-11")
    assert caps().fits_spent("bank", "customers") == 0


def test_a_grant_stays_sealed_until_it_is_opened(tmp_path):
    def is_sealed(*options):
        shop.run("peer", "grant", "bank", "--dataset", "customers", *options)
        return shop.json("peer", "list")[0]["sealed"]

    world = World(tmp_path)
    shop = world.partner(world.party("active", "bank"), "shop", generate(400).shop)
    assert [is_sealed(), is_sealed("--sealed"), is_sealed("--columns", "plan")] == [False, True, True]
    shop.run("peer", "revoke", "bank", "--dataset", "customers")
    assert [is_sealed(), is_sealed("--open")] == [True, False]
    with pytest.raises(InputError, match="add --dataset"):
        shop.run("peer", "grant", "bank", "--sealed", "--weekly-fits", 3)
