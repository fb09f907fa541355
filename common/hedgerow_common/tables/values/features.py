"""One column's meaning: its kind, its values and what is worth saying about it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow_common.errors import InputError
from hedgerow_common.tables.values import buffers, typed
from hedgerow_common.tables.values.cells import (
    DAMAGED_ID,
    FLOAT32_EXACT_BELOW,
    ID_REMEDY,
    NOTATIONS,
    NUMBERS,
    Notation,
    category,
    quoted,
)
from hedgerow_common.tables.values.columns import Kind, name_key
from hedgerow_common.tables.values.dates import DAY_ZERO
from hedgerow_common.tables.values.numbers import MISSING, parse_truth, tidy
from hedgerow_common.tables.values.scanning import Scan, possible_notations, scan

STRAY_SHARE = 0.05
_MANY_VALUES = 100
_COUNTED_VALUES = 100_000
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "总计"}
_WAY_NOTES = {",": "decimal comma", "dmy": "day first", "mdy": "month first"}
_MAY_CHANGE = r"^$|^ | $|[^ -~]|^(?:True|TRUE|False|FALSE)$|\.0$|:00$"  # every cell that `category` changes


@dataclass(frozen=True)
class Column:
    """A column's cells, and how to point its owner to one."""

    table: str
    name: str
    cells: pa.ChunkedArray
    locate: Callable[[int], str]

    def refusal(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.table}, {self.locate(row)}, column {self.name}: {problem}")

    def shown(self, row: int) -> str:
        return quoted(typed.convert(self.cells.slice(row, 1), Kind.TEXT)[0].as_py())

    def convert(self, kind: Kind) -> pa.ChunkedArray:
        try:
            return typed.convert(self.cells, kind)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise InputError(
                f"{self.table}, column {self.name}: values of type {self.cells.type} are not numbers, dates or text. "
                "Convert the column, or leave it out with `drop`."
            ) from None


@dataclass(frozen=True)
class Feature:
    values: pa.ChunkedArray
    notes: list[str] = field(default_factory=list)
    proved: str | None = None  # the way of writing that its cells show
    booleans: bool = False  # numbers that were given as true and false


@dataclass(frozen=True)
class Doubt:
    """A column that reads differently in the two ways, with no cell to say which is meant."""

    notation: Notation
    row: int


def read_ids(column: Column) -> pa.ChunkedArray:
    ids = column.convert(Kind.TEXT)
    chunks, changed = [], False
    for start, texts in buffers.pieces(ids):
        damaged = np.zeros(len(texts), np.bool_)
        if buffers.holds(texts, b".eE"):
            damaged = buffers.matches(pc.utf8_trim_whitespace(texts), f"^{DAMAGED_ID}$")
        if column.cells.type == pa.float32():
            damaged = damaged | (np.abs(buffers.floats(texts)) >= FLOAT32_EXACT_BELOW)
        if damaged.any():
            row = start + int(np.argmax(damaged))
            problem = f"the id {column.shown(row)} has been turned into a number, which can lose digits."
            raise column.refusal(row, f"{problem} {ID_REMEDY}")
        chunks.append(buffers.only(texts, ~buffers.blank(texts)))
        changed |= chunks[-1].null_count != texts.null_count
    return pa.chunked_array(chunks, pa.string()) if changed else ids


def check_no_total(column: Column, ids: pa.ChunkedArray) -> None:
    """A report's sums would pass for one very large customer, and the sum of its labels for a class."""
    last = len(ids) - 1
    if name_key(ids[last].as_py() or "").rstrip(":") in _TOTALS:
        raise column.refusal(
            last, f"{column.shown(last)} looks like a row of sums. Remove it, or if it is an id move it up."
        )


def read_label(column: Column, ways: Mapping[Kind, str | None]) -> Feature | Doubt:
    """Labels keep their spelling, unless they are numbers that could be misread away from their file."""
    if typed.kind_of(column.cells) == Kind.NUMBER:
        return Feature(column.convert(Kind.NUMBER))
    texts = column.convert(Kind.TEXT)
    found = scan(texts, NUMBERS, ways.get(Kind.NUMBER), 0)
    if found.doubt is not None:
        return Doubt(NUMBERS, found.doubt)
    marks = b"," if found.way == "." else b".,"
    if not found.strays and any(buffers.holds(chunk, marks) for chunk in texts.chunks):
        check_scan(column, NUMBERS, found, "")
        return Feature(_assembled(found, Kind.NUMBER), proved=found.proved)
    trimmed = [pc.utf8_trim_whitespace(piece) for _, piece in buffers.pieces(texts)]
    written = pa.chunked_array([buffers.only(piece, ~buffers.blank(piece)) for piece in trimmed], pa.string())
    return Feature(texts if written.equals(texts) else written, proved=None if found.strays else found.proved)


