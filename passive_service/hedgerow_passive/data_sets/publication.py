"""The names and descriptions under which peers see columns. Until one is published, a column is only a number."""

from collections import Counter
from collections.abc import Mapping

from hedgerow_common.errors import InputError
from hedgerow_common.tables.values.columns import name_key
from hedgerow_passive.data_sets.cut_table import CutTables
from hedgerow_passive.data_sets.disclosure import resolve
from hedgerow_passive.store.data_set_table import DataSet
from hedgerow_passive.store.passive_store import Transaction
from hedgerow_passive.store.published_table import PublishedColumn, PublishedTable

_NAME_LENGTH = 100
_DESCRIPTION_LENGTH = 200


class Publication:
    def __init__(self, table: PublishedTable, cut_tables: CutTables, transaction: Transaction) -> None:
        self._table = table
        self._cut_tables = cut_tables
        self._transaction = transaction

    def columns(self, data_set: str, cut_table: str) -> list[PublishedColumn]:
        """Each of the cut table's columns, as peers see it."""
        published = self._table.of_data_set(data_set)
        columns = []
        for number, name in enumerate(self._cut_tables.get(cut_table).names):
            chosen = published.get(name_key(name), PublishedColumn())
            columns.append(PublishedColumn(chosen.name or f"column_{number}", chosen.description))
        return columns

    def publish(self, data_set: DataSet, names: Mapping[str, str | None], descriptions: Mapping[str, str]) -> None:
        """All or nothing. A name of None publishes the column's own, and "" hides it. "all" is every column."""
        columns = self._cut_tables.get(data_set.cut_table).names
        if "all" in names:
            single = {column: name for column, name in names.items() if column != "all"}
            names = dict.fromkeys(columns) | single
        with self._transaction():
            for column, name in zip(resolve(names, columns), names.values(), strict=True):
                if name is None:
                    name = column
                _check_line(name, "name", _NAME_LENGTH)
                self._table.set_name(data_set.name, name_key(column), name)
            for column, description in zip(resolve(descriptions, columns), descriptions.values(), strict=True):
                _check_line(description, "description", _DESCRIPTION_LENGTH)
                self._table.set_description(data_set.name, name_key(column), description)
            for cut_table in data_set.cut_tables:
                _check_distinct(self.columns(data_set.name, cut_table))


def _check_line(text: str, what: str, most: int) -> None:
    if len(text) > most or not text.isprintable():
        raise InputError(f"A published {what} is one line of at most {most} characters.")


def _check_distinct(columns: list[PublishedColumn]) -> None:
    uses = Counter(name_key(column.name) for column in columns)
    commonest, count = uses.most_common(1)[0]
    if count > 1:
        raise InputError(f"Two columns would be published as {commonest!r}. Give each a name of its own.")
