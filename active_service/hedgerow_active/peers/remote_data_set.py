"""All that can be asked of one partner's data set."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.peers import descriptions, intersection
from hedgerow_active.peers.descriptions import DataSetDescription, Snapshot
from hedgerow_active.peers.intersection import Membership
from hedgerow_active.peers.links import Link
from hedgerow_active.peers.questions import Purpose, QuestionStream
from hedgerow_active.peers.retries import RetryPolicy
from hedgerow_active.peers.tag_cache import SILENCE_SECONDS, TagList
from hedgerow_active.values.description import Partner
from hedgerow_common import limits
from hedgerow_common.errors import HedgerowError
from hedgerow_common.psi.digests import Digests
from hedgerow_common.storage.arrays import blocks
from hedgerow_common.v1.split_service_pb2 import Selection


@dataclass(frozen=True)
class RemoteDataSet:
    """For one request, table or job. `people` are always distinct, and in digest order."""

    partner: Partner
    link: Link
    tags: TagList
    retries: RetryPolicy
    request_id: str
    most_ids: int

    @property
    def is_live(self) -> bool:
        """Whether a caller is waiting on a prediction."""
        return not self.link.is_bulk

    @property
    def has_stored_tags(self) -> bool:
        return self.tags.is_stored

    def describe(self) -> DataSetDescription:
        """The partner refuses if the cut table is gone, or it no longer grants one of the columns."""

        def ask() -> DataSetDescription:
            return descriptions.describe(self.link, self._selection(), self.retries.seconds(), self.most_ids)

        with self.link.blamed():
            return self.retries.attempt(self.link, ask)

    def look_up(self, people: Digests, snapshot: str = "") -> Membership:
        """By the OPRF, in the current snapshot, which is the only one with tags. Naming it checks that it still is."""
        ask = partial(intersection.by_oprf, self.link, self._selection(snapshot), people, self.tags, self.retries)
        with self.link.blamed():
            return self.retries.attempt(self.link, ask)

    def intersect(self, people: Digests, snapshot: Snapshot) -> Membership:
        """By the bulk protocol, in any snapshot."""
        selection = self._selection(snapshot.id)
        is_held = []
        with self.link.blamed():
            for part in blocks(len(people), limits.MAX_BULK_IDS):
                ask = partial(intersection.in_bulk, self.link, selection, people[part], snapshot.rows, self.retries)
                is_held.append(self.retries.attempt(self.link, ask))
        return Membership(np.concatenate(is_held), snapshot.id)

    def questions(self, purpose: Purpose, snapshot: str, people: Digests, sizes: NDArray[np.int32]) -> QuestionStream:
        """About people whom the snapshot holds. Nothing is sent before the first question."""
        return QuestionStream(self.link, self.retries, purpose, self._selection(snapshot), people, sizes)

    def fetch_tags_ahead(self, version: str) -> None:
        """So that a model's first callers do not wait. A long fetch goes on in the background."""
        with suppress(HedgerowError):
            self.tags.get(self.partner.peer, self._selection(), version, SILENCE_SECONDS)

    def _selection(self, snapshot: str = "") -> Selection:
        return Selection(
            data_set=self.partner.data_set,
            cut_table=self.partner.cut_table,
            snapshot=snapshot,
            columns=self.partner.columns,
            request_id=self.request_id,
            bulk=self.link.is_bulk,
        )
