"""Where a column of numbers or dates is cut."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.runtime.kernels import kernel

_CODE_SHARE = 0.0025  # of the rows: a rarer value is no code unless it is named
_NEARBY = 8  # distinct values, to judge what is usual beside a value
_TALLER = 20
_MOST_TOWERING = 3
_WIDER = 5
_BUCKETS_A_CODE = 4  # so that codes which were not named leave most buckets to the other values


def edges_for(ascending: NDArray[np.float64], most: int, least: int, named: Sequence[float]) -> list[float]:
    """For at most `most` buckets of at least `least` rows each. `ascending` has no NaN.

    A code, such as -999 for "no record", gets a bucket of its own as far as those limits allow. Below, a value is a
    position in `values`, and an end is the last value of a bucket.
    """
    if not len(ascending):
        return []
    rows_through = np.flatnonzero(np.append(ascending[1:] != ascending[:-1], True)) + 1
    values = ascending[rows_through - 1]
    counts = np.diff(rows_through, prepend=0)
    codes = np.flatnonzero(np.isin(values, named)).tolist()
    codes += _standing_apart(values, counts, least)[: max(most // _BUCKETS_A_CODE, 1)]

    beside_codes = []
    for code in codes:
        if counts[code] >= least:
            beside_codes += [code, code - 1]
    code_ends = _with_ends([], beside_codes, rows_through, least)[: most - 1]
    # The other values share as many buckets as leave room for the codes' ends.
    budget = most
    while True:
        ends = _with_ends(code_ends, _even_ends(counts, budget, least).tolist(), rows_through, least)
        surplus = len(ends) - (most - 1)
        if surplus <= 0:
            return [_edge(values, end, codes) for end in sorted(ends)]
        budget = max(budget - surplus, 1)


def _with_ends(ends: list[int], wanted: Sequence[int], rows_through: NDArray[np.intp], least: int) -> list[int]:
    """Adds each wanted end that leaves `least` rows on both sides of it. `rows_through` counts up to each value."""
    ends = list(ends)
    for end in wanted:
        taken = np.append(rows_through[[*ends, -1]], 0)
        if end >= 0 and np.abs(taken - rows_through[end]).min() >= least:
            ends.append(end)
    return ends


def _edge(values: NDArray[np.float64], end: int, codes: list[int]) -> float:
    """Halfway to the next value; but close to a code, so that later values in the gap do not share its bucket."""
    low = float(values[end])
    high = float(values[end + 1])
    if end in codes:
        edge = low
    elif end + 1 in codes:
        edge = float(np.nextafter(high, low))
    else:
        edge = low / 2 + high / 2
    if not low <= edge < high:  # after rounding, or beside an infinity
        edge = low
    return edge + 0.0  # adding 0 drops the sign of -0.0


def _standing_apart(values: NDArray[np.float64], counts: NDArray[np.int64], least: int) -> list[int]:
    """Frequent values that lie beyond a wide gap, and then those that tower over their neighbours."""
    if len(values) <= _NEARBY:
        return []
    frequent = np.flatnonzero(counts >= max(least, _CODE_SHARE * counts.sum()))
    frequent = frequent[np.argsort(-counts[frequent], kind="stable")].tolist()
    first_usual = _outlying(values[: 2 * _NEARBY + 1])
    last_usual = len(values) - 1 - _outlying(-values[::-1][: 2 * _NEARBY + 1])
    outlying = [value for value in frequent if not first_usual <= value <= last_usual]
    towering = [value for value in frequent if _towers(counts, value)]
    if len(towering) > _MOST_TOWERING:  # round amounts, which are no codes, unless they are at an end or all nines
        towering = [value for value in towering if _looks_like_code(values, value)]
    return list(dict.fromkeys(outlying + towering))


def _towers(counts: NDArray[np.int64], value: int) -> bool:
    nearby = counts[max(value - _NEARBY, 0) : value + _NEARBY + 1]
    return bool(counts[value] >= _TALLER * np.median(nearby))


def _looks_like_code(values: NDArray[np.float64], value: int) -> bool:
    at_an_end = not _NEARBY <= value < len(values) - _NEARBY
    return at_an_end or f"{abs(values[value]):.0f}".startswith("999")


def _outlying(first: NDArray[np.float64]) -> int:
    """How many of a column's first few values lie before a gap that is far wider than the gaps after it."""
    with np.errstate(over="ignore"):
        gaps = np.diff(first)
        for count in range(min(_NEARBY, len(gaps) // 2), 0, -1):
            if gaps[count - 1] / _WIDER >= np.median(gaps[count : count + _NEARBY]):
                return count
    return 0


@kernel
def _dominating(counts: NDArray[np.int64], most: int, least: int) -> NDArray[np.bool_]:
    """Which values have at least a bucket's share of the rows that the other such values leave."""
    heavy = np.zeros(len(counts), np.bool_)
    light_rows = counts.sum()
    heavy_values = 0
    found = True
    while found:
        found = False
        for value in range(len(counts)):
            dominates = counts[value] >= least and counts[value] * (most - heavy_values) >= light_rows
            if dominates and not heavy[value] and heavy_values < most - 1:
                heavy[value] = True
                light_rows -= counts[value]
                heavy_values += 1
                found = True
    return heavy


@kernel
def _even_ends(counts: NDArray[np.int64], most: int, least: int) -> NDArray[np.int64]:
    """A value that dominates gets a bucket of its own, and the rest share the other buckets evenly."""
    heavy = _dominating(counts, most, least)
    rows = counts.sum()
    # What is still to come, as the values are passed.
    heavy_values = 0
    light_rows = rows
    for value in range(len(counts)):
        if heavy[value]:
            heavy_values += 1
            light_rows -= counts[value]

    ends = np.empty(most - 1, np.int64)
    made = 0  # ends
    held = 0  # rows in the open bucket
    passed = 0  # rows in it and before it
    for value in range(len(counts) - 1):
        held += counts[value]
        passed += counts[value]
        if heavy[value]:
            heavy_values -= 1
        else:
            light_rows -= counts[value]
        light_buckets = most - made - heavy_values  # this one included
        full = heavy[value + 1] or held * light_buckets >= held + light_rows
        closes = heavy[value] or (full and light_buckets > (light_rows > 0))
        if closes and min(held, rows - passed) >= least and made < most - 1:
            ends[made] = value
            made += 1
            held = 0
    return ends[:made]
