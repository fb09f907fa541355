"""This checkout against an earlier commit, each with its own services and commands, taking turns in one run.

python -m benchmarks.release [COMMIT]
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.speed.peers.messages import ID, LABEL
from benchmarks.speed.tables import Shape, Table
from hedgerow.demo.terminal import free_ports
from hedgerow.rows import as_row
from hedgerow_common.v1 import model_service_pb2 as pb
from tests.support import released
from tests.support.parties import World, link

SHAPES = {"small": Shape(24_000, 24, 12, test_rows=6_000), "large": Shape(200_000, 40, 12, test_rows=200_000)}


class Side:
    """A bank and a shop that run one version."""

    def __init__(self, world, name, environment, tables):
        self.bank, shop = (released.ReleasedParty(world.folder / name / one, environment) for one in ("bank", "shop"))
        for party, role in ((self.bank, "active"), (shop, "passive")):
            party.run("init", role, "--name", party.path.name, "--listen", f"127.0.0.1:{free_ports(1)[0]}")
        link(self.bank, shop, "--daily-ids", 10**10)
        for size, table in tables.items():
            shop.run("dataset", "add", size, table.passive, "--id", ID, "--columns", "all")
            shop.run("peer", "grant", "bank", "--dataset", size)
        for party in (self.bank, shop):
            party.start()
            world.callback(party.stop)
        shop.wait_for_tags(600)
        # This checkout's stub calls both sides, so that `Predict` compares the services alone.
        self.stub = world.enter_context(world.enter_context(self.bank.client())._calling())

    def train(self, size, table, *options):
        named = ["--id", ID, "--label", LABEL, "--with", f"shop/{size}", "--name", size]
        self.bank.run("train", table.train, *named, *options)

    def score(self, size, table):
        self.bank.run("predict", size, table.test, "--output", table.folder / "scores.parquet")


def compare(work, sides, turns, do):
    """`do` is given a side and the turn's number. The first turn warms up, and each side goes first in half."""
    seconds = {side: [] for side in sides}
    for turn in range(turns + 1):
        for side in sides[:: (-1) ** turn]:
            started = time.perf_counter()
            do(side, turn)
            seconds[side].append(time.perf_counter() - started)
    before, now = (1000 * statistics.median(seconds[side][1:]) for side in sides)
    print(f"| {work} | {before:,.1f} ms | {now:,.1f} ms | {now / before - 1:+.0%} |", flush=True)


def compare_commands(sides, size, table):
    shape = f"{table.shape.rows:,} rows of {table.shape.columns} columns"
    compare(f"`train --no-baseline`, {shape}", sides, 14, lambda side, _: side.train(size, table, "--no-baseline"))
    compare(f"`train`, {shape}", sides, 4, lambda side, _: side.train(size, table))
    compare(f"`predict`, {table.shape.test_rows:,} rows", sides, 6, lambda side, _: side.score(size, table))


def compare_predict(sides, table, rows, turns):
    known = [as_row(row.pop(ID), row) for row in pq.read_table(table.test)[: rows * (turns + 1)].to_pylist()]
    asked = [pb.PredictRequest(model="large", rows=known[start : start + rows]) for start in range(0, len(known), rows)]
    compare(f"`Predict`, {rows:,} at a time", sides, turns, lambda side, turn: side.stub.Predict(asked[turn]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commit", nargs="?", default=released.FORMAT_1)
    commit = parser.parse_args().commit
    with tempfile.TemporaryDirectory() as folder, World(folder) as world:
        tables = {size: Table(shape, Path(folder, size)) for size, shape in SHAPES.items()}
        earlier = released.unpack(commit, Path(folder, "code"))
        sides = [Side(world, "before", earlier, tables), Side(world, "now", {}, tables)]
        print(f"| median | {commit} | now | change |\n|---|--:|--:|--:|")
        for size, table in tables.items():
            compare_commands(sides, size, table)
        compare_predict(sides, tables["large"], rows=1, turns=2_000)
        compare_predict(sides, tables["large"], rows=1_000, turns=40)


if __name__ == "__main__":
    main()
