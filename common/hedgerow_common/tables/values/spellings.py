"""Which known category a text is another spelling of.

Tools respell what passes through them: `nurse` becomes `Nurse`, `01` becomes `1`, `True` becomes `1` and `NULL` a real
null. A spelling that fits exactly one known value is that value. One that fits several, or none, is left alone.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from hedgerow_common.tables.values.cells import DATES, EXACT_BELOW, NUMBERS, Notation
from hedgerow_common.tables.values.columns import name_key
from hedgerow_common.tables.values.dates import parse_time
from hedgerow_common.tables.values.numbers import MISSING, parse_truth, tidy

# The other words for missing can be real categories: NA is Namibia, and None may be a kind of collateral.
ONLY_EVER_MISSING = MISSING - {"na", "none", "nan", "nat", "?", "-", "--", "."}
MISSING_BUCKET = 0


def means_missing(text: str | None) -> bool:
    return text is None or tidy(text) in MISSING


def only_means_missing(text: str) -> bool:
    """Nan and Nat are names, but NaN and NaT are not."""
    return tidy(text) in ONLY_EVER_MISSING or text in ("nan", "NaN", "NaT")


class Spellings:
    """`categories[i]` is bucket i + 1. `has_blanks` says whether missing values were known beside them."""

    def __init__(self, categories: Sequence[str], has_blanks: bool) -> None:
        values = [text for text in categories if not means_missing(text)]
        self._ways = {notation: _possible_ways(notation, values) for notation in (NUMBERS, DATES)}
        self._has_times = any(parse_time(text) is not None for text in values)
        # Among other categories, F is more likely female than false, and 1 a code.
        self._are_truths = bool(values) and all(parse_truth(text) is not None for text in values)
        self._by_letters: dict[str, set[int]] = defaultdict(set)
        self._by_meaning: dict[Hashable, set[int]] = defaultdict(set)
        words_for_missing = set()
        for bucket, text in enumerate(categories, 1):
            self._by_letters[name_key(text)].add(bucket)
            if means_missing(text):
                words_for_missing.add(bucket)
            for meaning in self._meanings(text):
                self._by_meaning[meaning].add(bucket)
        self._for_missing = {MISSING_BUCKET}
        if words_for_missing and not has_blanks:
            self._for_missing = words_for_missing

    @property
    def are_words(self) -> bool:
        """Whether no category is a number or a boolean."""
        return not self._ways[NUMBERS] and not self._are_truths

    def bucket(self, text: str | None) -> int | None:
        """That of the one known value which the text fits, if there is just one."""
        fitting = self._by_letters.get(name_key(text or ""))
        if not fitting and means_missing(text):
            fitting = self._for_missing
        if not fitting and self._by_meaning:
            fitting = set().union(*(self._by_meaning.get(meaning, ()) for meaning in self._meanings(text or "")))
        if not fitting or len(fitting) > 1:
            return None
        return min(fitting)

    def _meanings(self, text: str) -> Iterator[Hashable]:
        """Two texts are compared as read in the same way, so that 01/02/2024 never fits 02/01/2024."""
        for notation, ways in self._ways.items():
            for way in ways:
                value = notation.parse(text, way)
                if value is None:
                    value = notation.parse(text, notation.other(way))
                if value is not None and abs(value) < EXACT_BELOW:  # longer codes differ in digits that a float drops
                    yield way, value
        if self._has_times and (seconds := parse_time(text)) is not None:
            yield "time", seconds
        if self._are_truths and (truth := parse_truth(text)) is not None:
            yield "truth", truth


def _possible_ways(notation: Notation, texts: Sequence[str]) -> list[str]:
    """The ways of writing that read the most texts, or none if neither reads any."""
    read = {way: sum(notation.parse(text, way) is not None for text in texts) for way in notation.ways}
    return [way for way, count in read.items() if count and count == max(read.values())]
