"""Timing single calls. Requests are built beforehand and replies checked afterwards, for `Predict` and echoes alike."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import grpc
import numpy as np
import pyarrow.parquet as pq

from benchmarks.speed.federation import Federation
from benchmarks.speed.peers.messages import ID, LABEL, timed
from hedgerow_common.rpc.transport import open_own_channel
from hedgerow_common.v1 import model_service_pb2 as pb

Call = Callable[[bytes], bytes]


@dataclass(frozen=True)
class Calls:
    seconds: list[float]
    replies: list[bytes]
    elapsed: float

    def percentile(self, percent: float) -> float:
        return float(np.percentile(self.seconds, percent))

    @property
    def rate(self) -> float:
        return len(self.seconds) / self.elapsed

    def scored(self) -> "Calls":
        """A refusal is quick, so it must not pass for a prediction."""
        replies = map(pb.PredictResponse.FromString, self.replies)
        if failed := [reply for reply in replies if reply.predictions[0].status != pb.STATUS_OK]:
            raise RuntimeError(f"{len(failed)} of {len(self.replies)} calls gave no prediction. {failed[0].outage}")
        return self


def raw_call(channel: grpc.Channel, method: str) -> Call:
    call: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(method)
    return call


def in_turn(call: Call, requests: Iterable[bytes]) -> Calls:
    seconds, started = list[float](), time.perf_counter()
    replies = [timed(seconds, call, request) for request in requests]
    return Calls(seconds, replies, time.perf_counter() - started)


def at_once(call: Call, requests: list[bytes], callers: int) -> Calls:
    with ThreadPoolExecutor(callers) as pool:
        started = time.perf_counter()
        each = list(pool.map(lambda caller: in_turn(call, requests[caller::callers]), range(callers)))
        elapsed = time.perf_counter() - started
    return Calls([s for calls in each for s in calls.seconds], [r for calls in each for r in calls.replies], elapsed)


@contextmanager
def predicting(federation: Federation, model: str) -> Iterator[tuple[Call, Iterator[bytes]]]:
    """`Predict`, and a request for each test row, so that no id is asked about twice."""
    requests = []
    for row in pq.read_table(federation.table.test).drop_columns(LABEL).to_pylist():
        request = pb.PredictRequest(model=model)
        request.rows.add(id=row.pop(ID)).features.update(row)
        requests.append(request.SerializeToString())
    with open_own_channel(federation.active.home) as channel:
        yield raw_call(channel, "/hedgerow.v1.ModelService/Predict"), iter(requests)
