"""A column of text read as numbers or dates. Arrow takes the common spellings, and the cell parsers the rest."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hedgerow_common.tables.values import buffers
from hedgerow_common.tables.values.cells import DATES, NUMBERS, Notation, differ
from hedgerow_common.tables.values.dates import MONTH_NAMES
from hedgerow_common.tables.values.numbers import DIGITS, EITHER_MARK, MISSING

STRAY_SHARE = 0.05

_ISO_DATE = r"^[12]\d{3}-\d\d-\d\d(?:[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,9})?(?:Z|\+00(?::?00)?)?)?$"
_ISO_TO_SECONDS = len("2024-01-31T00:00:00")
_WORDS = "|".join(
    [
        *(f"{name[:3]}[a-z]*" for name in f"{MONTH_NAMES} mon tue wed thu fri sat sun inf".split()),
        *map(re.escape, sorted(MISSING - {""})),
        r"[etz年月日]|st|nd|rd|th|utc|gmt|[ap]\.?m|nan\(\w*\)",
    ]
)
_NO_OTHER_WORDS = rf"(?i)^(?:[^a-z\p{{Han}}]|{_WORDS})*$"
_JOINED_DIGITS = r"[0-9][-/:][0-9]"
_PROBE_ROWS = 16


@dataclass
class Scan:
    """What reading a column in one way found. Rows are the first of their sort."""

    way: str
    values: list[NDArray[np.float64]] = field(default_factory=list)  # an array for each piece of the column
    uncommon: bool = False  # whether any cell needed the cell parser
    parsed: int = 0  # cells that have a value in either way
    strays: int = 0  # cells that have none, and are not missing
    stray: int | None = None
    misfit: int | None = None  # has a value only in the other way
    proof: int | None = None  # has a value only in this way
    doubt: int | None = None  # has another value in the other way; None if there is proof

    @property
    def proved(self) -> str | None:
        """The way, if a cell shows it."""
        if self.proof is None:
            return None
        return self.way

    @property
    def mostly_parsed(self) -> bool:
        """Whether the strays are mistakes rather than categories. In a short column, one alone is a mistake."""
        if self.strays == 1 and self.parsed > 2:
            return True
        return self.strays <= STRAY_SHARE * (self.parsed + self.strays)


class _Common(NamedTuple):
    """What Arrow can read of one piece of a column."""

    values: NDArray[np.float64]  # of each row; NaN where it is missing or left
    left: NDArray[np.intp]  # the rows that need the cell parser


def possible_notations(column: pa.ChunkedArray, most_strays: float) -> list[Notation]:
    """Rules out what plainly does not fit, which saves trying to parse every name, address or date as a number."""
    if _mostly(column, most_strays, lambda texts: ~buffers.matches(texts, _NO_OTHER_WORDS)):
        return []
    if _mostly(column, most_strays, lambda texts: buffers.matches(texts, _JOINED_DIGITS)):
        return [DATES]
    return [NUMBERS, DATES]


def _mostly(column: pa.ChunkedArray, least: float, test: Callable[[pa.Array], NDArray[np.bool_]]) -> bool:
    """Whether more than `least` cells pass, and most of those up to there. False may only mean "not at first sight"."""
    passed = seen = 0
    for _, texts in buffers.pieces(column):
        if not seen and not test(texts[:_PROBE_ROWS].drop_null()).any():
            return False
        passed += int(test(texts.drop_null()).sum())
        seen += len(texts)
        if passed > max(least, seen / 2):
            return True
    return False


def scan(column: pa.ChunkedArray, notation: Notation, way: str | None, most_strays: float) -> Scan:
    """Read in the given way, or in the one that the cells call for. Gives up after `most_strays`."""
    if way:
        return _Scanner(notation, way, most_strays).read(column)
    first = _Scanner(notation, notation.ways[0], most_strays, stops_at_misfit=True).read(column)
    if first.misfit is not None:
        second = _Scanner(notation, notation.ways[1], most_strays).read(column)
        second.proof = first.misfit
        return second
    if not first.strays and (notation is NUMBERS or first.uncommon):  # an ISO date has only one reading
        _seek_proof(column, notation, first)
    return first


@dataclass(frozen=True)
class _Scanner:
    """One way of reading a column, and when to give it up."""

    notation: Notation
    way: str
    most_strays: float
    stops_at_misfit: bool = False

    def read(self, column: pa.ChunkedArray) -> Scan:
        found = Scan(self.way)
        for start, texts in buffers.pieces(column):
            values, left = self._common(texts)
            if len(left):
                found.uncommon = True
                values[left] = self._parse_each(texts.take(buffers.from_numpy(left)), start + left, found)
            found.parsed += len(values) - int(np.isnan(values).sum())
            found.values.append(values)
            if found.strays > self.most_strays or (self.stops_at_misfit and found.misfit is not None):
                break
        return found

    def _common(self, texts: pa.Array) -> _Common:
        if self.notation is NUMBERS:
            return _common_numbers(texts, self.way)
        return _common_dates(texts)

    def _parse_each(self, texts: pa.Array, rows: NDArray[np.intp], found: Scan) -> NDArray[np.float64]:
        """The values of the cells in these rows, each spelling parsed once. Misfits and strays go into `found`."""
        parse = self.notation.parse
        other_way = self.notation.other(self.way)
        spellings, places = buffers.distinct(texts)
        meanings = np.full(len(spellings), np.nan)
        counts = np.bincount(places).tolist()
        for place, text in enumerate(spellings.to_pylist()):
            value = parse(text, self.way)
            if value is not None:
                meanings[place] = value
            elif parse(text, other_way) is None:
                found.strays += counts[place]
                if found.stray is None:
                    found.stray = int(rows[np.argmax(places == place)])
            else:
                found.parsed += counts[place]
                if found.misfit is None:
                    found.misfit = int(rows[np.argmax(places == place)])
                if self.stops_at_misfit:
                    break
        return meanings[places]


def _common_numbers(texts: pa.Array, mark: str) -> _Common:
    if mark == "." or not buffers.holds(texts, b"."):
        with suppress(pa.ArrowInvalid):
            return _Common(_plain_numbers(texts, mark), np.empty(0, np.intp))
    texts = pc.ascii_trim_whitespace(texts)
    common = buffers.matches(texts, rf"^[+-]?(?:{DIGITS[mark]}%?|[0-9]+(?:[{mark}][0-9]+)?[eE][+-]?[0-9]+)$")
    plain = texts.filter(buffers.from_numpy(common))
    for old, new in (NUMBERS.other(mark), ""), (",", "."), ("%", "e-2"):
        if buffers.holds(plain, old.encode()):
            plain = pc.replace_substring(plain, old, new)
    return _spread(texts, common, buffers.floats(plain.cast(pa.float64())))


def _plain_numbers(texts: pa.Array, mark: str) -> NDArray[np.float64]:
    """Raises ArrowInvalid unless every cell is empty, or a number as a program would write it."""
    if mark == ",":
        texts = pc.replace_substring(texts, ",", ".")
    filled = buffers.only(texts, buffers.has_bytes(texts))
    filled[:_PROBE_ROWS].cast(pa.float64())  # a cast goes on after it fails, and each failure is slow
    return buffers.floats(filled.cast(pa.float64()))


def _common_dates(texts: pa.Array) -> _Common:
    common = buffers.matches(texts, _ISO_DATE)
    try:
        dates = texts.filter(buffers.from_numpy(common))
        to_seconds = pc.binary_slice(dates.view(pa.binary()), 0, _ISO_TO_SECONDS).view(pa.string())
        seconds = to_seconds.cast(pa.timestamp("s")).cast(pa.int64())
    except pa.ArrowInvalid:  # such as 30 February
        return _spread(texts, np.zeros_like(common), np.empty(0))
    return _spread(texts, common, buffers.floats(seconds))


def _spread(texts: pa.Array, common: NDArray[np.bool_], known: NDArray[np.float64]) -> _Common:
    """`known` has a value for each row that is `common`."""
    values = np.full(len(texts), math.nan)
    values[common] = known
    return _Common(values, np.flatnonzero(~common & buffers.flags(texts.is_valid())))


def _seek_proof(column: pa.ChunkedArray, notation: Notation, found: Scan) -> None:
    for row, text in _telling_cells(column, notation):
        other = notation.parse(text, notation.other(found.way))
        if other is None:
            found.proof = row
            found.doubt = None
            return
        if found.doubt is None and differ(notation.parse(text, found.way), other):
            found.doubt = row


def _telling_cells(column: pa.ChunkedArray, notation: Notation) -> Iterator[tuple[int, str]]:
    """Cells whose value may depend on the way, without most of those that could only repeat another's answer."""
    for start, texts in buffers.pieces(column):
        if notation is NUMBERS and not buffers.holds(texts, b".,\xef\xe2"):  # the last two begin their wide forms
            continue
        if start == 0:  # the answer is nearly always here
            yield from ((row, text) for row, text in enumerate(texts[:_PROBE_ROWS].to_pylist()) if text)
        spellings, places = buffers.distinct(texts)
        telling = _are_telling(spellings, notation)
        # Places are numbered in order of appearance, so a spelling first appears where their maximum rises.
        first_rows = start + np.flatnonzero(np.diff(np.maximum.accumulate(places), prepend=-1))
        cells = spellings.filter(buffers.from_numpy(telling)).to_pylist()
        yield from zip(first_rows[telling].tolist(), cells, strict=True)


def _are_telling(spellings: pa.Array, notation: Notation) -> NDArray[np.bool_]:
    if notation is DATES:
        return buffers.matches(spellings, r"^(?:\s*\d\d?[-/.]|.*[^ -~])")
    doubtful = buffers.matches(spellings, f"^{EITHER_MARK}$")
    doubtful_again = doubtful & (np.cumsum(doubtful) > 1)
    return buffers.matches(spellings, r"[.,]|[^ -~]") & ~doubtful_again
