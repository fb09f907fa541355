"""A column's candidate splits, and the buckets that they make. Bucket 0 is for missing values."""

import zlib
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hedgerow_common.runtime.kernels import kernel
from hedgerow_common.storage.arrays import read_only
from hedgerow_common.tables.buckets.edges import edges_for
from hedgerow_common.tables.values.columns import Kind, name_key
from hedgerow_common.tables.values.numbers import MISSING
from hedgerow_common.tables.values.spellings import MISSING_BUCKET, Spellings, only_means_missing

MAX_BUCKETS = 255
_SEARCH_WIDTH = 256
_MOST_RARE = 100_000
_LONGEST_MISSING = max(map(len, MISSING))

Value = float | str | bool | None


class Texts(NamedTuple):
    """A column of text by its distinct values, which is all that has to be looked up."""

    distinct: list[str | None]
    of_row: NDArray[np.int32]

    @classmethod
    def of(cls, values: pa.ChunkedArray) -> "Texts":
        chunks = values.dictionary_encode("encode").chunks  # which share one dictionary
        if not chunks:
            return cls([], np.empty(0, np.int32))
        return cls(chunks[-1].dictionary.to_pylist(), np.concatenate([chunk.indices for chunk in chunks]))


@dataclass(frozen=True)
class Cuts:
    """Numbers and dates above `edges[i]` are in bucket i + 2 or later. `categories[i]` is bucket i + 1.

    The last bucket of a text column is "other". The fields after `categories` say what else that column held when it
    was cut.
    """

    name: str
    kind: Kind
    edges: tuple[float, ...] = ()
    categories: tuple[str, ...] = ()
    has_blanks: bool = True
    other_share: float = 0.0  # of the filled cells
    rare: tuple[int, ...] = ()  # checksums of the values in "other", if they are kept
    respells: bool = True  # False if it may have held other spellings of its categories, which must stay put

    def __post_init__(self) -> None:
        misplaced = (self.ordered and self.categories) or (not self.ordered and self.edges)
        if self.size > MAX_BUCKETS + 1 or misplaced:
            raise ValueError("too many cuts, or cuts of the wrong kind")

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Cuts":
        return cls(
            str(stored["name"]),
            Kind(stored["kind"]),
            tuple(map(float, stored["edges"])),
            tuple(map(str, stored["categories"])),
            bool(stored["has_blanks"]),
            float(stored["other_share"]),
            tuple(map(int, stored["rare"])),
            bool(stored["respells"]),
        )

    @cached_property
    def ordered(self) -> bool:
        return self.kind != Kind.TEXT

    @cached_property
    def size(self) -> int:
        """How many buckets there are, with "missing" and the last range or "other"."""
        return len(self.edges) + len(self.categories) + 2

    def buckets(self, values: pa.ChunkedArray) -> NDArray[np.uint8]:
        """Each row's bucket."""
        if self.ordered:
            edges = np.full(_SEARCH_WIDTH, np.inf)
            edges[: len(self.edges)] = self.edges
            return _search(edges, read_only(_numbers(values)))
        if not self.categories:  # such as names: any long text stands for all of them
            is_short = pc.less_equal(pc.utf8_length(values), _LONGEST_MISSING)
            values = pc.if_else(is_short, values, "x" * (_LONGEST_MISSING + 1))
        texts = Texts.of(values)
        return np.array([self.bucket(text) for text in texts.distinct], np.uint8)[texts.of_row]

    def bucket(self, value: Value) -> int:
        """The same for one value."""
        if self.ordered:
            if value is None or value != value:
                return MISSING_BUCKET
            return 1 + bisect_left(self.edges, float(value))
        if value is not None:
            value = str(value)
        bucket = self._category_buckets.get(value)
        if bucket is None and self.respells:
            bucket = self.spellings.bucket(value)
        elif value is None:
            return MISSING_BUCKET
        if bucket is None:
            return self.size - 1
        return bucket

    def was_rare(self, text: str | None) -> bool:
        """Whether the column held this value, too seldom for a bucket of its own."""
        return bool(self.rare) and _checksum(text or "") in self._rare

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.categories, self.has_blanks)

    @cached_property
    def _category_buckets(self) -> dict[str | None, int]:
        return {category: bucket for bucket, category in enumerate(self.categories, 1)}

    @cached_property
    def _rare(self) -> frozenset[int]:
        return frozenset(self.rare)


