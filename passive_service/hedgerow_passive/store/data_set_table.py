"""Data sets, and the cut tables that each one serves."""

import json
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from hedgerow_common.errors import NotFoundError
from hedgerow_common.storage.database import Database, Prepared
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_passive.store.tables import cut_tables, data_sets

_NAMES = Prepared(sa.select(data_sets.c.name).order_by(data_sets.c.name))
_WITH_CUT_TABLES = Prepared(
    sa.select(data_sets.c.id_column, data_sets.c.id_rule, data_sets.c.erasures, cut_tables.c.id)
    .join_from(data_sets, cut_tables)
    .where(data_sets.c.name == sa.bindparam("name"))
    .order_by(cut_tables.c.position)
)
_CUT_COLUMNS = Prepared(sa.select(cut_tables.c.columns).where(cut_tables.c.id == sa.bindparam("id")))


@dataclass(frozen=True)
class DataSet:
    name: str
    id_column: str
    id_rule: IdRule
    erasures: int  # how many times people have been erased from it
    cut_tables: tuple[str, ...]  # all that are served, oldest first

    @property
    def cut_table(self) -> str:
        """The one that new models are trained on."""
        return self.cut_tables[-1]

    @property
    def older_cut_tables(self) -> list[str]:
        """Still served, to the models that were trained on them."""
        return list(self.cut_tables[:-1])


class DataSetTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def names(self) -> list[str]:
        return self._database.column(_NAMES)

    def get(self, name: str) -> DataSet:
        rows = self._database.all(_WITH_CUT_TABLES, name=name)
        if not rows:
            known = ", ".join(self.names()) or "none"
            raise NotFoundError(
                f"There is no data set {name} (data sets: {known}). Add it with `hedgerow dataset add`."
            )
        id_column, id_rule, erasures, _ = rows[0]
        served = tuple(cut_table for *_, cut_table in rows)
        return DataSet(name, id_column, IdRule(id_rule), erasures, served)

    def add(self, name: str, id_column: str, id_rule: IdRule) -> None:
        """Its first cut table must be added in the same transaction."""
        self._database.run(sa.insert(data_sets), name=name, id_column=id_column, id_rule=id_rule, erasures=0)

    def remove(self, name: str) -> None:
        """With its cut tables, snapshots, published names and grants."""
        self._database.run(sa.delete(data_sets).where(data_sets.c.name == self.get(name).name))

    def count_erasure(self, name: str) -> None:
        self._database.run(
            sa.update(data_sets).where(data_sets.c.name == name).values(erasures=data_sets.c.erasures + 1)
        )

    def add_cut_table(self, data_set: str, cut_table: str, columns: list[dict[str, Any]]) -> None:
        """It becomes the data set's latest."""
        self._database.run(sa.insert(cut_tables), id=cut_table, data_set=data_set, columns=json.dumps(columns))

    def cut_columns(self, cut_table: str) -> list[dict[str, Any]] | None:
        """As they were added; None if the cut table is gone."""
        row = self._database.one(_CUT_COLUMNS, id=cut_table)
        if row is None:
            return None
        return list(json.loads(row[0]))

    def remove_cut_table(self, cut_table: str) -> None:
        """With its snapshots."""
        self._database.run(sa.delete(cut_tables).where(cut_tables.c.id == cut_table))
