import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hedgerow_common import limits
from hedgerow_common.errors import LimitError
from hedgerow_common.tables.reader import read_table
from hedgerow_common.tables.sources import text_file


def test_a_file_with_too_many_rows_is_refused_before_the_rest_is_read(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MAX_ACTIVE_ROWS", 500)
    monkeypatch.setattr(text_file, "_BLOCK_BYTES", 1)
    (tmp_path / "t.csv").write_text("id,x\n" + "a,1\n" * 100_000 + "a fault,that is never,reached\n")
    pq.write_table(pa.table({"id": ["a"] * 501}), tmp_path / "t.parquet")
    monkeypatch.delattr(pq.ParquetFile, "iter_batches")
    for name in ("t.csv", "t.parquet"):
        with pytest.raises(LimitError, match="at most 500 rows"):
            read_table(tmp_path / name, id_column="id", check_rows=limits.check_active_rows)
