"""How many fits a peer may make of a data set in a week, and how often it may look up each person.

They go by the names of the peer and the data set, and by the person's id. So no restart, new certificate, new grant,
snapshot or cut table sets them back. Charge in a transaction, so that two requests cannot both spend the last.
"""

import numpy as np
from numpy.typing import NDArray

from hedgerow_common import clock
from hedgerow_common.errors import QuotaError
from hedgerow_common.psi import digests
from hedgerow_common.psi.digests import Digests
from hedgerow_passive.access.quota import Quota
from hedgerow_passive.store.cap_table import Account, CapTable, Shelf
from hedgerow_passive.store.keys import Keys

# People are kept on 1,024 shelves, by their digests' first bits. One lookup rewrites one shelf, and a table of millions
# rewrites each once.
_SHELF_SHIFT = np.uint64(54)


class Caps:
    def __init__(self, table: CapTable, keys: Keys) -> None:
        self._table = table
        self._key = keys.for_records()

    def fits_spent(self, peer: str, data_set: str) -> int:
        return self._table.fits(Account(peer, data_set, clock.monday()))

    def check_fits(self, quota: Quota, data_set: str, count: int) -> None:
        left = max(quota.weekly_fits - self.fits_spent(quota.peer, data_set), 0)
        if count > left:
            raise QuotaError(
                f"{quota.peer}'s fits of {data_set} have run out: this needs {count}, and {left} of "
                f"{quota.weekly_fits} are left. Train with `reuse_score=MODEL`, which needs none. The count resets at "
                f"{clock.monday(1)}T00:00Z; the passive party's operator can raise `weekly_fits`."
            )

    def charge_fits(self, quota: Quota, data_set: str, count: int) -> None:
        self.check_fits(quota, data_set, count)
        self._table.add_fits(Account(quota.peer, data_set, clock.monday()), count)

    def charge_lookups(self, quota: Quota, data_set: str, people: Digests, count: int) -> NDArray[np.bool_]:
        """Charges those of these ascending people who have so many left, and gives whether each did."""
        account = Account(quota.peer, data_set, clock.monday())
        marks = digests.keyed(self._key, people)[:, 0]
        numbers, starts = np.unique(people[:, 0] >> _SHELF_SHIFT, return_index=True)
        is_charged = []
        for number, on_shelf in zip(numbers.tolist(), np.split(marks, starts[1:]), strict=True):
            shelf = _with_room_for(self._table.shelf(account, number), on_shelf)
            positions = shelf.marks.searchsorted(on_shelf)
            is_charged.append(shelf.counts[positions] + count <= quota.weekly_lookups)
            shelf.counts[positions[is_charged[-1]]] += count
            self._table.put_shelf(account, number, shelf)
        return np.concatenate(is_charged)


def _with_room_for(shelf: Shelf, marks: NDArray[np.uint64]) -> Shelf:
    """A copy that has these people too."""
    is_new = shelf.marks.searchsorted(marks, "left") == shelf.marks.searchsorted(marks, "right")
    if not is_new.any():
        return Shelf(shelf.marks, shelf.counts.copy())
    new = np.sort(marks[is_new])
    positions = shelf.marks.searchsorted(new)
    return Shelf(np.insert(shelf.marks, positions, new), np.insert(shelf.counts, positions, 0))
