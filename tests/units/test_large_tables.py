"""The paths that only large tables take, with their thresholds lowered."""

import io

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow_active import uploads
from hedgerow_active.partners import people
from hedgerow_common import arrays
from hedgerow_common.errors import InputError
from hedgerow_common.id_rules import IdRule


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.lists(st.text("ab ", max_size=4), min_size=1, max_size=80), st.integers(1, 30))
def test_a_sort_that_spills_gives_the_same_people(ids, block):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arrays, "SCRATCH_BYTES", 64)
        patch.setattr(arrays, "BLOCK_ROWS", block)
        spilled = people.in_table(pa.chunked_array([ids]), IdRule.EXACT)
    expected = people.in_request(ids, IdRule.EXACT)
    assert all(map(np.array_equal, spilled, expected))


def upload(folder, table, **options):
    stream = io.BytesIO()
    with pa.ipc.new_stream(stream, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=400)
    (folder / "upload").write_bytes(stream.getvalue())
    return folder / "upload"


PLAIN = pa.table({"id": ["a"] * 1000, "x": np.zeros(1000), "day": np.zeros(1000, "datetime64[s]")})


def test_a_plain_upload_is_read(tmp_path):
    assert uploads.open_table(upload(tmp_path, PLAIN)) == PLAIN


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (PLAIN, {"compression": "zstd"}),
        (PLAIN, {"compression": "lz4"}),
        (pa.table({"id": PLAIN["id"].dictionary_encode()}), {}),
        (pa.table({"id": pa.nulls(10**7)}), {}),
        (pa.table({"id": PLAIN["id"].cast(pa.string_view())}), {}),
    ],
)
def test_an_upload_that_could_unfold_is_refused(tmp_path, table, options):
    with pytest.raises(InputError, match="Send"):
        uploads.open_table(upload(tmp_path, table, **options))


@pytest.mark.parametrize("length", [0, 3, 100, 5000])
def test_a_torn_upload_is_refused(tmp_path, length):
    path = upload(tmp_path, PLAIN)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match="not a complete"):
        uploads.open_table(path)
