"""The one way in which a table is read, from any source."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from hedgerow_common.errors import InputError, LimitError
from hedgerow_common.limits import MAX_ROWS
from hedgerow_common.runtime.runner import threads
from hedgerow_common.tables.binding import Binding, Wanted, bind
from hedgerow_common.tables.sources.opening import opened
from hedgerow_common.tables.sources.raw import Raw, by_row, unnamed
from hedgerow_common.tables.sources.source import Source, TableLike
from hedgerow_common.tables.spill import Spill
from hedgerow_common.tables.values import typed
from hedgerow_common.tables.values.cells import DATES, NOTATIONS, NUMBERS, reads_plainly
from hedgerow_common.tables.values.columns import Kind, name_key
from hedgerow_common.tables.values.features import (
    Column,
    Doubt,
    Feature,
    check_no_total,
    read_feature,
    read_ids,
    read_label,
)
from hedgerow_common.tables.values.typed import kind_of

__all__ = ["Table", "kind_of", "read_table"]

Ways = Mapping[Kind, str | None]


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
        roles |= {self.id_column: "id"} | ({} if self.label is None else {self.label_column: "label"})
        return [{"column": name, "read_as": roles.get(name, ""), "notes": notes} for name, notes in self.notes.items()]


def read_table(
    source: TableLike,
    *,
    id_column: str,
    label: str | None = None,
    kinds: Mapping[str, Kind] | None = None,
    others: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    written: Mapping[str, str] | None = None,
    check_rows: Callable[[int], None] = lambda rows: None,
) -> Table:
    """The columns in `kinds` must exist, are read by their kind and come first, under the names given there.

    The `others` named, or by default all, follow with their kinds inferred. The rest are ignored, whatever they hold.
    `written` is that of an earlier table, and decides cells that this one leaves in doubt. `check_rows` is told
    the count as it grows, and can refuse the table before the rest is read.
    """
    source = Source(source) if isinstance(source, str | Path) else source
    ways = _stated_ways(source) if isinstance(source, Source) else {}
    with closing(Spill()) as cells, closing(Spill()) as results:
        with opened(source, id_column) as raw:
            binding = bind(raw, id_column, label, kinds or {}, others, drop, categorical)
            wanted = [binding.ids, *filter(None, [binding.label]), *binding.features]
            columns = _load(raw, wanted, cells, check_rows)
        reading = _Reading(raw, binding, columns, ways, written or {})
        booleans = set()
        kept: dict[Wanted, int | pa.ChunkedArray] = {}
        notes = {}
        for one, feature in reading.all():
            fresh = not raw.in_memory or feature.values is not columns[one].cells
            kept[one] = results.add(unnamed([feature.values])) if fresh else feature.values
            notes[one] = ", ".join(feature.notes)
            if feature.booleans:
                booleans.add(one.name)
            cells.release()
        values = {one: results.get(held)[0] if isinstance(held, int) else held for one, held in kept.items()}
    return Table(
        raw.name,
        binding.ids.name,
        values[binding.ids],
        {one.name: values[one] for one in binding.features},
        values[binding.label] if binding.label else None,
        {one.name: notes[one] for one in wanted} | _ignored(raw, binding),
        binding.label.name if binding.label else "label",
        raw.locate,
        reading.written(values),
        frozenset(booleans),
    )


def _stated_ways(source: Source) -> Ways:
    for notation, way in (NUMBERS, source.decimal), (DATES, source.date_order):
        if way not in (None, *notation.ways):
            raise InputError(f"`{notation.option}` must be {notation.ways[0]!r} or {notation.ways[1]!r}.")
    return {Kind.NUMBER: source.decimal, Kind.DATE: source.date_order}


def _ignored(raw: Raw, binding: Binding) -> dict[str, str]:
    last = max((position for position, name in enumerate(raw.header) if name.strip()), default=0)
    return {f"column {position + 1}": "has no name, ignored" for position in binding.unnamed if position <= last}


def _load(raw: Raw, wanted: list[Wanted], spill: Spill, check_rows: Callable[[int], None]) -> dict[Wanted, Column]:
    def check(rows: int) -> None:
        check_rows(rows)
        if rows > MAX_ROWS:
            raise LimitError(f"{raw.name} has more than {MAX_ROWS:,} rows, which is the limit. Leave some out.")

    check(raw.rows)
    held: list[pa.Table | int] = []
    rows = 0
    for part in raw.read([one.position for one in wanted]):
        rows += part.num_rows
        check(rows)
        held.append(part if raw.in_memory else spill.add(part))
    if not rows:
        raise InputError(f"{raw.name} is empty: it has a header and no rows. Export it again.")
    parts = [spill.get(part) if isinstance(part, int) else part for part in held]
    spill.release()
    return {
        one: Column(raw.name, one.name, _joined([part.column(at) for part in parts]), raw.locate)
        for at, one in enumerate(wanted)
    }


def _joined(parts: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    """The files of a Parquet folder may give a column different types."""
    if len({part.type for part in parts}) > 1:
        kinds = {kind_of(part) for part in parts if part.null_count < len(part)}
        exact = any(pa.types.is_integer(part.type) for part in parts)  # it may hold ids, which a float would round
        kind = kinds.pop() if len(kinds) == 1 and not exact else Kind.TEXT
        parts = [typed.convert(part, kind) for part in parts]
    return pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)


class _Reading:
    def __init__(
        self, raw: Raw, binding: Binding, columns: dict[Wanted, Column], ways: Ways, earlier: Mapping[str, str]
    ) -> None:
        self.raw = raw
        self.binding = binding
        self.columns = columns
        self.ways = ways
        by_key = {name_key(name): way for name, way in earlier.items()}
        self._earlier = {one: by_key.get(name_key(one.name)) for one in columns}
        self._proved: dict[Wanted, str] = {}  # by a column's own cells
        self._settled: dict[Wanted, str] = {}  # for columns that were in doubt

    def all(self) -> Iterator[tuple[Wanted, Feature]]:
        """Columns in doubt come last, when the others have shown their way of writing."""
        doubts: dict[Wanted, Doubt] = {}
        for one, result in zip(self.columns, threads()(self._one, self.ways, self.columns), strict=True):
            if isinstance(result, Doubt):
                doubts[one] = result
                continue
            if result.proved:
                self._proved[one] = result.proved
            yield one, result
        for one, doubt in doubts.items():
            self._settled[one] = self._settle(one, doubt)
            result = self._one({**self.ways, doubt.notation.kind: self._settled[one]}, one)
            if isinstance(result, Feature):
                yield one, result

    def written(self, values: Mapping[Wanted, pa.ChunkedArray]) -> dict[str, str]:
        """A column that shows no way of its own, such as one of whole numbers, has that of its table."""
        used = self._proved | self._settled
        written = {}
        for one, column in values.items():
            kind = Kind.NUMBER if one == self.binding.label else kind_of(column)
            was_text = kind_of(self.columns[one].cells) == Kind.TEXT and one.position not in self.raw.pointed
            if kind == Kind.TEXT or not was_text:
                continue
            shown = set(used.values()).intersection(NOTATIONS[kind].ways)
            if way := self.ways.get(kind) or used.get(one):
                written[one.name] = way
            elif len(shown) == 1:
                written[one.name] = shown.pop()
        return written

    def _one(self, ways: Ways, one: Wanted) -> Feature | Doubt:
        column = self.columns[one]
        if one == self.binding.ids:
            ids = read_ids(column)
            if not self.raw.in_memory:
                check_no_total(column, ids)
            return Feature(
                ids, [f"{ids.null_count:,} blank"] * (ids.null_count > 0) + [self.raw.note] * bool(self.raw.note)
            )
        if one.position in self.raw.pointed:
            ways = {**ways, Kind.NUMBER: "."}
        return read_label(column, ways) if one == self.binding.label else read_feature(column, one.kind, ways)

    def _settle(self, one: Wanted, doubt: Doubt) -> str:
        column, notation = self.columns[one], doubt.notation
        # The earlier table's way holds, unless another column shows that this table is written differently.
        changed = {way for other, way in self._proved.items() if way != self._earlier[other]}
        earlier = self._earlier[one]
        if earlier in notation.ways and notation.other(earlier) not in changed:
            return earlier
        shown = [way for way in notation.ways if way in self._proved.values()]
        if len(shown) == 1:
            return shown[0]
        cell = column.shown(doubt.row)
        if not shown and not self.raw.either_mark and reads_plainly(cell, notation.kind):
            return "."
        first, second = notation.ways
        fix = f"Say which with `{notation.option}={first!r}` or `{notation.option}={second!r}`."
        raise column.refusal(doubt.row, f"the {notation.question} of {cell} cannot be told. {fix}")
