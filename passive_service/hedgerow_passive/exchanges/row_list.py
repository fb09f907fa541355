"""The rows that a stream has listed, which are charged once and may then be asked about many times.

Every answer is computed from these rows' buckets, so no sequence of questions reveals more than the root's answer.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from hedgerow_common import limits
from hedgerow_common.errors import ConflictError, LimitError, ProtocolError
from hedgerow_common.psi import digests
from hedgerow_common.tables.buckets import nodes
from hedgerow_passive.access.authorisation import Selection
from hedgerow_passive.access.peer_request import PeerRequest
from hedgerow_passive.data_sets.block_list import BlockList


class RowList:
    """Making one authorises, charges and records the request. `buckets` is then (selected columns, listed rows)."""

    def __init__(self, request: PeerRequest, selection: Selection, rows: bytes, block_list: BlockList) -> None:
        access = request.authorise(selection)
        snapshot = request.snapshot(access, selection)
        people = digests.from_bytes(rows)
        columns = np.array(selection.columns, np.int32)
        if not len(people) or not digests.is_sorted(people):
            raise ProtocolError("List at least one row, in ascending order and without repeats.")
        if not len(columns) or (columns[1:] <= columns[:-1]).any():
            raise ProtocolError("Select at least one column, in ascending order and without repeats.")
        request.record_columns(selection)
        found = digests.find(snapshot.digests, people)
        if found.min() < 0:
            # Whether the rows are held is itself an answer, so they are charged either way.
            request.spend(access, named=len(people))
            raise ProtocolError("Only rows that the intersection found may be named.")
        self._record_number = request.spend(access, named=len(people), served=people)
        self.buckets = nodes.root(snapshot.buckets, found, columns)

        self._selection = selection
        self._people = people
        self._block_list = block_list
        self._snapshot_id = snapshot.id
        self._erasures = access.data_set.erasures
        self._questions = 0

    @property
    def question_bytes(self) -> int:
        """The most that a question about these rows may have."""
        return limits.question_bytes(len(self._people))

    def admit_question(self, request: PeerRequest) -> None:
        """Authorise and record a further question."""
        self._confirm(request)
        self._questions += 1
        if self._questions > limits.MAX_QUESTIONS + len(self._people):
            raise LimitError(f"One list of rows allows {limits.MAX_QUESTIONS:,} questions, and one more for each row.")
        request.count_in(self._record_number)

    def confirming(self, request: PeerRequest, pieces: Iterable[bytes], count: int) -> Iterator[bytes]:
        """The pieces of an answer. The first was authorised with its request, and each later one is afresh."""
        if not count:
            raise ProtocolError("The request asks about nothing.")
        for number, piece in enumerate(request.sending(pieces, count)):
            if number:
                self._confirm(request)
            yield piece

    def _confirm(self, request: PeerRequest) -> None:
        """The rows stay those of the snapshot that they were listed from, while the grant and their people last."""
        request.record.snapshot = self._snapshot_id
        data_set = request.authorise(self._selection).data_set
        if data_set.erasures != self._erasures:
            if self._block_list.blocked(data_set.name, len(self._people), lambda rule: self._people).any():
                raise ConflictError("Some of these people have since been erased. Start again without them.")
            self._erasures = data_set.erasures
