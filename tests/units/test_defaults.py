"""Nothing is granted, trusted or overwritten unasked."""

import pytest

from hedgerow_common import certificates, identity
from hedgerow_common.errors import ConflictError, InputError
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


def test_a_client_only_scores_unless_asked_and_a_renewal_keeps_its_terms(world, bank):
    def add(name, *options):
        folder = world.folder / str(len(bank.json("client", "list")))
        said = bank.run("client", "add", name, "--output", folder, *options)
        return "only score" in said, round(
            certificates.days_left(certificates.parse((folder / "cert.pem").read_bytes()))
        )

    assert add("web") == (True, 365)
    assert add("app", "--predict-only", "--days", 30) == add("app") == (True, 30)
    assert add("etl", "--manage") == add("etl") == (False, 365)
    bank.run("client", "revoke", "etl")
    assert add("etl") == (True, 365)
    assert [row["predict_only"] for row in bank.json("client", "list") if row["name"] != "etl"] == [True] * 3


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


def test_a_fingerprint_is_checked_first_and_a_replacement_needs_one(world, bank, shop):
    new = world.party("active", "bank", "new-bank")
    right, wrong = (party.json("status")["fingerprint"] for party in (new, bank))
    add, before = ["peer", "add", new.home.public_certificate], shop.json("peer", "list")
    for options in (["--replace"], ["--fingerprint", right]):
        with pytest.raises(ConflictError, match="--replace with --fingerprint") as refusal:
            shop.run(*add, *options)
        assert right not in str(refusal.value)
    for typed in (wrong, right[:19], ""):
        with pytest.raises(InputError, match="nothing was pinned"):
            shop.run(*add, "--name", "other", "--dataset", "customers", "--fingerprint", typed)
    assert shop.json("peer", "list") == before
    shop.run(*add, "--replace", "--fingerprint", right.upper().replace(":", " "))
    assert shop.json("peer", "list") == [{**before[0], "fingerprint": right}]


def test_an_operators_own_certificate_is_never_overwritten_unasked(world, bank):
    file, corporate = bank.home.keys / identity.SERVER, certificates.new_authority("corporate")
    certificates.issue(corporate, "bank", "service", 30, ["localhost"]).save(file)
    theirs = file.read_bytes()
    assert identity.renew_if_due(bank.home) == [identity.SERVER]
    assert "server.pem did not come from this home" in bank.run("doctor")
    with pytest.raises(ConflictError, match="--replace"):
        bank.run("renew")
    assert file.read_bytes() == theirs
    assert "Kept the certificate" in bank.run("renew", "--replace")
    assert [path.read_bytes() for path in bank.home.keys.glob("server.until-*")] == [theirs]
    assert not identity.foreign_leaves(bank.home)

    (world.folder / "new/keys").mkdir(parents=True)
    corporate.save(world.folder / "new/keys/ca.pem")
    with pytest.raises(ConflictError, match=r"ca\.pem would be overwritten"):
        world.party("passive", "new")
