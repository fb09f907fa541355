"""What the tree code is given: the columns' shapes, the target, and the settings."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.errors import InputError

MAX_DEPTH = 64


@dataclass(frozen=True)
class Columns:
    """Each column's buckets are 0 (missing) to `size - 1`. Those of a column that is not `ordered` split as sets."""

    sizes: NDArray[np.int32]
    ordered: NDArray[np.bool_]

    def __post_init__(self) -> None:
        if not len(self.sizes):
            raise InputError("There are no columns to learn from. Add a column besides the id and the label.")


@dataclass(frozen=True)
class Target:
    """Class numbers, or with `classes` 0 the amounts to regress on. Only the ratios of `weights` matter."""

    values: NDArray[np.float64]
    classes: int
    weights: NDArray[np.float64] | None = None

    @property
    def outputs(self) -> int:
        return outputs_for(self.classes)


@dataclass(frozen=True)
class TreeSettings:
    """`model_service.proto` gives each setting's range, and `docs/models.md` its meaning."""

    trees: int
    max_depth: int
    min_leaf: int
    min_gain: float = 0.0
    row_fraction: float = 1.0
    tree_columns: float = 1.0
    node_columns: float | None = None
    seed: int = 0


@dataclass(frozen=True)
class ForestSettings(TreeSettings):
    trees: int = 100
    max_depth: int = 16
    min_leaf: int = 3
    tree_columns: float = 0.9


def outputs_for(classes: int) -> int:
    """One for each class, except that regression and two classes have a single one."""
    if classes > 2:
        return classes
    return 1


def share(fraction: float, count: int) -> int:
    """That fraction of a count, to the nearest whole number, and at least one."""
    return max(1, math.floor(fraction * count + 0.5))
