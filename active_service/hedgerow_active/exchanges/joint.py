"""All parties' columns side by side: ours first, then each partner's. Partners are asked in parallel."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.alignment import Asking, Share, blamed
from hedgerow_active.exchanges.holding import Holding
from hedgerow_active.exchanges.people import People
from hedgerow_active.peers.links import BulkLinks, Links
from hedgerow_common.errors import HedgerowError
from hedgerow_common.tables.buckets import nodes
from hedgerow_common.tables.buckets.nodes import Branches, NodeInfo
from hedgerow_common.tables.values.id_rules import IdRule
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
    def __init__(self, holdings: Sequence[Holding], own_columns: int) -> None:
        self.holdings = holdings
        self.outages: dict[str, HedgerowError] = {}  # of the partners that gave no usable answer
        # Each partner's first column, and then the number of all columns.
        self.starts = np.cumsum([own_columns, *(len(holding.buckets) for holding in holdings)])

    @property
    def snapshots(self) -> dict[str, str]:
        """For each partner that answered, the latest snapshot that it answered from."""
        answered = [one for one in self.holdings if one.snapshots and one.name not in self.outages]
        return {one.name: one.snapshots[-1].id for one in answered}

    @property
    def silent(self) -> dict[str, str]:
        return {name: error.reason for name, error in self.outages.items()}

    def refused(self, rows: slice) -> NDArray[np.bool_]:
        """Rows that a partner which answered does not hold."""
        lacking = np.zeros(len(self.holdings[0].position[rows]), np.bool_)
        for holding in self.holdings:
            lacking |= holding.blank(rows) if holding.name in self.outages else holding.position[rows] < 0
        return lacking

    def buckets(self, own: NDArray[np.uint8], rows: Rows) -> NDArray[np.uint8]:
        """Every column's buckets for some matched rows; `own` has ours for the same rows."""
        joined = np.empty((self.starts[-1], len(rows)), np.uint8)
        joined[: len(own)] = own
        for holding, start in zip(self.holdings, self.starts, strict=False):
            count = len(holding.buckets)
            joined[start : start + count] = nodes.root(holding.buckets, holding.position[rows], np.arange(count))
        return joined

    def rows_in_bucket(self, column: int, bucket: int) -> NDArray[np.bool_] | None:
        """Whether each row is in this bucket of a partner's column, or None if no row is known to be."""
        party = bisect_right(self.starts, column) - 1
        holding = self.holdings[party]
        people = holding.buckets[column - self.starts[party]] == bucket
        if not people.any():
            return None
        return np.append(people, False)[holding.position]  # the last is for the rows that it does not hold


class Consultation(Joint):
    """While the partners can still be asked, as the per-node exchange needs."""

    def __init__(self, holdings: Sequence[Holding], own_columns: int) -> None:
        super().__init__(holdings, own_columns)
        self.shares: dict[str, Share] = {}  # by the holding's name

    def confirm(self) -> None:
        in_parallel(Share.confirm, list(self.shares.values()))

    def fetch_roots(self) -> None:
        """Under per-node, ask about the root node too."""

        def fetch(share: Share) -> None:
            with blamed(share.link):
                if share.listing:
                    share.holding.buckets = share.listing.root()

        in_parallel(fetch, list(self.shares.values()))

    @contextmanager
    def _asking(self, party: int) -> Iterator[Share]:
        """Party 0 is ourselves, so the first partner is 1."""
        name = self.holdings[party - 1].name
        try:
            with blamed(self.shares[name].link):
                yield self.shares[name]
        except HedgerowError as error:
            self.outages[name] = error
            raise

    def split_sets(self, own: NDArray[np.uint8], rows: Rows, asked: NodeInfo) -> NDArray[np.uint8]:
        """Node info about positions in `rows`, answered by whichever party has each column."""
        node_of = np.repeat(np.arange(len(asked.row_counts)), asked.column_counts)
        party_of = np.searchsorted(self.starts, asked.columns, side="right").astype(np.uint8)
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
                return
            with self._asking(party) as share:
                people = share.holding.position[rows][part.rows]
                if share.listing:
                    part = part._replace(rows=people, columns=columns - self.starts[party - 1])
                    answer[answered_by == party] = share.listing.split_sets(part)

        in_parallel(ask, range(len(self.starts)))
        return answer

    def branches(self, own: NDArray[np.uint8], rows: Rows, asked: Branches) -> NDArray[np.bool_]:
        """The same for a branch query."""
        party_of = np.searchsorted(self.starts, asked.columns, side="right")[asked.split_of]
        left = np.empty(len(party_of), np.bool_)

        def ask(party: int) -> None:
            theirs = party_of == party
            splits, positions = asked.split_of[theirs], asked.rows[theirs]
            if party == 0:
                left[theirs] = nodes.goes_left(own[asked.columns[splits], positions], asked.left, splits)
                return
            with self._asking(party) as share:
                people = share.holding.position[rows][positions]
                if len(splits) and share.listing:
                    columns = asked.columns - self.starts[party - 1]
                    left[theirs] = share.listing.branches(Branches(columns, asked.left, splits, people))

        in_parallel(ask, range(len(self.starts)))
        return left


@contextmanager
def consulting(
    links: Links | BulkLinks,
    partners: Sequence[Partner],
    sizes: NDArray[np.int32],
    people_by: Callable[[IdRule], People],
    asking: Asking,
    tolerated: tuple[type[HedgerowError], ...] = (),
) -> Iterator[Consultation]:
    """Ask each partner about its own intersection only. `sizes` has every column's, ours first.

    A partner that fails in a `tolerated` way is noted in `outages`.
    """
    holdings = [Holding.of_nobody(partner, people_by(IdRule(partner.id_rule))) for partner in partners]
    joint = Consultation(holdings, len(sizes) - sum(len(partner.columns) for partner in partners))

    def consult(number: int) -> None:
        holding = holdings[number]
        theirs = sizes[joint.starts[number] : joint.starts[number + 1]]
        try:
            share = joint.shares[holding.name] = Share(links.to(holding.partner.peer), holding, theirs, asking)
            share.consult()
        except tolerated as error:
            joint.outages[holding.name] = error

    try:
        in_parallel(consult, range(len(partners)))
        yield joint
    finally:
        for share in joint.shares.values():
            share.close()
