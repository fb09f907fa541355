"""The people and columns that a request lists, which every answer about people begins with."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.errors import ConflictError, ProtocolError
from hedgerow_common.psi import digests
from hedgerow_common.psi.digests import Digests
from hedgerow_passive.access.authorisation import Selection
from hedgerow_passive.access.peer_request import PeerRequest
from hedgerow_passive.data_sets.block_list import BlockList
from hedgerow_passive.data_sets.snapshots import Snapshot


class Listing:
    """Making one authorises the request and checks its lists. Nothing has been charged yet."""

    def __init__(self, request: PeerRequest, selection: Selection, rows: bytes, block_list: BlockList) -> None:
        self.access = request.authorise(selection)
        self.snapshot = request.snapshot(self.access, selection)
        self.people = digests.from_bytes(rows)
        self.columns = np.array(selection.columns, np.int32)
        if not len(self.people) or not digests.is_sorted(self.people):
            raise ProtocolError("List at least one row, in ascending order and without repeats.")
        if not len(self.columns) or (self.columns[1:] <= self.columns[:-1]).any():
            raise ProtocolError("Select at least one column, in ascending order and without repeats.")
        request.record_columns(selection)

        self._selection = selection
        self._block_list = block_list
        self._erasures = self.access.data_set.erasures

    def rows_in(self, request: PeerRequest, snapshot: Snapshot, people: Digests) -> NDArray[np.int64]:
        """Where all or some of the listed people are."""
        found = digests.find(snapshot.digests, people)
        if (found < 0).any():
            # Whether the rows are held is itself an answer, so they are charged either way.
            request.spend(self.access, named=len(self.people))
            raise ProtocolError("Only rows that the intersection found may be named.")
        return found

    def confirm(self, request: PeerRequest) -> None:
        """The rows stay those of the snapshot that they were listed from, while the grant and their people last."""
        request.record.snapshot = request.record.snapshot or self.snapshot.id
        data_set = request.authorise(self._selection).data_set
        if data_set.erasures != self._erasures:
            if self._block_list.blocked(data_set.name, len(self.people), lambda rule: self.people).any():
                raise ConflictError("Some of these people have since been erased. Start again without them.")
            self._erasures = data_set.erasures

    def confirming(self, request: PeerRequest, pieces: Iterable[bytes], count: int) -> Iterator[bytes]:
        """The pieces of an answer. The first was authorised with its request, and each later one is afresh."""
        if not count:
            raise ProtocolError("The request asks about nothing.")
        for number, piece in enumerate(request.sending(pieces, count)):
            if number:
                self.confirm(request)
            yield piece
