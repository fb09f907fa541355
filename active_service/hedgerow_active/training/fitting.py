"""The second half of a job: from the partners' answers and our labels to a model."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges import coverage
from hedgerow_active.learners import LEARNERS
from hedgerow_active.learners.learner import Problem
from hedgerow_active.learners.trees.ensemble import Ensemble
from hedgerow_active.models import evaluation
from hedgerow_active.models.model import Model, shapes_of
from hedgerow_active.training import assessment, named_columns
from hedgerow_active.training.answers import Answers
from hedgerow_active.training.assessment import LabelledRows
from hedgerow_active.training.row_choice import RowChoice, choose_rows
from hedgerow_active.training.sample import Rows, Sample
from hedgerow_active.values.description import Description, ModelColumn
from hedgerow_active.values.job import OnProgress
from hedgerow_active.values.settings import TrainSettings
from hedgerow_active.values.sources import AllBuckets, Source
from hedgerow_common import clock
from hedgerow_common.runtime.runner import Runner


def fit(
    party: str, settings: TrainSettings, upload: Path, answers: Answers, run: Runner, on_progress: OnProgress
) -> Model:
    """`party` is our own name."""
    on_progress("prepare", 0)
    sample = Sample(upload, settings)
    rows = choose_rows(sample, answers.table, settings)
    description = _first_description(party, settings, sample, rows, answers)
    return _Fitting(description, sample, rows, answers, run, on_progress).model()


class _Fitting:
    def __init__(
        self,
        description: Description,
        sample: Sample,
        rows: RowChoice,
        answers: Answers,
        run: Runner,
        on_progress: OnProgress,
    ) -> None:
        self._description = description
        self._sample = sample
        self._rows = rows
        self._table = answers.table
        self._run = run
        self._on_progress = on_progress
        self._seconds = dict(answers.outline.seconds)

    def model(self) -> Model:
        with self._timed("grow"):
            trees, training = self._grow_with_partners()
        baseline = self._grow_baseline()
        self._on_progress("evaluate", 0)
        with self._timed("evaluate"):
            holdout = self._labelled(self._rows.holdout, self._all_buckets(self._rows.holdout))
            description, profile = assessment.assess(self._description, trees, baseline, training, holdout, self._run)
        description = replace(description, trees=trees.trees, created=clock.now(), seconds=self._seconds)
        return Model(description, self._sample.cuts, trees, baseline, profile)

    def _grow_with_partners(self) -> tuple[Ensemble, LabelledRows]:
        """Also gives the rows that the trees grew on, so that their buckets are put together only once."""
        rows = self._rows.training
        source = self._table.source(self._sample.buckets_of(rows), rows)
        trees = self._grow("grow", source, rows, self._description.columns)
        if isinstance(source, AllBuckets):
            return trees, self._labelled(rows, source.buckets)
        return trees, self._labelled(rows, self._all_buckets(rows))

    def _grow_baseline(self) -> Ensemble | None:
        """On our own columns alone."""
        if not self._sample.cuts or self._description.settings.no_baseline:
            return None
        rows = self._rows.baseline
        with self._timed("baseline"):
            source = AllBuckets(self._sample.buckets_of(rows))
            return self._grow("baseline", source, rows, self._description.own_columns)

    def _grow(self, stage: str, source: Source, rows: Rows, columns: Sequence[ModelColumn]) -> Ensemble:
        settings = self._description.settings
        problem = Problem(
            source=source,
            columns=shapes_of(columns),
            target=self._sample.target(rows),
            monotone=named_columns.monotone(self._description.columns, settings)[: len(columns)],
            customer_of_row=self._rows.customer_of_row[rows],
        )
        return LEARNERS[settings.algorithm].fit(problem, settings.trees, self._run, partial(self._on_progress, stage))

    def _all_buckets(self, rows: Rows) -> NDArray[np.uint8]:
        return self._table.buckets(self._sample.buckets_of(rows), rows)

    def _labelled(self, rows: Rows, buckets: NDArray[np.uint8]) -> LabelledRows:
        return LabelledRows(buckets, self._sample.labels.values[rows], self._rows.customer_of_row[rows])

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._seconds[stage] = time.perf_counter() - started


def _first_description(
    party: str, settings: TrainSettings, sample: Sample, rows: RowChoice, answers: Answers
) -> Description:
    """All that is known before the trees grow."""
    labels = sample.labels
    settings = replace(settings, task=labels.task)
    if sample.classes == 2:
        settings = replace(settings, positive=labels.classes[1])
    own_columns = [
        ModelColumn(cuts.name, party, kind=cuts.kind, size=cuts.size, ordered=cuts.ordered) for cuts in sample.cuts
    ]
    return Description(
        settings=settings,
        classes=tuple(labels.classes),
        party=party,
        partners=answers.outline.partners,
        columns=(*own_columns, *answers.outline.columns),
        rows=sample.rows,
        matched=int(rows.is_matched.sum()),
        blank_ids=int((rows.customer_of_row < 0).sum()),
        unlabelled=int((~sample.is_labelled).sum()),
        training_rows=len(rows.training),
        matched_outcome=evaluation.mean_outcome(labels.values[sample.is_labelled & rows.is_matched], sample.classes),
        unmatched_outcome=evaluation.mean_outcome(labels.values[sample.is_labelled & ~rows.is_matched], sample.classes),
        warnings=(*sample.warnings, *coverage.low_match_warnings(answers.table, sample.days)),
        release=version("hedgerow"),
    )
