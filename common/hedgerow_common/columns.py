"""What kinds of column there are, and how their names are compared."""

import unicodedata
from enum import StrEnum


class Kind(StrEnum):
    NUMBER = "number"
    TEXT = "text"
    DATE = "date"


def name_key(name: str) -> str:
    """Two column names are the same column when their keys are equal."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def role_kinds(date_column: str | None, weight_column: str | None = None) -> dict[str, Kind]:
    """How to read the columns, if there are any, that date and weight the rows."""
    return {name: kind for name, kind in [(date_column, Kind.DATE), (weight_column, Kind.NUMBER)] if name}
