"""What one partner has answered about a table or request."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.people import NOBODY, People
from hedgerow_active.values.description import Partner, SnapshotUse
from hedgerow_common.storage.arrays import blocks, scratch


class State(IntEnum):
    """What a partner has said about a row. A row that it does not hold has its state in place of a place."""

    HELD = 0
    NOT_HELD = -1  # it answered that it lacks the id, which is itself a signal. After this one, nothing is known
    BLANK_ID = -2
    NO_SNAPSHOT = -3  # the row has no date, or is older than every snapshot
    SILENT = -4
    CAPPED = -5  # it holds the person, whose sealed lookups have run out for the week


@dataclass(frozen=True)
class Holding:
    """`alignment.py` says what a place is."""

    partner: Partner
    people: People  # ours, under its id rule
    place_of_row: NDArray[np.int32]  # or a State
    buckets: NDArray[np.uint8]  # (columns, places); with no places, if the exchange has not fetched them
    snapshots: tuple[SnapshotUse, ...] = ()
    seconds: Mapping[str, float] = field(default_factory=dict)  # for each stage

    @property
    def count(self) -> int:
        """Of the rows that it holds."""
        return int(np.count_nonzero(self.place_of_row >= 0))

    def is_blank(self, rows: slice = slice(None)) -> NDArray[np.bool_]:
        return np.asarray(self.people.of_row[rows] == NOBODY)

    @property
    def too_old(self) -> int:
        """The rows for which it has no snapshot."""
        return int(np.count_nonzero(self.place_of_row == State.NO_SNAPSHOT))

    @property
    def capped(self) -> int:
        return int(np.count_nonzero(self.place_of_row == State.CAPPED))

    @property
    def rate(self) -> float:
        """The share of the other rows that it holds."""
        return (self.count + self.capped) / max(len(self.place_of_row) - self.too_old, 1)

    def shuffled(self, random: np.random.Generator) -> "Holding":
        """The same people and buckets, but each has those of another who is in just the same snapshots.

        It is the same other in each, since trees can recognise a returning customer by any columns that stay the same.
        """
        sizes = [snapshot.held for snapshot in self.partner.snapshots]
        snapshot = np.repeat(np.arange(len(sizes)), sizes)  # these two are by place
        person = np.empty(len(snapshot), np.int32)
        is_held = self.place_of_row >= 0
        person[self.place_of_row[is_held]] = self.people.of_row[is_held]

        group = np.zeros(len(self.people.digests), np.uint64)  # by person: a sum of one mark for each of its snapshots
        np.add.at(group, person, random.integers(2**64, size=len(sizes), dtype=np.uint64)[snapshot])
        draw = random.random(len(group))
        donor = np.empty(len(snapshot), np.intp)
        donor[np.lexsort((person, group[person], snapshot))] = np.lexsort((draw[person], group[person], snapshot))
        return replace(self, buckets=self.buckets.take(donor, axis=1))


def no_buckets(partner: Partner) -> NDArray[np.uint8]:
    return np.empty((partner.width, 0), np.uint8)


def no_places(people: People, state: State) -> NDArray[np.int32]:
    """This state for each row that has an id."""
    place_of_row = scratch((len(people.of_row),), np.int32)
    for part in blocks(len(place_of_row)):
        place_of_row[part] = np.where(people.of_row[part] == NOBODY, State.BLANK_ID, state)
    return place_of_row
