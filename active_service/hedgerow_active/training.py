"""One training job. Partners are asked before any row is dropped, held out or sampled."""

import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hedgerow_active import assessment, matching
from hedgerow_active.model import Model, columns_of
from hedgerow_active.partners.description import describe
from hedgerow_active.partners.joint import Joint, consulting, in_parallel
from hedgerow_active.partners.link import Links
from hedgerow_active.partners.listing import SPLIT_SETS
from hedgerow_active.partners.patience import Persistence, Progress
from hedgerow_active.partners.share import Asking, Share, blamed
from hedgerow_active.sample import Rows, Sample
from hedgerow_active.settings import is_per_node, tree_settings
from hedgerow_active.trees.boosting import fit_boosting
from hedgerow_active.trees.ensemble import Ensemble
from hedgerow_active.trees.forest import grow_forest
from hedgerow_active.trees.inputs import ForestSettings
from hedgerow_active.trees.levels import grow_forest_by_level
from hedgerow_common import clock, limits
from hedgerow_common.columns import name_key
from hedgerow_common.errors import InputError, LimitError, UnavailableError
from hedgerow_common.id_rules import IdRule
from hedgerow_common.runner import Runner
from hedgerow_common.v1 import model_service_pb2 as pb
from hedgerow_common.v1.split_service_pb2 import DescribeDataSetResponse, Selection


def train(
    links: Links, settings: pb.TrainSettings, upload: Path, run: Runner, progress: Progress, request_id: str
) -> Model:
    progress("prepare", 0)
    sample = Sample(upload, settings, links.state.home.settings.threads)
    asking = Asking(SPLIT_SETS, is_per_node(settings.exchange), Persistence(progress), request_id, days=sample.days)
    description = _outline(links, settings, sample, asking)
    job = _Job(description, sample, run, progress)
    with consulting(links, description.partners, columns_of(description).sizes, sample.people_by, asking) as joint:
        confirm = partial(in_parallel, Share.confirm, joint.shares)
        try:
            model = job.fit(joint)
        except UnavailableError:  # which has been waited for once already
            raise
        except Exception:  # whether there is such a failure can depend on labels, so partners must not see it
            confirm()
            raise
        confirm()
        return model


def _outline(links: Links, settings: pb.TrainSettings, sample: Sample, asking: Asking) -> pb.Model:
    """What is known of the model before any id is tested."""
    party = links.state.home.settings.name
    description = pb.Model(
        settings=settings, classes=sample.labels.classes, party=party, rows=sample.rows, release=version("hedgerow")
    )
    description.warnings.extend(sample.warnings)
    description.settings.task = sample.labels.task
    if sample.classes == 2:
        description.settings.positive = sample.labels.classes[1]
    for cuts in sample.cuts:
        description.columns.add(name=cuts.name, party=party, kind=cuts.kind, size=cuts.size, ordered=cuts.ordered)

    def ask(partner: str) -> DescribeDataSetResponse:
        peer, data_set = partner.split("/")
        link, selection = links.to(peer), Selection(data_set=data_set, request_id=asking.request_id)
        with blamed(link):
            return asking.patience.attempt(link, lambda: describe(link, selection, asking.patience.seconds()))

    for partner, theirs in zip(settings.partners, in_parallel(ask, list(settings.partners)), strict=True):
        peer, data_set = partner.split("/")
        if not theirs.columns:
            raise InputError(f"{partner} shares no column with us. Ask its operator to grant some.")
        numbers = [column.number for column in theirs.columns]
        description.partners.add(
            peer=peer, data_set=data_set, cut_table=theirs.cut_table, id_rule=theirs.id_rule, columns=numbers
        )
        for column in theirs.columns:
            description.columns.add(
                name=f"{partner}/{column.name}",
                party=peer,
                description=column.description,
                size=column.size,
                ordered=column.ordered,
                epsilon=column.epsilon or None,
            )
    if len(description.columns) > limits.MAX_COLUMNS:
        raise LimitError(
            f"A model may have {limits.MAX_COLUMNS:,} columns in all, and this has {len(description.columns):,}."
        )
    return description


def _monotone(description: pb.Model) -> NDArray[np.int8]:
    """A constraint names a column in full, or a partner's by its published name if that is unambiguous."""
    directions = np.zeros(len(description.columns), np.int8)
    names = [name_key(column.name) for column in description.columns]
    for typed, direction in description.settings.monotone.items():
        key = name_key(typed)
        found = [n for n, name in enumerate(names) if name == key] or [
            n for n, name in enumerate(names) if name.endswith(f"/{key}")
        ]
        if len(found) != 1 or not description.columns[found[0]].ordered or len(description.classes) > 2:
            raise InputError(
                f"--monotone {typed} must name one column of numbers or dates (a partner's as PEER/DATA_SET/NAME), "
                "in a binary or regression task."
            )
        directions[found[0]] = direction
    return directions


class _Job:
    def __init__(self, description: pb.Model, sample: Sample, run: Runner, progress: Progress) -> None:
        self._description, self._sample, self._run, self._progress = description, sample, run, progress
        self._settings, self._monotone = tree_settings(description.settings), _monotone(description)
        self._rules = [IdRule(partner.id_rule) for partner in description.partners]

    def fit(self, joint: Joint) -> Model:
        description, sample = self._description, self._sample
        matched = ~joint.refused(slice(None))
        description.matched = int(matched.sum())
        description.warnings.extend(
            matching.low_match(joint, description.matched, sample.rows, sample.days is not None)
        )
        if not description.matched:
            raise InputError(description.warnings[-1])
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
        if is_per_node(description.settings.exchange) and isinstance(self._settings, ForestSettings):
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
        assessment.count_rows(description, sample, joint, matched, customers)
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
