"""The one way in which a table is read, from any source."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa

from hedgerow_common.errors import InputError, LimitError
from hedgerow_common.limits import MAX_ROWS
from hedgerow_common.tables.binding import Binding, Wanted, bind, those_present
from hedgerow_common.tables.interpretation import Interpretation
from hedgerow_common.tables.sources.opening import opened
from hedgerow_common.tables.sources.raw import Raw, by_row, unnamed
from hedgerow_common.tables.sources.source import Source, TableLike
from hedgerow_common.tables.spill import Spill
from hedgerow_common.tables.values import typed
from hedgerow_common.tables.values.cells import DATES, NUMBERS
from hedgerow_common.tables.values.columns import Kind
from hedgerow_common.tables.values.features import Column, Feature, Ways
from hedgerow_common.tables.values.typed import kind_of

__all__ = ["Table", "kind_of", "read_table"]


@dataclass(frozen=True)
class Table:
    name: str
    id_column: str
    ids: pa.ChunkedArray  # string, exactly as given; null where blank
    features: dict[str, pa.ChunkedArray]  # float64 (null or NaN is missing), string or timestamp[s]
    label: pa.ChunkedArray | None  # string, or float64 if it was typed or its spelling depends on the decimal mark
    notes: dict[str, str]  # for the id and every feature, empty if there is nothing to say; and for ignored columns
    label_column: str = "label"
    locate: Callable[[int], str] = by_row  # where its owner finds a row, such as "line 7"
    written: dict[str, str] = field(default_factory=dict)  # columns' decimal marks and date orders, where known
    booleans: frozenset[str] = frozenset()  # the features whose numbers were given as true and false

    @property
    def rows(self) -> int:
        return len(self.ids)

    def reading(self) -> list[dict[str, str]]:
        """How each column was read, for its owner to check."""
        roles = {name: str(kind_of(values)) for name, values in self.features.items()}
        roles[self.id_column] = "id"
        if self.label is not None:
            roles[self.label_column] = "label"
        return [{"column": name, "read_as": roles.get(name, ""), "notes": notes} for name, notes in self.notes.items()]


def read_table(
    source: TableLike,
    *,
    id_column: str,
    label: str | None = None,
    kinds: Mapping[str, Kind] | None = None,
    if_present: Mapping[str, Kind] | None = None,
    others: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    written: Mapping[str, str] | None = None,
    check_rows: Callable[[int], None] = lambda rows: None,
) -> Table:
    """The columns in `kinds` must exist, are read by their kind and come first, under the names given there.

    Those in `if_present` are read likewise, if they exist.
    The `others` named, or by default all, follow with their kinds inferred. The rest are ignored, whatever they hold.
    `written` is that of an earlier table, and decides cells that this one leaves in doubt. `check_rows` is told
    the count as it grows, and can refuse the table before the rest is read.
    """
    if isinstance(source, str | Path):
        source = Source(source)
    stated = _stated_ways(source)
    with closing(Spill()) as cells:
        with opened(source, id_column) as raw:
            kinds = {**(kinds or {}), **those_present(raw, if_present or {})}
            binding = bind(raw, id_column, label, kinds, others, drop, categorical)
            columns = _load(raw, binding.wanted, cells, check_rows)
        interpretation = Interpretation(raw, binding, columns, stated, written or {})
        features = _collect(raw, interpretation, columns, cells)
    return _table(raw, binding, interpretation, features)


def _stated_ways(source: TableLike) -> Ways:
    if not isinstance(source, Source):
        return {}
    for notation, way in (NUMBERS, source.decimal), (DATES, source.date_order):
        if way not in (None, *notation.ways):
            raise InputError(f"`{notation.option}` must be {notation.ways[0]!r} or {notation.ways[1]!r}.")
    return {Kind.NUMBER: source.decimal, Kind.DATE: source.date_order}


def _load(raw: Raw, wanted: list[Wanted], spill: Spill, check_rows: Callable[[int], None]) -> dict[Wanted, Column]:
    """The wanted columns' cells, which have no meaning yet."""

    def check(rows: int) -> None:
        check_rows(rows)
        if rows > MAX_ROWS:
            raise LimitError(f"{raw.name} has more than {MAX_ROWS:,} rows, which is the limit. Leave some out.")

    check(raw.rows)
    rows = 0
    for part in raw.read([column.position for column in wanted]):
        rows += part.num_rows
        check(rows)
        if raw.in_memory:
            spill.borrow(part)
        else:
            spill.add(part)
    if not rows:
        raise InputError(f"{raw.name} is empty: it has a header and no rows. Export it again.")
    parts = spill.tables()
    spill.release()
    columns = {}
    for at, column in enumerate(wanted):
        cells = _joined([part.column(at) for part in parts])
        columns[column] = Column(raw.name, column.name, cells, raw.locate)
    return columns


def _joined(parts: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    """The files of a Parquet folder may give a column different types."""
    if len({part.type for part in parts}) > 1:
        kind = _common_kind(parts)
        parts = [typed.convert(part, kind) for part in parts]
    return pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)


def _common_kind(parts: list[pa.ChunkedArray]) -> Kind:
    kinds = {kind_of(part) for part in parts if part.null_count < len(part)}
    exact = any(pa.types.is_integer(part.type) for part in parts)  # it may hold ids, which a float would round
    if len(kinds) != 1 or exact:
        return Kind.TEXT
    return kinds.pop()


def _collect(
    raw: Raw, interpretation: Interpretation, columns: dict[Wanted, Column], cells: Spill
) -> dict[Wanted, Feature]:
    """Every column as it is read, with neither all the cells nor all the values in memory at once."""
    without_values = {}
    with closing(Spill()) as results:
        for wanted, feature in interpretation.features():
            if raw.in_memory and feature.values is columns[wanted].cells:
                results.borrow(unnamed([feature.values]))
            else:
                results.add(unnamed([feature.values]))
            without_values[wanted] = replace(feature, values=None)
            cells.release()
        held = zip(without_values.items(), results.tables(), strict=True)
        return {wanted: replace(feature, values=table.column(0)) for (wanted, feature), table in held}


def _table(raw: Raw, binding: Binding, interpretation: Interpretation, features: dict[Wanted, Feature]) -> Table:
    values = {wanted: feature.values for wanted, feature in features.items()}
    notes = {wanted.name: ", ".join(features[wanted].notes) for wanted in binding.wanted}
    table = Table(
        name=raw.name,
        id_column=binding.ids.name,
        ids=values[binding.ids],
        features={wanted.name: values[wanted] for wanted in binding.features},
        label=None,
        notes=notes | _ignored(raw, binding),
        locate=raw.locate,
        written=interpretation.written(values),
        booleans=frozenset(wanted.name for wanted, feature in features.items() if feature.booleans),
    )
    if binding.label is None:
        return table
    return replace(table, label=values[binding.label], label_column=binding.label.name)


def _ignored(raw: Raw, binding: Binding) -> dict[str, str]:
    """Notes on the columns that have no name. Those after the last name are only padding."""
    last = max((position for position, name in enumerate(raw.header) if name.strip()), default=0)
    return {f"column {position + 1}": "has no name, ignored" for position in binding.unnamed if position <= last}