def with_counts(stored: dict[str, Any], counts: NDArray[np.integer], of_all_rows: bool) -> dict[str, Any]:
    """Stored cuts of format 1, as `from_dict` takes them, given each bucket's count among all or some of the rows."""
    in_other = 0
    if stored["kind"] == Kind.TEXT:
        in_other = int(counts[len(stored["categories"]) + 1])
    return {
        **stored,
        "has_blanks": bool(counts[MISSING_BUCKET]),
        "other_share": in_other / max(int(counts[1:].sum()), 1),
        "rare": [],
        "respells": of_all_rows and not in_other,
    }


def cut(
    name: str,
    kind: Kind,
    values: pa.ChunkedArray,
    most: int,
    least: int,
    order: Callable[[str], Any] = str,
    codes: Sequence[float] = (),
) -> Cuts:
    """At most `most` buckets of at least `least` rows. Categories are numbered by their `order`.

    Each of the `codes` gets a bucket of its own, as far as those limits allow.
    """
    if kind == Kind.TEXT:
        return _cut_text(name, values, most, least, order)
    if kind != Kind.NUMBER:
        codes = ()
    ascending = np.sort(_numbers(values))
    filled = ascending[: np.searchsorted(ascending, np.nan)]
    return Cuts(name, kind, edges=tuple(edges_for(filled, most, least, codes)))


def _cut_text(name: str, values: pa.ChunkedArray, most: int, least: int, order: Callable[[str], Any]) -> Cuts:
    counted = pa.Table.from_struct_array(pc.value_counts(values.drop_null()))
    frequent = _commonest(counted.filter(pc.greater_equal(counted["counts"], least)), most + len(MISSING))
    categories = [text for text in frequent if not only_means_missing(text)]
    has_blanks = values.null_count >= least or len(categories) < len(frequent)
    kept = sorted(categories[: most - 1], key=order)
    return _with_others(Cuts(name, Kind.TEXT, categories=tuple(kept), has_blanks=has_blanks), counted)


def _with_others(cuts: Cuts, counted: pa.Table) -> Cuts:
    """The cuts with what they say of the bucket "other". `counted` has the column's `values` and their `counts`."""
    if not cuts.categories:
        return replace(cuts, other_share=float(counted.num_rows > 0))
    buckets = cuts.buckets(counted["values"])
    counts = np.asarray(counted["counts"])
    in_other = buckets == cuts.size - 1
    rare = _commonest(counted.filter(in_other), _MOST_RARE)
    return replace(
        cuts,
        other_share=float(counts[in_other].sum() / counts[buckets != MISSING_BUCKET].sum()),
        rare=tuple(sorted(set(map(_checksum, rare)))),
    )


def _commonest(counted: pa.Table, most: int) -> list[str]:
    ranked = counted.sort_by([("counts", "descending"), ("values", "ascending")])
    texts: list[str] = ranked["values"][:most].to_pylist()
    return texts


def _checksum(text: str) -> int:
    return zlib.crc32(name_key(text).encode())


def codes_that_share(cuts: Cuts, values: pa.ChunkedArray, codes: Sequence[float]) -> list[str]:
    """A warning for each code that the column holds, and that got no bucket of its own."""
    if cuts.kind != Kind.NUMBER or not codes:
        return []
    numbers = _numbers(values)
    sizes = np.bincount(cuts.buckets(values), minlength=cuts.size)
    return [
        f"The code {code:g} of {cuts.name} shares its bucket: it or its neighbours have too few rows, or there are "
        "too few buckets."
        for code in codes
        if 0 < np.count_nonzero(numbers == code) < sizes[cuts.bucket(code)]
    ]


def _numbers(values: pa.ChunkedArray) -> NDArray[np.float64]:
    if pa.types.is_timestamp(values.type):
        values = values.cast(pa.int64()).cast(pa.float64())
    return np.asarray(values, np.float64)


@kernel
def _search(edges: NDArray[np.float64], values: NDArray[np.float64]) -> NDArray[np.uint8]:
    """A binary search of fixed length, which compiles without branches."""
    buckets = np.empty(len(values), np.uint8)
    for row in range(len(values)):
        value = values[row]
        below = np.uint64(0)
        for power in range(7, -1, -1):
            step = np.uint64(1 << power)
            below += step * np.uint64(edges[below + step - np.uint64(1)] < value)
        buckets[row] = (below + np.uint64(1)) * np.uint64(value == value)
    return buckets
