"""The two ways in which an exchange lets trees reach some rows' buckets, in every party's columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.tables.buckets.nodes import Branches, NodeInfo


@dataclass(frozen=True)
class AllBuckets:
    buckets: NDArray[np.uint8]  # (columns, rows)


@dataclass(frozen=True)
class Questions:
    """The buckets stay with their owners, who answer for one level of the trees at a time."""

    rows: int
    split_sets: Callable[[NodeInfo], NDArray[np.uint8]]
    branches: Callable[[Branches], NDArray[np.bool_]]


Source = AllBuckets | Questions
