import pytest

from hedgerow_common.trust import certificates
from tests.support.parties import World


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def bank(world):
    return world.party("active", "bank")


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
