"""A platform-sized partner on one machine, and a Dask cluster against local threads.

    python -m benchmarks.scaling [alignment] [training] [cluster]

The first two run at a tenth of the size and then in full. The partner computes its tags in the background throughout.
Memory is the peak of a party's processes together, its command included, and counts the pages of mapped files.
"""

import argparse
import contextlib
import json
import subprocess
import tempfile
import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.speed.memory import Peaks
from tests.support.dask import dask_cluster
from tests.support.parties import HEDGEROW, World, link

COLUMNS = 20
PIECE = 100_000


def write_half(path, rows, active):
    """One party's 20 columns of the first so many people. Labels depend on five columns of each party."""
    writer = None
    for start in range(0, rows, PIECE):
        count = min(PIECE, rows - start)
        values = np.random.default_rng(start).standard_normal((2, COLUMNS, PIECE), np.float32)[:, :, :count]
        ids = pc.utf8_lpad(pa.array(np.arange(start, start + count) * 7919 % 10**11).cast(pa.string()), 11, "0")
        columns = {"id": ids, **{f"x{n}": column for n, column in enumerate(values[int(active)])}}
        if active:
            columns["label"] = values[:, :5].sum(axis=(0, 1)) + values[0, 0] * values[1, 0] + values[0, -1] > 1
        table = pa.table(columns)
        writer = writer or pq.ParquetWriter(path, table.schema, compression="none", use_dictionary=False)
        writer.write_table(table)
    writer.close()
    return path


class Pair:
    def __init__(self, world, ours, theirs):
        self.world, self.seconds, self.peaks = world, {}, {"active": 0, "passive": 0}
        self.bank, self.shop = world.party("active", "bank"), world.party("passive", "shop")
        self.file = write_half(world.folder / "ours.parquet", ours, active=True)
        people = write_half(world.folder / "theirs.parquet", theirs, active=False)
        self.command("`dataset add`", self.shop, "dataset", "add", "people", people, "--id", "id", "--columns", "all")
        people.unlink()
        link(self.bank, self.shop, "--dataset", "people", "--daily-ids", 10**12)
        self.start_bank()
        started = time.perf_counter()
        self.shop.start()
        self.seconds["partner's start"] = time.perf_counter() - started

    def start_bank(self, *options):
        self.bank.stop()
        self.bank.start(*options)
        time.sleep(4)  # for its training process to load

    def command(self, stage, party, *arguments):
        started = time.perf_counter()
        command = [*HEDGEROW, *map(str, arguments), "--json", "--home", party.path]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            groups = {
                each.home.settings.role: [each.process.pid] if each.process else [] for each in self.world.parties
            }
            groups[party.home.settings.role].append(process.pid)
            with Peaks(**groups) as peaks:
                printed, remarks = process.communicate()
        if process.returncode:
            raise RuntimeError(remarks.decode())
        self.seconds[stage] = time.perf_counter() - started
        self.peaks = {role: max(most, peaks.bytes[role]) for role, most in self.peaks.items()}
        return json.loads(printed)

    def train(self):
        options = ["--id", "id", "--label", "label", "--with", "shop/people", "--name", "model", "--no-baseline"]
        model = self.command("whole `train`", self.bank, "train", self.file, *options)
        self.seconds |= {stage: model["seconds"][stage] for stage in ("align", "exchange", "grow", "evaluate")}
        return model

    def predict(self):
        self.command(
            "whole `predict`", self.bank, "predict", "model", self.file, "--output", self.file.with_stem("scores")
        )


@contextlib.contextmanager
def pair(ours, theirs):
    with tempfile.TemporaryDirectory() as folder, World(folder) as world:
        yield Pair(world, ours, theirs)


def against_a_tenth(ours, theirs, stages=None):
    runs = []
    for share in (10, 1):
        with pair(ours // share, theirs // share) as parties:
            model = parties.train()
            if not stages:
                parties.predict()
        print(f"{model['matched']:,} of {model['rows']:,} matched; AUC {model['metrics']['auc']:.4f}", flush=True)
        runs.append(parties)
    small, large = runs
    print(f"\n| | {ours // 10:,} x {theirs // 10:,} | {ours:,} x {theirs:,} | against linear |\n|---|--:|--:|--:|")
    for stage in stages or large.seconds:
        tenth, whole = small.seconds[stage], large.seconds[stage]
        print(f"| {stage} | {tenth:.2f} s | {whole:.1f} s | {whole / tenth / 10:.2f} |")
    for role in large.peaks:
        print(f"| {role} memory | {small.peaks[role] / 1e9:.1f} GB | {large.peaks[role] / 1e9:.1f} GB | |", flush=True)


def alignment():
    against_a_tenth(100_000, 20_000_000, ["`dataset add`", "partner's start", "align"])


def training():
    against_a_tenth(10_000_000, 10_000_000)


def cluster():
    with pair(1_000_000, 1_000_000) as parties, dask_cluster(parties.world.folder) as (address, _):
        parties.shop.wait_for_tags(600)
        for name, options in {"two threads": ["--threads", 2], "two workers": ["--scheduler", address]}.items():
            parties.start_bank(*options)
            for attempt in ("first job", "second job"):
                auc = parties.train()["metrics"]["auc"]
                whole, grow = parties.seconds["whole `train`"], parties.seconds["grow"]
                print(f"{name}, {attempt}: {whole:.1f} s, of which growing {grow:.1f} s; AUC {auc:.6f}", flush=True)


def main():
    cases = {case.__name__: case for case in (alignment, training, cluster)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", type=cases.__getitem__, default=cases.values())
    for case in parser.parse_args().cases:
        case()


if __name__ == "__main__":
    main()
