"""Time `read_table` on a clean CSV file against DuckDB's own typed read, and `write_table` on as many scores.

Each run is a fresh process, timed after its imports. Run: python benchmarks/reading.py [ROWS ...]
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv

from hedgerow_common.tables.reader import read_table
from hedgerow_common.tables.writer import write_table

PART_ROWS = 250_000
JOBS = ["nurse", "teacher", "clerk", "driver", "engineer", "retired"]


def generate(path: Path, rows: int) -> None:
    """Twenty columns: an id, eleven of fractions (one with gaps), four of whole numbers, three of text, a date."""
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, rows, PART_ROWS):
            count = min(PART_ROWS, rows - start)
            columns = {"id": 13_800_000_000 + start + np.arange(count)}
            columns |= {f"amount{n}": random.normal(0, 10.0 ** (n % 4), count).round(4) for n in range(10)}
            columns["income"] = pa.array(random.lognormal(10, 1, count).round(2), mask=random.random(count) < 0.1)
            columns |= {f"count{n}": random.integers(0, 1000, count) for n in range(4)}
            columns |= {f"job{n}": pa.array(JOBS).take(random.integers(0, len(JOBS), count)) for n in range(3)}
            columns["joined"] = np.datetime64("2015-01-01") + random.integers(0, 3650, count)
            options = pyarrow.csv.WriteOptions(include_header=start == 0, quoting_style="none")
            pyarrow.csv.write_csv(pa.table(columns), file, options)


def duckdb_read(path: Path, rows: int) -> Callable[[], object]:
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    return lambda: connection.read_csv(str(path)).to_arrow_table()


def hedgerow_read(path: Path, rows: int) -> Callable[[], object]:
    return lambda: read_table(path, id_column="id")


def hedgerow_write(path: Path, rows: int) -> Callable[[], object]:
    scores = np.random.default_rng(0).random(rows)
    ids = pa.array(13_800_000_000 + np.arange(rows)).cast(pa.string())
    words = pa.array(["no", "yes"]).take((scores > 0.5).astype(np.int8))
    status, model = pa.repeat("ok", rows), pa.repeat("credit@1", rows)
    table = pa.table({"id": ids, "prediction": words, "score": scores, "status": status, "model": model})
    return lambda: write_table(table, path.with_name("scores.csv"))


def measure(prepare: Callable[[Path, int], Callable[[], object]], path: Path, rows: int) -> tuple[float, float, float]:
    work = prepare(path, rows)
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return time.perf_counter() - wall, time.process_time() - cpu, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[1_000_000, 10_000_000])
    parser.add_argument("--runs", type=int, default=3, help="the median is shown")
    options = parser.parse_args()
    works = (duckdb_read, hedgerow_read, hedgerow_write)
    print("| rows | work | seconds | CPU seconds | peak GB |\n|---|---|---|---|---|")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        path = Path(folder, "table.csv")
        for rows in options.rows:
            pool.submit(generate, path, rows).result()
            runs = [[pool.submit(measure, work, path, rows).result() for work in works] for _ in range(options.runs)]
            for work, (wall, cpu, peak) in zip(works, np.median(runs, axis=0), strict=True):
                print(
                    f"| {rows:,} | {work.__name__.replace('_', ' ')} | {wall:.2f} | {cpu:.2f} | {peak:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
