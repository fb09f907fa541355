"""Whom a model was trained on, kept as 64 bits of each id's digest, so that `evaluate` can leave them out."""

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.people import NOBODY, People

Marks = NDArray[np.uint64]  # ascending


def marks_of(customers: People, rows: NDArray[np.integer]) -> Marks:
    is_trained = np.zeros(len(customers.digests) + 1, np.bool_)  # the last is for blank ids
    is_trained[customers.of_row[rows]] = True
    return np.sort(customers.digests[is_trained[:NOBODY], 0])


def is_marked(marks: Marks, customers: People, rows: slice) -> NDArray[np.bool_]:
    person = customers.of_row[rows]
    has_id = person != NOBODY
    wanted = customers.digests[person[has_id], 0]
    found = np.zeros(len(person), np.bool_)
    found[has_id] = marks.searchsorted(wanted, "right") > marks.searchsorted(wanted, "left")
    return found
