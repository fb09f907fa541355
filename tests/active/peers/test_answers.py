"""Whatever bytes arrive, a decoder gives a checked value or one of our errors."""

import contextlib

import numpy as np
from google.protobuf.message import DecodeError
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow_active.peers import descriptions, questions, tag_cache
from hedgerow_common import limits
from hedgerow_common.errors import LimitError, ProtocolError
from hedgerow_common.psi import digests
from hedgerow_common.rpc import parts
from hedgerow_common.tables.buckets.nodes import NodeInfo
from hedgerow_common.v1 import split_service_pb2 as pb

seeded = settings(derandomize=True, deadline=None, max_examples=400, database=None)


refusable = contextlib.suppress(ProtocolError, LimitError, DecodeError)


numbers = st.lists(st.integers(0, 4) | st.sampled_from([2**31 - 1, 2**31, 2**32 - 1]), max_size=4)


@st.composite
def damaged(draw, message):
    """A sound message with a few bytes changed."""
    content = bytearray(message.SerializeToString())
    for position, value in draw(st.lists(st.tuples(st.integers(0, len(content) - 1), st.integers(0, 255)), max_size=3)):
        content[position] = value
    return bytes(content)


SOUND_DESCRIPTION = pb.DescribeDataSetResponse(
    cut_table="c1",
    id_rule="exact",
    columns=[{"number": n, "name": f"x{n}", "size": 33, "epsilon": 2} for n in range(2)],
    snapshots=[{"id": "s1", "rows": 5, "as_of": "2024-02-29"}, {"id": "s2", "rows": 7}],
)


@seeded
@given(damaged(SOUND_DESCRIPTION))
def test_descriptions(content):
    descriptions.checked(SOUND_DESCRIPTION, 100)
    with refusable:
        described = descriptions.checked(pb.DescribeDataSetResponse.FromString(content), 100)
        assert all(2 <= column.size <= 256 and column.name.isprintable() for column in described.columns)
        assert all(snapshot.rows <= 100 and "/" not in snapshot.id for snapshot in described.snapshots)
        assert not np.isnat(np.array([s.as_of for s in described.snapshots[:-1]], "datetime64[D]")).any()


@seeded
@given(st.booleans(), st.lists(st.integers(0, 9), max_size=4), numbers, st.integers(-1, 1), st.booleans())
def test_tags(is_change, added, removed, miscount, holds_some):
    def as_tags(values):
        return np.repeat(np.array(values, np.uint64), 2).reshape(-1, 2)

    head = pb.GetTagsResponse(
        version="2", is_change=is_change, added_count=max(len(added) + miscount, 0), removed_count=len(removed)
    )
    bodies = [pb.GetTagsResponse(added=as_tags(added).tobytes())] * bool(added) + [
        pb.GetTagsResponse(removed=parts.pack(np.array(removed)))
    ]
    replies = iter([head, *bodies, pb.GetTagsResponse()])
    with refusable:
        _, result = tag_cache.read_tags(
            lambda: next(replies), tag_cache.Tags("1", as_tags([2, 4, 6])) if holds_some else None, 100
        )
        kept = [tag for position, tag in enumerate([2, 4, 6]) if position not in removed] if is_change else []
        assert digests.is_sorted(result)
        assert result[:, 0].tolist() == sorted(kept + added[: head.added_count])


def test_a_level_is_asked_in_groups_that_keep_to_the_limits():
    random = np.random.default_rng(0)
    row_counts, column_counts = random.integers(1, 90_000, 300, np.int32), random.integers(1, 60, 300, np.int32)
    level = NodeInfo(
        row_counts,
        np.arange(row_counts.sum(), dtype=np.int32),
        column_counts,
        np.arange(column_counts.sum(), dtype=np.int32),
    )
    groups = list(questions.within_limits(level))
    assert all(np.array_equal(np.concatenate(pieces), whole) for *pieces, whole in zip(*groups, level, strict=True))
    assert all(sum(array.nbytes for array in group) <= limits.question_bytes(0) for group in groups)
    assert all(group.row_counts.astype(int) @ group.column_counts <= limits.answer_bytes(0, 0) for group in groups)
