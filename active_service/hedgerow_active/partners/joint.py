"""All parties' columns side by side: ours first, then each partner's. Partners are asked in parallel."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.partners.link import Links
from hedgerow_active.partners.people import People
from hedgerow_active.partners.share import Asking, Share, blamed
from hedgerow_active.trees.levels import NodeInfo
from hedgerow_active.trees.walk import Branches
from hedgerow_common import nodes
from hedgerow_common.errors import UnavailableError
from hedgerow_common.id_rules import IdRule
from hedgerow_common.v1.model_service_pb2 import Partner

Item = TypeVar("Item")
Result = TypeVar("Result")
Rows = NDArray[np.integer]

_POOL = ThreadPoolExecutor(256)


def in_parallel(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The first runs on this thread. All finish before any failure is raised."""
    others = [_POOL.submit(function, item) for item in items[1:]]
    try:
        first = [function(item) for item in items[:1]]
    finally:
        for future in others:
            future.exception()
    return first + [future.result() for future in others]


class Joint:
    def __init__(self, shares: Sequence[Share], own_columns: int) -> None:
        self.shares = shares
        self.outages: dict[str, str] = {}
        self._starts = np.cumsum([own_columns, *(len(share.sizes) for share in shares)])

    @property
    def snapshots(self) -> dict[str, str]:
        """For each partner that answered, the latest snapshot that it answered from."""
        answered = [share for share in self.shares if share.snapshots and share.name not in self.outages]
        return {share.name: share.snapshots[-1].id for share in answered}

    def refused(self, rows: slice) -> NDArray[np.bool_]:
        """Rows that a partner which answered does not hold."""
        lacking = np.zeros(len(self.shares[0].position[rows]), np.bool_)
        for share in self.shares:
            lacking |= share.blank(rows) if share.name in self.outages else share.position[rows] < 0
        return lacking

    def buckets(self, own: NDArray[np.uint8], rows: Rows) -> NDArray[np.uint8]:
        """Every column's buckets for some matched rows; `own` has ours for the same rows."""
        joined = np.empty((self._starts[-1], len(rows)), np.uint8)
        joined[: len(own)] = own
        for share, start in zip(self.shares, self._starts, strict=False):
            count = len(share.sizes)
            joined[start : start + count] = nodes.root(share.buckets, share.position[rows], np.arange(count))
        return joined

    def rows_in_bucket(self, column: int, bucket: int) -> NDArray[np.bool_] | None:
        """Whether each row is in this bucket of a partner's column, or None if no row is known to be."""
        party = bisect_right(self._starts, column) - 1
        share = self.shares[party]
        people = share.buckets[column - self._starts[party]] == bucket
        if not people.any():
            return None
        return np.append(people, False)[share.position]  # the last is for the rows that it does not hold

    def fetch_roots(self) -> None:
        """Under per-node, ask about the root node too."""

        def fetch(share: Share) -> None:
            with blamed(share.link):
                if share.listing:
                    share.buckets = share.listing.root()

        in_parallel(fetch, self.shares)

    def split_sets(self, own: NDArray[np.uint8], rows: Rows, asked: NodeInfo) -> NDArray[np.uint8]:
        """Node info about positions in `rows`, answered by whichever party has each column."""
        node_of = np.repeat(np.arange(len(asked.row_counts)), asked.column_counts)
        party_of = np.searchsorted(self._starts, asked.columns, side="right").astype(np.uint8)
        answered_by = np.repeat(party_of, asked.row_counts[node_of])
        answer = np.empty(len(answered_by), np.uint8)

        def ask(party: int) -> None:
            theirs = party_of == party
            counts = np.bincount(node_of[theirs], minlength=len(asked.row_counts)).astype(np.int32)
            counts[asked.row_counts == 0] = 0
            columns, concerned = asked.columns[theirs & (counts > 0)[node_of]], counts > 0
            if not len(columns):
                return
            part = NodeInfo(
                asked.row_counts[concerned],
                asked.rows[np.repeat(concerned, asked.row_counts)],
                counts[concerned],
                columns,
            )
            if party == 0:
                answer[answered_by == 0] = nodes.split_sets(own, *part)
            elif listing := (share := self.shares[party - 1]).listing:
                part = part._replace(rows=share.position[rows][part.rows], columns=columns - self._starts[party - 1])
                with blamed(share.link):
                    answer[answered_by == party] = listing.split_sets(part)

        in_parallel(ask, range(len(self._starts)))
        return answer

    def branches(self, own: NDArray[np.uint8], rows: Rows, asked: Branches) -> NDArray[np.bool_]:
        """The same for a branch query."""
        party_of = np.searchsorted(self._starts, asked.columns, side="right")[asked.split_of]
        left = np.empty(len(party_of), np.bool_)

        def ask(party: int) -> None:
            theirs = party_of == party
            splits, positions = asked.split_of[theirs], asked.rows[theirs]
            if party == 0:
                left[theirs] = nodes.goes_left(own[asked.columns[splits], positions], asked.left, splits)
            elif len(splits) and (listing := (share := self.shares[party - 1]).listing):
                part = Branches(
                    asked.columns - self._starts[party - 1], asked.left, splits, share.position[rows][positions]
                )
                with blamed(share.link):
                    left[theirs] = listing.branches(part)

        in_parallel(ask, range(len(self._starts)))
        return left


@contextmanager
def consulting(
    links: Links,
    partners: Sequence[Partner],
    sizes: NDArray[np.int32],
    people_by: Callable[[IdRule], People],
    asking: Asking,
    tolerate_outages: bool = False,
) -> Iterator[Joint]:
    """Ask each partner about its own intersection only. `sizes` has every column's, ours first."""
    start = own_columns = len(sizes) - sum(len(partner.columns) for partner in partners)
    shares = []
    for partner in partners:
        theirs, start = sizes[start : start + len(partner.columns)], start + len(partner.columns)
        shares.append(Share(links.to(partner.peer), partner, theirs, people_by(IdRule(partner.id_rule)), asking))
    joint = Joint(shares, own_columns)

    def consult(share: Share) -> None:
        try:
            share.consult()
        except UnavailableError as error:
            if not tolerate_outages:
                raise
            joint.outages[share.name] = str(error)

    try:
        in_parallel(consult, shares)
        yield joint
    finally:
        for share in shares:
            share.close()
