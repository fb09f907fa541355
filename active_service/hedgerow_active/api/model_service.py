"""ModelService."""

import secrets
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from hedgerow_active.app import checkup
from hedgerow_active.app.clients import Caller, Rights
from hedgerow_active.app.jobs import Jobs
from hedgerow_active.app.versions import Registry, Version
from hedgerow_active.exchanges.alignment import selection_of
from hedgerow_active.models import model
from hedgerow_active.models.model import Model
from hedgerow_active.peers import tag_cache
from hedgerow_active.peers.links import Links
from hedgerow_active.peers.retries import Progress
from hedgerow_active.serving import batch, online
from hedgerow_active.serving.scoring import Scorer
from hedgerow_active.store import uploads
from hedgerow_active.store.active_store import State
from hedgerow_active.training import completion
from hedgerow_common import limits
from hedgerow_common.errors import HedgerowError, InputError, LimitError
from hedgerow_common.names import check_name
from hedgerow_common.rpc.gate import Call, first
from hedgerow_common.rpc.streams import arrow_pieces, produced
from hedgerow_common.runtime.telemetry import observed
from hedgerow_common.storage.files import file_pieces
from hedgerow_common.v1 import model_service_pb2 as pb
from hedgerow_common.v1.model_service_pb2_grpc import ModelServiceServicer


class _Call(NamedTuple):
    caller: Caller
    request_id: str  # ours, and never the caller's: it goes to partners
    logged: dict[str, Any]


