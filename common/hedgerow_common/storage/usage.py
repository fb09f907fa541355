"""Daily counts of ids tested and rows served, kept alike on both sides so that they reconcile."""

from dataclasses import dataclass
from datetime import date, timedelta

import sqlalchemy as sa

from hedgerow_common import clock
from hedgerow_common.storage.database import Database, Prepared, upsert
from hedgerow_common.storage.shared_tables import usage

_COUNTS = ("ids_tested", "rows_named", "rows_served")
_INSERT = upsert(usage)
_ADD = Prepared(
    _INSERT.on_conflict_do_update(
        index_elements=[usage.c.day, usage.c.peer],
        set_={name: usage.c[name] + _INSERT.excluded[name] for name in _COUNTS},
    )
)
_OF_DAY = Prepared(sa.select(usage).where(usage.c.day == sa.bindparam("day"), usage.c.peer == sa.bindparam("peer")))


@dataclass(frozen=True)
class Usage:
    day: str
    peer: str
    ids_tested: int = 0
    rows_named: int = 0
    rows_served: int = 0


class UsageTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, peer: str, *, ids_tested: int = 0, rows_named: int = 0, rows_served: int = 0) -> None:
        self._database.run(
            _ADD, day=clock.today(), peer=peer, ids_tested=ids_tested, rows_named=rows_named, rows_served=rows_served
        )

    def today(self, peer: str) -> Usage:
        day = clock.today()
        row = self._database.one(_OF_DAY, day=day, peer=peer)
        if row is None:
            return Usage(day, peer)
        return Usage(*row)

    def recent(self, days: int) -> list[Usage]:
        """Of today and the days before it, oldest first."""
        before = date.fromisoformat(clock.today()) - timedelta(days=days)
        query = sa.select(usage).where(usage.c.day > before.isoformat()).order_by(usage.c.day, usage.c.peer)
        return [Usage(*row) for row in self._database.all(query)]
