"""From a table to a served snapshot. A load that fails at any point leaves what was serving untouched."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hedgerow_common import clock
from hedgerow_common.errors import ConflictError, InputError
from hedgerow_common.names import check_name
from hedgerow_common.psi import digests
from hedgerow_common.runtime.runner import threads
from hedgerow_common.tables.buckets.cuts import codes_that_share
from hedgerow_common.tables.buckets.novelty import Novelty
from hedgerow_common.tables.reader import Table, kind_of, read_table
from hedgerow_common.tables.sources.source import TableLike
from hedgerow_common.tables.values.columns import Kind, name_key
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.tables.values.ids import digest_ids
from hedgerow_passive.access import erasure
from hedgerow_passive.data_sets import catalogue, cut_table, noise, screening, snapshots
from hedgerow_passive.data_sets.cut_table import CutColumn, CutTable
from hedgerow_passive.data_sets.disclosure import Choices, Disclosure, resolve
from hedgerow_passive.data_sets.snapshots import ColumnBuckets, LastUpdate, Snapshot, Written
from hedgerow_passive.store.state import State

Progress = Callable[[str, float], None]


@dataclass(frozen=True)
class Cutting:
    """Which columns to cut, and how. `columns` is ["all"], names, or None for those of the present cut table."""

    columns: Sequence[str] | None = None
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    choices: Choices = field(default_factory=Choices)


@dataclass(frozen=True)
class Loaded:
    data_set: str
    cut_table: str
    snapshot: str
    current: bool
    rows: int
    blank_ids: int
    forgotten: int
    columns: list[dict[str, str]]
    withheld: Mapping[str, str]
    warnings: list[str]
    joined: int | None = None  # after an update: people who are new, and who have gone
    left: int | None = None
    older_cut_tables: Sequence[str] = ()


def add(
    state: State,
    name: str,
    source: TableLike,
    id_column: str,
    id_rule: IdRule,
    cutting: Cutting,
    as_of: str | None,
    progress: Progress,
) -> Loaded:
    as_of = checked_day(as_of)
    with snapshots.changing(state):
        if check_name(name, "data set") in catalogue.names(state):
            raise ConflictError(f"{name} already exists. Load new rows with `hedgerow dataset update`.")
        load = Load(state, name, id_rule, read_to_cut(source, id_column, cutting, None), progress)
        cuts = load.cut(cutting, None)
        written = load.write(cuts, as_of)
        with state.database.transaction():
            state.database.run("INSERT INTO data_sets VALUES (?, ?, ?, 0)", name, load.table.id_column, id_rule)
            cuts.store(state, name)
            written.store(state, LastUpdate.NOTHING)
        return load.report(written.snapshot, current=True)


def checked_day(as_of: str | None) -> str | None:
    if as_of is None:
        return None
    day = clock.check_day(as_of, "--as-of")
    if date.fromisoformat(day) > date.fromisoformat(clock.today()) + timedelta(days=1):  # a day for time zones
        raise InputError("--as-of is in the future. Give the day on which the table was true.")
    return day


def read_to_cut(source: TableLike, id_column: str, cutting: Cutting, earlier: CutTable | None) -> Table:
    columns = cutting.columns or (earlier.names if earlier else [])
    if not columns:
        raise InputError("Name the columns to share with --columns, or give `all`.")
    return read_table(
        source,
        id_column=id_column,
        others=None if list(columns) == ["all"] else columns,
        drop=cutting.drop,
        categorical=cutting.categorical,
        written=earlier.written if earlier else None,
    )


class Load:
    """One table on its way in: its people in digest order, without blank ids and forgotten people."""

    def __init__(self, state: State, name: str, id_rule: IdRule, table: Table, progress: Progress) -> None:
        self.state, self.name, self.table, self.progress = state, name, table, progress
        self.id_rule = id_rule
        self.withheld: dict[str, str] = {}
        self.warnings: list[str] = []
        self.novelty: dict[str, Novelty] = {}
        every, present = digest_ids(table.ids, id_rule)
        forgotten = present & erasure.blocked(
            state, name, table.rows, lambda rule: every if rule == id_rule else digest_ids(table.ids, rule)[0]
        )
        self.blank_ids, self.forgotten = int((~present).sum()), int(forgotten.sum())
        self.kept = present & ~forgotten
        every = every[self.kept]
        self.order = digests.order(every)
        self.ids = every[self.order]
        repeats = int((self.ids[1:] == self.ids[:-1]).all(axis=1).sum())
        if repeats:
            raise InputError(
                f"{table.name} has repeated ids: {repeats:,} of its rows repeat an earlier row's {table.id_column!r}. "
                "A data set holds one row for each person; combine or remove the repeats."
            )
        if not len(self.ids):
            raise InputError(f"{table.name} has no row with an id that may be loaded. Check --id and --normalise.")

    def _values(self, name: str) -> pa.ChunkedArray:
        values = self.table.features[name]
        return values if len(self.ids) == len(values) else values.filter(pa.array(self.kept))

    def cut(self, cutting: Cutting, earlier: CutTable | None) -> CutTable:
        """A column keeps the settings that it had in the `earlier` cut table, unless `cutting` changes them."""
        features = self.table.features
        if list(cutting.columns or []) == ["all"]:
            reasons = {name: screening.why_withheld(values, self.table.ids) for name, values in features.items()}
            self.withheld = {name: reason for name, reason in reasons.items() if reason}
        before = {name_key(column.cuts.name): column.disclosure for column in earlier.columns} if earlier else {}
        shared = {name: before.get(name_key(name), Disclosure()) for name in features if name not in self.withheld}
        if not shared:
            raise InputError(f"{self.table.name} has no column to share, apart from ids and unique text.")
        for name in resolve([name for name, changes in cutting.choices.single.items() if "codes" in changes], shared):
            if kind_of(features[name]) != Kind.NUMBER:
                raise InputError(f"--code names {name!r}, which is not a column of numbers.")
        made = cut_table.make(self.state, self._values, cutting.choices.applied(shared), self.table.written)
        for column in made.columns:
            self.warnings += codes_that_share(column.cuts, self._values(column.cuts.name), column.disclosure.codes)
        return made

    def write(self, cuts: CutTable, as_of: str | None) -> Written:
        """Also fills in `novelty`."""
        self.novelty = {column.cuts.name: Novelty(column.cuts) for column in cuts.columns}

        def bucket_column(_: None, column: CutColumn) -> ColumnBuckets:
            name, size = column.cuts.name, column.cuts.size
            values = self._values(name)
            buckets = self.novelty[name].place_all(values, name in self.table.booleans)[0]
            exact = screening.is_exact(column.cuts, values, buckets)
            counts = np.bincount(buckets, minlength=size).tolist()
            buckets = buckets[self.order]
            if epsilon := column.disclosure.epsilon:
                buckets = noise.randomised(self.state.key("noise", cuts.id, name), self.ids, buckets, size, epsilon)
            return ColumnBuckets(buckets, exact, counts)

        def columns() -> Iterator[ColumnBuckets]:
            for done, column in enumerate(threads()(bucket_column, None, cuts.columns)):
                self.progress("buckets", (done + 1) / len(cuts.columns))
                yield column

        return snapshots.write(self.state, cuts.id, self.ids, columns(), as_of, clock.now())

    def rows_of(self, people: NDArray[np.int64]) -> pa.Array:
        """Where some people, given as positions in `ids`, are in the table."""
        return pa.array(np.flatnonzero(self.kept)[self.order[people]])

    def report(self, snapshot: Snapshot, current: bool) -> Loaded:
        return Loaded(
            data_set=self.name,
            cut_table=snapshot.cut_table,
            snapshot=snapshot.id,
            current=current,
            rows=snapshot.rows,
            blank_ids=self.blank_ids,
            forgotten=self.forgotten,
            columns=[line for line in self.table.reading() if line["column"] not in self.withheld],
            withheld=self.withheld,
            warnings=self.warnings,
        )
