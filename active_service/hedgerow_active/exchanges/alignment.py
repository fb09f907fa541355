"""Which of our rows one partner holds.

Three things are numbered here:
- a *row* is a position in our table or request;
- a *person* is a position among its distinct ids, which are in digest order;
- a *place* is a position among the people whom the partner holds, snapshot after snapshot. The partner's answers come
  in this order.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.holding import State, no_places
from hedgerow_active.exchanges.people import NOBODY, Days, People
from hedgerow_active.peers.descriptions import DataSetDescription, Snapshot
from hedgerow_active.peers.intersection import Membership
from hedgerow_active.peers.remote_data_set import RemoteDataSet
from hedgerow_active.values.description import SnapshotUse
from hedgerow_common.errors import ConflictError
from hedgerow_common.psi.cost import cheaper_than_oprf
from hedgerow_common.psi.digests import Digests
from hedgerow_common.storage.arrays import blocks, scratch

_CURRENT = Snapshot(id="", rows=0)  # whichever it is, for a live request, which has no time to ask


@dataclass(frozen=True)
class Match:
    """The people whom one snapshot holds, of those that it was asked about."""

    use: SnapshotUse
    people: Digests


@dataclass(frozen=True)
class Alignment:
    matches: list[Match]
    place_of_row: NDArray[np.int32]  # or a State
    erasures: int = 0  # the partner's count of them, when it was asked
    is_by_date: bool = False

    @property
    def places(self) -> int:
        return sum(len(match.people) for match in self.matches)


def align(data_set: RemoteDataSet, people: People, days: Days | None, last_training_day: str = "") -> Alignment:
    """With `days`, each row is looked for in the latest snapshot on or before its day; without, in the current one.

    If `last_training_day` is given, and no row up to then would get a snapshot, all get the current one.
    """
    if data_set.is_live:
        return _in_one_snapshot(data_set, None, people)
    description = data_set.describe()
    if days is None or (
        last_training_day and not _reaches_back_to(description, days[days <= np.datetime64(last_training_day)])
    ):
        return _in_one_snapshot(data_set, description, people)
    return _by_date(data_set, description, people, days)


def confirm(data_set: RemoteDataSet, alignment: Alignment) -> None:
    """Fail if the partner has withdrawn the grant, or erased any of these people, since the alignment."""
    description = data_set.describe()
    if description.erasures == alignment.erasures:
        return
    by_day = {snapshot.as_of: snapshot for snapshot in description.snapshots}
    for match in alignment.matches:
        snapshot = by_day.get(match.use.as_of, description.current)
        if len(match.people) and not data_set.intersect(match.people, snapshot).is_held.all():
            raise ConflictError(f"{data_set.partner.name} has just erased some of these people. Run it again.")


def _reaches_back_to(description: DataSetDescription, days: Days) -> bool:
    oldest = description.snapshots[0].as_of
    return bool(oldest and (days >= np.datetime64(oldest)).any())


def _in_one_snapshot(data_set: RemoteDataSet, description: DataSetDescription | None, people: People) -> Alignment:
    rows = len(people.of_row)
    erasures = 0
    snapshot = _CURRENT
    if description:
        erasures = description.erasures
        snapshot = description.current
    if not len(people.digests):
        return Alignment([], no_places(people, State.BLANK_ID), erasures)

    membership = _ask(data_set, description, snapshot, people.digests)
    place_of_person = _places(membership.is_held, first=0)
    place_of_row = scratch((rows,), np.int32)
    for part in blocks(rows):
        place_of_row[part] = place_of_person[people.of_row[part]]
    return Alignment([_match(snapshot, people.digests, membership)], place_of_row, erasures)


def _by_date(data_set: RemoteDataSet, description: DataSetDescription, people: People, days: Days) -> Alignment:
    dated = [snapshot for snapshot in description.snapshots if snapshot.as_of]
    if not dated:
        raise ConflictError(
            f"{data_set.partner.name} has no dated snapshot, so `date` would match nothing. Its operator loads them "
            "with `hedgerow dataset update` and `as_of=DATE`."
        )
    snapshot_days = np.array([snapshot.as_of for snapshot in dated], "datetime64[D]")
    snapshot_of_row = np.searchsorted(snapshot_days, days, side="right") - 1
    can_match = (people.of_row != NOBODY) & ~np.isnat(days)

    matches = []
    place_of_row = no_places(people, State.NO_SNAPSHOT)
    places_taken = 0
    for number, snapshot in enumerate(dated):
        rows = can_match & (snapshot_of_row == number)
        persons, asked_of_row = np.unique(people.of_row[rows], return_inverse=True)
        if not len(persons):
            continue
        asked = people.digests[persons]
        membership = _ask(data_set, description, snapshot, asked)
        place_of_row[rows] = _places(membership.is_held, first=places_taken)[asked_of_row]
        matches.append(_match(snapshot, asked, membership))
        places_taken += matches[-1].use.held
    return Alignment(matches, place_of_row, description.erasures, is_by_date=True)


def _ask(
    data_set: RemoteDataSet, description: DataSetDescription | None, snapshot: Snapshot, asked: Digests
) -> Membership:
    """By the cheaper of the protocols that the snapshot allows."""
    if description is None:
        return data_set.look_up(asked)
    has_tags = description.tags_version and snapshot == description.current
    if has_tags and not cheaper_than_oprf(len(asked), snapshot.rows, data_set.has_stored_tags):
        return data_set.look_up(asked, snapshot.id)
    return data_set.intersect(asked, snapshot)


def _places(is_held: NDArray[np.bool_], first: int) -> NDArray[np.int32]:
    """Each asked person's place, counting from `first`. One more ends it, so that NOBODY indexes BLANK_ID."""
    places = scratch((len(is_held) + 1,), np.int32)
    places[:] = State.NOT_HELD.value
    places[NOBODY] = State.BLANK_ID.value
    for part in blocks(len(is_held)):
        (held,) = is_held[part].nonzero()
        places[part][held] = np.arange(first, first + len(held))
        first += len(held)
    return places


def _match(snapshot: Snapshot, asked: Digests, membership: Membership) -> Match:
    held = scratch((int(np.count_nonzero(membership.is_held)), 2), np.uint64)
    count = 0
    for part in blocks(len(asked)):
        of_part = asked[part].compress(membership.is_held[part], axis=0)
        held[count : count + len(of_part)] = of_part
        count += len(of_part)
    use = SnapshotUse(membership.snapshot, snapshot.as_of, snapshot.rows, tested=len(asked), held=count)
    return Match(use, held)
