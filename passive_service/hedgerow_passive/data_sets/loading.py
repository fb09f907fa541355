"""From a table to a snapshot's files, in three steps: read, cut and write. None of them changes what is served."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from hedgerow_common import clock
from hedgerow_common.errors import InputError
from hedgerow_common.runtime.runner import threads
from hedgerow_common.tables.buckets.cuts import codes_that_share
from hedgerow_common.tables.buckets.novelty import Novelty
from hedgerow_common.tables.reader import Table, kind_of, read_table
from hedgerow_common.tables.sources.source import TableLike
from hedgerow_common.tables.values.columns import Kind, name_key
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_passive.data_sets import noise, screening
from hedgerow_passive.data_sets.block_list import BlockList
from hedgerow_passive.data_sets.cut_table import CutColumn, CutTable, CutTables
from hedgerow_passive.data_sets.disclosure import Choices, Disclosure, resolve
from hedgerow_passive.data_sets.load import Load
from hedgerow_passive.data_sets.snapshots import ColumnBuckets, Snapshots, Written
from hedgerow_passive.store.data_set_table import DataSet
from hedgerow_passive.store.keys import Keys

Progress = Callable[[str, float], None]  # is told a stage, and the share of it that is done


@dataclass(frozen=True)
class Cutting:
    """Which columns to cut, and how. `columns` is ["all"], names, or None for those of the present cut table."""

    columns: Sequence[str] | None = None
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    choices: Choices = field(default_factory=Choices)


class Loader:
    def __init__(self, cut_tables: CutTables, snapshots: Snapshots, block_list: BlockList, keys: Keys) -> None:
        self._cut_tables = cut_tables
        self._snapshots = snapshots
        self._block_list = block_list
        self._keys = keys

    def read_first(self, name: str, source: TableLike, id_column: str, id_rule: IdRule, cutting: Cutting) -> Load:
        """A new data set's table."""
        table = _read_to_cut(source, id_column, cutting.columns or [], cutting, written=None)
        return Load(name, id_rule, table, self._block_list)

    def read_to_recut(self, data_set: DataSet, source: TableLike, cutting: Cutting, earlier: CutTable) -> Load:
        """With each column's kind inferred afresh."""
        table = _read_to_cut(source, data_set.id_column, cutting.columns or earlier.names, cutting, earlier.written)
        return Load(data_set.name, data_set.id_rule, table, self._block_list)

    def read_under(self, data_set: DataSet, source: TableLike, cuts: CutTable) -> Load:
        """Only the cut table's columns, each as the kind that it has there."""
        table = read_table(source, id_column=data_set.id_column, kinds=cuts.kinds, others=(), written=cuts.written)
        return Load(data_set.name, data_set.id_rule, table, self._block_list)

    def cut(self, load: Load, cutting: Cutting, earlier: Sequence[CutColumn] = ()) -> CutTable:
        """A column keeps the settings that it had among the `earlier` ones, unless `cutting` changes them.

        Also fills in the load's `withheld`, and adds to its `warnings`.
        """
        table = load.table
        if _is_all(cutting.columns or []):
            load.withheld = screening.withheld(table)
        before = {name_key(column.cuts.name): column.disclosure for column in earlier}
        shared = {
            name: before.get(name_key(name), Disclosure()) for name in table.features if name not in load.withheld
        }
        if not shared:
            raise InputError(f"{table.name} has no column to share, apart from ids and unique text.")
        for name in resolve(cutting.choices.columns_with_codes, shared):
            if kind_of(table.features[name]) != Kind.NUMBER:
                raise InputError(f"`codes` names {name!r}, which is not a column of numbers.")
        made = self._cut_tables.make(load.values, cutting.choices.applied(shared), table.written)
        for column in made.columns:
            load.warnings += codes_that_share(column.cuts, load.values(column.cuts.name), column.disclosure.codes)
        return made

    def write(self, load: Load, cuts: CutTable, as_of: str | None, progress: Progress) -> Written:
        """Also fills in the load's `novelty`."""
        load.novelty = {column.cuts.name: Novelty(column.cuts) for column in cuts.columns}

        def bucket_column(_: None, column: CutColumn) -> ColumnBuckets:
            return self._buckets(load, cuts.id, column)

        def columns() -> Iterator[ColumnBuckets]:
            for done, column in enumerate(threads()(bucket_column, None, cuts.columns), 1):
                progress("buckets", done / len(cuts.columns))
                yield column

        return self._snapshots.write(cuts.id, load.ids, columns(), as_of, clock.now())

    def _buckets(self, load: Load, cut_table: str, column: CutColumn) -> ColumnBuckets:
        cuts = column.cuts
        values = load.values(cuts.name)
        buckets = load.novelty[cuts.name].place_all(values, cuts.name in load.table.booleans)[0]
        exact = screening.is_exact(cuts, values, buckets)
        counts = np.bincount(buckets, minlength=cuts.size).tolist()
        buckets = buckets[load.order]
        if column.disclosure.epsilon:
            key = self._keys.for_noise(cut_table, cuts.name)
            buckets = noise.randomised(key, load.ids, buckets, cuts.size, column.disclosure.epsilon)
        return ColumnBuckets(buckets, exact, counts)


def _read_to_cut(
    source: TableLike, id_column: str, columns: Sequence[str], cutting: Cutting, written: dict[str, str] | None
) -> Table:
    if not columns:
        raise InputError("Name the columns to share with `columns`, or give `columns=all`.")
    return read_table(
        source,
        id_column=id_column,
        others=None if _is_all(columns) else columns,
        drop=cutting.drop,
        categorical=cutting.categorical,
        written=written,
    )


def _is_all(columns: Sequence[str]) -> bool:
    return list(columns) == ["all"]
