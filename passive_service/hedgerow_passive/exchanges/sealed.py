"""The two answers that a sealed grant allows. Each is charged before any of it is given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from hedgerow_common import limits
from hedgerow_common.errors import LimitError, ProtocolError
from hedgerow_common.psi import base_ot
from hedgerow_common.psi.frames import Receive
from hedgerow_common.rpc import parts
from hedgerow_common.sealed import noise, sums, terms, totals, transfers
from hedgerow_passive.access.authorisation import Selection
from hedgerow_passive.access.peer_request import PeerRequest
from hedgerow_passive.data_sets.aggregates import Aggregates
from hedgerow_passive.exchanges.listing import Listing


@dataclass(frozen=True)
class Fit:
    """What a peer asks for besides its listing, in its own words."""

    snapshots: Sequence[str]
    snapshot_of_row: NDArray[np.int32]  # each within `snapshots`
    scores: int
    offer: bytes


class LookupSession:
    """The transfers of one stream, which all its lists go on with. `offer` is to be sent first."""

    def __init__(self) -> None:
        self._offerer = base_ot.Offerer()
        self._receiver: transfers.Receiver | None = None
        self.offer = self._offerer.offer

    def begin(self, reply: bytes) -> None:
        if self._receiver:
            raise ProtocolError("A list begins with a selection.")
        self._receiver = transfers.Receiver(self._offerer, lambda: reply)

    @property
    def receiver(self) -> transfers.Receiver:
        if self._receiver is None:
            raise ProtocolError("The base OT replies come before the first list.")
        return self._receiver


class SealedAnswers:
    """Each gives our frames. `receive` gives the peer's."""

    def __init__(self, aggregates: Aggregates) -> None:
        self._aggregates = aggregates

    def fit(self, request: PeerRequest, listing: Listing, asked: Fit, receive: Receive) -> Iterator[bytes]:
        _check_size(listing, asked.scores)
        if not terms.LEAST_PEOPLE <= len(listing.people) <= terms.MOST_PEOPLE:
            raise LimitError(f"A fit has from {terms.LEAST_PEOPLE:,} to {terms.MOST_PEOPLE:,} people.")
        session = transfers.Sender(lambda: asked.offer)
        buckets = self._buckets_by_snapshot(request, listing, asked)
        request.spend_on_fits(listing.access, listing.people, asked.scores)

        columns = listing.columns.tolist()
        starts = np.cumulative_sum(self._aggregates.sizes(listing.access.cut_table, columns), include_initial=True)
        width = int(starts[-1])
        positions = (buckets.T + starts[:-1]).astype(np.uint16, order="C")
        counts = np.bincount(positions.ravel(), minlength=width) + noise.gaussian(terms.COUNT_NOISE, width)
        pairs = self._aggregates.pair_counts(listing.access.cut_table, columns)

        def of_each_score() -> Iterator[bytes]:
            for _ in range(asked.scores):
                yield from sums.answer(session, positions, noise.gaussian(terms.SUM_NOISE, width), receive)

        frames = chain([session.reply, counts.astype("<i4").tobytes()], parts.pieces(pairs), of_each_score())
        count = 2 + parts.piece_count(pairs) + asked.scores * sums.frames_in_answer(len(positions), width)
        return listing.confirming(request, frames, count)

    def look_up(
        self, request: PeerRequest, listing: Listing, scores: int, session: transfers.Receiver, receive: Receive
    ) -> Iterator[bytes]:
        _check_size(listing, scores)
        rows = listing.rows_in(request, listing.snapshot, listing.people)
        is_served = request.spend_on_lookups(listing.access, listing.people, scores)
        buckets = self._aggregates.buckets(listing.snapshot, rows[is_served], listing.columns.tolist())

        flags = np.packbits(is_served, bitorder="little")
        frames = chain(parts.pieces(flags), totals.answer(session, buckets, scores, receive))
        count = parts.piece_count(flags) + totals.frames_in_answer(buckets.shape[1] * scores, len(buckets))
        return listing.confirming(request, frames, count)

    def _buckets_by_snapshot(self, request: PeerRequest, listing: Listing, asked: Fit) -> NDArray[np.uint8]:
        """(columns, people), each person's from their own snapshot."""
        if len(asked.snapshot_of_row) != len(listing.people) or len(asked.snapshots) > len(listing.access.snapshots):
            raise ProtocolError("Each row of a fit needs one of the data set's snapshots.")
        snapshots = [request.snapshot(listing.access, Selection(snapshot=name)) for name in asked.snapshots]
        request.record.snapshot = ",".join(snapshot.id for snapshot in snapshots)
        # Every refusal that costs nothing comes first. After this one, it would tell that all these people are held.
        request.check_fits(listing.access, len(listing.people), asked.scores)

        buckets = np.empty((len(listing.columns), len(listing.people)), np.uint8)
        for number, snapshot in enumerate(snapshots):
            is_in = asked.snapshot_of_row == number
            rows = listing.rows_in(request, snapshot, listing.people[is_in])
            buckets[:, is_in] = self._aggregates.buckets(snapshot, rows, listing.columns.tolist())
        return buckets


def _check_size(listing: Listing, scores: int) -> None:
    if len(listing.columns) > terms.MOST_COLUMNS or not 1 <= scores < limits.MAX_CLASSES:
        raise LimitError(
            f"A sealed request has at most {terms.MOST_COLUMNS} columns, and 1 to {limits.MAX_CLASSES - 1} scores."
        )
