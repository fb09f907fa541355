"""A link that moves bytes is alive, however slowly."""

from tests.support import tables
from tests.support.market import Market
from tests.support.proxy import Proxy


def test_a_job_finishes_at_one_megabit_and_is_charged_once(world):
    """Its first upload alone takes 25 seconds, which is longer than a frozen partner is given."""
    market = Market(world, tables.generate(36_000), telco=False)
    expected = market.train()
    (once,) = market.shop.json("usage")
    proxy = world.enter_context(Proxy(market.shop.address, delay=0.15, rate=125_000))
    market.bank.run("peer", "add", market.shop.home.public_certificate, "--address", proxy.address)
    assert market.trees(market.train()) == market.trees(expected)
    counts = ("ids_tested", "rows_named")
    assert [sum(day[count] for day in market.shop.json("usage")) for count in counts] == [2 * once[c] for c in counts]
