"""How columns differ between a snapshot and a new table, beyond what an ordinary month brings.

Findings are sentences, which name columns and counts but no id or value.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.storage.arrays import blocks
from hedgerow_common.tables.buckets.cuts import Cuts
from hedgerow_common.tables.buckets.novelty import Novelty
from hedgerow_common.tables.values.columns import Kind
from hedgerow_passive.data_sets.cut_table import CutTable
from hedgerow_passive.data_sets.load import Load
from hedgerow_passive.data_sets.turnover import SAMPLE, Turnover
from hedgerow_passive.store.snapshot_table import BucketCounts

Counts = NDArray[np.int64]  # one column's rows in each bucket: blanks first, and for text "other" last

_MOST_BLANK_CHANGE = 0.2
_MOST_SHIFT = 0.35  # amounts that are a third higher shift by about 0.15, and amounts in cents by 0.5 or more
_VANISHED = 0.05  # of a share that a column had
_ENOUGH_ROWS = 20
_CHANCE = 2.0  # the Kolmogorov-Smirnov statistic passes this once in 1,500 times


def findings(turnover: Turnover, cuts: CutTable, before: BucketCounts, after: BucketCounts) -> Iterator[str]:
    """`before` has the snapshot's counts, and `after` the table's, whose buckets must have been written."""
    yield from _swapped(turnover, cuts)
    direction_of_time = "down" if turnover.is_history else "up"
    for column, old_counts, new_counts in zip(cuts.columns, before, after, strict=True):
        old = np.array(old_counts)
        new = np.array(new_counts)
        finding = (
            _mismatch(turnover.load.novelty[column.cuts.name], old)
            or _blanks(old, new)
            or _shift(column.cuts, old[1:], new[1:], direction_of_time)
        )
        if finding:
            yield f"Column {column.cuts.name} {finding}."


def more_in_other(load: Load) -> list[str]:
    """Only the frequent categories are stored, so new values show as more rows in "other" than there were."""
    return [
        f'Column {name} has {column.new:,} values outside its categories, which go to "other": '
        f"{column.new / column.filled:.1%}, against {column.cuts.other_share:.1%} when it was cut."
        for name, column in load.novelty.items()
        if column.cuts.categories and column.new > 2 * column.cuts.other_share * column.filled
    ]


def _mismatch(novelty: Novelty, old: Counts) -> str | None:
    # "Other" is judged against the snapshot, so that slow growth since the cuts were made never stops a refresh.
    usual = replace(novelty.cuts, other_share=old[-1] / max(old[1:].sum(), 1))
    return replace(novelty, cuts=usual).mismatch


def _blanks(old: Counts, new: Counts) -> str | None:
    old_share = old[0] / max(old.sum(), 1)
    new_share = new[0] / new.sum()
    moved = abs(new_share - old_share) > _MOST_BLANK_CHANGE + _by_chance(old, new) / 2
    filled = np.arange(len(old)) > 0
    if moved or _vanished(old, new, filled):
        return f"is blank in {new_share:.0%} of rows, against {old_share:.0%} before"
    return None


def _shift(cuts: Cuts, old: Counts, new: Counts, direction_of_time: str) -> str | None:
    """Of the filled rows; and again without the commonest bucket, since zeros stay zeros in any unit."""
    if not old.any() or not new.any():
        return None
    uncommon = np.arange(len(old)) != old.argmax()
    if cuts.kind != Kind.DATE and _vanished(old, new, uncommon):
        return (
            f"has {new.max() / new.sum():.0%} of its values in one bucket, against {old.max() / old.sum():.0%} before"
        )
    if not cuts.ordered and _renamed(old, new):
        return "has lost a category, and has as many unknown values in its place"
    of_all = _moved(cuts, old, new, direction_of_time)
    return of_all or _moved(cuts, old * uncommon, new * uncommon, direction_of_time)


def _moved(cuts: Cuts, old: Counts, new: Counts, direction_of_time: str) -> str | None:
    if not old.any() or not new.any():
        return None
    gained = new / new.sum() - old / old.sum()
    if cuts.ordered:
        shifts = {"down": gained.cumsum().max(), "up": -gained.cumsum().min()}
    else:
        shifts = {"to other categories": np.abs(gained).sum() / 2}
    if cuts.kind == Kind.DATE:  # which move on with time
        del shifts[direction_of_time]
    for direction, shift in shifts.items():
        if shift > _MOST_SHIFT + _by_chance(old, new) / 2:
            return f"has moved {direction}, by {shift:.0%} of its values"
    return None


def _renamed(old: Counts, new: Counts) -> bool:
    """Whether a category has vanished, and "other" has gained most of its share."""
    gained = new[-1] / new.sum() - old[-1] / old.sum()
    categories = np.arange(len(old))
    return any(
        _vanished(old, new, categories == category) and gained > old[category] / old.sum() / 2
        for category in categories[:-1]
    )


def _vanished(old: Counts, new: Counts, buckets: NDArray[np.bool_]) -> bool:
    """Whether these buckets should have had many rows, and have next to none."""
    expected = old[buckets].sum() / max(old.sum(), 1) * new.sum()
    return bool(expected >= _ENOUGH_ROWS and new[buckets].sum() < _VANISHED * expected)


def _by_chance(old: Counts, new: Counts) -> float:
    return _CHANCE * math.sqrt(1 / max(old.sum(), 1) + 1 / new.sum())


def _swapped(turnover: Turnover, cut_table: CutTable) -> Iterator[str]:
    """Two columns may be spread alike, so this looks at the same people: each column follows the other's past.

    One direction alone is ordinary, as when this month's bill becomes last month's.
    """
    in_both = np.flatnonzero(turnover.old_row >= 0)[:SAMPLE]
    if len(in_both) < _ENOUGH_ROWS:
        return
    columns = [column.cuts for column in cut_table.columns]
    features = turnover.load.table.features
    new_rows = turnover.load.rows_of(in_both)
    old_rows = turnover.old_row[in_both]
    # Both are (columns, people).
    new = np.array([_standardised(cuts, cuts.buckets(features[cuts.name].take(new_rows))) for cuts in columns])
    old = np.array(
        [_standardised(cuts, buckets[old_rows]) for cuts, buckets in zip(columns, turnover.old.buckets, strict=True)]
    )
    # For each new column: its correlation with its own past, the old column that it is most like, and how much.
    own = (new * old).sum(axis=1)
    follows = np.concatenate([(new[block] @ old.T).argmax(axis=1) for block in blocks(len(new), 1_000)])
    best = (new * old[follows]).sum(axis=1)
    is_plain = (best - own > (1 - own) / 2) & (best > 2 * _CHANCE / math.sqrt(len(in_both)))
    for first, second in enumerate(follows):
        if first < second and follows[second] == first and is_plain[first] and is_plain[second]:
            yield f"Columns {columns[first].name} and {columns[second].name} seem to have changed places."


def _standardised(cuts: Cuts, buckets: NDArray[np.uint8]) -> NDArray[np.float32]:
    """So that a dot product is a correlation. Categories go by name, since each column has a secret order."""
    ranks = np.arange(cuts.size, dtype=np.float32)
    ranks[1 + np.argsort(cuts.categories)] = np.arange(1, len(cuts.categories) + 1)
    centred: NDArray[np.float32] = ranks[buckets] - ranks[buckets].mean()
    return centred / max(float(np.linalg.norm(centred)), 1e-9)
