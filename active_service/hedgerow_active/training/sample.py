"""The active party's table for training, with its labels read and its columns cut."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hedgerow_active.exchanges.people import Days, People, days_of
from hedgerow_active.learners.trees.inputs import Target
from hedgerow_active.models.evaluation import Outcomes, checked_weights
from hedgerow_active.store import uploads
from hedgerow_active.training import named_columns
from hedgerow_active.training.table_hash import table_hash
from hedgerow_active.values.settings import TrainSettings
from hedgerow_common.errors import InputError
from hedgerow_common.runtime.runner import threads
from hedgerow_common.tables.buckets.cuts import MAX_BUCKETS, Cuts, codes_that_share, cut
from hedgerow_common.tables.labels import read_labels
from hedgerow_common.tables.reader import Table, kind_of, read_table
from hedgerow_common.tables.values.columns import name_key, role_kinds

Rows = NDArray[np.int64]

_LEAST_BUCKET = 3


class Sample:
    """Every array has the file's rows, in the file's order."""

    def __init__(self, upload: Path, settings: TrainSettings, customers: People) -> None:
        self.customers = customers
        self._balances = settings.balance
        table = _read(upload, settings)
        self.rows = table.rows
        # A copy, so that the upload can leave memory once its columns are cut.
        self.ids = pa.chunked_array([pa.concat_arrays([chunk]) for chunk in table.ids.chunks])

        self.labels = read_labels(table, task=settings.task, positive=settings.positive or None)
        self.labels.check_options(settings.balance, bool(settings.monotone))
        self.classes = len(self.labels.classes)
        self.is_labelled = ~np.isnan(self.labels.values)

        self.hash = table_hash(customers, self.labels, table.features)

        features = dict(table.features)
        self.days: Days | None = None
        if settings.date_column:
            self.days = days_of(features.pop(settings.date_column))
        self.weights: NDArray[np.float64] | None = None
        self.counts = self.is_labelled  # whether a row counts in any figure
        if settings.weight_column:
            self.weights = checked_weights(features.pop(settings.weight_column), self.is_labelled)
            self.counts = self.is_labelled & (self.weights > 0)

        codes = {name: named_columns.codes_of(name, settings) for name in features}
        self.cuts, self.buckets = _cut(features, codes, table.rows)
        self.warnings: list[str] = []
        for cuts in self.cuts:
            self.warnings += codes_that_share(cuts, features[cuts.name], codes[cuts.name])

    def buckets_of(self, rows: Rows) -> NDArray[np.uint8]:
        """As (our columns, rows)."""
        return np.take(self.buckets, rows, axis=1)

    def target(self, rows: Rows) -> Target:
        values = self.labels.values[rows]
        weights = None
        if self.weights is not None:
            weights = self.weights[rows]
            if not weights.any():
                raise InputError("Every training row's `weight` is 0.")
        if self._balances:
            weights = _balanced(values.astype(int), weights)
        return Target(values, self.classes, weights)

    def outcomes(self, rows: Rows) -> Outcomes:
        """Of rows that count. `balance` is for training alone."""
        return Outcomes(self.labels.values, self.classes, self.customers.of_row, self.weights)[rows]


def _read(upload: Path, settings: TrainSettings) -> Table:
    arrow = uploads.open_table(upload)
    kinds = named_columns.text_kinds(arrow.schema, settings) | role_kinds(settings.date_column, settings.weight_column)
    return read_table(arrow, id_column=settings.id_column, label=settings.label, kinds=kinds)


def _balanced(class_of_row: NDArray[np.int64], weights: NDArray[np.float64] | None) -> NDArray[np.float64]:
    """Scaled so that each class has the same total."""
    if weights is None:
        weights = np.ones(len(class_of_row))
    totals = np.bincount(class_of_row, weights)
    return weights / np.where(totals > 0, totals, 1)[class_of_row]


def _cut(
    features: Mapping[str, pa.ChunkedArray], codes: Mapping[str, list[float]], rows: int
) -> tuple[tuple[Cuts, ...], NDArray[np.uint8]]:
    """Each column's cuts, in the order of their names, and the buckets as (columns, rows)."""
    names = sorted(features, key=name_key)
    buckets = np.empty((len(names), rows), np.uint8)

    def cut_column(_: None, number: int) -> Cuts:
        name = names[number]
        values = features[name]
        cuts = cut(name, kind_of(values), values, MAX_BUCKETS, _LEAST_BUCKET, codes=codes[name])
        buckets[number] = cuts.buckets(values)
        return cuts

    return tuple(threads()(cut_column, None, range(len(names)))), buckets
