"""Letting peers see columns' names and descriptions."""

from collections.abc import Sequence

from hedgerow_common.errors import InputError
from hedgerow_common.tables.values.columns import name_key
from hedgerow_passive.data_sets.cut_table import CutTables
from hedgerow_passive.data_sets.publication import Publication
from hedgerow_passive.store.data_set_table import DataSetTable


class Publishing:
    def __init__(self, data_sets: DataSetTable, cut_tables: CutTables, publication: Publication) -> None:
        self._data_sets = data_sets
        self._cut_tables = cut_tables
        self._publication = publication

    def publish(self, name: str, columns: Sequence[str], describe: Sequence[str]) -> None:
        """Each of `columns` is COLUMN, COLUMN=NAME or "all", and each of `describe` is COLUMN=TEXT. All or nothing."""
        data_set = self._data_sets.get(name)
        known = set(map(name_key, self._cut_tables.get(data_set.cut_table).names))
        names = dict(_assignment(text, known) for text in columns)
        described = dict(_assignment(text, known) for text in describe)
        if not (names or described) or None in described.values():
            raise InputError("Name the columns to publish, or give `describe=COLUMN=TEXT`.")
        descriptions = {column: text for column, text in described.items() if text is not None}
        self._publication.publish(data_set, names, descriptions)


def _assignment(text: str, known: set[str]) -> tuple[str, str | None]:
    """COLUMN or COLUMN=TEXT. Either part may hold = too, so the column is the longest start that names one."""
    column = text
    while "=" in column and name_key(column) not in known:
        column = column.rpartition("=")[0]
    if column == text:
        return column, None
    return column, text.removeprefix(f"{column}=")
