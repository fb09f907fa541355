"""What a partner score is fitted to: the part of each label that our own columns do not explain, in four bits.

A partner is waiting while this runs. So every step is the same whatever the labels are, and those that touch them are
paced. That is why the model of our own columns is an additive one, of fixed sweeps, and not trees.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.pacing import paced
from hedgerow_active.exchanges.people import Days, People, days_of
from hedgerow_active.models.evaluation import checked_weights
from hedgerow_active.store import uploads
from hedgerow_active.training import named_columns
from hedgerow_active.training.row_choice import held_out
from hedgerow_active.values.settings import TrainSettings
from hedgerow_common.sealed import noise
from hedgerow_common.sealed.terms import BUCKETS, LARGEST_RESIDUAL
from hedgerow_common.tables.buckets.cuts import cut
from hedgerow_common.tables.labels import read_labels
from hedgerow_common.tables.reader import kind_of, read_table
from hedgerow_common.tables.values.columns import name_key, role_kinds

Floats = NDArray[np.float64]

_SWEEPS = 10
_STEP = 0.3
_PRIOR_ROWS = 20  # in each bucket, with a residual of 0; and the fewest that a bucket is cut for
# Of our own model's prediction. Taking off all of it kept less of the partner's gain, since trees can see both.
_SHARE_TAKEN_OFF = 0.7
_DEVIATIONS = 3  # at which an amount's residual is clipped. A class's is not, or a rare class would lose most
_TINY = 1e-12

# For `paced`.
_SECONDS = 0.25
_SECONDS_A_LABEL = 2e-6
_SECONDS_A_CELL_SWEPT = 1.5e-8


class Residuals:
    """Making one reads the labels, and comes before any contact: so a fault in them costs no quota, and is not seen."""

    def __init__(self, upload: Path, settings: TrainSettings) -> None:
        self._settings = settings
        self._arrow = uploads.open_table(upload)
        self._days: Days | None = None
        with paced(_SECONDS + _SECONDS_A_LABEL * self._arrow.num_rows):
            kinds = role_kinds(settings.date_column, settings.weight_column)
            table = read_table(self._arrow, id_column=settings.id_column, label=settings.label, kinds=kinds, others=())
            self._labels = read_labels(table, task=settings.task, positive=settings.positive or None)
            self._labels.check_options(settings.balance, bool(settings.monotone))
            self._counts = ~np.isnan(self._labels.values)
            if settings.weight_column:
                self._counts &= checked_weights(table.features[settings.weight_column], self._counts) > 0
        if settings.date_column:
            self._days = days_of(table.features[settings.date_column])

    @property
    def names(self) -> list[str]:
        """Of the model's columns for a partner score."""
        if len(self._labels.classes) <= 2:
            return ["(score)"]
        return [f"(score for {name})" for name in self._labels.classes[1:]]

    def of(
        self, customers: People, rows: NDArray[np.intp], person_of_row: NDArray[np.int32], people: int
    ) -> NDArray[np.int8]:
        """(scores, people): each one's mean over their rows. Held out, unlabelled and weightless rows count as 0."""
        buckets = self._own_buckets(rows)
        is_training = ~held_out(customers, self._days, self._settings)[rows]
        cells = len(rows) * (len(buckets) + 2) * _SWEEPS
        with paced(_SECONDS + len(self.names) * cells * _SECONDS_A_CELL_SWEPT):
            counts = (is_training & self._counts[rows]).astype(np.float64)
            rows_of_person = np.bincount(person_of_row, counts, people)
            of_scores = []
            for target in self._targets(rows):
                of_row = _unexplained(target, counts, buckets)
                of_person = np.bincount(person_of_row, of_row, people) / np.maximum(rows_of_person, 1)
                of_scores.append(_in_four_bits(of_person, np.minimum(rows_of_person, 1), bool(self._labels.classes)))
            return np.array(of_scores)

    def _targets(self, rows: NDArray[np.intp]) -> list[Floats]:
        values = np.nan_to_num(self._labels.values[rows])
        if not self._labels.classes:
            return [values / max(np.abs(values).max(), np.finfo(np.float64).tiny)]
        return [(values == number).astype(np.float64) for number in range(1, len(self.names) + 1)]

    def _own_buckets(self, rows: NDArray[np.intp]) -> list[NDArray[np.uint8]]:
        """This is not paced, so the label's column is not even copied."""
        schema = self._arrow.schema
        features = [field.name for field in named_columns.feature_fields(schema, self._settings)]
        id_key = name_key(self._settings.id_column)
        ids = [name for name in schema.names if name_key(name) == id_key]
        table = read_table(
            self._arrow.select([*ids, *features]).take(rows),
            id_column=self._settings.id_column,
            kinds=named_columns.text_kinds(schema, self._settings),
        )
        return [
            cut(name, kind_of(values), values, BUCKETS, _PRIOR_ROWS).buckets(values)
            for name, values in table.features.items()
        ]


def _unexplained(target: Floats, counts: Floats, buckets: list[NDArray[np.uint8]]) -> Floats:
    """By backfitting. `counts` is 1 or 0 for each row, and a row that does not count gets 0."""
    centred = _centred(target, counts)
    left = centred.copy()
    rows_in_bucket = [np.bincount(column, counts) + _PRIOR_ROWS for column in buckets]
    for _ in range(_SWEEPS):
        for column, sizes in zip(buckets, rows_in_bucket, strict=True):
            left -= (_STEP * np.bincount(column, left) / sizes).take(column) * counts
    return centred - _SHARE_TAKEN_OFF * (centred - left)


def _in_four_bits(values: Floats, counts: Floats, of_classes: bool) -> NDArray[np.int8]:
    """Rounded at random, so that small residuals still count on average."""
    values = _centred(values, counts)
    if not of_classes:
        deviation = np.sqrt(np.square(values).sum() / max(counts.sum(), 1))
        values = _centred(values.clip(-_DEVIATIONS * deviation, _DEVIATIONS * deviation), counts)
    scaled = values * (LARGEST_RESIDUAL / (np.abs(values).max() + _TINY))
    return np.asarray(np.floor(scaled + noise.uniform(len(values))), np.int8).clip(-LARGEST_RESIDUAL, LARGEST_RESIDUAL)


def _centred(values: Floats, counts: Floats) -> Floats:
    return np.asarray((values - (values * counts).sum() / max(counts.sum(), 1)) * counts)
