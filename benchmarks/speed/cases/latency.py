"""Turns in sequence on warm connections: the time that added latency costs, divided by that latency."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from benchmarks.speed.bench import Bench
from benchmarks.speed.calls import Call, in_turn, predicting
from benchmarks.speed.cases.small import credit_name, credit_shape
from benchmarks.speed.federation import Federation
from benchmarks.speed.peers.messages import timed
from benchmarks.speed.report import Figure, Row, Target

_LATENCY = 0.05
_TRAINING_TURNS, _PREDICTION_TURNS = 15, 2
_PREDICTIONS = 15


def latency(bench: Bench) -> Iterator[Row]:
    federation = bench.federation(credit_shape(bench))
    federation.add_partner("telco")
    under = f"turns under {_LATENCY * 1000:.0f} ms of latency"
    one, two = ["shop/people"], ["shop/people", "telco/people"]

    def training(trees: int, **changes: Any) -> Figure:
        def once() -> float:
            seconds: list[float] = []
            timed(seconds, client.train, federation.table.train, **federation.options(trees, **changes))
            return seconds[0]

        with federation.active.client() as client:
            return turns(federation, once, bench.repeats)

    for trees, partners in ((10, one), (100, one), (100, two)):
        work = f"{under}: training {trees} trees, {_count(partners)}, on {credit_name(bench)}"
        yield Row(work, training(trees, partners=partners), target=Target(at_most=_TRAINING_TURNS))

    for partners in (one, two):
        model = federation.train(bench.trees, partners=partners).printed["model"]
        with predicting(federation, model) as (predict, requests):
            median = partial(median_prediction, predict, requests)
            figure = turns(federation, median, bench.repeats)
        yield Row(f"{under}: one prediction, {_count(partners)}", figure, target=Target(at_most=_PREDICTION_TURNS))

    # Per-node may take one turn more for each level, however many nodes the level has.
    for trees, depth in ((10, 4), (10, 8), (100, 8)):
        figure = training(trees, max_depth=depth, exchange="per-node")
        work = f"{under}: training {trees} trees of depth {depth}, per-node"
        yield Row(work, figure, target=Target(at_most=_TRAINING_TURNS + depth))


def median_prediction(predict: Call, requests: Iterator[bytes]) -> float:
    return in_turn(predict, islice(requests, _PREDICTIONS)).scored().percentile(50)


def turns(federation: Federation, seconds: Callable[[], float], repeats: int) -> Figure:
    """Both timings pass through the proxy, in alternation, after one run that opens the connection."""
    times: dict[float, list[float]] = {0.0: [], _LATENCY: []}
    with federation.proxied() as proxies:
        seconds()
        for _ in range(repeats):
            for added, found in times.items():
                for proxy in proxies:
                    proxy.delay = added / 2  # each way
                found.append(seconds())
    plain, delayed = map(min, times.values())
    count, spread = round((delayed - plain) / _LATENCY), (max(times[0.0]) - plain) / _LATENCY
    note = f"{plain:.3f} s became {delayed:.3f} s; undelayed runs differed by {spread:.1f} turns"
    return Figure("", count if count > 0 else None, "turns", note=note)  # under one turn can only be noise


def _count(partners: list[str]) -> str:
    return "one partner" if len(partners) == 1 else "two partners"
