"""The names and descriptions that the operator has given to columns, for peers to see."""

from dataclasses import dataclass

import sqlalchemy as sa

from hedgerow_common.storage.database import Database, upsert
from hedgerow_passive.store.tables import published


@dataclass(frozen=True)
class PublishedColumn:
    name: str = ""
    description: str = ""


class PublishedTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of_data_set(self, data_set: str) -> dict[str, PublishedColumn]:
        """By the column's `name_key`. What has not been published is empty."""
        rows = self._database.all(sa.select(published).where(published.c.data_set == data_set))
        return {row.column_key: PublishedColumn(row.name or "", row.description or "") for row in rows}

    def set_name(self, data_set: str, column_key: str, name: str) -> None:
        self._set(data_set, column_key, name=name)

    def set_description(self, data_set: str, column_key: str, description: str) -> None:
        self._set(data_set, column_key, description=description)

    def _set(self, data_set: str, column_key: str, **changes: str) -> None:
        insert = upsert(published).values(data_set=data_set, column_key=column_key, **changes)
        self._database.run(insert.on_conflict_do_update(published.primary_key, set_=changes))
