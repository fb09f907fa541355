"""The Python client of the active party's service. The command line is built on it.

Table libraries are imported where they are needed, so that commands without a table start quickly.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from hedgerow import requests
from hedgerow.connection import Connection
from hedgerow.reproduction import train_command
from hedgerow.requests import ScoreOptions
from hedgerow.rows import as_row
from hedgerow_common import limits
from hedgerow_common.errors import ConflictError, LimitError
from hedgerow_common.messages import from_message
from hedgerow_common.rpc.health import is_serving
from hedgerow_common.rpc.status import error_for
from hedgerow_common.storage.files import file_pieces, replacing
from hedgerow_common.tables.sources.source import TableLike
from hedgerow_common.tables.values.columns import Kind, role_kinds
from hedgerow_common.v1 import model_service_pb2 as pb

if TYPE_CHECKING:
    import pyarrow as pa

    from hedgerow_active.app.administration import ActiveAdministration
    from hedgerow_active.app.comparison import Comparison
    from hedgerow_common.tables.reader import Table


class Client:
    """Connects as the operator of a `home`, or to an `address` with the `credentials` that `client add` wrote.

    A table is a path, a `Source`, or a pandas, polars or Arrow table. `progress` is told each stage and how much of
    it is done, and `on_read` how each table was read. Failures are `HedgerowError`s.
    """

    def __init__(
        self,
        home: str | Path | None = None,
        *,
        address: str | None = None,
        credentials: str | Path | None = None,
        progress: Callable[[str, float], None] = lambda stage, done: None,
        on_read: "Callable[[Table], None]" = lambda table: None,
    ) -> None:
        self._connection = Connection(home, address, credentials)
        self._calling = self._connection.calling
        self._progress = progress
        self._on_read = on_read

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.channel.close()

    @property
    def admin(self) -> "ActiveAdministration":
        """Peers, application certificates, usage and `doctor`."""
        from hedgerow_active.app.administration import ActiveAdministration

        if self._connection.home is None:
            raise ConflictError("Administration needs the home folder: use Client(home).")
        return ActiveAdministration(self._connection.home)

    def ready(self, wait: float = 0) -> bool:
        return is_serving(self._connection.channel, wait)

    def train(
        self,
        table: TableLike,
        *,
        id: str,
        label: str,
        partners: Sequence[str],
        name: str,
        **options: Any,
    ) -> pb.Model:
        """Train, and wait for the model. Interrupting the wait cancels the job.

        The options are those of `hedgerow train --help`, with underscores.
        """
        import pyarrow as pa

        job = self.submit(table, id=id, label=label, partners=partners, name=name, **options)
        pa.default_memory_pool().release_unused()  # the job may well be running on this machine
        try:
            return self.wait(job.id)
        except KeyboardInterrupt:
            self.cancel(job.id)
            raise

    def submit(
        self,
        table: TableLike,
        *,
        id: str,
        label: str,
        partners: Sequence[str],
        name: str,
        **options: Any,
    ) -> pb.Job:
        """Queue a job. `partners` are written `peer/data set`."""
        from hedgerow_common.tables.labels import read_labels
        from hedgerow_common.tables.reader import read_table

        settings = requests.train_settings(name, id, label, partners, options)
        self._progress("read", 0)
        read = read_table(
            table,
            id_column=id,
            label=label,
            kinds=role_kinds(settings.date_column, settings.weight_column),
            drop=options.get("drop", ()),
            categorical=options.get("categorical", ()),
            check_rows=limits.check_active_rows,
        )
        # The service reads the labels again, but only after it has spent quota, and it cannot name the file.
        labels = read_labels(read, task=settings.task, positive=settings.positive or None)
        labels.check_options(settings.balance, bool(settings.monotone))
        self._on_read(read)
        settings.id_column = read.id_column
        settings.written.update(read.written)
        settings.reading.update(requests.reading_options(table))
        first = pb.TrainRequest(settings=settings, request_id=options.get("request_id"))
        with self._calling() as stub:
            job: pb.Job = stub.Train(requests.upload(first, read, label)).job
            return job

    def wait(self, job_id: str) -> pb.Model:
        with self._calling() as stub:
            for reply in stub.WatchJob(pb.WatchJobRequest(id=job_id)):
                job = reply.job
                if job.state == pb.JOB_STATE_QUEUED or job.progress.stage:
                    self._progress(job.progress.stage or "queued", job.progress.done)
        if job.state != pb.JOB_STATE_SUCCEEDED:
            raise error_for(job.reason, job.error)
        return self.describe(job.model)

    def jobs(self) -> list[pb.Job]:
        with self._calling() as stub:
            return list(stub.ListJobs(pb.ListJobsRequest()).jobs)

    def cancel(self, job_id: str) -> None:
        with self._calling() as stub:
            stub.CancelJob(pb.CancelJobRequest(id=job_id))

    def predict(self, model: str, table: TableLike, **options: Unpack[ScoreOptions]) -> Any:
        """One row for each input row: a pandas or polars frame if one was given, and otherwise an Arrow table."""
        with self._scoring(requests.scoring(*self._prepare(self.describe(model), table, options))) as (_, reader):
            result = reader.read_all()
        match type(table).__module__.partition(".")[0]:
            case "pandas":
                return result.to_pandas().set_axis(table.index)  # type: ignore[union-attr]
            case "polars":
                return type(table)(result)  # type: ignore[call-arg]
        return result

    def predict_to(
        self, model: str, table: TableLike, output: str | Path | None, **options: Unpack[ScoreOptions]
    ) -> pb.ScoreSummary:
        """The same, streamed to a CSV or Parquet file, or with no `output` to standard output."""
        from hedgerow_common.tables.writer import check_output, write_table

        path = None
        if output is not None:
            path = Path(output)
        check_output(path)
        with self._scoring(requests.scoring(*self._prepare(self.describe(model), table, options))) as (summary, reader):
            write_table(reader, path)
        return summary

    def predict_rows(
        self,
        model: str,
        rows: Iterable[tuple[object, Mapping[str, object]]],
        *,
        fallback: bool = False,
        reasons: int = 0,
        exchange: str = "root",
        force: bool = False,
        timeout: float | None = None,
    ) -> pb.PredictResponse:
        """Online scoring of a few `(id, features)` pairs."""
        request = pb.PredictRequest(
            model=model,
            rows=[as_row(identifier, features) for identifier, features in rows],
            fallback=fallback,
            reasons=reasons,
            exchange=requests.exchange_of(exchange),
            force=force,
            max_reply_bytes=limits.MAX_PREDICT_BYTES,
        )
        if request.ByteSize() > limits.MAX_PREDICT_BYTES:
            raise LimitError(
                f"These rows take {request.ByteSize() >> 20:,} MiB, and Predict takes at most "
                f"{limits.MAX_PREDICT_BYTES >> 20} MiB. Send fewer at a time, or score them as a table."
            )
        with self._calling() as stub:
            response: pb.PredictResponse = stub.Predict(request, timeout=timeout)
            return response

    def evaluate(
        self,
        model: str,
        table: TableLike,
        *,
        against: str | None = None,
        label: str | None = None,
        include_trained: bool = False,
        **options: Unpack[ScoreOptions],
    ) -> "Comparison":
        """Metrics on a labelled table; with `against`, two models' on the rows that both score.

        People whom either was trained on are left out. The first one's weight column counts, if the table has it.
        """
        from hedgerow_active.app.comparison import Description, compare

        models = [self.describe(name) for name in filter(None, (model, against))]
        if models[0].classes != models[-1].classes:
            raise ConflictError(f"{models[0].model} and {models[-1].model} do not predict the same classes.")
        prepared = [self._prepare(each, table, options, label or models[0].settings.label) for each in models]
        for settings, _ in prepared:
            settings.mark_trained = not include_trained

        def score(number: int) -> "pa.Table":
            with self._scoring(requests.scoring(*prepared[number]), quiet=number > 0) as (_, reader):
                return reader.read_all()

        # Together, or partners would see from the second request how long the first model's trees took.
        with ThreadPoolExecutor(1) as pool:
            others = pool.map(score, range(1, len(models)))
            results = [score(0), *others]
        _, labelled = prepared[0]
        return compare(labelled, [from_message(each, Description) for each in models], results, not include_trained)

    def drift(
        self, model: str, table: TableLike, *, id: str | None = None, date: str | None = None
    ) -> pb.MeasureDriftResponse:
        settings, read = self._prepare(self.describe(model), table, ScoreOptions(id=id, date=date))
        self._progress("score", 0)
        with self._calling() as stub:
            drift: pb.MeasureDriftResponse = stub.MeasureDrift(
                requests.upload(pb.MeasureDriftRequest(settings=settings), read)
            )
            return drift

    def report(self, model: str, output: str | Path) -> None:
        """Write one self-contained HTML page."""
        from hedgerow_active.app.reports import Description, write_report

        described = self.describe(model)
        write_report(from_message(described, Description), train_command(described), Path(output))

    def _prepare(
        self, model: pb.Model, table: TableLike, options: ScoreOptions, label: str | None = None
    ) -> "tuple[pb.ScoreSettings, Table]":
        from hedgerow_common.tables.reader import read_table

        settings = requests.score_settings(model, options)
        kinds = {column.name: Kind(column.kind) for column in model.columns if column.kind}
        kinds |= role_kinds(settings.date_column)
        weights = {}
        if label:
            weights = role_kinds(None, model.settings.weight_column)
        self._progress("read", 0)
        read = read_table(
            table,
            id_column=settings.id_column,
            label=label,
            kinds=kinds,
            if_present=weights,
            others=(),
            written=model.settings.written,
            check_rows=limits.check_active_rows,
        )
        settings.id_column = read.id_column
        return settings, read

    @contextmanager
    def _scoring(
        self, upload: Iterator[pb.ScoreRequest], quiet: bool = False
    ) -> "Iterator[tuple[pb.ScoreSummary, pa.RecordBatchReader]]":
        from hedgerow_common.rpc.streams import read_arrow

        summary = pb.ScoreSummary()

        def pieces() -> Generator[bytes]:
            with self._calling() as stub:
                for reply in stub.Score(upload):
                    if reply.HasField("progress") and not quiet:
                        self._progress(reply.progress.stage, reply.progress.done)
                    summary.MergeFrom(reply.summary)
                    if reply.table:
                        yield reply.table

        with closing(pieces()) as stream:
            yield summary, read_arrow(stream)

    def models(self) -> list[pb.Model]:
        with self._calling() as stub:
            return list(stub.ListModels(pb.ListModelsRequest()).models)

    def describe(self, model: str) -> pb.Model:
        with self._calling() as stub:
            description: pb.Model = stub.DescribeModel(pb.DescribeModelRequest(model=model)).model
            return description

    def promote(self, model: str) -> str:
        with self._calling() as stub:
            return str(stub.PromoteModel(pb.PromoteModelRequest(model=model)).model)

    def rollback(self, name: str) -> str:
        with self._calling() as stub:
            return str(stub.RollBackModel(pb.RollBackModelRequest(name=name)).model)

    def delete(self, model: str) -> list[str]:
        """One version, or with a bare name all of them."""
        with self._calling() as stub:
            return list(stub.DeleteModel(pb.DeleteModelRequest(model=model)).models)

    def export_model(self, model: str, output: str | Path) -> None:
        with self._calling() as stub, replacing(Path(output)) as file:
            file.writelines(reply.file for reply in stub.ExportModel(pb.ExportModelRequest(model=model)))

    def import_model(self, path: str | Path, name: str | None = None) -> str:
        with Path(path).open("rb") as file, self._calling() as stub:
            parts = (pb.ImportModelRequest(file=piece) for piece in file_pieces(file))
            return str(stub.ImportModel(chain([pb.ImportModelRequest(name=name)], parts)).model)
