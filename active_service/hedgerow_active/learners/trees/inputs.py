"""What the tree code is given: the columns' shapes, the target, and each algorithm's settings."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.errors import InputError

MAX_TREES = 10_000
MAX_DEPTH = 64
MAX_MIN_LEAF = 1_000_000_000
MAX_SEED = 2**64 - 1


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
        return self.classes if self.classes > 2 else 1


@dataclass(frozen=True)
class TreeSettings:
    """What both algorithms are told. `docs/models.md` gives each setting's meaning."""

    trees: int
    max_depth: int
    min_leaf: int
    min_gain: float = 0.0
    row_fraction: float = 1.0
    tree_columns: float = 1.0
    node_columns: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        _check_whole("--trees", self.trees, 1, MAX_TREES)
        _check_whole("--max-depth", self.max_depth, 1, MAX_DEPTH)
        _check_whole("--min-leaf", self.min_leaf, 1, MAX_MIN_LEAF)
        _check_whole("--seed", self.seed, 0, MAX_SEED)
        if not 0 <= self.min_gain < 1:
            raise InputError(f"--min-gain must be at least 0 and below 1, not {self.min_gain}.")
        _check_fraction("--row-fraction", self.row_fraction)
        _check_fraction("--tree-columns", self.tree_columns)
        if self.node_columns is not None:
            _check_fraction("--node-columns", self.node_columns)


@dataclass(frozen=True)
class ForestSettings(TreeSettings):
    trees: int = 100
    max_depth: int = 16
    min_leaf: int = 3
    tree_columns: float = 0.9


@dataclass(frozen=True)
class BoostingSettings(TreeSettings):
    """`trees` is the most rounds. Fitting ends after `early_stopping` rounds without progress; 0 runs them all."""

    trees: int = 500
    max_depth: int = 6
    min_leaf: int = 20
    row_fraction: float = 0.8
    tree_columns: float = 0.8
    learning_rate: float = 0.05
    early_stopping: int = 30

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_fraction("--learning-rate", self.learning_rate)
        _check_whole("--early-stopping", self.early_stopping, 0, MAX_TREES)


def share(fraction: float, count: int) -> int:
    """That fraction of a count, to the nearest whole number, and at least one."""
    return max(1, math.floor(fraction * count + 0.5))


def _check_whole(option: str, value: int, least: int, most: int) -> None:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise InputError(f"{option} must be a whole number from {least:,} to {most:,}, not {value}.")


def _check_fraction(option: str, value: float) -> None:
    if not 0 < value <= 1:
        raise InputError(f"{option} must be above 0 and at most 1, not {value}.")
