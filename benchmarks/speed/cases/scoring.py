"""Scoring a million rows: the tree walk alone, and the whole command."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from benchmarks.speed import forests
from benchmarks.speed.bench import Bench
from benchmarks.speed.cases import vertical
from benchmarks.speed.environments import NotRunError
from benchmarks.speed.federation import MIN_LEAF, Run
from benchmarks.speed.peers.messages import LABEL, timed
from benchmarks.speed.report import Figure, Row, Target, not_run
from benchmarks.speed.tables import LARGE, MEDIUM
from hedgerow_active.learners.trees import inputs
from hedgerow_active.learners.trees.depth_first import grow_forest
from hedgerow_active.learners.trees.walk import predict
from hedgerow_common.runtime.runner import threads
from hedgerow_common.tables.buckets.cuts import MAX_BUCKETS, cut
from hedgerow_common.tables.values.columns import Kind

_PASSIVE_BUCKETS = 32
_REASONS = 3


def walk(bench: Bench) -> Iterator[Row]:
    """No command only walks, so the product's own functions cut, grow and walk in this process."""
    table = bench.table(MEDIUM)
    shape, pooled = table.shape, pq.read_table(table.pooled_train)
    most = [MAX_BUCKETS] * len(table.parties[0]) + [_PASSIVE_BUCKETS] * len(table.parties[1])
    cuts = [
        cut(name, Kind.NUMBER, pooled[name], size, MIN_LEAF)
        for name, size in zip(pooled.column_names[:-1], most, strict=True)
    ]

    def buckets(rows: pa.Table) -> NDArray[np.uint8]:
        return np.stack([column.buckets(rows[column.name]) for column in cuts])

    forest = grow_forest(
        buckets(pooled),
        inputs.Columns(np.array([column.size for column in cuts], np.int32), np.ones(len(cuts), np.bool_)),
        inputs.Target(np.asarray(pooled[LABEL], np.float64), shape.classes),
        inputs.ForestSettings(bench.trees, shape.depth, MIN_LEAF, tree_columns=1.0),
        run=threads(),
        progress=lambda done: None,
    )
    accuracy = table.accuracy(predict(forest, buckets(pq.read_table(table.pooled_test)))[:, 0])
    many = pa.concat_tables([pooled] * (LARGE.rows // MEDIUM.rows))
    seconds: list[float] = []
    timed(seconds, predict, forest, buckets(many), run=threads())
    yield from forests.against_all(
        f"walking {len(many):,} rows through {bench.trees} trees, grown on {shape}",
        Figure("", seconds[0], accuracy=accuracy),
        forests.race(table, bench.trees, table.write("walked.parquet", many)),
        Target(faster=1),
    )


def command(bench: Bench) -> Iterator[Row]:
    """The forest has the size and depth of XGBoost vertical's, which scores only its own test rows."""
    federation, theirs = bench.federation(LARGE), bench.table(vertical.XGBOOST_SHAPE)
    table = federation.table
    first = table.write("first.parquet", pq.read_table(table.train)[: theirs.shape.rows])
    training = federation.train(bench.trees, first, max_depth=theirs.shape.depth)
    accuracy, rows = federation.accuracy(training), table.shape.rows

    def score(*options: object) -> Run:
        model, output = training.printed["model"], table.folder / "scores.parquet"
        with federation.proxied():
            run = federation.command(federation.active, "predict", model, table.train, "--output", output, *options)
        if run.printed["matched"] != rows:
            raise RuntimeError("Some rows were not scored.")
        return run

    plain = score()
    try:
        outcome = vertical.xgboost_outcome(theirs, bench.trees)
        seconds, note = outcome.answer.walks[0], f"read and score {theirs.shape.test_rows:,} rows of another table"
        peer = outcome.figure("XGBoost vertical", seconds / theirs.shape.test_rows / bench.trees, note=note)
        peer = replace(peer, sent=None, accuracy=theirs.accuracy(outcome.answer.scores))
    except NotRunError as reason:
        peer = not_run("XGBoost vertical", reason)
    work = f"{rows:,} rows, {bench.trees} trees of depth {theirs.shape.depth}"
    ours = plain.figure(plain.seconds / rows / bench.trees, accuracy, f"{plain.seconds:.3g} s in all")
    yield Row(f"whole `predict`, for each row and tree: {work}", ours, peer, Target(faster=10))
    reasons, without = score("--reasons", _REASONS).figure(), Figure("without reasons", plain.seconds)
    yield Row(f"whole `predict --reasons {_REASONS}`: {work}", reasons, without, Target(at_most=3))
