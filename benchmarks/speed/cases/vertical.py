"""Whole commands, against other systems that keep each party's columns apart, on those systems' own workloads."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.speed import tables
from benchmarks.speed.bench import Bench, request_for
from benchmarks.speed.environments import RR22, SECURE_BOOST, XGBOOST_VERTICAL, NotRunError, Outcome
from benchmarks.speed.peers.messages import ID, LABEL, Request, timed
from benchmarks.speed.report import TIMES, Accuracy, Figure, Row, Target, not_run
from benchmarks.speed.tables import Shape, Table

XGBOOST_SHAPE = Shape(160_000, 40, 10)
_SECURE_BOOST_SHAPE = Shape(24_000, 24, 5, test_rows=6_000)
_FEW_SHARED = 100


@cache
def xgboost_outcome(table: Table, trees: int) -> Outcome:
    """One run gives both its training and its scoring. The run before it brings the library's files into memory."""
    XGBOOST_VERTICAL.run(request_for(table, [1], depth=1))
    return XGBOOST_VERTICAL.run(request_for(table, [trees]))


def xgboost(bench: Bench) -> Iterator[Row]:
    federation = bench.federation(XGBOOST_SHAPE)
    table = federation.table
    run, accuracy = federation.counted_training(bench.trees)
    try:
        outcome = xgboost_outcome(table, bench.trees)
        seconds, note = outcome.until_ready + outcome.answer.fits[0], "start, read and fit; no alignment or TLS"
        peer = outcome.figure("XGBoost vertical", seconds, table.accuracy(outcome.answer.scores), note)
    except NotRunError as reason:
        peer = not_run("XGBoost vertical", reason)
    yield Row(f"whole `train`, {bench.trees} trees: {table.shape}", run.figure(None, accuracy), peer, Target(faster=5))


def secure_boost_tree(table: Table, **changes: Any) -> Figure:
    """The peer's first fit warms it up, and the difference between the next two leaves out its fixed costs."""
    few, more = 1, 4
    try:
        outcome = SECURE_BOOST.run(request_for(table, [few, few, more], **changes))
    except NotRunError as reason:
        return not_run("SecretFlow SecureBoost", reason)
    seconds = (outcome.answer.fits[2] - outcome.answer.fits[1]) / (more - few)
    note = f"from {few} and {more} boosted trees; accuracy and bytes are of {more}"
    return outcome.figure("SecretFlow SecureBoost", seconds, table.accuracy(outcome.answer.scores), note)


def secure_boost(bench: Bench) -> Iterator[Row]:
    federation = bench.federation(_SECURE_BOOST_SHAPE)
    table = federation.table
    run, accuracy = federation.counted_training(bench.trees)
    peer = secure_boost_tree(table)
    ours = run.figure(run.seconds / bench.trees, accuracy, f"{run.seconds:.3g} s for {bench.trees} trees")
    yield Row(f"whole `train`, for each tree: {table.shape}", ours, peer, Target(faster=300))


def align(bench: Bench) -> Iterator[Row]:
    """No command only aligns, so ours is a one-split `train` from a CSV of ids, less the stages after aligning."""
    federation = bench.federation(tables.LARGE)
    table, shape = federation.table, federation.table.shape
    held, shared = shape.rows + shape.test_rows, shape.rows // 2

    def asking(count: int) -> Path:
        """Our file, of which the partner holds so many."""
        ids = tables.ids(held - count + tables.shuffled(shape.rows))
        return table.write(f"asking{count}.csv", pa.table({ID: ids, LABEL: np.arange(len(ids)) % 2}))

    def intersect(file: Path) -> float:
        """Through the client, which leaves out our imports as the peer's are left out."""
        whole: list[float] = []
        with federation.active.client() as client:
            model = timed(whole, client.train, file, **federation.options(1, max_depth=1))
        return whole[0] - sum(float(model.seconds[stage]) for stage in ("exchange", "grow", "evaluate"))

    file = asking(shared)
    run = federation.train(1, file, max_depth=1)
    seconds = min(intersect(file) for _ in range(bench.repeats))
    with federation.proxied():  # what the intersection sends depends on sizes alone, and few buckets follow it here
        sent = federation.train(1, asking(_FEW_SHARED), max_depth=1).sent
    note = f"from CSV, the partner's ids already loaded; the protocol alone {run.printed['seconds']['align']:.3g} s"
    ours = run.figure(seconds, Accuracy("share found", run.printed["matched"] / shared), note)
    ours_only = table.write("ours.csv", pa.table({ID: tables.ids(held - shared + tables.shuffled(shape.rows))}))
    theirs = table.write("theirs.csv", pa.table({ID: tables.ids(tables.shuffled(held))}))
    try:
        outcome = RR22.run(Request(parties=[[str(ours_only)], [str(theirs)]], repeats=bench.repeats))
        found = Accuracy("share found", len(outcome.answer.scores) / shared)
        peer = outcome.figure("SecretFlow RR22", min(outcome.answer.fits), found, "CSV to CSV; no TLS")
    except NotRunError as reason:
        peer = not_run("SecretFlow RR22", reason)
    work = f"aligning {shape.rows:,} {TIMES} {held:,} ids, {shared:,} shared"
    yield Row(work, replace(ours, sent=sent), peer, Target(faster=2, bytes_under=130_000_000))
