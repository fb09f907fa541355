"""The block list's entries. Each holds the keyed digests of many forgotten people."""

import sqlalchemy as sa

from hedgerow_common.storage.database import Database
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_passive.store.tables import blocked


class BlockedTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def id_rules(self, data_set: str) -> list[IdRule]:
        """Those that its entries were made with. A data set can be removed, and added again under another."""
        query = sa.select(blocked.c.id_rule).where(blocked.c.data_set == data_set).distinct()
        return [IdRule(rule) for rule in self._database.column(query)]

    def entries(self, data_set: str, id_rule: IdRule) -> list[bytes]:
        query = sa.select(blocked.c.keyed_digests).where(blocked.c.data_set == data_set, blocked.c.id_rule == id_rule)
        return self._database.column(query)

    def add(self, data_set: str, id_rule: IdRule, entry: bytes) -> None:
        self._database.run(sa.insert(blocked), data_set=data_set, id_rule=id_rule, keyed_digests=entry)
