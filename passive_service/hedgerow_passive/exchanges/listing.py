"""The rows that a stream has listed, and the questions that it may ask about them.

Every answer is computed from these rows' buckets, so no sequence of questions reveals more than the root's answer.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from hedgerow_common import limits
from hedgerow_common.errors import ConflictError, LimitError, ProtocolError
from hedgerow_common.psi import digests
from hedgerow_common.rpc.parts import unpack
from hedgerow_common.tables.buckets import nodes
from hedgerow_common.v1.split_service_pb2 import BranchQuery, NodeInfo, Selection
from hedgerow_passive.access import audit, erasure
from hedgerow_passive.access.requests import Access, Request
from hedgerow_passive.data_sets.snapshots import Snapshot

_LEFT_SET_BYTES = 32


class Listing:
    def __init__(self, request: Request, access: Access, snapshot: Snapshot, selection: Selection, rows: bytes) -> None:
        self.selection = selection
        self._snapshot, self._erasures, self._questions = snapshot.id, access.data_set.erasures, 0
        self._people = digests.from_bytes(rows)
        columns = np.array(selection.columns, np.int32)
        if not len(self._people) or not digests.is_sorted(self._people):
            raise ProtocolError("List at least one row, in ascending order and without repeats.")
        if not len(columns) or (columns[1:] <= columns[:-1]).any():
            raise ProtocolError("Select at least one column, in ascending order and without repeats.")
        request.name_columns(selection)
        found = digests.find(snapshot.digests, self._people)
        # Whether the rows are held is itself an answer, so they are charged either way.
        held = found.min() >= 0
        self._record = request.spend(access, named=len(found), served=self._people if held else None)
        if not held:
            raise ProtocolError("Only rows that the intersection found may be named.")
        self.buckets = nodes.root(snapshot.buckets, found, columns)

    @property
    def question_bytes(self) -> int:
        return limits.question_bytes(len(self._people))

    def confirm(self, request: Request) -> None:
        """The rows stay those of the snapshot that they were listed from, while the grant and their people last."""
        request.record.snapshot = self._snapshot
        data_set = request.authorise(self.selection).data_set
        if data_set.erasures != self._erasures:
            if erasure.blocked(request.state, data_set.name, len(self._people), lambda _: self._people).any():
                raise ConflictError("Some of these people have since been erased. Start again without them.")
            self._erasures = data_set.erasures

    def resume(self, request: Request) -> None:
        """Check and record a further question."""
        self.confirm(request)
        self._questions += 1
        if self._questions > limits.MAX_QUESTIONS + len(self._people):
            raise LimitError(f"One list of rows allows {limits.MAX_QUESTIONS:,} questions, and one more for each row.")
        audit.count_question(request.state, self._record)

    def split_sets(self, info: NodeInfo, reserve: Callable[[int], None]) -> NDArray[np.uint8]:
        column_count, row_count = self.buckets.shape
        rows, columns = unpack(info.rows, row_count, "rows"), unpack(info.columns, column_count, "columns")
        row_counts = unpack(info.row_counts, len(rows) + 1, "nodes' row counts")
        column_counts = unpack(info.column_counts, column_count + 1, "nodes' column counts")
        if len(row_counts) != len(column_counts) or (row_counts.sum(), column_counts.sum()) != (
            len(rows),
            len(columns),
        ):
            raise ProtocolError("The nodes' counts do not add up to their rows and columns.")
        most = limits.answer_bytes(row_count, column_count)
        if (size := int(row_counts.astype(np.int64) @ column_counts)) > most:
            raise LimitError(f"One answer may have at most {most:,} bytes. Ask about fewer nodes at a time.")
        reserve(size)
        return nodes.split_sets(self.buckets, row_counts, rows, column_counts, columns)

    def branches(self, query: BranchQuery) -> NDArray[np.uint8]:
        column_count, row_count = self.buckets.shape
        columns = unpack(query.columns, column_count, "splits' columns")
        splits, rows = unpack(query.splits, len(columns), "splits"), unpack(query.rows, row_count, "rows")
        if len(query.left_sets) != _LEFT_SET_BYTES * len(columns) or len(splits) != len(rows):
            raise ProtocolError("Each split needs one left set, and each question one split and one row.")
        left_sets = np.frombuffer(query.left_sets, np.uint8).reshape(-1, _LEFT_SET_BYTES)
        return np.packbits(nodes.goes_left(self.buckets[columns[splits], rows], left_sets, splits), bitorder="little")
