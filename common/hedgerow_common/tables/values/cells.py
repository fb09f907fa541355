"""One cell at a time, without Arrow. Whole columns follow the same rules, from the same functions."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from hedgerow_common.errors import InputError
from hedgerow_common.tables.values.columns import Kind
from hedgerow_common.tables.values.dates import ORDERS, parse_date
from hedgerow_common.tables.values.numbers import MARKS, parse_number, parse_truth

EXACT_BELOW = 1e15  # spreadsheets keep 15 digits
FLOAT32_EXACT_BELOW = 1 << 24
# An exponent alone is no damage: 12345e67 is a hexadecimal id.
DAMAGED_ID = r"[+-]?(?:[0-9]+\.00?|[0-9](?:[.,][0-9]+)?[eE]\+[0-9]+|[0-9][.,][0-9]+[eE][0-9]+)"
ID_REMEDY = "Export the ids again from where they came from, with their column formatted as text."
_QUOTED_LETTERS = 40
_DAMAGED_ID = re.compile(DAMAGED_ID)
_PADDED = re.compile(r"(-?[0-9]+)\.0|([0-9]{4}-[0-9]{2}-[0-9]{2}) 00:00:00")


@dataclass(frozen=True)
class Notation:
    """Numbers and dates are each written in two ways, and some cells have a different value in each."""

    kind: Kind
    parse: Callable[[str, str], float | None]  # a text in one way: NaN if it is missing, None if it has no value
    ways: tuple[str, str]
    option: str  # the keyword with which a user states the way
    question: str  # what the ways differ in, as a message words it
    example: str  # a cell that has only one reading

    def other(self, way: str) -> str:
        first, second = self.ways
        return second if way == first else first


NUMBERS = Notation(Kind.NUMBER, parse_number, MARKS, "decimal", "decimal mark", "1234.5")
DATES = Notation(Kind.DATE, parse_date, ORDERS, "date_order", "order of day and month", "2024-01-31")
NOTATIONS = {Kind.NUMBER: NUMBERS, Kind.DATE: DATES}


def read_cell(
    value: float | str | bool | None, kind: Kind, column: str, way: str | None = None
) -> float | str | bool | None:
    """A number, a date as seconds since 1970 (NaN if either is missing), or text (None if it is missing).

    A boolean that is given for a number stays a boolean. `way` decides a cell that has two readings.
    """
    if kind == Kind.NUMBER and not isinstance(value, str):
        if value is None:
            return math.nan
        return value
    text = as_text(value) or ""
    if kind == Kind.TEXT:
        return category(text)
    return _parse_cell(text, NOTATIONS[kind], column, way)


def _parse_cell(text: str, notation: Notation, column: str, way: str | None) -> float | bool | None:
    first = notation.parse(text, notation.ways[0])
    second = notation.parse(text, notation.ways[1])
    if differ(first, second):
        return _parse_doubtful(text, notation, column, way)
    if first is not None:
        return first
    if second is not None:
        return second
    if notation is NUMBERS:
        truth = parse_truth(text)
        if truth is not None:
            return truth
    raise InputError(f"Column {column}: {quoted(text)} is not a {notation.kind}. Write it like {notation.example}.")


def _parse_doubtful(text: str, notation: Notation, column: str, way: str | None) -> float | None:
    if way in notation.ways:
        return notation.parse(text, way)
    if reads_plainly(text, notation.kind):
        return notation.parse(text, ".")
    raise InputError(
        f"Column {column}: the {notation.question} of {quoted(text)} cannot be told. Write it like {notation.example}."
    )


def differ(first: float | None, second: float | None) -> bool:
    """Whether a cell has a value in both ways, and not the same one."""
    return first is not None and second is not None and first != second and not math.isnan(first)


def reads_plainly(text: str, kind: Kind) -> bool:
    """With nothing to say otherwise, 1.234 is what it is to any program. 1,234 and 01/02/2024 have no such reading."""
    return kind == Kind.NUMBER and "." in unicodedata.normalize("NFKC", text)


def check_id(value: str) -> None:
    if _DAMAGED_ID.fullmatch(value.strip()):
        raise InputError("An id has been turned into a number: it ends in .0 or an exponent. Send ids as text.")


def category(text: str) -> str | None:
    """Text as it is compared. Programs differ in how they write a boolean, whole number, day, accent or new line."""
    text = unicodedata.normalize("NFC", text.replace("\0", "").strip())
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text in ("True", "TRUE", "False", "FALSE"):
        return text.lower()
    padded = _PADDED.fullmatch(text)
    if padded:
        return padded[1] or padded[2]
    return text or None


def as_text(value: object) -> str | None:
    """What a CSV file would hold for a typed value."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, timedelta):
        return as_text(value.total_seconds())
    if isinstance(value, float):
        if value.is_integer() and abs(value) < EXACT_BELOW:
            return str(int(value))
        if math.isnan(value):
            return None
        return repr(float(value))
    if isinstance(value, Decimal):
        return _decimal_as_text(value)
    if isinstance(value, bytes | memoryview):
        return value.hex()
    return str(value)


def _decimal_as_text(value: Decimal) -> str | None:
    if value.is_nan():
        return None
    digits = format(value, "f")
    if "." in digits:
        return digits.rstrip("0").rstrip(".")
    return digits


def quoted(text: str) -> str:
    """A cell as a message shows it."""
    if len(text) > _QUOTED_LETTERS:
        text = text[:_QUOTED_LETTERS] + "..."
    return repr(text)


def quoted_list(texts: Sequence[str], most: int) -> str:
    """The first few cells or names, as a message shows them."""
    shown = [quoted(text) for text in texts[:most]]
    if len(texts) > most:
        shown.append("...")
    return ", ".join(shown)
