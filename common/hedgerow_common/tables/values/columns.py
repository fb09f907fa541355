"""What kinds of column there are, and how their names are compared."""

import csv
import unicodedata
from collections.abc import Iterable, Sequence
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
    known = {_pieces(name): name for name in columns}
    longest = max(map(len, known), default=1)
    names = []
    for text in [typed] if isinstance(typed, str) else typed:
        if _pieces(text) in known:
            names.append(text.strip())
            continue
        row = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])
        pieces = [piece.strip() for piece in row if piece.strip()]
        while pieces:
            runs = (pieces[:length] for length in range(longest, 1, -1))
            run = next((run for run in runs if _pieces(",".join(run)) in known), pieces[:1])
            names.append(run[0] if len(run) == 1 else known[_pieces(",".join(run))])
            del pieces[: len(run)]
    return names


def _pieces(name: str) -> tuple[str, ...]:
    return tuple(map(name_key, name.split(",")))


def role_kinds(date_column: str | None, weight_column: str | None = None) -> dict[str, Kind]:
    """How to read the columns, if there are any, that date and weight the rows."""
    return {name: kind for name, kind in [(date_column, Kind.DATE), (weight_column, Kind.NUMBER)] if name}
