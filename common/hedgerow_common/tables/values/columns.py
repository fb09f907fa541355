"""What kinds of column there are, and how their names are compared."""

import csv
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum


class Kind(StrEnum):
    NUMBER = "number"
    TEXT = "text"
    DATE = "date"


def name_key(name: str) -> str:
    """Two column names are the same column when their keys are equal."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def listed_names(typed: Sequence[str], columns: Iterable[str]) -> list[str]:
    """The names in some lists with commas. A column's own commas do not part its name, and nor do quoted ones."""
    if isinstance(typed, str):
        typed = [typed]
    known = {_comma_key(name): name for name in columns}
    names = []
    for text in typed:
        if _comma_key(text) in known:
            names.append(text.strip())
        else:
            names.extend(_rejoined(_split_list(text), known))
    return names


def _comma_key(name: str) -> tuple[str, ...]:
    """Like `name_key`, whatever the spaces around the commas."""
    return tuple(map(name_key, name.split(",")))


def _split_list(text: str) -> list[str]:
    row = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])
    return [piece.strip() for piece in row if piece.strip()]


def _rejoined(pieces: list[str], known: dict[tuple[str, ...], str]) -> Iterator[str]:
    """The pieces, with each longest run of them that spells a known name replaced by that name."""
    longest = max(map(len, known), default=1)
    while pieces:
        name = pieces[0]
        used = 1
        for length in range(2, min(longest, len(pieces)) + 1):
            key = _comma_key(",".join(pieces[:length]))
            if key in known:
                name = known[key]
                used = length
        yield name
        pieces = pieces[used:]


def role_kinds(date_column: str | None, weight_column: str | None = None) -> dict[str, Kind]:
    """How to read the columns, if there are any, that date and weight the rows."""
    return {name: kind for name, kind in [(date_column, Kind.DATE), (weight_column, Kind.NUMBER)] if name}
