"""The `threads` setting governs every pool of heavy work."""

import subprocess
import sys
import threading
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from hedgerow_common.psi import bin_tags, kkrt
from hedgerow_common.runtime import runner
from hedgerow_common.tables import interpretation
from hedgerow_common.tables.reader import read_table
from hedgerow_common.tables.sources import text_file
from hedgerow_common.tables.values import ids
from hedgerow_common.tables.values.id_rules import IdRule
from tests.common.psi.runs import Run
from tests.common.psi.sets import random_digests

CORES = 8
TASKS = 12


class Crowd:
    """Counts the threads that are inside a function at once.

    Each call waits for more company than the limit allows, so a pool that is too large cannot go unseen.
    """

    def __init__(self, limit):
        self.most = 0
        self._limit = limit
        self._inside = 0
        self._changed = threading.Condition()

    def watching(self, function):
        def watched(*args, **options):
            with self._changed:
                self._inside += 1
                self.most = max(self.most, self._inside)
                self._changed.notify_all()
                self._changed.wait_for(lambda: self.most >= self._limit, timeout=10)
                self._changed.wait_for(lambda: self.most > self._limit, timeout=0.05)
            try:
                return function(*args, **options)
            finally:
                with self._changed:
                    self._inside -= 1

        return watched


@pytest.fixture(params=[1, 3])
def limit(request, monkeypatch):
    """A limit below the number of cores, whatever the machine has."""
    monkeypatch.setattr(runner, "cores", lambda: CORES)
    runner.limit_threads(request.param)
    yield request.param
    runner.limit_threads(0)


@pytest.fixture
def watch(limit, monkeypatch):
    def watch(owner, name):
        crowd = Crowd(limit)
        monkeypatch.setattr(owner, name, crowd.watching(getattr(owner, name)))
        return crowd

    return watch


def wide_table(rows):
    return pa.table({"id": list(map(str, range(rows)))} | {f"x{column}": range(rows) for column in range(TASKS)})


def test_with_no_limit_there_is_a_thread_for_each_core(monkeypatch):
    monkeypatch.setattr(runner, "cores", lambda: CORES)
    runner.limit_threads(0)
    crowd = Crowd(CORES)
    assert list(runner.threads()(crowd.watching(pow), 2, range(TASKS))) == [2**power for power in range(TASKS)]
    assert crowd.most == CORES


def test_ids_are_hashed_within_the_limit(limit, watch, monkeypatch):
    monkeypatch.setattr(ids, "_ROWS_A_TASK", 10)
    hashing = watch(ids, "hash_slices")
    ids.digest_ids(wide_table(10 * TASKS)["id"], IdRule.EXACT)
    assert hashing.most == limit


@pytest.mark.parametrize(("ours", "theirs"), [(10 * TASKS, 0), (0, 10 * TASKS)], ids=["receiver", "sender"])
def test_each_end_of_the_bulk_alignment_keeps_to_the_limit(limit, watch, monkeypatch, ours, theirs):
    """The end that has no ids computes no tags, so every thread that is counted is the other's."""
    monkeypatch.setattr(kkrt, "_IDS_A_FRAME", 10)
    tagging = watch(bin_tags, "compute")
    Run(random_digests(ours), random_digests(theirs))()
    assert tagging.most == limit


def test_a_csv_file_is_read_within_the_limit(limit, watch, monkeypatch, tmp_path):
    monkeypatch.setattr(text_file, "_BLOCK_BYTES", 1)
    pyarrow.csv.write_csv(wide_table(10_000), tmp_path / "t.csv")
    parsing = watch(pyarrow.csv, "read_csv")
    inferring = watch(interpretation, "infer_feature")
    read_table(tmp_path / "t.csv", id_column="id")
    assert (parsing.most, inferring.most) == (limit, limit)


@pytest.mark.skipif(not Path("/proc/self/task").is_dir(), reason="needs Linux's list of a process's threads")
@pytest.mark.parametrize(("name", "write"), [("t.csv", pyarrow.csv.write_csv), ("t.parquet", pq.write_table)])
def test_arrows_own_pool_keeps_to_the_limit(tmp_path, name, write):
    """Arrow starts its threads when it has work for them and keeps them, so a new process shows how many it used."""
    write(wide_table(200_000), tmp_path / name)
    script = f"""
import os, time, pyarrow as pa
from hedgerow_common.runtime.runner import limit_threads
from hedgerow_common.tables.reader import read_table
pa.set_cpu_count({CORES})
limit_threads(1)
before = len(os.listdir("/proc/self/task"))
read_table({name!r}, id_column="id")
time.sleep(0.2)  # for our own threads, which have been joined, to leave the list
print(len(os.listdir("/proc/self/task")) - before)
"""
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert int(ran.stdout) <= 1
