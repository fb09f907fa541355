"""The ways of using partners' columns. Nothing here is ever given a label."""

from hedgerow_active.exchanges.interface import Exchange
from hedgerow_active.exchanges.per_node import PerNodeExchange
from hedgerow_active.exchanges.root import RootExchange

EXCHANGES: dict[str, Exchange] = {
    "root": RootExchange(),
    "per-node": PerNodeExchange(),
}
DEFAULT_EXCHANGE = "root"


def exchange_named(name: str) -> Exchange:
    return EXCHANGES[name or DEFAULT_EXCHANGE]
