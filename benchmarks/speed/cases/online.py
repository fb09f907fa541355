# mypy: disable-error-code="no-untyped-call"
"""`Predict` for one id at a time, against a bare echo and a pooled forest."""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice, takewhile

import grpc

from benchmarks.speed import echo
from benchmarks.speed.bench import Bench, request_for
from benchmarks.speed.calls import Call, at_once, in_turn, predicting, raw_call
from benchmarks.speed.environments import POOLED, ROOT, NotRunError
from benchmarks.speed.report import RATE, Figure, Row, Target, not_run
from benchmarks.speed.tables import MEDIUM
from hedgerow_common.rpc.transport import open_own_channel
from tests.support.parties import World

_CALLERS = 16


def online(bench: Bench) -> Iterator[Row]:
    # More test rows, and a table of its own, so that no other case has scored these ids.
    federation = bench.federation(replace(MEDIUM, test_rows=60_000))
    table, count = federation.table, 100 if bench.quick else 2_000
    model = federation.train(bench.trees).printed["model"]
    work = f"`Predict`, {bench.trees} trees of depth {table.shape.depth}"
    with predicting(federation, model) as (predict, requests), _echoing(World(table.folder / "echo")) as bare:
        warm_up, single, many = (list(islice(requests, size)) for size in (count // 2, count, 3 * count))
        for call in (predict, bare):
            at_once(call, warm_up, _CALLERS)

        idle = in_turn(predict, single).scored()
        median, p99 = Figure("", idle.percentile(50)), Figure("", idle.percentile(99))
        echoed = Figure("bare mTLS echo", in_turn(bare, single).percentile(50))
        yield Row(f"{work}, one new id: median", median, echoed, Target(at_most=5))
        yield Row(f"{work}, one new id: median", median, _pooled_row(bench, count // 4), Target(faster=1))
        yield Row(f"{work}, one new id: p99", p99, replace(median, name="our median"), Target(at_most=3))

        ours = Figure("", at_once(predict, many, _CALLERS).scored().rate, RATE)
        echoes = Figure("bare mTLS echo", at_once(bare, many, _CALLERS).rate, RATE)
        yield Row(f"{work}, {_CALLERS} callers", ours, echoes, Target(at_least=1 / 6))

        with federation.active.client() as client, ThreadPoolExecutor(1) as pool:
            job = client.submit(table.train, **federation.options(3 * bench.trees, name="meanwhile"))
            training = pool.submit(client.wait, job.id)
            busy = in_turn(predict, takewhile(lambda _: not training.done(), requests)).scored()
            training.result()
        ours = Figure("", busy.percentile(99), note=f"{len(busy.seconds):,} calls")
        yield Row(f"{work}, while a job trains: p99", ours, replace(p99, name="our idle p99"), Target(at_most=3))


def _pooled_row(bench: Bench, count: int) -> Figure:
    """A tenth of the rows makes scikit-learn's fit bearable, and its trees no slower to walk."""
    table = bench.table(replace(MEDIUM, rows=MEDIUM.rows // 10))
    try:
        outcome = POOLED.run(request_for(table, [bench.trees], library="scikit-learn", single_rows=count))
    except NotRunError as reason:
        return not_run("scikit-learn", reason)
    seconds = statistics.median(outcome.answer.single_rows)
    return outcome.figure("scikit-learn", seconds, note=f"in its own process; grown on {table.shape.rows:,} rows")


@contextmanager
def _echoing(world: World) -> Iterator[Call]:
    with world:
        party = world.party("active", "echo")
        party.process = subprocess.Popen([sys.executable, "-m", echo.__name__, party.path], cwd=ROOT)
        with open_own_channel(party.home) as channel:
            grpc.channel_ready_future(channel).result(60)
            yield raw_call(channel, f"/{echo.SERVICE}/{echo.METHOD}")
