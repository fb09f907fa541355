"""What one partner has answered about a table or request."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.people import NOBODY, People
from hedgerow_active.values.description import Partner, SnapshotUse


@dataclass(frozen=True)
class Holding:
    """`alignment.py` says what a place is."""

    partner: Partner
    people: People  # ours, under its id rule
    place_of_row: NDArray[np.int32]  # negative for a row that it does not hold
    buckets: NDArray[np.uint8]  # (columns, places); with no places, if the exchange has not fetched them
    snapshots: tuple[SnapshotUse, ...] = ()
    seconds: Mapping[str, float] = field(default_factory=dict)  # for each stage

    def is_blank(self, rows: slice = slice(None)) -> NDArray[np.bool_]:
        return np.asarray(self.people.of_row[rows] == NOBODY)


def no_buckets(partner: Partner) -> NDArray[np.uint8]:
    return np.empty((len(partner.columns), 0), np.uint8)
