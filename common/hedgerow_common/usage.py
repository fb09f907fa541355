"""Daily counts of ids tested and rows served, kept alike on both sides so that they reconcile."""

from dataclasses import dataclass

from hedgerow_common import clock
from hedgerow_common.database import Database


@dataclass(frozen=True)
class Usage:
    day: str
    peer: str
    ids_tested: int
    rows_named: int
    rows_served: int


def count(database: Database, peer: str, *, ids_tested: int = 0, rows_named: int = 0, rows_served: int = 0) -> None:
    database.run(
        """INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE
           SET ids_tested = ids_tested + ?3, rows_named = rows_named + ?4, rows_served = rows_served + ?5""",
        *(clock.today(), peer, ids_tested, rows_named, rows_served),
    )


def recent(database: Database, days: int) -> list[Usage]:
    rows = database.all("SELECT * FROM usage WHERE day > date('now', ?) ORDER BY day, peer", f"-{days} days")
    return [Usage(*row) for row in rows]
