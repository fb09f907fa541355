"""Values that a column's cuts were not made from, and whether so many mean that it is another column."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hedgerow_common.tables.buckets.cuts import Cuts, Texts, Value
from hedgerow_common.tables.values.columns import Kind
from hedgerow_common.tables.values.numbers import MARKS, parse_number
from hedgerow_common.tables.values.spellings import MISSING_BUCKET

_ENOUGH_TO_JUDGE = 20  # new values
_TOLERATED = 0.2  # of the cells that would be expected in a category


@dataclass
class Novelty:
    """Puts a column's values in their buckets, one by one or in blocks, and counts the new ones as it goes."""

    cuts: Cuts
    filled: int = 0  # of a text column's cells
    new: int = 0
    new_numbers: int = 0  # in a text column, the new values that are numbers or booleans

    def place(self, value: Value, rows: int = 1) -> tuple[int, bool]:
        """The bucket of a value that so many rows have, and whether it is new."""
        cuts = self.cuts
        bucket = cuts.bucket(value)
        if not cuts.ordered:
            is_new = _is_new_text(cuts, value, bucket)
            if is_new and _is_number_among_words(cuts, value):
                self.new_numbers += rows
        elif isinstance(value, bool):
            is_new = not _takes_booleans(cuts)
        else:
            return bucket, False
        if is_new:
            self.new += rows
        if is_new or bucket != MISSING_BUCKET:
            self.filled += rows
        return bucket, is_new

    def place_all(self, values: pa.ChunkedArray, booleans: bool) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        """The same for each row. `booleans` says that these numbers were given as true and false."""
        if self.cuts.categories:
            return self._place_texts(Texts.of(values))
        buckets = self.cuts.buckets(values)
        is_new = np.zeros(len(buckets), np.bool_)
        if booleans and not _takes_booleans(self.cuts):
            is_new = buckets != MISSING_BUCKET
            self.new += int(is_new.sum())
        return buckets, is_new

    def _place_texts(self, texts: Texts) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        counts = np.bincount(texts.of_row).tolist()
        placed = list(map(self.place, texts.distinct, counts))
        buckets, is_new = np.array(placed, np.uint8).reshape(-1, 2).T
        return buckets[texts.of_row], is_new.view(np.bool_)[texts.of_row]

    @property
    def mismatch(self) -> str | None:
        """Why this is plainly not the column that the cuts were made from, if so. It quotes no value."""
        if not self.new:
            return None
        if self.cuts.ordered:
            return "has true and false in place of numbers"
        usual = self.cuts.other_share
        if self.new_numbers > self.filled / 2 and usual < _TOLERATED:
            return "has numbers or booleans in place of words"
        if self.new >= _ENOUGH_TO_JUDGE and self.new / self.filled > usual + _TOLERATED * (1 - usual):
            return f"has unknown values in {self.new / self.filled:.0%} of its filled cells, against {usual:.0%} before"
        return None


def _takes_booleans(cuts: Cuts) -> bool:
    """Whether the column held only ones and zeros, or has no cut at all."""
    return cuts.kind == Kind.NUMBER and cuts.edges in ((), (0.5,))


def _is_new_text(cuts: Cuts, value: Value, bucket: int) -> bool:
    if value is None and not cuts.respells:
        return cuts.spellings.bucket(None) != bucket  # it may have been a word such as NULL
    # Without categories, as in a column of names, every value is new and none matters.
    return bucket == cuts.size - 1 and bool(cuts.categories) and not cuts.was_rare(_as_text(value))


def _is_number_among_words(cuts: Cuts, value: Value) -> bool:
    if not cuts.respells or not cuts.spellings.are_words:
        return False
    text = _as_text(value)
    return text in ("true", "false") or any(parse_number(text, mark) is not None for mark in MARKS)


def _as_text(value: Value) -> str:
    if value is None:
        return ""
    return str(value)
