"""All that can be asked of one partner's data set."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.peers import descriptions, intersection, sealed_calls
from hedgerow_active.peers.descriptions import DataSetDescription, Snapshot
from hedgerow_active.peers.intersection import Membership
from hedgerow_active.peers.links import Link
from hedgerow_active.peers.questions import Purpose, QuestionStream
from hedgerow_active.peers.retries import Result, RetryPolicy
from hedgerow_active.peers.sealed_calls import Aggregates, FitQuestion, LookedUp
from hedgerow_active.peers.tag_cache import SILENCE_SECONDS, TagList
from hedgerow_active.values.description import Partner
from hedgerow_common import limits
from hedgerow_common.errors import DeniedError, HedgerowError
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

        description = self._attempt(ask)
        if description.sealed and self.partner.columns and not self.partner.score:
            raise DeniedError(f"The grant of {self.partner.name} is now sealed. Train again with `exchange=sealed`.")
        return description

    def look_up(self, people: Digests, snapshot: str = "") -> Membership:
        """By the OPRF, in the current snapshot, which is the only one with tags. Naming it checks that it still is."""
        selection = self._selection(snapshot)
        return self._attempt(partial(intersection.by_oprf, self.link, selection, people, self.tags, self.retries))

    def intersect(self, people: Digests, snapshot: Snapshot) -> Membership:
        """By the bulk protocol, in any snapshot."""
        selection = self._selection(snapshot.id)
        is_held = []
        for part in blocks(len(people), limits.MAX_BULK_IDS):
            ask = partial(intersection.in_bulk, self.link, selection, people[part], snapshot.rows, self.retries)
            is_held.append(self._attempt(ask))
        return Membership(np.concatenate(is_held), snapshot.id)

    def questions(self, purpose: Purpose, snapshot: str, people: Digests, sizes: NDArray[np.int32]) -> QuestionStream:
        """About people whom the snapshot holds. Nothing is sent before the first question."""
        return QuestionStream(self.link, self.retries, purpose, self._selection(snapshot), people, sizes)

    def aggregates(self, asked: FitQuestion) -> Aggregates:
        """This spends the partner's fits. A retry is a new call, with new secrets, and spends them again."""
        return self._attempt(partial(sealed_calls.fit, self.link, self._selection(), asked, self.retries))

    def totals(self, snapshot: str, people: Digests, points: NDArray[np.uint16]) -> LookedUp:
        """Of people whom the snapshot holds. This spends their lookups, and so does a retry."""
        selection = self._selection(snapshot)
        return self._attempt(partial(sealed_calls.look_up, self.link, selection, people, points, self.retries))

    def expect_lookups(self) -> None:
        """Before the alignment, so that a waiting caller's `totals` take two turns even on a new stream."""
        self.link.open_ahead(sealed_calls.LOOK_UP)

    def fetch_tags_ahead(self, version: str) -> None:
        """So that a model's first callers do not wait. A long fetch goes on in the background."""
        with suppress(HedgerowError):
            self.tags.get(self.partner.peer, self._selection(), version, SILENCE_SECONDS)

    def _attempt(self, ask: Callable[[], Result]) -> Result:
        with self.link.blamed():
            return self.retries.attempt(self.link, ask)

    def _selection(self, snapshot: str = "") -> Selection:
        return Selection(
            data_set=self.partner.data_set,
            cut_table=self.partner.cut_table,
            snapshot=snapshot,
            columns=self.partner.columns,
            request_id=self.request_id,
            bulk=self.link.is_bulk,
        )
