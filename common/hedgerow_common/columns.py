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
