import subprocess
import sys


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
