"""The second half of a job: from the partners' answers and our labels to a model."""

import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges import coverage
from hedgerow_active.exchanges.joint import Consultation, Joint
from hedgerow_active.learners.boosting import fit_boosting
from hedgerow_active.learners.trees.by_level import grow_forest_by_level
from hedgerow_active.learners.trees.depth_first import grow_forest
from hedgerow_active.learners.trees.ensemble import Ensemble
from hedgerow_active.learners.trees.inputs import ForestSettings
from hedgerow_active.models.model import Model, columns_of
from hedgerow_active.peers.retries import Progress
from hedgerow_active.store.active_store import State
from hedgerow_active.training import assessment, named_columns
from hedgerow_active.training.asking import Answers, exchanging
from hedgerow_active.training.completion import tree_settings
from hedgerow_active.training.sample import Rows, Sample
from hedgerow_common import clock
from hedgerow_common.errors import InputError
from hedgerow_common.runtime.runner import Runner
from hedgerow_common.storage.home import Settings
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.v1 import model_service_pb2 as pb


def train(
    home: Settings, settings: pb.TrainSettings, upload: Path, answers: Answers, run: Runner, progress: Progress
) -> Model:
    progress("prepare", 0)
    sample = Sample(upload, settings, home.threads)
    for holding in answers.joint.holdings:
        sample.people[IdRule(holding.partner.id_rule)] = holding.people
    description = _description(home.name, settings, sample)
    description.MergeFrom(answers.outline)
    return _Job(description, sample, run, progress).fit(answers.joint)


def train_per_node(
    state: State, settings: pb.TrainSettings, upload: Path, run: Runner, progress: Progress, request_id: str
) -> Model:
    """Both halves together, since the partners are asked while the trees grow."""
    with exchanging(state, settings, upload, progress, request_id) as (outline, joint):
        model = train(state.home.settings, settings, upload, Answers(outline, joint), run, progress)
        joint.confirm()
    return model


def _description(party: str, settings: pb.TrainSettings, sample: Sample) -> pb.Model:
    """What is known of the model from our own table."""
    description = pb.Model(
        settings=settings, classes=sample.labels.classes, party=party, rows=sample.rows, release=version("hedgerow")
    )
    description.warnings.extend(sample.warnings)
    description.settings.task = sample.labels.task
    if sample.classes == 2:
        description.settings.positive = sample.labels.classes[1]
    for cuts in sample.cuts:
        description.columns.add(name=cuts.name, party=party, kind=cuts.kind, size=cuts.size, ordered=cuts.ordered)
    return description


class _Job:
    def __init__(self, description: pb.Model, sample: Sample, run: Runner, progress: Progress) -> None:
        self._description, self._sample, self._run, self._progress = description, sample, run, progress
        self._settings = tree_settings(description.settings)
        self._monotone = named_columns.monotone(description.columns, description.settings)
        self._rules = [IdRule(partner.id_rule) for partner in description.partners]

    def fit(self, joint: Joint) -> Model:
        description, sample = self._description, self._sample
        matched = ~joint.refused(slice(None))
        description.matched = int(matched.sum())
        description.warnings.extend(
            coverage.low_match(joint, description.matched, sample.rows, sample.days is not None)
        )
        started = time.perf_counter()
        order, customers = sample.order(self._rules), sample.customers(self._rules)
        held_out = sample.held_out(customers)

        def in_order(chosen: NDArray[np.bool_]) -> Rows:
            return order.compress((chosen & sample.labelled)[order])

        rows = in_order(matched & ~held_out)
        if len(rows) < 2 or np.ptp(sample.labels.values[rows]) == 0:
            raise InputError(
                f"{description.matched:,} rows matched, and the {len(rows):,} of them that have a label and are "
                "outside the holdout do not have two different labels. Check the ids, or hold out fewer."
            )
        own = np.take(sample.buckets, rows, axis=1)
        if isinstance(joint, Consultation) and isinstance(self._settings, ForestSettings):
            ask, progress = partial(joint.split_sets, own, rows), partial(self._progress, "grow")
            columns = columns_of(description)
            trees = grow_forest_by_level(
                len(rows), columns, sample.target(rows), self._settings, ask=ask, progress=progress
            )
            joint.fetch_roots()  # for the holdout's scores and the columns' profile
            buckets = joint.buckets(own, rows)
        else:
            buckets = joint.buckets(own, rows)
            trees = self._grow(buckets, rows, "grow")
        description.seconds["grow"] = time.perf_counter() - started
        baseline = None
        if sample.cuts and not description.settings.no_baseline:
            everyone, started = in_order(~held_out), time.perf_counter()
            baseline = self._grow(np.take(sample.buckets, everyone, axis=1), everyone, "baseline")
            description.seconds["baseline"] = time.perf_counter() - started

        self._progress("evaluate", 0)
        started, holdout = time.perf_counter(), in_order(matched & held_out)
        assessment.count_rows(description, sample, matched, customers)
        description.training_rows, description.trees, description.created = len(rows), trees.trees, clock.now()
        profile = assessment.assess(
            description,
            trees,
            baseline,
            assessment.Part(buckets, sample.labels.values[rows], customers.of_row[rows]),
            assessment.Part(
                joint.buckets(np.take(sample.buckets, holdout, axis=1), holdout),
                sample.labels.values[holdout],
                customers.of_row[holdout],
            ),
            len(sample.cuts),
            self._run,
        )
        description.seconds["evaluate"] = time.perf_counter() - started
        return Model(description, sample.cuts, trees, baseline, profile)

    def _grow(self, buckets: NDArray[np.uint8], rows: Rows, stage: str) -> Ensemble:
        columns, target = columns_of(self._description, len(buckets)), self._sample.target(rows)
        progress: Callable[[float], None] = partial(self._progress, stage)
        if isinstance(self._settings, ForestSettings):
            return grow_forest(buckets, columns, target, self._settings, run=self._run, progress=progress)
        customer = self._sample.customers(self._rules).of_row[rows].astype(np.int64)
        groups = np.where(customer < 0, -1 - np.arange(len(rows)), customer)  # each blank id is someone else
        monotone = self._monotone[: len(buckets)]
        return fit_boosting(
            buckets, columns, target, self._settings, monotone=monotone, groups=groups, progress=progress
        )