class ModelService(ModelServiceServicer):
    def __init__(self, state: State, registry: Registry, jobs: Jobs) -> None:
        self._state, self._registry, self._jobs, self._links = state, registry, jobs, Links(state)
        self._predictor = online.Predictor(self._links)
        self._batches = threading.Semaphore(limits.MAX_BATCHES)

    @contextmanager
    def _call(self, context: Call, rights: Rights = Rights.MANAGE) -> Iterator[_Call]:
        with observed(context.rpc, context.caller_name) as logged:
            logged["request_id"] = secrets.token_hex(8)
            context.caller.require(rights)
            yield _Call(context.caller, logged["request_id"], logged)

    def _scorer(self, call: _Call, asked: pb.PredictRequest | pb.ScoreSettings) -> Scorer:
        if per_node := completion.is_per_node(asked.exchange):
            call.caller.require(Rights.OPERATE)
        version = self._registry.resolve(asked.model)
        call.logged["model"] = str(version)
        return Scorer(self._registry.load(version), str(version), asked.fallback, asked.reasons, per_node, asked.force)

    def Predict(self, asked: pb.PredictRequest, context: Call) -> pb.PredictResponse:
        with self._call(context, Rights.PREDICT) as call:
            scorer = self._scorer(call, asked)
            response, request_id = self._predictor.predict(
                scorer, asked.rows, context.time_remaining(), call.request_id
            )
            call.logged.update(rows=len(asked.rows), request_id=request_id)
            if response.outage:
                call.logged.update(outcome="PARTNER_UNAVAILABLE", silent=dict(response.silent))
            online.check_size(response, asked.max_reply_bytes)
            return response

    def Score(self, stream: Iterator[pb.ScoreRequest], context: Call) -> Iterator[pb.ScoreResponse]:
        def produce(send: Callable[[pb.ScoreResponse], None]) -> None:
            def progress(stage: str, done: float) -> None:
                send(pb.ScoreResponse(progress=pb.Progress(stage=stage, done=done)))

            with self._batch(call, stream, progress) as table:
                send(pb.ScoreResponse(summary=table.summary()))
                for piece in arrow_pieces(table.results()):
                    send(pb.ScoreResponse(table=piece))

        with self._call(context, Rights.PREDICT) as call:
            yield from produced(produce, context.is_active)

    def MeasureDrift(self, stream: Iterator[pb.MeasureDriftRequest], context: Call) -> pb.MeasureDriftResponse:
        with self._call(context) as call:
            opening = first(stream)
            if (
                opening.settings.fallback
                or opening.settings.reasons
                or completion.is_per_node(opening.settings.exchange)
            ):
                raise InputError("Drift is measured under the root exchange, without fallback or reasons.")
            opening.settings.force = True  # a column that has changed is what this is to find
            with self._batch(call, chain([opening], stream), lambda stage, done: None) as table:
                return table.drift()

    @contextmanager
    def _batch(self, call: _Call, stream: Iterator[Any], progress: Progress) -> Iterator[batch.Batch]:
        opening = first(stream)
        scorer = self._scorer(call, opening.settings)
        if not self._batches.acquire(blocking=False):
            raise LimitError(f"{limits.MAX_BATCHES} tables are already being scored. Try again when one is done.")
        try:
            with tempfile.NamedTemporaryFile(dir=self._state.upload_folder) as file:
                uploads.receive_table((part.table for part in chain([opening], stream)), file)
                with batch.aligned(
                    self._state, scorer, opening.settings, Path(file.name), progress, call.request_id
                ) as table:
                    yield table
        finally:
            self._batches.release()

    def Train(self, stream: Iterator[pb.TrainRequest], context: Call) -> pb.TrainResponse:
        with self._call(context) as call:
            opening = first(stream)
            completed = completion.completed(opening.settings)
            if completion.is_per_node(completed.exchange):
                call.caller.require(Rights.OPERATE)
            for partner in completed.partners:
                self._state.peers.get(partner.split("/")[0])
            job = self._jobs.submit(completed, opening.request_id, (part.table for part in chain([opening], stream)))
            call.logged["job"] = job.id
            return pb.TrainResponse(job=job)

    def WatchJob(self, asked: pb.WatchJobRequest, context: Call) -> Iterator[pb.WatchJobResponse]:
        with self._call(context):
            yield from (pb.WatchJobResponse(job=job) for job in self._jobs.watch(asked.id, context.is_active))

    def ListJobs(self, asked: pb.ListJobsRequest, context: Call) -> pb.ListJobsResponse:
        with self._call(context):
            return pb.ListJobsResponse(jobs=self._jobs.latest())

    def CancelJob(self, asked: pb.CancelJobRequest, context: Call) -> pb.CancelJobResponse:
        with self._call(context):
            return pb.CancelJobResponse(job=self._jobs.cancel(asked.id))

    def ListModels(self, asked: pb.ListModelsRequest, context: Call) -> pb.ListModelsResponse:
        with self._call(context):
            listed = pb.ListModelsResponse()
            for m in self._registry.descriptions():
                listed.models.add(
                    model=m.model, live=m.live, created=m.created, rows=m.rows, matched=m.matched, metrics=m.metrics
                )
            return listed

    def DescribeModel(self, asked: pb.DescribeModelRequest, context: Call) -> pb.DescribeModelResponse:
        with self._call(context, Rights.PREDICT):
            return pb.DescribeModelResponse(model=self._registry.describe(self._registry.resolve(asked.model)))

    def PromoteModel(self, asked: pb.PromoteModelRequest, context: Call) -> pb.PromoteModelResponse:
        with self._call(context) as call:
            return pb.PromoteModelResponse(model=str(self._registry.promote(asked.model, partial(self._check, call))))

    def RollBackModel(self, asked: pb.RollBackModelRequest, context: Call) -> pb.RollBackModelResponse:
        with self._call(context) as call:
            return pb.RollBackModelResponse(model=str(self._registry.roll_back(asked.name, partial(self._check, call))))

    def _check(self, call: _Call, version: Version, candidate: Model) -> None:
        call.logged["model"] = str(version)
        try:
            described = checkup.check_partners(self._links, candidate.description, call.request_id)
        except HedgerowError as error:
            raise type(error)(f"{version} cannot go live. {error}") from None
        for partner, theirs in zip(candidate.description.partners, described, strict=True):
            if theirs.tags_version:
                link = self._links.to(partner.peer)
                tag_cache.fetch_ahead(link, selection_of(partner, call.request_id), theirs.tags_version)

    def DeleteModel(self, asked: pb.DeleteModelRequest, context: Call) -> pb.DeleteModelResponse:
        with self._call(context) as call:
            deleted = list(map(str, self._registry.delete(asked.model)))
            call.logged["model"] = ", ".join(deleted)
            tag_cache.sweep(self._state, self._registry.partners())
            return pb.DeleteModelResponse(models=deleted)

    def ExportModel(self, asked: pb.ExportModelRequest, context: Call) -> Iterator[pb.ExportModelResponse]:
        with self._call(context) as call:
            version = self._registry.resolve(asked.model)
            call.logged["model"] = str(version)
            path = self._registry.path(version.file)
            model.load(path, str(version))  # a damaged backup is found out too late
            with path.open("rb") as file:
                yield from (pb.ExportModelResponse(file=piece) for piece in file_pieces(file))

    def ImportModel(self, stream: Iterator[pb.ImportModelRequest], context: Call) -> pb.ImportModelResponse:
        with self._call(context) as call, tempfile.NamedTemporaryFile(dir=self._state.upload_folder) as file:
            opening = first(stream)
            uploads.receive((part.file for part in chain([opening], stream)), file, limits.MAX_MODEL_BYTES)
            imported = model.load(Path(file.name), "the import")
            described = imported.description
            described.settings.name = check_name(opening.name or described.settings.name, "model")
            stored = uuid.uuid4().hex
            imported.save(self._registry.path(stored))
            with self._state.database.transaction():
                call.logged["model"] = str(self._registry.add(stored, described))
            return pb.ImportModelResponse(model=call.logged["model"])
