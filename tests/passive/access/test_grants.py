import pytest

from hedgerow_common.errors import InputError
from tests.support.parties import World
from tests.support.tables import generate


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def bank(world):
    return world.party("active", "bank")


@pytest.fixture
def shop(world, bank):
    return world.partner(bank, "shop", generate(400).shop)


@pytest.mark.parametrize("ending", ["revoke", "remove the peer", "remove the data set"])
def test_granting_again_gives_no_more_than_before(world, bank, shop, ending):
    terms = ["--columns", "plan,spend", "--expires", "2999-01-01", "--daily-ids", 1000, "--live-ids", 300]
    shop.run("peer", "grant", "bank", "--dataset", "customers", *terms)
    before = shop.json("peer", "list")
    if ending == "revoke":
        shop.run("peer", "revoke", "bank", "--dataset", "customers")
    elif ending == "remove the peer":
        shop.run("peer", "remove", "bank")
    else:
        shop.run("dataset", "remove", "customers")
        shop.run("dataset", "add", "customers", world.folder / "shop.parquet", "--id", "id", "--columns", "all")
    shop.run("peer", "add", bank.home.public_certificate, "--dataset", "customers")
    assert shop.json("peer", "list") == before
    shop.run("peer", "grant", "bank", "--dataset", "customers", "--columns", "all", "--expires", "never")
    assert [(len(row["columns"]), row["expires"]) for row in shop.json("peer", "list")] == [(3, None)]


def test_a_grant_that_had_ended_needs_a_new_date(shop):
    shop.run("peer", "grant", "bank", "--dataset", "customers", "--expires", "2020-01-01")
    shop.run("peer", "revoke", "bank", "--dataset", "customers")
    with pytest.raises(InputError, match="ended on 2020-01-01"):
        shop.run("peer", "grant", "bank", "--dataset", "customers")


def test_a_grant_says_what_the_peer_can_work_out(world, shop):
    said = shop.run("peer", "grant", "bank", "--dataset", "customers")
    assert "any id that it knows or guesses is in customers" in said
    assert "everyone's exact plan, visits; and most values of 1 roughly." in said
    assert "The last 500,000 are kept for live scoring." in said
    shop.run("dataset", "update", "customers", world.folder / "shop.parquet", "--new-cuts", "--epsilon", 2)
    said = shop.run("peer", "grant", "bank", "--dataset", "customers", "--columns", "plan")
    assert "older cut tables" in said and "with noise" in said and "exact" not in said
