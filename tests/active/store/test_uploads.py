import io

import numpy as np
import pyarrow as pa
import pytest

from hedgerow_active.store import uploads
from hedgerow_common.errors import InputError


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
