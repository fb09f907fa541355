"""What the operator has set of each peer's quota."""

from dataclasses import dataclass, fields

import sqlalchemy as sa

from hedgerow_common.storage.database import Database, Prepared, upsert
from hedgerow_passive.store.tables import quotas


@dataclass(frozen=True)
class QuotaSettings:
    """None stands for what has not been set."""

    daily_ids: int | None = None
    live_ids: int | None = None
    weekly_fits: int | None = None
    weekly_lookups: int | None = None


_SETTINGS = [quotas.c[field.name] for field in fields(QuotaSettings)]
_OF_PEER = Prepared(sa.select(*_SETTINGS).where(quotas.c.peer == sa.bindparam("peer")))


class QuotaTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, peer: str) -> QuotaSettings:
        row = self._database.one(_OF_PEER, peer=peer)
        if row is None:
            return QuotaSettings()
        return QuotaSettings(*row)

    def change(self, peer: str, settings: QuotaSettings) -> None:
        """What is not set keeps the value that it had."""
        insert = upsert(quotas).values(peer=peer, **vars(settings))
        changes = {name: sa.func.coalesce(insert.excluded[name], quotas.c[name]) for name in vars(settings)}
        self._database.run(insert.on_conflict_do_update(quotas.primary_key, set_=changes))
