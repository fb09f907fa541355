"""Using a model: on a few rows, on a whole table, and to measure drift."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from hedgerow_active.app.callers import Request
from hedgerow_active.app.registry import Registry
from hedgerow_active.exchanges import DEFAULT_EXCHANGE, exchange_named, people
from hedgerow_active.peers.partners import Partners
from hedgerow_active.serving.batch import Batch
from hedgerow_active.serving.drift import Drift, measure_drift
from hedgerow_active.serving.online import Predictions, Predictor
from hedgerow_active.serving.plain_rows import Row
from hedgerow_active.serving.scorer import Failures, Scorer
from hedgerow_active.serving.uploaded_rows import read_rows
from hedgerow_active.store import uploads
from hedgerow_active.values.job import OnProgress, unwatched
from hedgerow_active.values.settings import ScoreSettings
from hedgerow_common import limits
from hedgerow_common.errors import InputError, LimitError, UnavailableError
from hedgerow_common.runtime.runner import Runner


class Scoring:
    def __init__(
        self,
        registry: Registry,
        partners: Partners,
        upload_folder: Path,
        open_runner: Callable[[], AbstractContextManager[Runner]],
    ) -> None:
        self._registry = registry
        self._partners = partners
        self._upload_folder = upload_folder
        self._open_runner = open_runner
        self._predictor = Predictor(partners)
        self._room_for_tables = threading.Semaphore(limits.MAX_BATCHES)

    def predict(
        self, request: Request, settings: ScoreSettings, rows: Iterable[Row], seconds_left: float | None
    ) -> Predictions:
        """A partner that is down or late gives its rows a status, and does not fail the request."""
        scorer = self._scorer(request, settings, tolerated=(UnavailableError,))
        predictions = self._predictor.predict(scorer, rows, seconds_left, request.id)
        request.logged.update(rows=len(predictions.ids), request_id=predictions.partners.request_id)
        if predictions.partners.outage:
            request.logged.update(outcome="PARTNER_UNAVAILABLE", silent=predictions.partners.silent)
        return predictions

    @contextmanager
    def table(
        self, request: Request, settings: ScoreSettings, pieces: Iterable[bytes], on_progress: OnProgress
    ) -> Iterator[Batch]:
        """`pieces` are an Arrow stream. The batch is aligned, and is scored as it is read."""
        scorer = self._scorer(request, settings)
        with self._taking_room(), uploads.temporary(self._upload_folder, uploads.table_within_limits(pieces)) as path:
            uploaded = read_rows(scorer, path)
            people_by = cache(partial(people.in_table, uploaded.ids))
            with (
                self._open_runner() as run,
                closing(self._partners.bulk(request.id, on_progress)) as calls,
                scorer.consulting(calls, people_by, uploaded.days) as table,
            ):
                yield Batch(scorer, uploaded, table, run, on_progress)

    def drift(self, request: Request, settings: ScoreSettings, pieces: Iterable[bytes]) -> Drift:
        if settings.fallback or settings.reasons or not exchange_named(settings.exchange).gives_buckets:
            raise InputError(f"Drift is measured under the {DEFAULT_EXCHANGE} exchange, without fallback or reasons.")
        forced = replace(settings, force=True)  # a column that has changed is what this is to find
        with self.table(request, forced, pieces, unwatched) as batch:
            return measure_drift(batch)

    def _scorer(self, request: Request, settings: ScoreSettings, tolerated: Failures = ()) -> Scorer:
        if exchange_named(settings.exchange).reveals_labels:
            request.caller.require_operator_for(settings.exchange)
        version = self._registry.resolve(settings.model)
        name = str(version)
        request.logged["model"] = name
        return Scorer(self._registry.load(version), name, settings, tolerated)

    @contextmanager
    def _taking_room(self) -> Iterator[None]:
        if not self._room_for_tables.acquire(blocking=False):
            raise LimitError(f"{limits.MAX_BATCHES} tables are already being scored. Try again when one is done.")
        try:
            yield
        finally:
            self._room_for_tables.release()
