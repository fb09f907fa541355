"""The ways of using partners' columns. None is given a label, and only `sealed` anything made from one."""

from hedgerow_active.exchanges.interface import Exchange
from hedgerow_active.exchanges.per_node import PerNodeExchange
from hedgerow_active.exchanges.root import RootExchange
from hedgerow_active.exchanges.sealed import SealedExchange

SEALED_EXCHANGE = "sealed"
EXCHANGES: dict[str, Exchange] = {
    "root": RootExchange(),
    "per-node": PerNodeExchange(),
    SEALED_EXCHANGE: SealedExchange(),
}
DEFAULT_EXCHANGE = "root"


def exchange_named(name: str) -> Exchange:
    return EXCHANGES[name or DEFAULT_EXCHANGE]
