import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hedgerow_common import limits
from hedgerow_common.errors import LimitError
from hedgerow_common.tables import binding, reader, spill
from hedgerow_common.tables.reader import kind_of, read_table
from hedgerow_common.tables.sources import text_file
from hedgerow_common.tables.values.columns import Kind
from tests.common.tables.views import CSV, content


def test_reading_a_table_again_changes_and_copies_nothing(read, monkeypatch):
    first = read(CSV.replace("\n", ",y\n"), label="y", categorical=["grade"])
    monkeypatch.setattr(spill, "MEMORY_BYTES", 0)
    sent = pa.table({"id": first.ids, "y": first.label, **first.features})
    again = read_table(sent, id_column="id", label="y", kinds={name: kind_of(c) for name, c in first.features.items()})
    for name, column in {"id": again.ids, "y": again.label, **again.features}.items():
        assert column.chunk(0).buffers()[-1].address == sent[name].chunk(0).buffers()[-1].address
    assert content(again) == content(first)


def test_a_large_table_is_held_on_disk(read, monkeypatch):
    text = "id,x,job\n" + "".join(f"{row},{row / 4},job {row % 9}\n" for row in range(250_000))
    expected = read(text)
    monkeypatch.setattr(spill, "MEMORY_BYTES", 0)
    before = pa.total_allocated_bytes()
    table = read(text)
    assert pa.total_allocated_bytes() - before < table.ids.nbytes / 10
    assert (table.ids, table.features) == (expected.ids, expected.features)


def test_limits(read, monkeypatch):
    monkeypatch.setattr(reader, "MAX_ROWS", 1)
    monkeypatch.setattr(binding, "MAX_COLUMNS", 1)
    with pytest.raises(LimitError, match="more than 1 rows"):
        read("id\n1\n2\n")
    with pytest.raises(LimitError, match="has 2 columns"):
        read("id,a,b\n1,2,3\n")
    assert read("id,a,b\n1,2,3\n", kinds={"a": Kind.NUMBER}, others=()).rows == 1


def test_a_file_with_too_many_rows_is_refused_before_the_rest_is_read(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MAX_ACTIVE_ROWS", 500)
    monkeypatch.setattr(text_file, "_BLOCK_BYTES", 1)
    (tmp_path / "t.csv").write_text("id,x\n" + "a,1\n" * 100_000 + "a fault,that is never,reached\n")
    pq.write_table(pa.table({"id": ["a"] * 501}), tmp_path / "t.parquet")
    monkeypatch.delattr(pq.ParquetFile, "iter_batches")
    for name in ("t.csv", "t.parquet"):
        with pytest.raises(LimitError, match="at most 500 rows"):
            read_table(tmp_path / name, id_column="id", check_rows=limits.check_active_rows)


def test_reading_and_writing_import_no_heavy_library(tmp_path):
    (tmp_path / "t.csv").write_text('id,a,b,c,y\n1,"1,5",=x,31/01/2024,yes\n2,, y,,no\n')
    script = """
import sys
from pathlib import Path
from hedgerow_common.tables.sources import source
from hedgerow_common.tables.values import cells
print("pyarrow" in sys.modules)
import pyarrow as pa
from hedgerow_common.tables import labels, reader, writer
table = reader.read_table("t.csv", id_column="id", label="y")
labels.read_labels(table)
for name in "o.csv", "o.parquet":
    writer.write_table(pa.table({"id": table.ids, **table.features}), Path(name))
    reader.read_table(name, id_column="id")
print({"pandas", "duckdb", "fastexcel", "sqlalchemy", "numba"} & set(sys.modules))
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("False\nset()\n", "")
