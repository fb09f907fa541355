"""A small job, the size of the Taiwan credit table, and the command line's start."""

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.speed.bench import Bench, request_for
from benchmarks.speed.environments import POOLED, NotRunError
from benchmarks.speed.peers.messages import timed
from benchmarks.speed.report import Figure, Row, Target, not_run
from benchmarks.speed.tables import Shape
from tests.support.parties import HEDGEROW

TAIWAN = "taiwan_credit.csv"
_HEAVY = {"duckdb", "lightgbm", "matplotlib", "numba", "numpy", "pandas", "pyarrow", "scipy", "sklearn"}


def credit_shape(bench: Bench) -> Shape:
    return Shape(24_000, 23, 16, test_rows=6_000, suffix="csv", file=bench.data and bench.data / TAIWAN)


def credit_name(bench: Bench) -> str:
    return "Taiwan credit" if bench.data else "a generated table shaped like Taiwan credit"


def small(bench: Bench) -> Iterator[Row]:
    federation = bench.federation(credit_shape(bench))
    table, work = federation.table, f"{bench.trees} trees: {credit_name(bench)}, {federation.table.shape}"
    runs = [federation.counted_training(bench.trees) for _ in range(bench.repeats)]
    run, accuracy = min(runs, key=lambda pair: pair[0].seconds)
    try:
        outcome = POOLED.run(request_for(table, [bench.trees] * bench.repeats, library="scikit-learn"))
        note = f"the fit alone; starting and reading take {outcome.until_ready:.3g} s more"
        peer = outcome.figure("scikit-learn", min(outcome.answer.fits), table.accuracy(outcome.answer.scores), note)
    except NotRunError as reason:
        peer = not_run("scikit-learn", reason)
    yield Row(f"whole `train` from CSV, {work}", run.figure(None, accuracy), peer, Target(faster=1))
    both = Figure("", run.seconds + federation.loading_seconds)
    yield Row("the same, with the partner's `dataset add`", both, Figure(peer.name, peer.value), Target(faster=1))

    per_node = min((federation.train(bench.trees, exchange="per-node") for _ in runs), key=lambda run: run.seconds)
    counted, accuracy = federation.counted_training(bench.trees, exchange="per-node")
    default = min(federation.train(bench.trees).seconds for _ in runs)
    ours = replace(per_node.figure(None, accuracy), sent=counted.sent)
    yield Row(f"whole `train --exchange per-node`, {work}", ours, Figure("our default", default), Target(at_most=10))


def start_up(bench: Bench) -> Iterator[Row]:
    federation = bench.federation(credit_shape(bench))
    for arguments in (["--help"], ["status", "--home", str(federation.active.path)]):
        command, seconds = [*HEDGEROW, *arguments], list[float]()
        for _ in range(bench.repeats):
            timed(seconds, subprocess.run, command, capture_output=True, check=True)
        yield Row(f"`hedgerow {arguments[0]}`", Figure("", min(seconds)))
        tracing = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
        trace = subprocess.run(command, capture_output=True, check=True, text=True, env=tracing).stderr
        heavy = sorted(_HEAVY & set(re.findall(r"\| +(\w+)$", trace, re.MULTILINE)))
        imports = Figure("", len(heavy), "libraries", note=", ".join(heavy))
        yield Row(f"heavy imports for `hedgerow {arguments[0]}`", imports, target=Target(at_most=0))

    # numba prints each function that it compiles under this setting, and none that it loads from its cache.
    federation.accuracy(federation.train(bench.trees))
    federation.stop()
    dumps, seconds = federation.table.folder / "compiled.txt", []
    with dumps.open("a") as file:
        for party in federation.world.parties:
            timed(seconds, party.start, env={"NUMBA_DUMP_BYTECODE": "1", "PYTHONUNBUFFERED": "1"}, stdout=file)
    federation.accuracy(federation.train(bench.trees))
    yield Row("`hedgerow serve` until ready: active", Figure("", seconds[0]))
    yield Row("`hedgerow serve` until ready: passive", Figure("", seconds[1]))
    compiled = Figure("", dumps.read_text().count("RESUME("), "functions")
    yield Row("compiled by restarted services that train and score", compiled, target=Target(at_most=0))
