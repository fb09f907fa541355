import pytest

from hedgerow_common.errors import ConflictError, InputError
from hedgerow_common.trust import certificates, identity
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
