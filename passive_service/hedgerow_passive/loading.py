"""From a table to a served snapshot. A load that fails at any point leaves what was serving untouched."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hedgerow_common import clock, digests
from hedgerow_common.cluster import runner_for
from hedgerow_common.columns import name_key
from hedgerow_common.errors import ConflictError, InputError
from hedgerow_common.id_rules import IdRule
from hedgerow_common.ids import digest_ids
from hedgerow_common.names import check_name
from hedgerow_common.runner import threads
from hedgerow_common.tables.reader import Table, read_table
from hedgerow_common.tables.source import TableLike
from hedgerow_passive import cut_table, data_sets, erasure, grants, noise, screening, snapshots
from hedgerow_passive.cut_table import CutColumn, CutTable
from hedgerow_passive.disclosure import Choices, Disclosure
from hedgerow_passive.snapshots import Snapshot
from hedgerow_passive.state import State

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
    with _changing(state):
        if check_name(name, "data set") in data_sets.names(state):
            raise ConflictError(f"{name} already exists. Load new rows with `hedgerow dataset update`.")
        load = _Load(state, name, id_rule, _read(source, id_column, cutting, cutting.columns or []), progress)
        cuts = load.cut(cutting, {})
        snapshot = load.write(cuts, _checked(as_of))
        with state.database.transaction():
            values = (name, load.table.id_column, id_rule, cuts.id, snapshot.id)
            state.database.run("INSERT INTO data_sets VALUES (?, ?, ?, ?, ?, 0)", *values)
            cuts.store(state, name)
            snapshot.store(state, name)
        return load.report(cuts, snapshot)


def update(
    state: State, name: str, source: TableLike, as_of: str | None, new_cuts: Cutting | None, progress: Progress
) -> Loaded:
    as_of = _checked(as_of)
    with _changing(state):
        data_set, before = data_sets.get(state, name), snapshots.of(state, name)
        cuts = cut_table.load(state, data_set.cut_table)
        # An undated snapshot stands for the day it was loaded, so adding history never displaces today's rows.
        current = as_of is None or as_of >= (before[-1].as_of or before[-1].loaded[:10])
        replaced = [old for old in before if old.as_of == as_of or (current and old.as_of is None)]
        if new_cuts and replaced != before:
            raise ConflictError(
                f"New cuts would lose the other snapshots of {name}. Add the table under another name, or remove "
                "the data set and load each snapshot again."
            )
        if new_cuts:
            table = _read(source, data_set.id_column, new_cuts, new_cuts.columns or cuts.names)
        else:
            kinds = {column.cuts.name: column.cuts.kind for column in cuts.columns}
            table = read_table(source, id_column=data_set.id_column, kinds=kinds, others=())
        load = _Load(state, name, data_set.id_rule, table, progress)
        if new_cuts:
            cuts = load.cut(new_cuts, {name_key(column.cuts.name): column.disclosure for column in cuts.columns})
        snapshot = load.write(cuts, as_of)
        with runner_for(state.home.settings) as run:
            for grant in grants.in_force(state, name) if current else []:
                grant.tags(snapshot).compute(run, lambda done: progress("tags", done), grant.tags(before[-1]))
        with state.database.transaction():
            for old in replaced:
                state.database.run("DELETE FROM snapshots WHERE id = ?", old.id)
            snapshot.store(state, name)
            cuts.store(state, name)
            values = (cuts.id, snapshots.of(state, name)[-1].id, name)
            state.database.run("UPDATE data_sets SET cut_table = ?, snapshot = ? WHERE name = ?", *values)
        return load.report(cuts, snapshot)


@contextmanager
def _changing(state: State) -> Iterator[None]:
    with state.changing:
        try:
            yield
        finally:
            snapshots.sweep(state)


def _checked(as_of: str | None) -> str | None:
    if as_of is None:
        return None
    day = clock.check_day(as_of, "--as-of")
    if date.fromisoformat(day) > date.fromisoformat(clock.today()) + timedelta(days=1):  # a day for time zones
        raise InputError("--as-of is in the future. Give the day on which the table was true.")
    return day


def _read(source: TableLike, id_column: str, cutting: Cutting, columns: Sequence[str]) -> Table:
    if not columns:
        raise InputError("Name the columns to share with --columns, or give `all`.")
    others = None if list(columns) == ["all"] else columns
    return read_table(source, id_column=id_column, others=others, drop=cutting.drop, categorical=cutting.categorical)


class _Load:
    """One table on its way in: its people in digest order, without blank ids and forgotten people."""

    def __init__(self, state: State, name: str, id_rule: IdRule, table: Table, progress: Progress) -> None:
        self.state, self.name, self.table, self.progress = state, name, table, progress
        self.withheld: dict[str, str] = {}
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

    def cut(self, cutting: Cutting, earlier: Mapping[str, Disclosure]) -> CutTable:
        features = self.table.features
        if list(cutting.columns or []) == ["all"]:
            reasons = {name: screening.why_withheld(values, self.table.ids) for name, values in features.items()}
            self.withheld = {name: reason for name, reason in reasons.items() if reason}
        shared = {name: earlier.get(name_key(name), Disclosure()) for name in features if name not in self.withheld}
        if not shared:
            raise InputError(f"{self.table.name} has no column to share, apart from ids and unique text.")
        return cut_table.make(self.state, self._values, cutting.choices.applied(shared))

    def write(self, cuts: CutTable, as_of: str | None) -> Snapshot:
        def bucket_column(_: None, column: CutColumn) -> tuple[NDArray[np.uint8], bool]:
            values = self._values(column.cuts.name)
            buckets = column.cuts.buckets(values)
            exact, buckets = screening.is_exact(column.cuts, values, buckets), buckets[self.order]
            if epsilon := column.disclosure.epsilon:
                key = self.state.key("noise", cuts.id, column.cuts.name)
                buckets = noise.randomised(key, self.ids, buckets, column.cuts.size, epsilon)
            return buckets, exact

        def columns() -> Iterator[tuple[NDArray[np.uint8], bool]]:
            for done, column in enumerate(threads(self.state.home.settings.threads)(bucket_column, None, cuts.columns)):
                self.progress("buckets", (done + 1) / len(cuts.columns))
                yield column

        return snapshots.write(self.state, self.ids, columns(), as_of, clock.now())

    def report(self, cuts: CutTable, snapshot: Snapshot) -> Loaded:
        columns = [line for line in self.table.reading() if line["column"] not in self.withheld]
        current = data_sets.get(self.state, self.name).snapshot == snapshot.id
        counts = (snapshot.rows, self.blank_ids, self.forgotten)
        return Loaded(self.name, cuts.id, snapshot.id, current, *counts, columns, self.withheld)
