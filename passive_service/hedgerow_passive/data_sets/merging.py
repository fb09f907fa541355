"""The coarser buckets of a sealed grant: at most 16 in a column. "Missing" stays bucket 0."""

from collections.abc import Sequence

import numpy as np

from hedgerow_common.sealed.terms import BUCKETS


def merged_size(size: int) -> int:
    return min(size, BUCKETS)


def merge(counts: Sequence[int], ordered: bool) -> list[int]:
    """Each bucket's merged bucket, from the number of people in each."""
    if len(counts) <= BUCKETS:
        return list(range(len(counts)))
    if ordered:
        return [0, *_neighbours_merged(counts[1:])]
    return [0, *_rare_merged(counts[1:])]


def _neighbours_merged(counts: Sequence[int]) -> list[int]:
    """Again and again, the two neighbours that span least in the log odds of their ranks.

    So the extremes, where risk changes fastest, stay finer than the middle.
    """
    people = np.array(counts, np.float64)
    middle_rank = (np.cumsum(people) - people / 2 + 0.5) / (people.sum() + 1)
    spans = (people / (middle_rank * (1 - middle_rank))).tolist()  # these two are for each group of buckets
    widths = [1] * len(counts)
    while len(spans) > BUCKETS - 1:
        left = int(np.argmin(np.add(spans[:-1], spans[1:])))
        spans[left] += spans.pop(left + 1)
        widths[left] += widths.pop(left + 1)
    return [group for group, width in enumerate(widths, 1) for _ in range(width)]


def _rare_merged(counts: Sequence[int]) -> list[int]:
    """The commonest keep their secret order. The rest join the last bucket, which is "other"."""
    commonest = sorted(range(len(counts) - 1), key=lambda bucket: -counts[bucket])[: BUCKETS - 2]
    merged = [BUCKETS - 1] * len(counts)
    for number, bucket in enumerate(sorted(commonest), 1):
        merged[bucket] = number
    return merged
