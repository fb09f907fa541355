import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow_active.exchanges import people
from hedgerow_common.storage import arrays
from hedgerow_common.tables.values.id_rules import IdRule


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.lists(st.text("ab ", max_size=4), min_size=1, max_size=80), st.integers(1, 30))
def test_a_sort_that_spills_gives_the_same_people(ids, block):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arrays, "SCRATCH_BYTES", 64)
        patch.setattr(arrays, "BLOCK_ROWS", block)
        spilled = people.in_table(pa.chunked_array([ids]), IdRule.EXACT)
    expected = people.in_request(ids, IdRule.EXACT)
    assert all(map(np.array_equal, spilled, expected))
