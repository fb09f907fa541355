"""The process that trains. It takes one job at a time from its pipe, and answers with progress and a result."""

import gc
import threading
import time
from multiprocessing.connection import Connection

import pyarrow as pa

from hedgerow_active.partners.link import Links
from hedgerow_active.state import State
from hedgerow_common.cluster import runner_for
from hedgerow_common.home import Home
from hedgerow_common.telemetry import explain
from hedgerow_common.v1 import model_service_pb2 as pb

_PROGRESS_SECONDS = 0.1


def work(home: Home, pipe: Connection) -> int:
    # Imported here, so that the service itself does not load what only training needs.
    from hedgerow_active.training import train
    from hedgerow_active.warm import warm_up

    warm_up()
    links = Links(State(home))
    while True:
        job, request_id, settings = pipe.recv()
        try:
            with runner_for(home.settings) as run:
                model = train(
                    links,
                    settings=pb.TrainSettings.FromString(settings),
                    upload=links.state.upload_folder / job,
                    run=run,
                    progress=_Reporter(pipe),
                    request_id=request_id,
                )
            model.save(links.state.model_folder / job)
            pipe.send(("trained", model.description.SerializeToString()))
            del model
        except Exception as error:
            explained = explain(error)
            pipe.send(("failed", explained.reason, str(explained)))
            del explained
        gc.collect()  # no partner's buckets outlive the job
        pa.default_memory_pool().release_unused()


class _Reporter:
    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._lock = pipe, threading.Lock()
        self._stage, self._sent = "", 0.0

    def __call__(self, stage: str, done: float) -> None:
        with self._lock:
            if stage != self._stage or time.monotonic() - self._sent > _PROGRESS_SECONDS:
                self._stage, self._sent = stage, time.monotonic()
                self._pipe.send(("progress", stage, float(done)))