def read_feature(column: Column, kind: Kind | None, ways: Mapping[Kind, str | None]) -> Feature | Doubt:
    """Read by the kind, or infer it. `ways` has the decimal mark and date order, where they are known."""
    stored = typed.kind_of(column.cells)
    if kind == Kind.TEXT:
        return _text(column.convert(Kind.TEXT))
    if stored != Kind.TEXT and kind in (None, stored):
        return _ordered(column.convert(stored), kind)
    texts = column.convert(Kind.TEXT)
    most_strays = 0 if kind else max(1, STRAY_SHARE * len(texts))
    notes = []
    for notation in [NOTATIONS[kind]] if kind else possible_notations(texts, most_strays):
        found = scan(texts, notation, ways.get(notation.kind), most_strays)
        if kind == Kind.NUMBER and found.strays and (truths := _truths(texts)):
            return truths
        if not kind and notation.kind == Kind.DATE and _are_times(found):
            break
        if kind or mostly_parsed(found):
            check_scan(
                column, notation, found, "" if kind else f", or read it as text with `categorical={column.name}`"
            )
            if found.doubt is not None:
                return Doubt(notation, found.doubt)
            feature = _ordered(_assembled(found, notation.kind), kind)
            mattered = found.proved or ways.get(notation.kind)
            way = [_WAY_NOTES[found.way]] if found.way in _WAY_NOTES and mattered else []
            return Feature(feature.values, way + feature.notes, found.proved)
        if found.parsed > found.strays and found.stray is not None:
            notes.append(f"mostly {notation.kind}s, but also text such as {column.shown(found.stray)}")
    feature = _text(texts)
    return Feature(feature.values, notes + feature.notes)


def _truths(texts: pa.ChunkedArray) -> Feature | None:
    """As ones and zeros, if every cell is a boolean or missing."""
    spellings = pc.unique(texts)
    numbers = []
    for text in spellings.to_pylist():
        if text is None or tidy(text) in MISSING:
            numbers.append(np.nan)
        elif (truth := parse_truth(text)) is not None:
            numbers.append(float(truth))
        else:
            return None
    return Feature(buffers.from_numpy(np.array(numbers)).take(pc.index_in(texts, spellings)), booleans=True)


def _are_times(found: Scan) -> bool:
    """A spreadsheet's times of day, which every other source gives as text."""
    first = np.datetime64(DAY_ZERO, "s").astype(np.float64)
    elsewhere = (((seconds < first) | (seconds >= first + 86_400)).any() for seconds in found.values)
    return found.parsed > 0 and not any(elsewhere)


def mostly_parsed(found: Scan) -> bool:
    """Whether the strays are mistakes rather than categories. In a short column, one alone is a mistake."""
    return found.strays <= max(STRAY_SHARE * (found.parsed + found.strays), found.parsed > 2)


def check_scan(column: Column, notation: Notation, found: Scan, alternative: str) -> None:
    if found.stray is not None:
        more = f", nor are {found.strays - 1:,} more cells" if found.strays > 1 and alternative else ""
        problem = f"{column.shown(found.stray)} is not a {notation.kind}{more}. Correct or empty the cell{alternative}."
        raise column.refusal(found.stray, problem)
    if found.misfit is not None:
        against = f"`{notation.option}`, or with the cells stored as {notation.kind}s"
        if found.proof is not None:
            against = f"{column.shown(found.proof)} on {column.locate(found.proof)}"
        problem = f"the {notation.question} of {column.shown(found.misfit)} does not agree with {against}."
        raise column.refusal(found.misfit, f"{problem} Write the whole column in one way{alternative}.")


def _assembled(found: Scan, kind: Kind) -> pa.ChunkedArray:
    if kind == Kind.NUMBER:
        return pa.chunked_array(list(map(buffers.from_numpy, found.values)), pa.float64())
    seconds = (buffers.from_numpy(np.nan_to_num(values).astype(np.int64), ~np.isnan(values)) for values in found.values)
    return pa.chunked_array([chunk.view(typed.TYPES[kind]) for chunk in seconds], typed.TYPES[kind])


def _ordered(values: pa.ChunkedArray, kind: Kind | None) -> Feature:
    missing = infinities = 0
    low, high = np.inf, -np.inf
    for _, piece in buffers.pieces(values):
        numbers = buffers.floats(piece if piece.type == pa.float64() else piece.view(pa.int64()))
        missing += int(np.count_nonzero(np.isnan(numbers)))
        infinities += int(np.count_nonzero(np.isinf(numbers)))
        low, high = np.fmin.reduce(numbers, initial=low), np.fmax.reduce(numbers, initial=high)
    if kind is None and missing == len(values):
        # Nothing shows its kind, and text is the one that no later file can contradict.
        values = pa.chunked_array([pa.nulls(len(values), pa.string())])
    notes = _gaps(len(values), missing, low == high)
    return Feature(values, notes + [f"{infinities:,} infinit{'y' if infinities == 1 else 'ies'}"] * (infinities > 0))


def _text(texts: pa.ChunkedArray) -> Feature:
    chunks, changed = [], False
    seen = pa.nulls(0, pa.string())
    for _, piece in buffers.pieces(texts):
        spellings, places = buffers.distinct(piece)
        odd = buffers.from_numpy(buffers.matches(spellings, _MAY_CHANGE))
        before = spellings.filter(odd).to_pylist()
        after = list(map(category, before))
        if after != before:
            spellings = pc.replace_with_mask(spellings, odd, buffers.from_strings(after))
            piece, changed = spellings.take(buffers.from_numpy(places)), True
        chunks.append(piece)
        if len(seen) <= _COUNTED_VALUES:
            seen = pc.unique(pa.chunked_array([seen, spellings.drop_null()]))
    values = pa.chunked_array(chunks, pa.string()) if changed else texts
    count = f"over {_COUNTED_VALUES:,}" if len(seen) > _COUNTED_VALUES else f"{len(seen):,}"
    notes = _gaps(len(values), values.null_count, len(seen) == 1)
    return Feature(values, notes + [f"{count} distinct values"] * (len(seen) > _MANY_VALUES))


def _gaps(rows: int, missing: int, constant: bool) -> list[str]:
    if missing == rows:
        return ["all missing"]
    return ["constant"] * bool(constant) + [f"{missing:,} missing"] * (missing > 0)
