"""The sealed exchange: beside SecureBoost, which also hides buckets, and beside our own open exchange."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from benchmarks.speed.bench import Bench
from benchmarks.speed.calls import Call, in_turn, predicting
from benchmarks.speed.cases.latency import median_prediction, turns
from benchmarks.speed.cases.small import credit_name, credit_shape
from benchmarks.speed.cases.vertical import secure_boost_tree
from benchmarks.speed.report import BYTES, Figure, Row, Target
from benchmarks.speed.tables import LARGE, Shape

_LENDERS_COLUMNS = 5  # of Taiwan credit
_SECURE_BOOST_DEPTH = 5
_ROUNDS, _CALLS_A_ROUND = 10, 50
_IDLE_SECONDS = 6  # longer than any stream to the partner is kept
_MOST_MEMORY = 3_000_000_000


def _credit_shape(bench: Bench) -> Shape:
    return replace(credit_shape(bench), own_columns=_LENDERS_COLUMNS)


def small(bench: Bench) -> Iterator[Row]:
    """Ours is the default command, which also fits a baseline and a control, and measures them on a holdout."""
    federation = bench.federation(_credit_shape(bench))
    with federation.sealed(), federation.proxied():
        options = {"exchange": "sealed", "baseline": True, "holdout": 0.2}
        run = min((federation.train(bench.trees, **options) for _ in range(bench.repeats)), key=lambda one: one.seconds)
    peer = secure_boost_tree(federation.table, depth=_SECURE_BOOST_DEPTH)
    if peer.value:
        peer = replace(peer, value=bench.trees * peer.value, note=f"depth {_SECURE_BOOST_DEPTH}; {peer.note}")
    work = f"whole sealed `train`, {bench.trees} trees: {credit_name(bench)}, {federation.table.shape}"
    yield Row(work, run.figure(None, federation.accuracy(run)), peer, Target(faster=100, bytes_under=150_000_000))


def large(bench: Bench) -> Iterator[Row]:
    """A quarter of the people, and then twice the columns, show how the time grows."""
    quarter = replace(LARGE, rows=LARGE.rows // 4)
    for shape in (LARGE, quarter, replace(quarter, columns=60, own_columns=20)):
        federation = bench.federation(shape)
        opened = federation.train(bench.trees)
        with federation.sealed():
            run = federation.train(bench.trees, exchange="sealed")
            with federation.proxied():
                sent = federation.train(1, exchange="sealed", max_depth=1).sent
        work = f"{federation.table.shape.rows:,} people, {len(federation.table.parties[1])} partner columns"
        ours = run.figure(None, federation.accuracy(run), f"the exchange {run.printed['seconds']['exchange']:.3g} s")
        theirs = replace(opened.figure(None, federation.accuracy(opened)), name="our open exchange", peaks={})
        yield Row(f"whole sealed `train`: {work}", replace(ours, sent=sent), theirs, Target(at_most=5))
        yield Row(
            f"its peak memory at either party: {work}",
            Figure("", max(run.peaks.values()), BYTES),
            None,
            Target(at_most=_MOST_MEMORY),
        )


def online(bench: Bench) -> Iterator[Row]:
    """The two models take turns. An open grant allows both."""
    federation = bench.federation(_credit_shape(bench))
    opened = federation.train(bench.trees).printed["model"]
    with federation.sealed():
        sealed = federation.train(bench.trees, exchange="sealed").printed["model"]
    work = f"sealed `Predict` of one id, {credit_name(bench)}"
    with predicting(federation, sealed) as ours, predicting(federation, opened) as theirs:
        for name, median in (("median", _busy), (f"median after {_IDLE_SECONDS} idle seconds", _idle)):
            rounds = [[median(*side) for side in (ours, theirs)] for _ in range(1 if bench.quick else _ROUNDS)]
            mine, other = np.median(rounds, axis=0)
            yield Row(f"{work}: {name}", Figure("", mine), Figure("our open exchange", other), Target(at_most=2))
        figure = turns(federation, partial(median_prediction, *ours), bench.repeats)
        yield Row(f"{work}: turns", figure, target=Target(at_most=3))


def _busy(predict: Call, requests: Iterator[bytes]) -> float:
    return in_turn(predict, islice(requests, _CALLS_A_ROUND)).scored().percentile(50)


def _idle(predict: Call, requests: Iterator[bytes]) -> float:
    time.sleep(_IDLE_SECONDS)
    return in_turn(predict, islice(requests, 1)).scored().percentile(50)
