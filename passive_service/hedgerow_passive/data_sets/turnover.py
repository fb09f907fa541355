"""Who joins and who leaves between a snapshot and a new table, and whether that is more than an ordinary month brings.

Findings are sentences, which name counts but no id.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from hedgerow_common.psi import digests
from hedgerow_common.tables.values.ids import digest_ids
from hedgerow_passive.data_sets.dating import Dating
from hedgerow_passive.data_sets.load import Load
from hedgerow_passive.data_sets.snapshots import Snapshot

SAMPLE = 4_000  # people; digest order is random, so the first will do

_MOST_GONE = 0.25
_LEAST_HISTORY = 0.05  # of the people of the snapshot that follows it
_LEAST_RESPELLED = 3
# For each change, the forms that an id may have had before it.
_RESPELLINGS: dict[str, Callable[[str], list[str]]] = {
    "lost leading zeros": lambda one: ["0" * count + one for count in range(1, 13)],
    "gained leading zeros": lambda one: [one[count:] for count in range(1, len(one) - len(one.lstrip("0")) + 1)],
    "lost or gained a leading +": lambda one: [f"+{one}", one.removeprefix("+")],
    "changed their letter case": lambda one: [one.lower(), one.upper()],
}


class Turnover:
    """Who is in the table, the snapshot or both."""

    def __init__(self, load: Load, old: Snapshot, dating: Dating) -> None:
        self.load = load
        self.old = old
        self.is_history = dating.precedes(old)
        self.old_row = digests.find(old.digests, load.ids)  # for each of the table's people, or -1
        self.stays = np.zeros(old.rows, np.bool_)  # for each of the snapshot's
        self.stays[self.old_row[self.old_row >= 0]] = True
        self.kept = int(self.stays.sum())
        self.joined = len(load.ids) - self.kept
        self.left = old.rows - self.kept

    def findings(self) -> Iterator[str]:
        rows = len(self.load.ids)
        if self.is_history:
            # History comes before the snapshot, so it is the table's people who should have stayed.
            if self.kept < _MOST_GONE * rows or rows < _LEAST_HISTORY * self.old.rows:
                yield f"It has {rows:,} people, of whom {self.kept:,} are among the later {self.old.rows:,}."
        elif self.kept < (1 - _MOST_GONE) * self.old.rows:
            yield f"It keeps only {self.kept:,} of the {self.old.rows:,} people."
        yield from self._respelled()

    def _respelled(self) -> Iterator[str]:
        """If only a tenth of ids begin with 0, losing it looks like ordinary turnover. But the same people left."""
        if not self.joined:
            return
        rows = self.load.rows_of(np.flatnonzero(self.old_row < 0)[:SAMPLE])
        sample = [one.strip() for one in self.load.table.ids.take(rows).to_pylist()]
        gone = self.old.digests[~self.stays]
        for change, earlier_forms in _RESPELLINGS.items():
            forms = pa.chunked_array([[form for one in sample for form in earlier_forms(one)]], pa.string())
            earlier_ids, _ = digest_ids(forms, self.load.id_rule)
            found = np.count_nonzero(digests.find(gone, earlier_ids) >= 0)
            if found >= _LEAST_RESPELLED:
                yield f"About {round(found * self.joined / len(sample)):,} ids have {change}."
