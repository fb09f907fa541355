"""Whatever bytes arrive, a decoder gives a checked value or one of our errors."""

import contextlib

import numpy as np
from google.protobuf.message import DecodeError
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow_common.errors import LimitError, ProtocolError
from hedgerow_common.rpc import parts
from hedgerow_common.tables.buckets.nodes import NodeInfo
from hedgerow_common.v1 import split_service_pb2 as pb
from hedgerow_passive.api import decoding
from hedgerow_passive.exchanges import node_answers

seeded = settings(derandomize=True, deadline=None, max_examples=400, database=None)


refusable = contextlib.suppress(ProtocolError, LimitError, DecodeError)


numbers = st.lists(st.integers(0, 4) | st.sampled_from([2**31 - 1, 2**31, 2**32 - 1]), max_size=4)


arrays = numbers.map(lambda values: parts.pack(np.array(values))) | st.binary(max_size=9)


BUCKETS = np.arange(12, dtype=np.uint8).reshape(3, 4)


@st.composite
def damaged(draw, message):
    """A sound message with a few bytes changed."""
    content = bytearray(message.SerializeToString())
    for position, value in draw(st.lists(st.tuples(st.integers(0, len(content) - 1), st.integers(0, 255)), max_size=3)):
        content[position] = value
    return bytes(content)


SOUND_NODES = pb.NodeInfo(
    **{k: parts.pack(np.array(v)) for k, v in NodeInfo([2, 1], [0, 3, 2], [1, 2], [1, 0, 2])._asdict().items()}
)


@seeded
@given(
    st.builds(pb.NodeInfo, row_counts=arrays, rows=arrays, column_counts=arrays, columns=arrays).map(
        pb.NodeInfo.SerializeToString
    )
    | damaged(SOUND_NODES)
)
def test_node_info(content):
    with refusable:
        info = pb.NodeInfo.FromString(content)
        answer = node_answers.split_sets(BUCKETS, decoding.node_info(info, *BUCKETS.shape), lambda size: None)
        row_counts, rows, column_counts, columns = (
            np.frombuffer(getattr(info, name), "<u4").tolist() for name in NodeInfo._fields
        )
        expected = []
        for row_count, column_count in zip(row_counts, column_counts, strict=True):
            expected += [BUCKETS[column, row] for column in columns[:column_count] for row in rows[:row_count]]
            rows, columns = rows[row_count:], columns[column_count:]
        assert answer.tolist() == expected


SOUND_QUERY = pb.BranchQuery(
    columns=bytes(4), left_sets=b"\x05" * 32, splits=bytes(8), rows=parts.pack(np.array([1, 2]))
)


@seeded
@given(
    st.builds(pb.BranchQuery, columns=arrays, left_sets=st.binary(max_size=64), splits=arrays, rows=arrays).map(
        pb.BranchQuery.SerializeToString
    )
    | damaged(SOUND_QUERY)
)
def test_branch_queries(content):
    with refusable:
        query = pb.BranchQuery.FromString(content)
        answer = node_answers.branches(BUCKETS, decoding.branch_query(query, *BUCKETS.shape))
        columns, splits, rows = (
            np.frombuffer(array, "<u4").tolist() for array in (query.columns, query.splits, query.rows)
        )
        sets = int.from_bytes(query.left_sets, "little")
        expected = [
            sets >> (256 * split + int(BUCKETS[columns[split], row])) & 1
            for split, row in zip(splits, rows, strict=True)
        ]
        assert np.unpackbits(answer, count=len(rows), bitorder="little").tolist() == expected
