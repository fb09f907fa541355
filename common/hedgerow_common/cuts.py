"""A column's candidate splits, and the buckets that they make. Bucket 0 is for missing values."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit
from numpy.typing import NDArray

from hedgerow_common.arrays import read_only
from hedgerow_common.columns import Kind

MAX_BUCKETS = 255
_SEARCH_WIDTH = 256


@dataclass(frozen=True)
class Cuts:
    """Numbers and dates above `edges[i]` are in bucket i + 2 or later. `categories[i]` is bucket i + 1."""

    name: str
    kind: Kind
    edges: tuple[float, ...] = ()
    categories: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.size > MAX_BUCKETS + 1 or (self.categories if self.ordered else self.edges):
            raise ValueError("too many cuts, or cuts of the wrong kind")

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Cuts":
        edges, categories = tuple(map(float, stored["edges"])), tuple(map(str, stored["categories"]))
        return cls(str(stored["name"]), Kind(stored["kind"]), edges, categories)

    @property
    def ordered(self) -> bool:
        return self.kind != Kind.TEXT

    @property
    def size(self) -> int:
        """How many buckets there are, with "missing" and the last range or "other"."""
        return len(self.edges) + len(self.categories) + 2

    def buckets(self, values: pa.ChunkedArray) -> NDArray[np.uint8]:
        if not self.ordered:
            known = pc.index_in(values, pa.array([None, *self.categories], pa.string()))
            return np.asarray(known.fill_null(self.size - 1), np.uint8)
        edges = np.full(_SEARCH_WIDTH, np.inf)
        edges[: len(self.edges)] = self.edges
        return _search(edges, read_only(_numbers(values)))

    def bucket(self, value: float | str | None) -> int:
        """The same for one value."""
        if isinstance(value, str):
            return self._category_buckets.get(value, self.size - 1)
        return 0 if value is None or value != value else 1 + bisect_left(self.edges, value)

    @cached_property
    def _category_buckets(self) -> dict[str, int]:
        return {category: bucket for bucket, category in enumerate(self.categories, 1)}


def cut(
    name: str, kind: Kind, values: pa.ChunkedArray, most: int, least: int, order: Callable[[str], Any] = str
) -> Cuts:
    """At most `most` buckets of at least `least` rows. Categories are numbered by their `order`."""
    if kind == Kind.TEXT:
        counts = pa.Table.from_struct_array(pc.value_counts(values.drop_null()))
        counts = counts.filter(pc.greater_equal(counts["counts"], least))
        frequent = counts.sort_by([("counts", "descending"), ("values", "ascending")])["values"][: most - 1]
        return Cuts(name, kind, categories=tuple(sorted(frequent.to_pylist(), key=order)))
    ascending = np.sort(_numbers(values))
    return Cuts(name, kind, edges=tuple(_edges(ascending[: np.searchsorted(ascending, np.nan)], most, least).tolist()))


def _numbers(values: pa.ChunkedArray) -> NDArray[np.float64]:
    if pa.types.is_timestamp(values.type):
        values = values.cast(pa.int64()).cast(pa.float64())
    return np.asarray(values, np.float64)


@njit(nogil=True, cache=True)
def _search(edges: NDArray[np.float64], values: NDArray[np.float64]) -> NDArray[np.uint8]:
    """A binary search of fixed length, which compiles without branches."""
    buckets = np.empty(len(values), np.uint8)
    for row in range(len(values)):
        value, below = values[row], np.uint64(0)
        for power in range(7, -1, -1):
            step = np.uint64(1 << power)
            below += step * np.uint64(edges[below + step - np.uint64(1)] < value)
        buckets[row] = (below + np.uint64(1)) * np.uint64(value == value)
    return buckets


@njit(nogil=True, cache=True)
def _edges(ascending: NDArray[np.float64], most: int, least: int) -> NDArray[np.float64]:
    """A value that dominates gets a bucket of its own, and the rest share the other buckets evenly."""
    counts = np.zeros(len(ascending) + 1, np.int32)
    distinct = 0
    for row in range(len(ascending)):
        distinct += row == 0 or ascending[row] != ascending[row - 1]
        counts[distinct - 1] += 1

    heavy = np.zeros(distinct + 1, np.bool_)
    light_rows, heavy_values, found = len(ascending), 0, True
    while found:
        found = False
        for value in range(distinct):
            dominates = counts[value] >= least and counts[value] * (most - heavy_values) >= light_rows
            if dominates and not heavy[value] and heavy_values < most - 1:
                heavy[value] = found = True
                light_rows -= counts[value]
                heavy_values += 1

    edges = np.empty(most - 1)
    made = held = end = 0
    for value in range(distinct - 1):
        held += counts[value]
        end += counts[value]
        heavy_values -= heavy[value]
        light_rows -= 0 if heavy[value] else counts[value]
        light_buckets = most - made - heavy_values  # this one included
        full = heavy[value + 1] or held * light_buckets >= held + light_rows
        closes = heavy[value] or (full and light_buckets > (light_rows > 0))
        if closes and min(held, len(ascending) - end) >= least and made < most - 1:
            low, high = ascending[end - 1], ascending[end]
            middle = low / 2 + high / 2
            edges[made] = (middle if low <= middle < high else low) + 0.0  # adding 0 drops the sign of -0.0
            made += 1
            held = 0
    return edges[:made]
