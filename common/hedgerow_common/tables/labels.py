"""What a label column asks for: the task, the classes and each row's target."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from enum import StrEnum
from itertools import permutations

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from hedgerow_common.errors import InputError, LimitError
from hedgerow_common.limits import MAX_CLASSES
from hedgerow_common.tables.reader import Table, kind_of
from hedgerow_common.tables.values import buffers
from hedgerow_common.tables.values.cells import NUMBERS, quoted
from hedgerow_common.tables.values.columns import Kind, name_key
from hedgerow_common.tables.values.features import Column, check_scan, mostly_parsed
from hedgerow_common.tables.values.numbers import TRUTHS, parse_number
from hedgerow_common.tables.values.scanning import scan

_PLAINLY_CLASSES = 10
_RARE_SHARE = 0.05  # of a class's rows: a class with fewer, and nearly the same name, may be a slip
_NEARLY_SAME = 0.75
_GRADE = re.compile(r"[a-d]|[a-d]([a-d])\1?|i{1,3}v?")  # A, AA and Baa are meant to differ, as are I and II
# Stops and quotes around a class, and what parts its words. The sign of `A-` and the dash of `1-2` are kept.
_PUNCTUATION = re.compile(r"""^["']+|[\s.,;!"']+$|(?<=[^\W\d_])[ _-]+(?=[^\W\d_])""")
_NEGATIVE_THEN_POSITIVE = [(0.0, 1.0), (1.0, 2.0), (-1.0, 1.0), ("否", "是")]

Key = float | str  # what the spellings of one class have in common


class Task(StrEnum):
    BINARY = "binary"
    MULTICLASS = "multiclass"
    REGRESSION = "regression"


@dataclass(frozen=True)
class Labels:
    task: Task
    classes: tuple[str, ...]  # as the user wrote them; for a binary task, the negative and then the positive
    values: NDArray[np.float64]  # a class's position or a target; NaN where a row has no label

    def check_options(self, balance: bool, monotone: bool) -> None:
        if balance and not self.classes:
            raise InputError("`balance` is for classes, and this task is regression.")
        if monotone and len(self.classes) > 2:
            raise InputError("`monotone` needs a binary or regression task, since classes have no order.")


def read_labels(
    table: Table, *, task: str | None = None, positive: str | None = None, classes: Sequence[str] | None = None
) -> Labels:
    """`classes` are those of an existing model (none, for regression), against which the table is to be read."""
    if table.label is None:
        raise InputError(f"{table.name} was read without labels. Name their column with `label`.")
    column = Column(table.name, table.label_column, table.label, table.locate)
    if task and task not in list(Task):
        raise InputError("`task` is binary, multiclass or regression.")
    if not task and classes is not None:
        task = {0: Task.REGRESSION, 2: Task.BINARY}.get(len(classes), Task.MULTICLASS)
    numbers = _numbers(column, Task(task) if task else None)
    task = Task(task) if task else _infer(column, numbers)
    if positive is not None and task not in (None, Task.BINARY):
        raise _problem(column, f"`positive` is for two classes, and this task is {task}. Leave it out.")
    if task == Task.REGRESSION and numbers is not None:
        return _regression(column, numbers, training=classes is None)
    return _classification(column, task, positive, classes)


def _problem(column: Column, problem: str) -> InputError:
    return InputError(f"{column.table}, column {column.name}: {problem}")


def _numbers(column: Column, task: Task | None) -> NDArray[np.float64] | None:
    if kind_of(column.cells) == Kind.NUMBER:
        return np.concatenate([np.empty(0), *map(buffers.floats, column.cells.chunks)])
    if task not in (None, Task.REGRESSION):
        return None
    found = scan(column.cells, NUMBERS, ".", math.inf)
    if not task and not mostly_parsed(found):
        return None
    if not task and found.strays and _few_truths(column):
        return None
    check_scan(column, NUMBERS, found, "" if task else ", or if it is a class give `task`")
    return np.concatenate([np.empty(0), *found.values])


def _few_truths(column: Column) -> bool:
    """Whether the words among the numbers are only yes and no."""
    spellings = pc.unique(column.cells).drop_null().to_pylist()
    return all(_key(text, truths=True) in (0, 1, None) for text in spellings)


def _infer(column: Column, numbers: NDArray[np.float64] | None) -> Task | None:
    """None for classes: how many there are decides the rest."""
    if numbers is None:
        return None
    known = numbers[~np.isnan(numbers)]
    values = np.unique(known)
    whole = (values == np.floor(values)).all()
    if len(values) <= 2 or (whole and values[-1] - values[0] + 1 == len(values) <= _PLAINLY_CLASSES):
        return None
    if not whole or len(values) > min(MAX_CLASSES, max(_PLAINLY_CLASSES, len(known) / 2)):
        return Task.REGRESSION
    raise _problem(
        column,
        f"its {len(values)} whole numbers, from {values[0]:g} to {values[-1]:g}, could be classes or amounts. "
        "Give `task=multiclass` or `task=regression`.",
    )


def _regression(column: Column, numbers: NDArray[np.float64], training: bool) -> Labels:
    if np.isinf(numbers).any():
        raise column.refusal(int(np.argmax(np.isinf(numbers))), "the label is infinite. Correct or empty the cell.")
    if np.isnan(numbers).all():
        raise _problem(column, "no row has a label. Check `label`.")
    if training and np.nanmin(numbers) == np.nanmax(numbers):
        raise _problem(column, "every label has the same value, so there is nothing to learn. Check `label`.")
    return Labels(Task.REGRESSION, (), numbers)


def _classification(column: Column, task: Task | None, positive: str | None, classes: Sequence[str] | None) -> Labels:
    texts = column.convert(Kind.TEXT)
    counted = pc.value_counts(texts.drop_null())
    if len(counted) > 10 * MAX_CLASSES:  # room for several spellings of each
        raise _too_many(column)
    rows = dict(zip(counted.field("values").to_pylist(), counted.field("counts").to_pylist(), strict=True))
    keys = _keys([*rows, *(classes or ())], classes or list(rows))
    if classes is None:
        if task == Task.BINARY or positive is not None:
            keys = _without_missing(keys)
        classes = _classes(column, rows, keys, task, positive)
    by_key = {keys[name]: position for position, name in enumerate(classes)}
    by_name = {name_key(name): position for position, name in enumerate(classes)}  # a model may keep two apart
    positions = {text: by_name.get(name_key(text), by_key.get(keys[text], math.nan)) for text in rows}
    for text in rows:
        if math.isnan(positions[text]) and _key(text, truths=False) is not None:
            row = pc.index(texts, buffers.from_strings([text])[0]).as_py()
            problem = (
                f"{quoted(text)} is not one of the model's classes ({_listed(classes)}). Correct or empty the cell."
            )
            raise column.refusal(row, problem)
    meanings = buffers.from_numpy(np.array(list(positions.values()), np.float64))
    chunks = meanings.take(pc.index_in(texts, counted.field("values"))).chunks
    values = np.concatenate([np.empty(0), *map(buffers.floats, chunks)])
    if np.isnan(values).all():
        raise _problem(column, "no row has a label. Check `label`.")
    return Labels(task or (Task.BINARY if len(classes) == 2 else Task.MULTICLASS), tuple(classes), values)


def _key(text: str, truths: bool) -> Key | None:
    number = parse_number(text, ".")
    if number is not None:
        return None if math.isnan(number) else number
    word = _PUNCTUATION.sub("", name_key(text)) or name_key(text)
    return float(TRUTHS[word]) if truths and word in TRUTHS else word


def _keys(spellings: Sequence[str], deciding: Sequence[str]) -> dict[str, Key | None]:
    """None for no label. NA and the like are classes among other words, but not among numbers or yes and no."""
    kinds = {_key(text, truths=True) for text in deciding} - {None}
    truths = kinds <= {0, 1} and _one_vocabulary(deciding)
    words = any(isinstance(key, str) for key in kinds) and not any(
        kinds == set(pair) for pair in _NEGATIVE_THEN_POSITIVE
    )
    keys = {text: _key(text, truths) for text in spellings}
    return {text: name_key(text) if key is None and words else key for text, key in keys.items()}


def _one_vocabulary(spellings: Sequence[str]) -> bool:
    """Y and Yes are one class, but N and F are not plainly so: they may stand for normal and fraud."""
    letters = {name_key(text) for text in spellings}
    return not ({"n", "f"} <= letters or {"y", "t"} <= letters)


def _without_missing(keys: dict[str, Key | None]) -> dict[str, Key | None]:
    """Beside two other classes, NA and the like can only mean no label in a binary task."""
    labelled = {text: key for text, key in keys.items() if _key(text, truths=False) is not None}
    if len(set(labelled.values())) < 2:
        return keys
    return {text: labelled.get(text) for text in keys}


def _refuse_doubtful(column: Column, rows: dict[str, int]) -> None:
    """Before a task is taken to be multiclass unasked. `rows` has each class's count."""
    for name in rows:
        if _key(name, truths=False) is None:
            others = "give `task=binary`" if len(rows) == 3 else "empty those cells"
            raise _problem(
                column,
                f"{quoted(name)} could be a class, or mean that a row has no label. If it is a class, give "
                f"`task=multiclass`; if not, {others}.",
            )
    words = {name: key for name in rows if isinstance(key := _key(name, truths=False), str) and key.isalpha()}
    for (name, word), (other, other_word) in permutations(words.items(), 2):
        if _GRADE.fullmatch(word) and _GRADE.fullmatch(other_word):
            continue
        is_rare = rows[name] < _RARE_SHARE * rows[other]
        is_slip = is_rare and SequenceMatcher(None, word, other_word).ratio() >= _NEARLY_SAME
        if is_slip or other_word.startswith(word):
            raise _problem(
                column,
                f"{quoted(name)} and {quoted(other)} could be one class. Write it in one way, or if they are two "
                "give `task=multiclass`.",
            )


def _classes(
    column: Column, rows: dict[str, int], keys: dict[str, Key | None], task: Task | None, positive: str | None
) -> list[str]:
    spellings: dict[Key, Counter[str]] = defaultdict(Counter)
    for text in sorted(rows):
        if (key := keys[text]) is not None:
            spellings[key][text] = rows[text]
    order = sorted(spellings, key=lambda key: (isinstance(key, str), key))
    names = [spellings[key].most_common(1)[0][0] for key in order]
    if not names:
        raise _problem(column, "no row has a label. Check `label`.")
    if len(names) == 1:
        raise _problem(
            column, f"the label has only one class, {quoted(names[0])}. Check `label`, or add rows of another."
        )
    if len(names) > MAX_CLASSES:
        raise _too_many(column)
    if len(names) > 2 and (task == Task.BINARY or positive is not None):
        problem = f"a binary task has two classes, and there are {len(names)}: {_listed(names)}."
        raise _problem(column, f"{problem} Correct the labels, or give `task=multiclass` and no `positive`.")
    if len(names) > 2 and not task:
        _refuse_doubtful(column, {name: spellings[key].total() for name, key in zip(names, order, strict=True)})
    if len(names) > 2 or task == Task.MULTICLASS:
        return names
    if positive is not None:
        chosen = _keys([positive], names)[positive]
        if chosen not in order:
            raise _problem(column, f"`positive={positive}` is not one of the classes. Give {names[0]} or {names[1]}.")
        return names if chosen == order[1] else names[::-1]
    first_is_rarer = spellings[order[0]].total() < spellings[order[1]].total()
    return names[::-1] if first_is_rarer and tuple(order) not in _NEGATIVE_THEN_POSITIVE else names


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(quoted, names[:_PLAINLY_CLASSES])) + ", ..." * (len(names) > _PLAINLY_CLASSES)


def _too_many(column: Column) -> LimitError:
    return LimitError(
        f"{column.table}, column {column.name}: there are more than {MAX_CLASSES} classes, which is the limit. "
        "Check `label`, merge rare classes, or for amounts give `task=regression`."
    )
