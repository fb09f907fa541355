"""ModelService. Each method checks the caller's rights, calls one use case and sends its result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from hedgerow_active.api import predict_messages
from hedgerow_active.app.callers import Request, Rights, new_request_id
from hedgerow_active.app.jobs import JobQueue
from hedgerow_active.app.predictions import Scoring
from hedgerow_active.app.submissions import Submissions
from hedgerow_active.app.versions import Versions
from hedgerow_active.values.settings import ScoreSettings, TrainSettings
from hedgerow_common.messages import from_message, to_message
from hedgerow_common.rpc.gate import Call, first
from hedgerow_common.rpc.streams import arrow_pieces, produced
from hedgerow_common.runtime.telemetry import observed
from hedgerow_common.train_options import check_options
from hedgerow_common.v1 import model_service_pb2 as pb
from hedgerow_common.v1.model_service_pb2_grpc import ModelServiceServicer


class ModelService(ModelServiceServicer):
    def __init__(self, scoring: Scoring, submissions: Submissions, jobs: JobQueue, versions: Versions) -> None:
        self._scoring = scoring
        self._submissions = submissions
        self._jobs = jobs
        self._versions = versions

    def Predict(self, asked: pb.PredictRequest, call: Call) -> pb.PredictResponse:
        with _request(call, Rights.PREDICT) as request:
            settings = predict_messages.settings_of(asked)
            rows = predict_messages.rows_of(asked)
            predictions = self._scoring.predict(request, settings, rows, call.time_remaining())
            return predict_messages.response_of(predictions, asked.max_reply_bytes)

    def Score(self, stream: Iterator[pb.ScoreRequest], call: Call) -> Iterator[pb.ScoreResponse]:
        def produce(send: Callable[[pb.ScoreResponse], None]) -> None:
            def on_progress(stage: str, done: float) -> None:
                send(pb.ScoreResponse(progress=pb.Progress(stage=stage, done=done)))

            opening = first(stream)
            settings = from_message(opening.settings, ScoreSettings)
            with self._scoring.table(request, settings, _pieces(opening, stream, "table"), on_progress) as batch:
                send(pb.ScoreResponse(summary=to_message(batch.summary(), pb.ScoreSummary)))
                for piece in arrow_pieces(batch.results()):
                    send(pb.ScoreResponse(table=piece))

        with _request(call, Rights.PREDICT) as request:
            yield from produced(produce, call.is_active)

    def MeasureDrift(self, stream: Iterator[pb.MeasureDriftRequest], call: Call) -> pb.MeasureDriftResponse:
        with _request(call, Rights.MANAGE) as request:
            opening = first(stream)
            settings = from_message(opening.settings, ScoreSettings)
            drift = self._scoring.drift(request, settings, _pieces(opening, stream, "table"))
            return to_message(drift, pb.MeasureDriftResponse)

    def Train(self, stream: Iterator[pb.TrainRequest], call: Call) -> pb.TrainResponse:
        with _request(call, Rights.MANAGE) as request:
            opening = first(stream)
            check_options(opening.settings)
            settings = from_message(opening.settings, TrainSettings)
            job = self._submissions.submit(request, settings, _pieces(opening, stream, "table"), opening.request_id)
            return pb.TrainResponse(job=to_message(job, pb.Job))

    def WatchJob(self, asked: pb.WatchJobRequest, call: Call) -> Iterator[pb.WatchJobResponse]:
        with _request(call, Rights.MANAGE):
            for job in self._jobs.watch(asked.id, call.is_active):
                yield pb.WatchJobResponse(job=to_message(job, pb.Job))

    def ListJobs(self, asked: pb.ListJobsRequest, call: Call) -> pb.ListJobsResponse:
        with _request(call, Rights.MANAGE):
            return pb.ListJobsResponse(jobs=[to_message(job, pb.Job) for job in self._jobs.latest()])

    def CancelJob(self, asked: pb.CancelJobRequest, call: Call) -> pb.CancelJobResponse:
        with _request(call, Rights.MANAGE):
            return pb.CancelJobResponse(job=to_message(self._jobs.cancel(asked.id), pb.Job))

    def ListModels(self, asked: pb.ListModelsRequest, call: Call) -> pb.ListModelsResponse:
        with _request(call, Rights.MANAGE):
            listed = [replace(summary, partners=()) for summary in self._versions.summaries()]
            return pb.ListModelsResponse(models=[to_message(summary, pb.Model) for summary in listed])

    def DescribeModel(self, asked: pb.DescribeModelRequest, call: Call) -> pb.DescribeModelResponse:
        with _request(call, Rights.PREDICT):
            return pb.DescribeModelResponse(model=to_message(self._versions.describe(asked.model), pb.Model))

    def PromoteModel(self, asked: pb.PromoteModelRequest, call: Call) -> pb.PromoteModelResponse:
        with _request(call, Rights.MANAGE) as request:
            return pb.PromoteModelResponse(model=str(self._versions.promote(request, asked.model)))

    def RollBackModel(self, asked: pb.RollBackModelRequest, call: Call) -> pb.RollBackModelResponse:
        with _request(call, Rights.MANAGE) as request:
            return pb.RollBackModelResponse(model=str(self._versions.roll_back(request, asked.name)))

    def DeleteModel(self, asked: pb.DeleteModelRequest, call: Call) -> pb.DeleteModelResponse:
        with _request(call, Rights.MANAGE) as request:
            return pb.DeleteModelResponse(models=map(str, self._versions.delete(request, asked.model)))

    def ExportModel(self, asked: pb.ExportModelRequest, call: Call) -> Iterator[pb.ExportModelResponse]:
        with _request(call, Rights.MANAGE) as request:
            for piece in self._versions.export_file(request, asked.model):
                yield pb.ExportModelResponse(file=piece)

    def ImportModel(self, stream: Iterator[pb.ImportModelRequest], call: Call) -> pb.ImportModelResponse:
        with _request(call, Rights.MANAGE) as request:
            opening = first(stream)
            version = self._versions.import_file(request, _pieces(opening, stream, "file"), opening.name)
            return pb.ImportModelResponse(model=str(version))


@contextmanager
def _request(call: Call, rights: Rights) -> Iterator[Request]:
    """It is counted, timed and logged, whatever becomes of it."""
    with observed(call.rpc, call.caller_name) as logged:
        request = Request(call.caller, new_request_id(), logged)
        logged["request_id"] = request.id
        request.caller.require(rights)
        yield request


def _pieces(opening: Any, rest: Iterator[Any], field: str) -> Iterator[bytes]:
    yield getattr(opening, field)
    for message in rest:
        yield getattr(message, field)
