"""The two ways in which an exchange lets trees reach some rows' buckets, in every party's columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.tables.buckets.nodes import Branches, NodeInfo


@dataclass(frozen=True)
class AllBuckets:
    buckets: NDArray[np.uint8]  # (columns, rows)

    def of_columns(self, columns: NDArray[np.intp]) -> "AllBuckets":
        if np.array_equal(columns, np.arange(len(self.buckets))):
            return self
        return AllBuckets(self.buckets[columns])


@dataclass(frozen=True)
class Questions:
    """The buckets stay with their owners, who answer for one level of the trees at a time."""

    rows: int
    split_sets: Callable[[NodeInfo], NDArray[np.uint8]]
    branches: Callable[[Branches], NDArray[np.bool_]]

    def of_columns(self, columns: NDArray[np.intp]) -> "Questions":
        numbers = columns.astype(np.int32)
        return Questions(
            self.rows,
            lambda asked: self.split_sets(asked._replace(columns=numbers[asked.columns])),
            lambda asked: self.branches(asked._replace(columns=numbers[asked.columns])),
        )


Source = AllBuckets | Questions
