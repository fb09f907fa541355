"""Memory, disks and libraries that are not as one would wish."""

import io
import json
import os
import sqlite3
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, redirect_stdout

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hedgerow.cli import app
from hedgerow_active import model, uploads
from hedgerow_active.model_cache import ModelCache
from hedgerow_common import limits
from hedgerow_common.errors import InputError, LimitError, StorageError
from hedgerow_common.tables import text_file
from hedgerow_common.tables.reader import read_table
from hedgerow_passive.state import State
from tests.support.parties import World


@pytest.fixture
def loads(monkeypatch, tmp_path):
    """Model files of 100 bytes, named 0 to 19, and the list of those that were loaded."""

    def load(path, name):
        loaded.append(name)
        time.sleep(0.02)
        if not path.exists():
            raise StorageError(name)
        return name

    loaded = []
    monkeypatch.setattr(model, "load", load)
    for number in range(20):
        (tmp_path / str(number)).write_bytes(bytes(100))
    return loaded


def test_many_callers_load_a_model_once(loads, tmp_path):
    cache = ModelCache(1000)
    with ThreadPoolExecutor(64) as pool:
        assert set(pool.map(lambda _: cache.get(tmp_path / "0", "0"), range(64))) == {"0"}
    assert loads == ["0"]
    with pytest.raises(StorageError):
        cache.get(tmp_path / "late", "late")
    (tmp_path / "late").touch()
    assert cache.get(tmp_path / "late", "late") == "late"


@pytest.mark.parametrize(("most_bytes", "again"), [(2000, []), (1950, ["0"]), (0, list("123450"))])
def test_the_cache_is_bounded_by_bytes(loads, tmp_path, most_bytes, again):
    cache = ModelCache(most_bytes)
    for name in [*map(str, range(20)), *"123450"]:
        cache.get(tmp_path / name, name)
    assert loads[20:] == again


def test_unused_models_leave_memory_unless_they_are_kept(loads, tmp_path):
    cache = ModelCache(2000)
    for seconds in (60, 0, 0):
        for name in "01":
            cache.get(tmp_path / name, name)
        cache.drop_unused(seconds, kept={tmp_path / "0"})
    assert loads == ["0", "1", "1"]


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
    uploads.receive_table(pieces, whole := io.BytesIO())
    assert whole.getvalue() == content
    monkeypatch.setattr(limits, "MAX_ACTIVE_ROWS", 500)
    with pytest.raises(LimitError):
        uploads.receive_table(pieces, part := io.BytesIO())
    assert len(part.getvalue()) < len(content) / 15


def test_a_file_with_too_many_rows_is_refused_before_the_rest_is_read(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MAX_ACTIVE_ROWS", 500)
    monkeypatch.setattr(text_file, "_BLOCK_BYTES", 1)
    (tmp_path / "t.csv").write_text("id,x\n" + "a,1\n" * 100_000 + "a fault,that is never,reached\n")
    pq.write_table(pa.table({"id": ["a"] * 501}), tmp_path / "t.parquet")
    monkeypatch.delattr(pq.ParquetFile, "iter_batches")
    for name in ("t.csv", "t.parquet"):
        with pytest.raises(LimitError, match="at most 500 rows"):
            read_table(tmp_path / name, id_column="id", check_rows=limits.check_active_rows)


def test_the_audit_is_printed_in_bounded_memory(tmp_path):
    shop, count = World(tmp_path).party("passive", "shop"), 30_000
    State(shop.home).database.run(
        """WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
           INSERT INTO audit SELECT n, '2027-01-01T00:00:00Z', 'bank', 'Evaluate', '', 'customers', '', '["a", "b"]',
           n, 0, 0, 'OK', 1, NULL FROM numbers""",
        count,
    )
    assert [record["ids_tested"] for record in shop.json("audit", "--last", 2)] == [count - 1, count]
    with (tmp_path / "audit.json").open("w") as file, redirect_stdout(file):
        tracemalloc.start()
        app(["audit", "--since", "2027-01-01", "--json", "--home", str(shop.path)], standalone_mode=False)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    printed = json.loads((tmp_path / "audit.json").read_text())
    assert [record["ids_tested"] for record in printed] == list(range(1, count + 1))
    assert peak < 15 << 20


def test_nobody_can_write_during_a_checkpoint(tmp_path, monkeypatch):
    def watched():
        connection = connect()
        connection.set_trace_callback(lambda _: outcomes.append(can_write()))
        return connection

    def can_write():
        with closing(sqlite3.connect(shop.path / "state/state.db", timeout=0)) as other:
            try:
                return bool(other.execute("BEGIN IMMEDIATE"))
            except sqlite3.OperationalError:
                return False

    shop, outcomes = World(tmp_path).party("passive", "shop"), []
    database = State(shop.home).database
    database.run("INSERT INTO quotas VALUES ('a name to look for', 1, 1)")
    connect = database._connect
    monkeypatch.setattr(database, "_connect", watched)
    database.checkpoint()
    assert (outcomes, can_write()) == ([False], True)
    assert b"a name to look for" in (shop.path / "state/state.db").read_bytes()
    assert database.all("PRAGMA wal_autocheckpoint")[0][0] == 0


def python(script, **environment):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=os.environ | environment)


def test_kernels_run_where_no_cache_can_be_written():
    script = """
import tempfile
def refuse(*_, **__):
    raise PermissionError
tempfile.TemporaryFile = refuse  # which is how numba tries each folder
import hedgerow_active.trees.forest, hedgerow_common.psi.kkrt, numpy
from hedgerow_common import nodes
print(nodes.root(numpy.array([[7]], "u1"), numpy.arange(1), numpy.arange(1)), nodes._gather.stats.cache_path)
"""
    ran = python(script)
    assert ran.stdout == "[[7]] None\n", ran.stderr


def test_a_libsodium_that_cannot_be_loaded_is_explained(tmp_path):
    shop = World(tmp_path).party("passive", "shop")
    script = f"""
import ctypes, sys
from hedgerow.cli import main
def refuse(path):
    raise OSError("failed to map segment from shared object")
ctypes.cdll.LoadLibrary = refuse
sys.argv[1:] = ["doctor", "--home", {str(shop.path)!r}]
main()
"""
    said = python(script, TMPDIR=str(tmp_path)).stderr
    assert said.startswith("Error: libsodium cannot be loaded") and "glibc 2.33" in said and "TMPDIR" in said
