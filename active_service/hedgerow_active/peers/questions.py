"""Questions to one partner about a list of people whom it holds. Every answer is checked for shape and range."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.peers.conversation import Conversation
from hedgerow_active.peers.links import Link
from hedgerow_active.peers.retries import Patience
from hedgerow_common import limits
from hedgerow_common.errors import ProtocolError
from hedgerow_common.psi.digests import Digests
from hedgerow_common.rpc import parts
from hedgerow_common.storage.arrays import scratch
from hedgerow_common.tables.buckets.nodes import Branches, NodeInfo
from hedgerow_common.v1 import split_service_pb2 as pb

SPLIT_SETS, BRANCHES = "GetSplitSets", "GetBranches"
_MESSAGES: dict[str, tuple[Any, str]] = {
    SPLIT_SETS: (pb.GetSplitSetsRequest, "buckets"),
    BRANCHES: (pb.GetBranchesRequest, "branches"),
}
_QUESTIONS_AT_ONCE = 150_000  # at most 44 bytes each


class Listing:
    """The rows go with the first question, and again after an outage. Close it when the questions are over."""

    def __init__(
        self,
        link: Link,
        rpc: str,
        selection: pb.Selection,
        people: Digests,
        sizes: NDArray[np.int32],
        patience: Patience,
    ) -> None:
        self._link, self._rpc, self._selection, self._people = link, rpc, selection, people
        self._sizes, self._patience = sizes, patience
        self._stream = ExitStack()
        self._conversation: Conversation | None = None

    def close(self) -> None:
        self._conversation = None
        self._stream.close()

    def root(self) -> NDArray[np.uint8]:
        """Every listed person's bucket in every column, as (columns, people)."""
        shape = len(self._sizes), len(self._people)
        buckets = self._ask(shape[0] * shape[1], "exchange").reshape(shape)
        self._check(buckets.max(axis=1), self._sizes)
        return buckets

    def split_sets(self, nodes: NodeInfo) -> NDArray[np.uint8]:
        answers = []
        for group in _groups(nodes):
            lengths = np.repeat(group.row_counts, group.column_counts)
            info = pb.NodeInfo(**{name: parts.pack(array) for name, array in group._asdict().items()})
            answers.append(self._ask(int(lengths.sum()), node_info=info))
            self._check(np.maximum.reduceat(answers[-1], np.cumsum(lengths) - lengths), self._sizes[group.columns])
        return np.concatenate(answers)

    def branches(self, asked: Branches) -> NDArray[np.bool_]:
        answers = []
        for start in range(0, len(asked.rows), _QUESTIONS_AT_ONCE):
            part = slice(start, start + _QUESTIONS_AT_ONCE)
            used = np.bincount(asked.split_of[part], minlength=len(asked.columns)) > 0
            query = pb.BranchQuery(
                columns=parts.pack(asked.columns[used]),
                left_sets=asked.left[used].tobytes(),
                splits=parts.pack((np.cumsum(used) - 1)[asked.split_of[part]]),
                rows=parts.pack(asked.rows[part]),
            )
            count = len(asked.rows[part])
            answers.append(np.unpackbits(self._ask(-(-count // 8), query=query), count=count, bitorder="little"))
        return np.concatenate(answers).view(np.bool_)

    def _check(self, largest: NDArray[np.uint8], sizes: NDArray[np.int32]) -> None:
        if (largest >= sizes).any():
            raise ProtocolError("It sent a bucket that its column does not have.")

    def _ask(self, length: int, stage: str = "", **question: Any) -> NDArray[np.uint8]:
        def attempt() -> NDArray[np.uint8]:
            try:
                return self._converse(length, stage, question)
            except BaseException as error:
                self._conversation = None
                self._stream.__exit__(type(error), error, error.__traceback__)
                raise

        return self._patience.attempt(self._link, attempt)

    def _converse(self, length: int, stage: str, question: dict[str, Any]) -> NDArray[np.uint8]:
        request_type, field = _MESSAGES[self._rpc]
        request, listed = request_type(**question), self._people[:0]
        if self._conversation is None:
            self._conversation = self._stream.enter_context(self._link.borrow(self._rpc, self._patience.seconds()))
            listed = self._people
            request.selection.CopyFrom(self._selection)
        conversation, seconds = self._conversation, self._patience.seconds(len(self._people))
        for part in parts.split(request, listed):
            conversation.send(part, seconds)
        answer, end = scratch((length,), np.uint8), 0
        for piece in parts.read_pieces(lambda: getattr(conversation.receive(seconds), field), length):
            if len(listed) and not end:
                self._link.count(rows_named=len(listed), rows_served=len(listed))
            answer.data[end : end + len(piece)], end = piece, end + len(piece)
            if stage:
                self._patience.progress(stage, end / length)
        return answer


def _groups(nodes: NodeInfo) -> Iterator[NodeInfo]:
    """Runs of nodes whose question and answer both keep to the limits."""
    rows, columns = nodes.row_counts.astype(np.int64), nodes.column_counts.astype(np.int64)
    cost = np.maximum(4 * (rows + columns + 2) / limits.question_bytes(0), rows * columns / limits.answer_bytes(0, 0))
    spent, row_ends, column_ends = (np.cumulative_sum(x, include_initial=True) for x in (cost, rows, columns))
    start = 0
    while start < len(rows):
        end = max(int(np.searchsorted(spent, spent[start] + 0.99)) - 1, start + 1)
        yield NodeInfo(
            nodes.row_counts[start:end],
            nodes.rows[row_ends[start] : row_ends[end]],
            nodes.column_counts[start:end],
            nodes.columns[column_ends[start] : column_ends[end]],
        )
        start = end
