"""One column's meaning: its kind, its values and what is worth saying about it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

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
from hedgerow_common.tables.values.scanning import STRAY_SHARE, Scan, possible_notations, scan

Ways = Mapping[Kind, str | None]  # the decimal mark and the date order, where they are known

_MANY_VALUES = 100
_COUNTED_VALUES = 100_000
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "总计"}
_WAY_NOTES = {",": "decimal comma", "dmy": "day first", "mdy": "month first"}
_ALL_MISSING = "all missing"
_MISREAD_MARKS = {".": b",", ",": b".,"}  # by a file's decimal mark: what a reader that assumes a point could misread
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

    def problem(self, problem: str) -> InputError:
        """A refusal for which no one row is to blame."""
        return InputError(f"{self.table}, column {self.name}: {problem}")

    def shown(self, row: int) -> str:
        return quoted(typed.convert(self.cells.slice(row, 1), Kind.TEXT)[0].as_py())

    def convert(self, kind: Kind) -> pa.ChunkedArray:
        try:
            return typed.convert(self.cells, kind)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise self.problem(
                f"values of type {self.cells.type} are not numbers, dates or text. "
                "Convert the column, or leave it out with `drop`."
            ) from None


@dataclass(frozen=True)
class Feature:
    """A column as it was read."""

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
    """The ids as text, with null for a blank. One that has passed through a float is refused."""
    ids = column.convert(Kind.TEXT)
    chunks = []
    for start, texts in buffers.pieces(ids):
        damaged = _are_damaged(texts, column.cells.type)
        if damaged.any():
            row = start + int(np.argmax(damaged))
            problem = f"the id {column.shown(row)} has been turned into a number, which can lose digits."
            raise column.refusal(row, f"{problem} {ID_REMEDY}")
        chunks.append(_without_blanks(texts))
    filled = pa.chunked_array(chunks, pa.string())
    if filled.null_count == ids.null_count:
        return ids  # the same object, which tells the reader that it has no copy to keep
    return filled


def _are_damaged(ids: pa.Array, stored: pa.DataType) -> NDArray[np.bool_]:
    damaged = np.zeros(len(ids), np.bool_)
    if buffers.holds(ids, b".eE"):
        damaged |= buffers.matches(pc.utf8_trim_whitespace(ids), f"^{DAMAGED_ID}$")
    if stored == pa.float32():
        damaged |= np.abs(buffers.floats(ids)) >= FLOAT32_EXACT_BELOW
    return damaged


def _without_blanks(texts: pa.Array) -> pa.Array:
    return buffers.only(texts, ~buffers.blank(texts))


def check_no_total(column: Column, ids: pa.ChunkedArray) -> None:
    """A report's sums would pass for one very large customer, and the sum of its labels for a class."""
    last = len(ids) - 1
    if name_key(ids[last].as_py() or "").rstrip(":") in _TOTALS:
        raise column.refusal(
            last, f"{column.shown(last)} looks like a row of sums. Remove it, or if it is an id move it up."
        )


def read_label(column: Column, ways: Ways) -> Feature | Doubt:
    """Labels keep their spelling, unless they are numbers that could be misread away from their file."""
    if typed.kind_of(column.cells) == Kind.NUMBER:
        return Feature(column.convert(Kind.NUMBER))
    texts = column.convert(Kind.TEXT)
    found = scan(texts, NUMBERS, ways.get(Kind.NUMBER), 0)
    if found.doubt is not None:
        return Doubt(NUMBERS, found.doubt)
    if found.strays:
        return Feature(_trimmed(texts))
    misread = _MISREAD_MARKS[found.way]
    if any(buffers.holds(chunk, misread) for chunk in texts.chunks):
        check_scan(column, NUMBERS, found)
        return Feature(_assembled(found, Kind.NUMBER), proved=found.proved)
    return Feature(_trimmed(texts), proved=found.proved)


