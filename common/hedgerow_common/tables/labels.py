"""What a label column asks for: the task, the classes and each row's target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from hedgerow_common.errors import InputError
from hedgerow_common.limits import MAX_CLASSES
from hedgerow_common.tables.classes import (
    NO_LABELS,
    Class,
    LabelTexts,
    are_truths,
    keys_for,
    listed,
    negative_then_positive,
    refuse_doubtful,
    without_missing,
)
from hedgerow_common.tables.reader import Table, kind_of
from hedgerow_common.tables.values import buffers
from hedgerow_common.tables.values.cells import NUMBERS
from hedgerow_common.tables.values.columns import Kind
from hedgerow_common.tables.values.features import Column, check_scan
from hedgerow_common.tables.values.scanning import scan

_PLAINLY_CLASSES = 10


class Task(StrEnum):
    BINARY = "binary"
    MULTICLASS = "multiclass"
    REGRESSION = "regression"


@dataclass(frozen=True)
class Labels:
    task: Task
    classes: tuple[str, ...]  # as the user wrote them; for a binary task, the negative and then the positive
    values: NDArray[np.float64]  # of each row: a class's position or a target; NaN where it has no label

    def check_options(self, balance: bool, monotone: bool) -> None:
        if balance and not self.classes:
            raise InputError("`balance` is for classes, and this task is regression.")
        if monotone and len(self.classes) > 2:
            raise InputError("`monotone` needs a binary or regression task, since classes have no order.")


def read_labels(
    table: Table, *, task: str | None = None, positive: str | None = None, classes: Sequence[str] | None = None
) -> Labels:
    """At least one row has a label. With no `task`, it is inferred, and refused if that would be a guess.

    `classes` are those of an existing model (none, for regression), against which the table is to be read.
    """
    if table.label is None:
        raise InputError(f"{table.name} was read without labels. Name their column with `label`.")
    column = Column(table.name, table.label_column, table.label, table.locate)
    known_task = _stated_task(task, classes)
    amounts = _amounts(column, known_task)
    if amounts is not None:
        known_task = Task.REGRESSION
    if positive is not None and known_task not in (None, Task.BINARY):
        raise column.problem(f"`positive` is for two classes, and this task is {known_task}. Leave it out.")

    if amounts is not None:
        _check_amounts(column, amounts)
        if classes is None and np.nanmin(amounts) == np.nanmax(amounts):
            raise column.problem("every label has the same value, so there is nothing to learn. Check `label`.")
        return Labels(Task.REGRESSION, (), amounts)
    if classes is None:
        return _with_new_classes(column, known_task, positive)
    return _with_model_classes(column, known_task, classes)


def _stated_task(task: str | None, classes: Sequence[str] | None) -> Task | None:
    if task:
        if task not in list(Task):
            raise InputError("`task` is binary, multiclass or regression.")
        return Task(task)
    if classes is None:
        return None
    return _task_for(classes)


def _task_for(classes: Sequence[str]) -> Task:
    if len(classes) == 0:
        return Task.REGRESSION
    if len(classes) == 2:
        return Task.BINARY
    return Task.MULTICLASS


def _amounts(column: Column, task: Task | None) -> NDArray[np.float64] | None:
    """Each row's target if the task is regression, as stated or as inferred. None for classes."""
    if task == Task.REGRESSION:
        return _numbers(column)
    if task is not None:
        return None
    numbers = _numbers_unless_words(column)
    if numbers is None or _are_classes(column, numbers):
        return None
    return numbers


def _numbers(column: Column) -> NDArray[np.float64]:
    if kind_of(column.cells) == Kind.NUMBER:
        return buffers.all_floats(column.cells)
    found = scan(column.cells, NUMBERS, ".", math.inf)
    check_scan(column, NUMBERS, found)
    return np.concatenate([np.empty(0), *found.values])


def _numbers_unless_words(column: Column) -> NDArray[np.float64] | None:
    if kind_of(column.cells) == Kind.NUMBER:
        return buffers.all_floats(column.cells)
    found = scan(column.cells, NUMBERS, ".", math.inf)
    if not found.mostly_parsed:
        return None
    if found.strays and are_truths(pc.unique(column.cells).drop_null().to_pylist()):
        return None
    check_scan(column, NUMBERS, found, ", or if it is a class give `task`")
    return np.concatenate([np.empty(0), *found.values])


def _are_classes(column: Column, numbers: NDArray[np.float64]) -> bool:
    """Refuses numbers that could as well be classes as amounts."""
    known = numbers[~np.isnan(numbers)]
    values = np.unique(known)
    if len(values) <= 2:
        return True
    if (values != np.floor(values)).any():
        return False
    consecutive = values[-1] - values[0] + 1 == len(values)
    if consecutive and len(values) <= _PLAINLY_CLASSES:
        return True
    if len(values) > min(MAX_CLASSES, max(_PLAINLY_CLASSES, len(known) / 2)):
        return False
    raise column.problem(
        f"its {len(values)} whole numbers, from {values[0]:g} to {values[-1]:g}, could be classes or amounts. "
        "Give `task=multiclass` or `task=regression`."
    )


def _check_amounts(column: Column, amounts: NDArray[np.float64]) -> None:
    infinite = np.isinf(amounts)
    if infinite.any():
        raise column.refusal(int(np.argmax(infinite)), "the label is infinite. Correct or empty the cell.")
    if np.isnan(amounts).all():
        raise column.problem(NO_LABELS)


def _with_model_classes(column: Column, task: Task | None, names: Sequence[str]) -> Labels:
    texts = LabelTexts(column)
    keys = keys_for([*texts.spellings, *names], among=names or texts.spellings)
    return Labels(task or _task_for(names), tuple(names), texts.positions(names, keys))


def _with_new_classes(column: Column, task: Task | None, positive: str | None) -> Labels:
    if positive is not None:
        task = Task.BINARY
    texts = LabelTexts(column)
    keys = keys_for(texts.spellings, among=texts.spellings)
    if task == Task.BINARY:
        keys = without_missing(keys)
    names = [one.name for one in _arranged(column, texts.classes(keys), task, positive)]
    return Labels(task or _task_for(names), tuple(names), texts.positions(names, keys))


def _arranged(column: Column, classes: list[Class], task: Task | None, positive: str | None) -> list[Class]:
    """The classes in a model's order, if they suit the task."""
    if task == Task.MULTICLASS:
        return classes
    if len(classes) == 2:
        return negative_then_positive(column, classes, positive)
    if task == Task.BINARY:
        names = listed([one.name for one in classes])
        raise column.problem(
            f"a binary task has two classes, and there are {len(classes)}: {names}. "
            "Correct the labels, or give `task=multiclass` and no `positive`."
        )
    refuse_doubtful(column, classes)
    return classes
