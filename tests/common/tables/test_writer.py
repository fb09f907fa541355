import csv
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hedgerow_common.errors import InputError, UnavailableError
from hedgerow_common.tables.reader import read_table
from hedgerow_common.tables.writer import check_output, write_table
from tests.common.tables.views import content

FORMULAS = ["=1+1", "+1+1", "-2+3", "@SUM(A1)", "-cmd|'/c calc'!A0", " =1", "\t1", "\r=1", "\uff1d1", '=A("x","y")']
HARMLESS = [
    "+8613800000001",
    "+86 138 0000 0001",
    "-5",
    "-0.5",
    "-1.5e-3",
    "00123",
    "a=b",
    "a@b.c",
    "a;=1",
    "x\ny",
    " 7 ",
]


@pytest.mark.parametrize("name", ["o.csv", "o.TSV", "o.csv.gz", "o.parquet"])
def test_what_is_written_reads_back_the_same(tmp_path, name):
    scores = np.random.default_rng(0).normal(size=len(HARMLESS)) * 10.0 ** np.arange(-25, 30, 5)
    table = pa.table({"id": HARMLESS, "score": scores, "status": pa.array(["ok"] * 10 + [None]).dictionary_encode()})
    write_table(table.to_reader(4), tmp_path / name)
    assert content(read_table(tmp_path / name, id_column="id")) == table.to_pydict()


def test_formulas_stay_text_in_cells_and_headers(tmp_path):
    cells = pa.array(FORMULAS + HARMLESS)
    write_table(pa.table({"=id": cells, "class": cells.dictionary_encode()}), tmp_path / "o.csv")
    with (tmp_path / "o.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=id", "class"]
    assert rows == [[cell, cell] for cell in [f"'{formula}" for formula in FORMULAS] + HARMLESS]
    assert b'"a;=1"' in (tmp_path / "o.csv").read_bytes()


def test_parquet_needs_no_apostrophes(tmp_path):
    write_table(pa.table({"id": FORMULAS}), tmp_path / "o.parquet")
    assert pq.read_table(tmp_path / "o.parquet")["id"].to_pylist() == FORMULAS


def test_standard_output(capfd):
    table = pa.table({"id": ["+1", None], "score": [-0.25, None]})
    write_table(table, None)
    write_table(table.slice(0, 0), None)
    assert capfd.readouterr().out == "id,score\n+1,-0.25\n,\nid,score\n"


@pytest.mark.parametrize("name", ["o.csv", "o.parquet"])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, name):
    batch = pa.record_batch({"id": ["a"]})

    def failing():
        yield batch
        raise UnavailableError("The shop is away.")

    (tmp_path / name).write_text("old")
    with pytest.raises(UnavailableError, match="shop is away"):
        write_table(pa.RecordBatchReader.from_batches(batch.schema, failing()), tmp_path / name)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "old"}


@pytest.mark.parametrize(
    ("name", "message"), [("o.xlsx", ".parquet"), ("no/o.csv", "no folder"), ("d.csv", "a folder")]
)
def test_a_bad_output_is_refused(tmp_path, name, message):
    (tmp_path / "d.csv").mkdir()
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name)


def test_a_killed_writer_leaves_no_partial_file(tmp_path):
    (tmp_path / "scores.csv").write_text("earlier")
    script = """
import os, pathlib, pyarrow as pa
from hedgerow_common.tables.writer import write_table
batch = pa.record_batch({"score": [0.5] * 10_000})
batches = (batch if number < 3 else os.kill(os.getpid(), 9) for number in range(4))
write_table(pa.RecordBatchReader.from_batches(batch.schema, batches), pathlib.Path("scores.csv"))
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"scores.csv": "earlier"}
