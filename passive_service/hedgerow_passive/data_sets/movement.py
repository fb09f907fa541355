"""What moved between a snapshot and the table that is to follow it, beyond what an ordinary month brings.

Each function gives its findings as sentences, which name columns and counts but no id or value.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hedgerow_common.psi import digests
from hedgerow_common.storage.arrays import blocks
from hedgerow_common.tables.buckets.cuts import Cuts
from hedgerow_common.tables.values.columns import Kind
from hedgerow_common.tables.values.ids import digest_ids
from hedgerow_passive.data_sets.cut_table import CutTable
from hedgerow_passive.data_sets.loading import Load
from hedgerow_passive.data_sets.snapshots import Snapshot

Counts = NDArray[np.int64]

_MOST_GONE = 0.25
_LEAST_HISTORY = 0.05  # of the people of the snapshot that follows it
_MOST_BLANK_CHANGE = 0.2
_MOST_SHIFT = 0.35  # amounts that are a third higher shift by about 0.15, and amounts in cents by 0.5 or more
_VANISHED = 0.05  # of a share that a column had
_ENOUGH_ROWS = 20
_CHANCE = 2.0  # the Kolmogorov-Smirnov statistic passes this once in 1,500 times
_SAMPLE = 4_000  # people; digest order is random, so the first will do
_LEAST_RESPELLED = 3
_RESPELLINGS: dict[str, Callable[[str], list[str]]] = {
    "lost leading zeros": lambda one: ["0" * count + one for count in range(1, 13)],
    "gained leading zeros": lambda one: [one[count:] for count in range(1, len(one) - len(one.lstrip("0")) + 1)],
    "lost or gained a leading +": lambda one: [f"+{one}", one.removeprefix("+")],
    "changed their letter case": lambda one: [one.lower(), one.upper()],
}


class People:
    """Who is in the table, the snapshot or both."""

    def __init__(self, load: Load, old: Snapshot) -> None:
        self.load = load
        self.old = old
        self.old_row = digests.find(old.digests, load.ids)  # for each of the table's people, or -1
        self.stays = np.zeros(old.rows, np.bool_)  # for each of the snapshot's
        self.stays[self.old_row[self.old_row >= 0]] = True
        self.kept = int(self.stays.sum())

    def findings(self, is_history: bool) -> Iterator[str]:
        """History comes before the snapshot, so it is the table's people who should have stayed."""
        rows = len(self.load.ids)
        if not is_history and self.kept < (1 - _MOST_GONE) * self.old.rows:
            yield f"It keeps only {self.kept:,} of the {self.old.rows:,} people."
        if is_history and (self.kept < _MOST_GONE * rows or rows < _LEAST_HISTORY * self.old.rows):
            yield f"It has {rows:,} people, of whom {self.kept:,} are among the later {self.old.rows:,}."
        yield from self._respelled()

    def _respelled(self) -> Iterator[str]:
        """If only a tenth of ids begin with 0, losing it looks like ordinary turnover. But the same people left."""
        joined = np.flatnonzero(self.old_row < 0)
        if not len(joined):
            return
        sample = [one.strip() for one in self.load.table.ids.take(self.load.rows_of(joined[:_SAMPLE])).to_pylist()]
        gone = self.old.digests[~self.stays]
        for change, earlier_forms in _RESPELLINGS.items():
            forms = pa.chunked_array([[form for one in sample for form in earlier_forms(one)]], pa.string())
            found = np.count_nonzero(digests.find(gone, digest_ids(forms, self.load.id_rule)[0]) >= 0)
            if found >= _LEAST_RESPELLED:
                yield f"About {round(found * len(joined) / len(sample)):,} ids have {change}."


def column_findings(
    people: People, cuts: CutTable, before: Sequence[Sequence[int]], after: Sequence[Sequence[int]], is_history: bool
) -> Iterator[str]:
    """`before` and `after` have each column's rows in each bucket: the snapshot's, and the table's."""
    yield from _swapped(people, cuts)
    for column, old_counts, new_counts in zip(cuts.columns, before, after, strict=True):
        old, new = np.array(old_counts), np.array(new_counts)
        # "Other" is judged against the snapshot, so that slow growth since the cuts were made never stops a refresh.
        usual = replace(column.cuts, other_share=old[-1] / max(old[1:].sum(), 1))
        finding = replace(people.load.novelty[usual.name], cuts=usual).mismatch
        finding = finding or _blanks(old, new) or _shift(column.cuts, old[1:], new[1:], is_history)
        if finding:
            yield f"Column {column.cuts.name} {finding}."


def _blanks(old: Counts, new: Counts) -> str | None:
    then, now = old[0] / max(old.sum(), 1), new[0] / new.sum()
    moved = abs(now - then) > _MOST_BLANK_CHANGE + _by_chance(old, new) / 2
    if moved or _vanished(old, new, np.arange(len(old)) > 0):
        return f"is blank in {now:.0%} of rows, against {then:.0%} before"
    return None


def _shift(cuts: Cuts, old: Counts, new: Counts, is_history: bool) -> str | None:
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
    for then, now in (old, new), (old * uncommon, new * uncommon):
        if not then.any() or not now.any():
            continue
        gained = now / now.sum() - then / then.sum()
        shifts = {"to other categories": np.abs(gained).sum() / 2}
        if cuts.ordered:
            shifts = {"down": gained.cumsum().max(), "up": -gained.cumsum().min()}
        if cuts.kind == Kind.DATE:  # which move on with time
            del shifts["down" if is_history else "up"]
        for direction, shift in shifts.items():
            if shift > _MOST_SHIFT + _by_chance(then, now) / 2:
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


def _swapped(people: People, cuts: CutTable) -> Iterator[str]:
    """Two columns may be spread alike, so this looks at the same people: each column now follows the other's past.

    One direction alone is ordinary, as when this month's bill becomes last month's.
    """
    both = np.flatnonzero(people.old_row >= 0)[:_SAMPLE]
    if len(both) < _ENOUGH_ROWS:
        return
    columns, rows = [column.cuts for column in cuts.columns], people.load.rows_of(both)
    features = people.load.table.features
    new = np.array([_standardised(one, one.buckets(features[one.name].take(rows))) for one in columns])
    old = np.array(
        [_standardised(one, row[people.old_row[both]]) for one, row in zip(columns, people.old.buckets, strict=True)]
    )
    own = (new * old).sum(axis=1)
    follows = np.concatenate([(new[part] @ old.T).argmax(axis=1) for part in blocks(len(new), 1_000)])
    best = (new * old[follows]).sum(axis=1)
    is_plain = (best - own > (1 - own) / 2) & (best > 2 * _CHANCE / math.sqrt(len(both)))
    for first, second in enumerate(follows):
        if first < second and follows[second] == first and is_plain[first] and is_plain[second]:
            yield f"Columns {columns[first].name} and {columns[second].name} seem to have changed places."


def _standardised(cuts: Cuts, buckets: NDArray[np.uint8]) -> NDArray[np.float32]:
    """So that a dot product is a correlation. Categories go by name, since each column has a secret order."""
    ranks = np.arange(cuts.size, dtype=np.float32)
    ranks[1 + np.argsort(cuts.categories)] = np.arange(1, len(cuts.categories) + 1)
    centred: NDArray[np.float32] = ranks[buckets] - ranks[buckets].mean()
    return centred / max(float(np.linalg.norm(centred)), 1e-9)
