"""One partner's part in a job or request: which rows it holds, and their buckets."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.holding import Holding
from hedgerow_active.peers import intersection
from hedgerow_active.peers.descriptions import describe
from hedgerow_active.peers.links import Link
from hedgerow_active.peers.questions import Listing
from hedgerow_active.peers.retries import Patience
from hedgerow_active.peers.tag_cache import store_for
from hedgerow_common import limits
from hedgerow_common.errors import ConflictError, LimitError, ProtocolError, StaleError
from hedgerow_common.psi.cost import cheaper_than_oprf
from hedgerow_common.psi.digests import Digests
from hedgerow_common.storage.arrays import blocks, scratch
from hedgerow_common.v1.model_service_pb2 import Partner, SnapshotUse
from hedgerow_common.v1.split_service_pb2 import DescribeDataSetResponse, Selection, Snapshot

Days = NDArray[np.datetime64]
_RESTARTS = 3


@dataclass(frozen=True)
class Asking:
    """How a job or request asks its partners."""

    rpc: str
    per_node: bool
    patience: Patience
    request_id: str
    online: bool = False  # go straight to the OPRF, without a description
    days: Days | None = None  # each row's date, to choose its snapshot
    least_people: int = 0  # a partner that holds fewer is told of none


@dataclass(frozen=True)
class _Held:
    use: SnapshotUse
    people: Digests


class Share:
    """`consult` fills in the holding. Under per-node it leaves out the buckets, and `listing` takes the questions."""

    def __init__(self, link: Link, holding: Holding, sizes: NDArray[np.int32], asking: Asking) -> None:
        self.link = link
        self.holding = holding
        self.listing: Listing | None = None
        self._sizes = sizes
        self._asking = asking
        self._patience = asking.patience
        self._held: list[_Held] = []
        self._erasures = 0

    def consult(self) -> None:
        """If the partner swaps its snapshot meanwhile, start again, so that all answers come from one."""
        with blamed(self.link):
            for _ in range(_RESTARTS):
                with suppress(StaleError):
                    self._consult()
                    return
            self._consult()

    def _consult(self) -> None:
        started = time.perf_counter()
        self._held, self.holding.position[:] = [], -1
        for snapshot, rows, tags_ready in self._plan():
            self._align(snapshot, rows, tags_ready)
        aligned = time.perf_counter()
        self.holding.snapshots = [held.use for held in self._held]
        if sum(len(held.people) for held in self._held) < self._asking.least_people:
            return
        listings = [self._listing(held) for held in self._held if len(held.people)]
        if self._asking.per_node:
            self.listing = listings[0] if listings else None
        elif listings:
            roots = []
            for listing in listings:
                roots.append(listing.root())
                listing.close()
            self.holding.buckets = roots[0] if len(roots) == 1 else _side_by_side(roots)
        self.holding.seconds = {"align": aligned - started, "exchange": time.perf_counter() - aligned}

    def _plan(self) -> Iterator[tuple[Snapshot, NDArray[np.bool_] | None, bool]]:
        """Each snapshot to ask, the rows to ask it about if not all, and whether it has tags."""
        days = self._asking.days
        if self._asking.online:
            yield Snapshot(), None, True
            return
        description = self._describe()
        self._erasures, current = description.erasures, description.snapshots[-1]
        if days is None:
            yield current, None, bool(description.tags_version)
            return
        dated = [snapshot for snapshot in description.snapshots if snapshot.as_of]
        if not dated:
            raise ConflictError(
                f"{self.holding.name} has no dated snapshot, so --date would match nothing. Its operator loads them "
                "with `hedgerow dataset update --as-of DATE`."
            )
        chosen = np.searchsorted(np.array([s.as_of for s in dated], "datetime64[D]"), days, side="right") - 1
        for number, snapshot in enumerate(dated):
            tags_ready = bool(description.tags_version) and snapshot.id == current.id
            yield snapshot, ~self.holding.blank(slice(None)) & ~np.isnat(days) & (chosen == number), tags_ready

    def _align(self, snapshot: Snapshot, rows: NDArray[np.bool_] | None, tags_ready: bool) -> None:
        everyone, of_row = self.holding.people
        if rows is None:
            people = everyone
        else:
            asked = np.unique(of_row[rows])
            people = everyone[asked]
        if not len(people):
            return
        found, snapshot_id = self._intersect(snapshot, people, tags_ready)
        # One place more, which stays -1 for the rows with a blank id.
        places, held = scratch((len(people) + 1,), np.int32), scratch((int(found.sum()), 2), np.uint64)
        places[:], before, count = -1, sum(len(earlier.people) for earlier in self._held), 0
        for part in blocks(len(people)):
            (these,) = found[part].nonzero()
            places[part][these] = np.arange(before + count, before + count + len(these))
            held[count : count + len(these)] = people[part].take(these, axis=0)
            count += len(these)
        if rows is None:
            for part in blocks(len(of_row)):
                self.holding.position[part] = places[of_row[part]]
        else:
            self.holding.position[rows] = places[np.searchsorted(asked, of_row[rows])]
        use = SnapshotUse(id=snapshot_id, as_of=snapshot.as_of, rows=snapshot.rows, tested=len(people), held=count)
        self._held.append(_Held(use, held))

    def _intersect(self, snapshot: Snapshot, people: Digests, tags_ready: bool) -> tuple[NDArray[np.bool_], str]:
        link, selection, patience = self.link, self._selection(snapshot.id), self._patience
        if self._asking.online or (
            tags_ready and not cheaper_than_oprf(len(people), snapshot.rows, store_for(link, selection).has_any)
        ):
            return patience.attempt(link, lambda: intersection.by_oprf(link, selection, people, patience))
        found = [
            patience.attempt(
                link, partial(intersection.in_bulk, link, selection, people[part], snapshot.rows, patience)
            )
            for part in blocks(len(people), limits.MAX_BULK_IDS)
        ]
        return np.concatenate(found), snapshot.id

    def confirm(self) -> None:
        """Fail if the partner has withdrawn the grant, or erased any of these people, since it was consulted."""
        self.close()  # a partner that is draining waits for open streams, and takes no new call meanwhile
        with blamed(self.link):
            description = self._describe()
            if description.erasures == self._erasures:
                return
            by_day = {snapshot.as_of: snapshot for snapshot in description.snapshots}
            for held in self._held:
                snapshot = by_day.get(held.use.as_of, description.snapshots[-1])
                if len(held.people) and not self._intersect(snapshot, held.people, False)[0].all():
                    raise ConflictError(f"{self.holding.name} has just erased some of these people. Run it again.")

    def close(self) -> None:
        if self.listing:
            self.listing.close()

    def _describe(self) -> DescribeDataSetResponse:
        return self._patience.attempt(
            self.link, lambda: describe(self.link, self._selection(), self._patience.seconds())
        )

    def _listing(self, held: _Held) -> Listing:
        return Listing(
            self.link, self._asking.rpc, self._selection(held.use.id), held.people, self._sizes, self._patience
        )

    def _selection(self, snapshot: str = "") -> Selection:
        selection = selection_of(self.holding.partner, self._asking.request_id, snapshot)
        selection.bulk = self.link.is_bulk
        return selection


def _side_by_side(roots: list[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    return np.concatenate(roots, axis=1, out=scratch((len(roots[0]), sum(root.shape[1] for root in roots)), np.uint8))


def selection_of(partner: Partner, request_id: str, snapshot: str = "") -> Selection:
    return Selection(
        data_set=partner.data_set,
        cut_table=partner.cut_table,
        snapshot=snapshot,
        columns=partner.columns,
        request_id=request_id,
    )


@contextmanager
def blamed(link: Link) -> Iterator[None]:
    """Name the partner in a fault that we found in its answers."""
    try:
        yield
    except (ProtocolError, LimitError) as error:
        if str(error).startswith(f"{link.peer.name}: "):
            raise
        fault = "broke the protocol" if isinstance(error, ProtocolError) else "is past a limit"
        raise type(error)(f"{link.peer.name} {fault}. {error}") from None