def _trimmed(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """With null for a blank. The same object, if no cell changes."""
    chunks = [_without_blanks(pc.utf8_trim_whitespace(piece)) for _, piece in buffers.pieces(texts)]
    trimmed = pa.chunked_array(chunks, pa.string())
    if trimmed.equals(texts):
        return texts
    return trimmed


def read_feature(column: Column, kind: Kind, ways: Ways) -> Feature | Doubt:
    """Read a column as this kind, and refuse any cell that is of another."""
    if kind == Kind.TEXT:
        return _text(column.convert(Kind.TEXT))
    if typed.kind_of(column.cells) == kind:
        return _ordered(column.convert(kind))
    texts = column.convert(Kind.TEXT)
    notation = NOTATIONS[kind]
    found = scan(texts, notation, ways.get(kind), 0)
    if kind == Kind.NUMBER and found.strays:
        truths = _truths(texts)
        if truths:
            return truths
    check_scan(column, notation, found)
    if found.doubt is not None:
        return Doubt(notation, found.doubt)
    return _scanned(found, notation, ways)


def infer_feature(column: Column, ways: Ways) -> Feature | Doubt:
    """Read a column as the kind that its type or its cells show."""
    stored = typed.kind_of(column.cells)
    if stored != Kind.TEXT:
        return _as_text_if_empty(_ordered(column.convert(stored)))
    texts = column.convert(Kind.TEXT)
    most_strays = max(1, STRAY_SHARE * len(texts))
    notes = []
    for notation in possible_notations(texts, most_strays):
        found = scan(texts, notation, ways.get(notation.kind), most_strays)
        if notation.kind == Kind.DATE and _are_times(found):
            break
        if found.mostly_parsed:
            check_scan(column, notation, found, f", or read it as text with `categorical={column.name}`")
            if found.doubt is not None:
                return Doubt(notation, found.doubt)
            return _as_text_if_empty(_scanned(found, notation, ways))
        if found.parsed > found.strays and found.stray is not None:
            notes.append(f"mostly {notation.kind}s, but also text such as {column.shown(found.stray)}")
    feature = _text(texts)
    return Feature(feature.values, notes + feature.notes)


def _as_text_if_empty(feature: Feature) -> Feature:
    """Nothing shows the kind of an empty column, and text is the one that no later file can contradict."""
    if _ALL_MISSING not in feature.notes:
        return feature
    return replace(feature, values=pa.chunked_array([pa.nulls(len(feature.values), pa.string())]))


def _scanned(found: Scan, notation: Notation, ways: Ways) -> Feature:
    feature = _ordered(_assembled(found, notation.kind))
    notes = feature.notes
    way_mattered = found.proved or ways.get(notation.kind)
    if way_mattered and found.way in _WAY_NOTES:
        notes = [_WAY_NOTES[found.way], *notes]
    return Feature(feature.values, notes, found.proved)


def _truths(texts: pa.ChunkedArray) -> Feature | None:
    """As ones and zeros, if every cell is a boolean or missing."""
    spellings = pc.unique(texts)
    numbers = []
    for text in spellings.to_pylist():
        if text is None or tidy(text) in MISSING:
            numbers.append(np.nan)
            continue
        truth = parse_truth(text)
        if truth is None:
            return None
        numbers.append(float(truth))
    values = buffers.from_numpy(np.array(numbers)).take(pc.index_in(texts, spellings))
    return Feature(values, booleans=True)


def _are_times(found: Scan) -> bool:
    """A spreadsheet's times of day, which every other source gives as text."""
    first = np.datetime64(DAY_ZERO, "s").astype(np.float64)
    elsewhere = (((seconds < first) | (seconds >= first + 86_400)).any() for seconds in found.values)
    return found.parsed > 0 and not any(elsewhere)


def check_scan(column: Column, notation: Notation, found: Scan, alternative: str = "") -> None:
    """Refuse the first cell that has no value in the column's way. `alternative` ends the fix with another."""
    if found.stray is not None:
        problem = f"{column.shown(found.stray)} is not a {notation.kind}"
        if alternative and found.strays > 1:
            problem += f", nor are {found.strays - 1:,} more cells"
        raise column.refusal(found.stray, f"{problem}. Correct or empty the cell{alternative}.")
    if found.misfit is not None:
        against = f"`{notation.option}`, or with the cells stored as {notation.kind}s"
        if found.proof is not None:
            against = f"{column.shown(found.proof)} on {column.locate(found.proof)}"
        problem = f"the {notation.question} of {column.shown(found.misfit)} does not agree with {against}."
        raise column.refusal(found.misfit, f"{problem} Write the whole column in one way{alternative}.")


def _assembled(found: Scan, kind: Kind) -> pa.ChunkedArray:
    if kind == Kind.NUMBER:
        return pa.chunked_array(list(map(buffers.from_numpy, found.values)), pa.float64())
    return pa.chunked_array(list(map(_timestamps, found.values)), typed.TYPES[Kind.DATE])


def _timestamps(seconds: NDArray[np.float64]) -> pa.Array:
    whole = np.nan_to_num(seconds).astype(np.int64)
    return buffers.from_numpy(whole, ~np.isnan(seconds)).view(typed.TYPES[Kind.DATE])


def _ordered(values: pa.ChunkedArray) -> Feature:
    """Numbers or dates, with their notes."""
    missing = infinities = 0
    low = np.inf
    high = -np.inf
    for _, piece in buffers.pieces(values):
        if piece.type != pa.float64():
            piece = piece.view(pa.int64())
        numbers = buffers.floats(piece)
        missing += int(np.count_nonzero(np.isnan(numbers)))
        infinities += int(np.count_nonzero(np.isinf(numbers)))
        low = np.fmin.reduce(numbers, initial=low)
        high = np.fmax.reduce(numbers, initial=high)
    notes = _gap_notes(len(values), missing, constant=low == high)
    if infinities == 1:
        notes.append("1 infinity")
    elif infinities:
        notes.append(f"{infinities:,} infinities")
    return Feature(values, notes)


def _text(texts: pa.ChunkedArray) -> Feature:
    """Each cell as its `category`, with notes. The values are the same object, if no cell changes."""
    chunks = []
    changed = False
    seen = pa.nulls(0, pa.string())
    for _, piece in buffers.pieces(texts):
        spellings, places = buffers.distinct(piece)
        categories = _categories(spellings)
        if categories is not spellings:
            piece = categories.take(buffers.from_numpy(places))
            changed = True
        chunks.append(piece)
        if len(seen) <= _COUNTED_VALUES:
            seen = pc.unique(pa.chunked_array([seen, categories.drop_null()]))
    if changed:
        texts = pa.chunked_array(chunks, pa.string())
    notes = _gap_notes(len(texts), texts.null_count, constant=len(seen) == 1)
    if len(seen) > _COUNTED_VALUES:
        notes.append(f"over {_COUNTED_VALUES:,} distinct values")
    elif len(seen) > _MANY_VALUES:
        notes.append(f"{len(seen):,} distinct values")
    return Feature(texts, notes)


def _categories(spellings: pa.Array) -> pa.Array:
    """The `category` of each. The same object, if none changes."""
    odd = buffers.from_numpy(buffers.matches(spellings, _MAY_CHANGE))
    before = spellings.filter(odd).to_pylist()
    after = list(map(category, before))
    if after == before:
        return spellings
    return pc.replace_with_mask(spellings, odd, buffers.from_strings(after))


def _gap_notes(rows: int, missing: int, constant: bool) -> list[str]:
    if missing == rows:
        return [_ALL_MISSING]
    notes = []
    if constant:
        notes.append("constant")
    if missing:
        notes.append(f"{missing:,} missing")
    return notes
