import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow_common import limits
from hedgerow_common.psi import digests
from hedgerow_common.rpc import parts
from hedgerow_common.v1 import split_service_pb2 as pb

seeded = settings(derandomize=True, deadline=None, max_examples=400, database=None)


@settings(seeded, max_examples=20)
@given(*[st.sampled_from([0, 16, limits.PART_BYTES, limits.PART_BYTES + 16, 3 * limits.PART_BYTES])] * 3)
def test_a_request_survives_being_parted(rows, node_rows, columns):
    random = np.random.default_rng(0)
    info = {"rows": random.bytes(node_rows), "columns": random.bytes(columns)}
    request = pb.GetSplitSetsRequest(selection={"data_set": "d"}, rows=random.bytes(rows), node_info=info)
    without_rows = pb.GetSplitSetsRequest(selection=request.selection, node_info=info)
    first, *rest = parts.split(without_rows, digests.from_bytes(request.rows))
    assert all(part.ByteSize() < limits.PART_BYTES + 100 for part in (first, *rest))
    parts.join(first, iter(rest), rows + node_rows + columns)
    first.more = False
    assert first == request
