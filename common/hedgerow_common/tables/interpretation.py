"""A table's columns read side by side, so that those which show a way of writing decide those in doubt."""

from collections.abc import Iterator, Mapping

import pyarrow as pa

from hedgerow_common.runtime.runner import threads
from hedgerow_common.tables.binding import Binding, Wanted
from hedgerow_common.tables.sources.raw import Raw
from hedgerow_common.tables.values.cells import NOTATIONS, reads_plainly
from hedgerow_common.tables.values.columns import Kind, name_key
from hedgerow_common.tables.values.features import (
    Column,
    Doubt,
    Feature,
    Ways,
    check_no_total,
    infer_feature,
    read_feature,
    read_ids,
    read_label,
)
from hedgerow_common.tables.values.typed import kind_of


class Interpretation:
    """`stated` are the ways that the table's owner gave, and `earlier` those of an earlier table's columns."""

    def __init__(
        self, raw: Raw, binding: Binding, columns: dict[Wanted, Column], stated: Ways, earlier: Mapping[str, str]
    ) -> None:
        self._raw = raw
        self._binding = binding
        self._columns = columns
        self._stated = stated
        by_key = {name_key(name): way for name, way in earlier.items()}
        self._earlier = {wanted: by_key.get(name_key(wanted.name)) for wanted in columns}
        self._proved: dict[Wanted, str] = {}  # by a column's own cells
        self._settled: dict[Wanted, str] = {}  # for columns that were in doubt

    def features(self) -> Iterator[tuple[Wanted, Feature]]:
        """Every column. Those in doubt come last, when the others have shown their way of writing."""
        doubts: dict[Wanted, Doubt] = {}
        results = threads()(self._read, self._stated, self._columns)
        for wanted, result in zip(self._columns, results, strict=True):
            if isinstance(result, Doubt):
                doubts[wanted] = result
                continue
            if result.proved:
                self._proved[wanted] = result.proved
            yield wanted, result
        for wanted, doubt in doubts.items():
            way = self._settle(wanted, doubt)
            self._settled[wanted] = way
            result = self._read({**self._stated, doubt.notation.kind: way}, wanted)
            if isinstance(result, Feature):
                yield wanted, result

    def written(self, values: Mapping[Wanted, pa.ChunkedArray]) -> dict[str, str]:
        """Each column's way of writing, where it is known. `values` are what `features` gave.

        A column that shows no way of its own, such as one of whole numbers, has that of its table.
        """
        own_ways = self._proved | self._settled
        written = {}
        for wanted, column in values.items():
            kind = Kind.NUMBER if wanted == self._binding.label else kind_of(column)
            if kind == Kind.TEXT or not self._was_text(wanted):
                continue
            way = self._stated.get(kind) or own_ways.get(wanted)
            table_ways = set(own_ways.values()).intersection(NOTATIONS[kind].ways)
            if way:
                written[wanted.name] = way
            elif len(table_ways) == 1:
                written[wanted.name] = table_ways.pop()
        return written

    def _was_text(self, wanted: Wanted) -> bool:
        return kind_of(self._columns[wanted].cells) == Kind.TEXT and wanted.position not in self._raw.pointed

    def _read(self, ways: Ways, wanted: Wanted) -> Feature | Doubt:
        column = self._columns[wanted]
        if wanted == self._binding.ids:
            return self._read_ids(column)
        if wanted.position in self._raw.pointed:
            ways = {**ways, Kind.NUMBER: "."}
        if wanted == self._binding.label:
            return read_label(column, ways)
        if wanted.kind is None:
            return infer_feature(column, ways)
        return read_feature(column, wanted.kind, ways)

    def _read_ids(self, column: Column) -> Feature:
        ids = read_ids(column)
        if not self._raw.in_memory:
            check_no_total(column, ids)
        notes = []
        if ids.null_count:
            notes.append(f"{ids.null_count:,} blank")
        if self._raw.note:
            notes.append(self._raw.note)
        return Feature(ids, notes)

    def _settle(self, wanted: Wanted, doubt: Doubt) -> str:
        """The way in which to read a column in doubt."""
        column = self._columns[wanted]
        notation = doubt.notation
        # The earlier table's way holds, unless another column shows that this table is written differently.
        changed = {way for other, way in self._proved.items() if way != self._earlier[other]}
        earlier = self._earlier[wanted]
        if earlier in notation.ways and notation.other(earlier) not in changed:
            return earlier
        shown = [way for way in notation.ways if way in self._proved.values()]
        if len(shown) == 1:
            return shown[0]
        cell = column.shown(doubt.row)
        if not shown and not self._raw.either_mark and reads_plainly(cell, notation.kind):
            return "."
        first, second = notation.ways
        fix = f"Say which with `{notation.option}={first!r}` or `{notation.option}={second!r}`."
        raise column.refusal(doubt.row, f"the {notation.question} of {cell} cannot be told. {fix}")
