"""Questions to one partner about a list of people whom it holds. Every answer is checked for shape and range."""

from collections.abc import Iterator
from contextlib import ExitStack
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.peers.conversation import Conversation
from hedgerow_active.peers.links import Link
from hedgerow_active.peers.retries import RetryPolicy
from hedgerow_common import limits
from hedgerow_common.errors import ProtocolError
from hedgerow_common.psi.digests import Digests
from hedgerow_common.rpc import parts
from hedgerow_common.storage.arrays import blocks, scratch
from hedgerow_common.tables.buckets.nodes import Branches, NodeInfo
from hedgerow_common.v1 import split_service_pb2 as pb

_QUESTIONS_AT_ONCE = 150_000  # at most 44 bytes each


class Purpose(Enum):
    """Each has an RPC of its own, so that the partner's audit tells them apart."""

    TRAINING = "GetSplitSets"
    SCORING = "GetBranches"


_REQUEST_TYPES: dict[Purpose, Any] = {Purpose.TRAINING: pb.GetSplitSetsRequest, Purpose.SCORING: pb.GetBranchesRequest}
_ANSWER_FIELDS = {Purpose.TRAINING: "buckets", Purpose.SCORING: "branches"}


class QuestionStream:
    """The list goes with the first question, and again after an outage. Close it when the questions are over.

    In a question, a row is a position in `people`, and a column a position in `sizes`, which has its number of buckets.
    """

    def __init__(
        self,
        link: Link,
        retries: RetryPolicy,
        purpose: Purpose,
        selection: pb.Selection,
        people: Digests,
        sizes: NDArray[np.int32],
    ) -> None:
        self._link = link
        self._retries = retries
        self._purpose = purpose
        self._selection = selection
        self._people = people
        self._sizes = sizes
        self._borrowed = ExitStack()
        self._conversation: Conversation | None = None

    def close(self) -> None:
        self._conversation = None
        self._borrowed.close()

    def all_buckets(self) -> NDArray[np.uint8]:
        """Every listed person's bucket in every column, as (columns, people). It is the question about the root."""
        with self._link.blamed():
            answer = self._ask({}, len(self._sizes) * len(self._people), stage="exchange")
            buckets = answer.reshape(len(self._sizes), len(self._people))
            _check_range(buckets.max(axis=1), self._sizes)
        return buckets

    def split_sets(self, nodes: NodeInfo) -> NDArray[np.uint8]:
        """For each node, for each of its columns, each of its rows' bucket."""
        answers = []
        with self._link.blamed():
            for group in within_limits(nodes):
                run_lengths = np.repeat(group.row_counts, group.column_counts)  # a run is one node's one column
                run_starts = np.cumsum(run_lengths) - run_lengths
                info = pb.NodeInfo(**{name: parts.pack(array) for name, array in group._asdict().items()})
                answer = self._ask({"node_info": info}, int(run_lengths.sum()))
                _check_range(np.maximum.reduceat(answer, run_starts), self._sizes[group.columns])
                answers.append(answer)
        return np.concatenate(answers)

    def branches(self, asked: Branches) -> NDArray[np.bool_]:
        """For each question, whether its row goes left."""
        answers = []
        with self._link.blamed():
            for part in blocks(len(asked.rows), _QUESTIONS_AT_ONCE):
                count = part.stop - part.start
                bits = self._ask({"query": _branch_query(asked, part)}, (count + 7) // 8)
                answers.append(np.unpackbits(bits, count=count, bitorder="little"))
        return np.concatenate(answers).view(np.bool_)

    def _ask(self, question: dict[str, Any], answer_bytes: int, stage: str = "") -> NDArray[np.uint8]:
        def attempt() -> NDArray[np.uint8]:
            try:
                return self._converse(question, answer_bytes, stage)
            except BaseException as error:
                # The link must hear of the failure, or it would lend the half-read stream to the next caller.
                self._conversation = None
                self._borrowed.__exit__(type(error), error, error.__traceback__)
                raise

        return self._retries.attempt(self._link, attempt)

    def _converse(self, question: dict[str, Any], answer_bytes: int, stage: str) -> NDArray[np.uint8]:
        request = _REQUEST_TYPES[self._purpose](**question)
        newly_listed = self._people[:0]
        if self._conversation is None:
            stream = self._link.borrow(self._purpose.value, self._retries.seconds())
            self._conversation = self._borrowed.enter_context(stream)
            newly_listed = self._people
            request.selection.CopyFrom(self._selection)
        conversation = self._conversation
        seconds = self._retries.seconds(len(self._people))
        for part in parts.split(request, newly_listed):
            conversation.send(part, seconds)

        field = _ANSWER_FIELDS[self._purpose]
        answer = scratch((answer_bytes,), np.uint8)
        received = 0
        for piece in parts.read_pieces(lambda: getattr(conversation.receive(seconds), field), answer_bytes):
            if len(newly_listed) and not received:
                self._link.count(rows_named=len(newly_listed), rows_served=len(newly_listed))
            answer.data[received : received + len(piece)] = piece
            received += len(piece)
            if stage:
                self._retries.progress(stage, received / answer_bytes)
        return answer


def _check_range(largest: NDArray[np.uint8], sizes: NDArray[np.int32]) -> None:
    if (largest >= sizes).any():
        raise ProtocolError("It sent a bucket that its column does not have.")


def _branch_query(asked: Branches, part: slice) -> pb.BranchQuery:
    """Some of the questions, with only the splits that they name."""
    is_named = np.bincount(asked.split_of[part], minlength=len(asked.columns)) > 0
    new_number = np.cumsum(is_named) - 1
    return pb.BranchQuery(
        columns=parts.pack(asked.columns[is_named]),
        left_sets=asked.left[is_named].tobytes(),
        splits=parts.pack(new_number[asked.split_of[part]]),
        rows=parts.pack(asked.rows[part]),
    )


def within_limits(nodes: NodeInfo) -> Iterator[NodeInfo]:
    """Runs of nodes whose question and answer both keep to the limits."""
    rows = nodes.row_counts.astype(np.int64)
    columns = nodes.column_counts.astype(np.int64)
    share_of_question = 4 * (rows + columns + 2) / limits.question_bytes(0)
    share_of_answer = rows * columns / limits.answer_bytes(0, 0)
    # Each of these three has the total of the nodes before a node, and ends with that of all.
    share_before = np.cumulative_sum(np.maximum(share_of_question, share_of_answer), include_initial=True)
    rows_before = np.cumulative_sum(rows, include_initial=True)
    columns_before = np.cumulative_sum(columns, include_initial=True)
    start = 0
    while start < len(rows):
        fitting = int(np.searchsorted(share_before, share_before[start] + 0.99)) - 1
        end = max(fitting, start + 1)
        yield NodeInfo(
            nodes.row_counts[start:end],
            nodes.rows[rows_before[start] : rows_before[end]],
            nodes.column_counts[start:end],
            nodes.columns[columns_before[start] : columns_before[end]],
        )
        start = end
