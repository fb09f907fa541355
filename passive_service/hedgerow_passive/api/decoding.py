"""A peer's messages as typed values. Every position is checked here, before anything is indexed with it."""

from array import array

import numpy as np

from hedgerow_common.errors import ProtocolError
from hedgerow_common.rpc.parts import unpack
from hedgerow_common.tables.buckets.nodes import Branches, NodeInfo
from hedgerow_common.v1 import split_service_pb2 as pb
from hedgerow_passive.access.authorisation import Selection
from hedgerow_passive.exchanges.sealed import Fit

_LEFT_SET_BYTES = 32


def selection(message: pb.Selection) -> Selection:
    """A copy, which does not keep the rest of its request in memory."""
    return Selection(
        data_set=message.data_set,
        cut_table=message.cut_table,
        snapshot=message.snapshot,
        columns=array("I", message.columns),  # a peer may send millions, and as Python's ints they would swell
        request_id=message.request_id,
        bulk=message.bulk,
    )


def node_info(message: pb.NodeInfo, column_count: int, row_count: int) -> NodeInfo:
    """About a row list of this size."""
    rows = unpack(message.rows, row_count, "rows")
    columns = unpack(message.columns, column_count, "columns")
    row_counts = unpack(message.row_counts, len(rows) + 1, "nodes' row counts")
    column_counts = unpack(message.column_counts, column_count + 1, "nodes' column counts")
    return NodeInfo(row_counts, rows, column_counts, columns)


def branch_query(message: pb.BranchQuery, column_count: int, row_count: int) -> Branches:
    """About a row list of this size."""
    columns = unpack(message.columns, column_count, "splits' columns")
    splits = unpack(message.splits, len(columns), "splits")
    rows = unpack(message.rows, row_count, "rows")
    if len(message.left_sets) != _LEFT_SET_BYTES * len(columns) or len(splits) != len(rows):
        raise ProtocolError("Each split needs one left set, and each question one split and one row.")
    left_sets = np.frombuffer(message.left_sets, np.uint8).reshape(-1, _LEFT_SET_BYTES)
    return Branches(columns, left_sets, splits, rows)


def fit(message: pb.FitScoreRequest) -> Fit:
    snapshot_of_row = unpack(message.snapshot_of_row, len(message.snapshots), "rows' snapshots")
    return Fit(message.snapshots, snapshot_of_row, message.scores, message.frame)
