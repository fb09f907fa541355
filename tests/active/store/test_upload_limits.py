import io

import pyarrow as pa
import pytest

from hedgerow_active.store import uploads
from hedgerow_common import limits
from hedgerow_common.errors import InputError, LimitError


def stream(table, **options):
    with io.BytesIO() as file:
        with pa.ipc.new_stream(file, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(table, 100)
        return file.getvalue()


@pytest.mark.parametrize("version", [pa.MetadataVersion.V4, pa.MetadataVersion.V5])
def test_a_compressed_upload_is_refused_in_either_version_of_arrow(tmp_path, version):
    table = pa.table({"x": [0.0] * 1000})
    (tmp_path / "upload").write_bytes(stream(table, compression="zstd", metadata_version=version))
    with pytest.raises(InputError, match=r"version 5|without compression"):
        uploads.open_table(tmp_path / "upload")


@pytest.mark.parametrize("size", [1, 7, 300, 5000])
def test_an_upload_with_too_many_rows_is_refused_before_the_rest_comes(monkeypatch, size):
    content = stream(pa.table({"x": range(10_000), "y": ["text"] * 10_000}))
    pieces = [content[start : start + size] for start in range(0, len(content), size)]
    monkeypatch.setattr(limits, "MAX_ACTIVE_ROWS", 10_000)
    assert b"".join(uploads.table_within_limits(pieces)) == content
    monkeypatch.setattr(limits, "MAX_ACTIVE_ROWS", 500)
    part = io.BytesIO()
    with pytest.raises(LimitError):
        part.writelines(uploads.table_within_limits(pieces))
    assert len(part.getvalue()) < len(content) / 15
