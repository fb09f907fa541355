"""What a sealed grant fixes about a cut table. Each value is written once, by whoever comes first."""

import json
from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from hedgerow_common.storage.database import Database, Prepared, upsert
from hedgerow_passive.store.tables import merged_buckets, pair_counts

Pair = tuple[int, int]  # two column numbers, ascending

_ADD_PAIR = Prepared(upsert(pair_counts).on_conflict_do_nothing())


class AggregateTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def merged(self, cut_table: str) -> list[list[int]] | None:
        row = self._database.one(sa.select(merged_buckets.c.buckets).where(merged_buckets.c.cut_table == cut_table))
        if row is None:
            return None
        return list(json.loads(row.buckets))

    def fix_merged(self, cut_table: str, buckets: list[list[int]]) -> None:
        insert = upsert(merged_buckets).values(cut_table=cut_table, buckets=json.dumps(buckets))
        self._database.run(insert.on_conflict_do_nothing())

    def pairs(self, cut_table: str, columns: Sequence[int]) -> dict[Pair, bytes]:
        """Those among these columns that have been fixed."""
        query = sa.select(pair_counts).where(
            pair_counts.c.cut_table == cut_table, pair_counts.c.first.in_(columns), pair_counts.c.second.in_(columns)
        )
        return {(first, second): counts for _, first, second, counts in self._database.all(query)}

    def fix_pairs(self, cut_table: str, counts: Mapping[Pair, bytes]) -> None:
        with self._database.transaction():
            for (first, second), of_pair in counts.items():
                self._database.run(_ADD_PAIR, cut_table=cut_table, first=first, second=second, counts=of_pair)
