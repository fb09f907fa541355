import pytest

from tests.support import tables
from tests.support.market import Market
from tests.support.parties import World


@pytest.fixture
def world(tmp_path):
    with World(tmp_path) as made:
        yield made


@pytest.fixture(scope="session")
def market(tmp_path_factory):
    """Shared by every test that leaves its services and its two data sets as they are."""
    with World(tmp_path_factory.mktemp("market")) as made:
        yield Market(made, tables.generate())


@pytest.fixture(scope="module")
def own_market(tmp_path_factory):
    """For a file of tests that restart the services or change what they trust."""
    with World(tmp_path_factory.mktemp("market")) as made:
        yield Market(made, tables.generate())
