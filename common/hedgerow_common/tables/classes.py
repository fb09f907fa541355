"""The classes that a label column's spellings stand for: which are one class, their order, and each row's."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import permutations

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from hedgerow_common.errors import LimitError
from hedgerow_common.limits import MAX_CLASSES
from hedgerow_common.tables.values import buffers
from hedgerow_common.tables.values.cells import quoted, quoted_list
from hedgerow_common.tables.values.columns import Kind, name_key
from hedgerow_common.tables.values.features import Column
from hedgerow_common.tables.values.numbers import TRUTHS, parse_number

NO_LABELS = "no row has a label. Check `label`."

_LISTED_CLASSES = 10
_RARE_SHARE = 0.05  # of a class's rows: a class with fewer, and nearly the same name, may be a slip
_NEARLY_SAME = 0.75
_GRADE = re.compile(r"[a-d]|[a-d]([a-d])\1?|i{1,3}v?")  # A, AA and Baa are meant to differ, as are I and II
# Stops and quotes around a class, and what parts its words. The sign of `A-` and the dash of `1-2` are kept.
_PUNCTUATION = re.compile(r"""^["']+|[\s.,;!"']+$|(?<=[^\W\d_])[ _-]+(?=[^\W\d_])""")
_NEGATIVE_THEN_POSITIVE = [(0.0, 1.0), (1.0, 2.0), (-1.0, 1.0), ("否", "是")]

Key = float | str  # what the spellings of one class have in common
Keys = dict[str, Key | None]  # of each spelling; None for one that means no label


@dataclass(frozen=True)
class Class:
    key: Key
    name: str  # its commonest spelling
    rows: int


class LabelTexts:
    """A label column by its distinct spellings."""

    def __init__(self, column: Column) -> None:
        self._column = column
        self._texts = column.convert(Kind.TEXT)
        counted = pc.value_counts(self._texts.drop_null())
        if len(counted) > 10 * MAX_CLASSES:  # room for several spellings of each
            raise _too_many(column)
        self._distinct = counted.field("values")
        self.spellings: list[str] = self._distinct.to_pylist()
        self._rows = dict(zip(self.spellings, counted.field("counts").to_pylist(), strict=True))

    def classes(self, keys: Keys) -> list[Class]:
        """Two or more, within the limit: numbers and then words, ascending."""
        by_key: dict[Key, Counter[str]] = defaultdict(Counter)
        for text in sorted(self.spellings):
            key = keys[text]
            if key is not None:
                by_key[key][text] = self._rows[text]
        classes = []
        for key in sorted(by_key, key=lambda key: (isinstance(key, str), key)):
            name, _ = by_key[key].most_common(1)[0]
            classes.append(Class(key, name, by_key[key].total()))
        if not classes:
            raise self._column.problem(NO_LABELS)
        if len(classes) == 1:
            raise self._column.problem(
                f"the label has only one class, {quoted(classes[0].name)}. Check `label`, or add rows of another."
            )
        if len(classes) > MAX_CLASSES:
            raise _too_many(self._column)
        return classes

    def positions(self, names: Sequence[str], keys: Keys) -> NDArray[np.float64]:
        """Each row's position among the named classes, or NaN. `keys` covers the names too."""
        by_key = {keys[name]: position for position, name in enumerate(names)}
        by_name = {name_key(name): position for position, name in enumerate(names)}  # a model may keep two apart
        positions = []
        for text in self.spellings:
            position = by_name.get(name_key(text), by_key.get(keys[text], math.nan))
            if math.isnan(position) and not _means_no_label(text):
                row = pc.index(self._texts, buffers.from_strings([text])[0]).as_py()
                problem = f"{quoted(text)} is not one of the model's classes ({listed(names)})."
                raise self._column.refusal(row, f"{problem} Correct or empty the cell.")
            positions.append(position)
        of_spelling = buffers.from_numpy(np.array(positions, np.float64))
        values = buffers.all_floats(of_spelling.take(pc.index_in(self._texts, self._distinct)))
        if np.isnan(values).all():
            raise self._column.problem(NO_LABELS)
        return values


def keys_for(spellings: Sequence[str], among: Sequence[str]) -> Keys:
    """What each spelling means beside those of `among`.

    NA and the like are classes among other words, but not among numbers or yes and no.
    """
    meanings = set(map(_key_with_truths, among)) - {None}
    key_of = _key
    if meanings <= {0, 1} and _one_vocabulary(among):
        key_of = _key_with_truths
    keys = {text: key_of(text) for text in spellings}
    is_usual_pair = any(meanings == set(pair) for pair in _NEGATIVE_THEN_POSITIVE)
    if any(isinstance(meaning, str) for meaning in meanings) and not is_usual_pair:
        keys |= {text: name_key(text) for text, key in keys.items() if key is None}
    return keys


def without_missing(keys: Keys) -> Keys:
    """Beside two other classes, NA and the like can only mean no label in a binary task."""
    labelled = {text: key for text, key in keys.items() if not _means_no_label(text)}
    if len(set(labelled.values())) < 2:
        return keys
    return {text: labelled.get(text) for text in keys}


def are_truths(spellings: Sequence[str]) -> bool:
    """Whether each is a yes, a no or missing."""
    return all(_key_with_truths(text) in (0, 1, None) for text in spellings)


def negative_then_positive(column: Column, classes: list[Class], positive: str | None) -> list[Class]:
    """The positive class is the one named, or else that of a usual pair, or else the rarer."""
    first, second = classes
    if positive is None:
        is_usual_pair = (first.key, second.key) in _NEGATIVE_THEN_POSITIVE
        if is_usual_pair or second.rows <= first.rows:
            return [first, second]
        return [second, first]
    chosen = keys_for([positive], among=[first.name, second.name])[positive]
    if chosen == second.key:
        return [first, second]
    if chosen == first.key:
        return [second, first]
    raise column.problem(f"`positive={positive}` is not one of the classes. Give {first.name} or {second.name}.")


def refuse_doubtful(column: Column, classes: list[Class]) -> None:
    """Before a task is taken to be multiclass unasked."""
    for one in classes:
        if _means_no_label(one.name):
            otherwise = "give `task=binary`" if len(classes) == 3 else "empty those cells"
            raise column.problem(
                f"{quoted(one.name)} could be a class, or mean that a row has no label. If it is a class, give "
                f"`task=multiclass`; if not, {otherwise}."
            )
    keys = {one: _key(one.name) for one in classes}
    words = {one: key for one, key in keys.items() if isinstance(key, str) and key.isalpha()}
    for (one, word), (other, other_word) in permutations(words.items(), 2):
        if _GRADE.fullmatch(word) and _GRADE.fullmatch(other_word):
            continue
        is_rare = one.rows < _RARE_SHARE * other.rows
        is_slip = is_rare and SequenceMatcher(None, word, other_word).ratio() >= _NEARLY_SAME
        if is_slip or other_word.startswith(word):
            raise column.problem(
                f"{quoted(one.name)} and {quoted(other.name)} could be one class. Write it in one way, or if they are "
                "two give `task=multiclass`."
            )


def listed(names: Sequence[str]) -> str:
    return quoted_list(names, _LISTED_CLASSES)


def _key(text: str) -> Key | None:
    """A spelling's number, or its word without case and punctuation. None for NA and the like."""
    number = parse_number(text, ".")
    if number is None:
        return _PUNCTUATION.sub("", name_key(text)) or name_key(text)
    if math.isnan(number):
        return None
    return number


def _key_with_truths(text: str) -> Key | None:
    """The same, with yes and no as 1 and 0."""
    key = _key(text)
    if isinstance(key, str) and key in TRUTHS:
        return float(TRUTHS[key])
    return key


def _means_no_label(text: str) -> bool:
    return _key(text) is None


def _one_vocabulary(spellings: Sequence[str]) -> bool:
    """Y and Yes are one class, but N and F are not plainly so: they may stand for normal and fraud."""
    letters = {name_key(text) for text in spellings}
    return not ({"n", "f"} <= letters or {"y", "t"} <= letters)


def _too_many(column: Column) -> LimitError:
    return LimitError(
        f"{column.table}, column {column.name}: there are more than {MAX_CLASSES} classes, which is the limit. "
        "Check `label`, merge rare classes, or for amounts give `task=regression`."
    )
