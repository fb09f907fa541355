"""The active party's table for training: in an order, and with a holdout, that the file's order cannot change."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hedgerow_active.exchanges.alignment import Days
from hedgerow_active.exchanges.people import People, in_table
from hedgerow_active.learners.trees.inputs import Target
from hedgerow_active.store import uploads
from hedgerow_common.errors import InputError
from hedgerow_common.psi import digests
from hedgerow_common.runtime.runner import threads
from hedgerow_common.tables.buckets.cuts import MAX_BUCKETS, Cuts, codes_that_share, cut
from hedgerow_common.tables.labels import read_labels
from hedgerow_common.tables.reader import kind_of, read_table
from hedgerow_common.tables.sources.raw import is_unnamed
from hedgerow_common.tables.values.columns import Kind, name_key, role_kinds
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.v1 import model_service_pb2 as pb

Rows = NDArray[np.int64]
_LEAST_BUCKET = 3
_TEXT = (pa.string(), pa.large_string())


def days_of(dates: pa.ChunkedArray) -> Days:
    return np.asarray(dates, "datetime64[s]").astype("datetime64[D]")


def feature_fields(schema: pa.Schema, settings: pb.TrainSettings) -> list[pa.Field]:
    roles = set(map(name_key, (settings.id_column, settings.label, settings.date_column, settings.weight_column)))
    return [field for field in schema if name_key(field.name) not in roles and not is_unnamed(field.name)]


class Sample:
    """Every array has the file's rows in the file's order; `order` is the order to train in."""

    def __init__(self, upload: Path, settings: pb.TrainSettings, thread_count: int) -> None:
        self._settings = settings
        arrow = uploads.open_table(upload)
        # The client has already told text from numbers, perhaps with --categorical.
        kinds = {field.name: Kind.TEXT for field in feature_fields(arrow.schema, settings) if field.type in _TEXT}
        kinds |= role_kinds(settings.date_column, settings.weight_column)
        table = read_table(arrow, id_column=settings.id_column, label=settings.label, kinds=kinds)
        self.rows = table.rows
        self.labels = read_labels(table, task=settings.task, positive=settings.positive or None)
        self.classes = len(self.labels.classes)
        self.labelled = ~np.isnan(self.labels.values)
        self.labels.check_options(settings.balance, bool(settings.monotone))
        features = dict(table.features)
        self.days = days_of(features.pop(settings.date_column)) if settings.date_column else None
        self._weights = self._checked_weights(features.pop(settings.weight_column)) if settings.weight_column else None
        # A copy, so that the upload can leave memory once its columns are cut.
        self._ids = pa.chunked_array([pa.concat_arrays([chunk]) for chunk in table.ids.chunks])
        self.people: dict[IdRule, People] = {}  # as far as they have been worked out
        codes = {name: _codes(name, settings.codes) for name in features}
        self.cuts, self.buckets = _cut(features, codes, table.rows, thread_count)
        self.warnings = [
            warning for cuts in self.cuts for warning in codes_that_share(cuts, features[cuts.name], codes[cuts.name])
        ]

    def people_by(self, rule: IdRule) -> People:
        if rule not in self.people:
            self.people[rule] = in_table(self._ids, rule)
        return self.people[rule]

    def _checked_weights(self, column: pa.ChunkedArray) -> NDArray[np.float64]:
        weights = np.asarray(column, np.float64)
        if wrong := int((self.labelled & ~(np.isfinite(weights) & (weights >= 0))).sum()):
            raise InputError(f"The --weight of {wrong:,} labelled rows is missing, negative or infinite.")
        return weights

    def order(self, rules: Sequence[IdRule]) -> Rows:
        """By id, and a person's rows by their content."""
        # One rule serves when it is the only one: rows that it joins are the same person to every partner.
        people = self.people_by(rules[0] if len(set(rules)) == 1 else IdRule.EXACT)
        if len(people.digests) == self.rows:
            order = np.empty(self.rows, np.int64)
            order[people.of_row] = np.arange(self.rows)
            return order
        content, random = np.zeros(self.rows, np.uint64), np.random.default_rng(0)
        for column in self.buckets:
            content ^= random.integers(2**64, size=256, dtype=np.uint64)[column]
        others = [values for values in (self._weights, self.days, self.labels.values) if values is not None]
        return np.lexsort([*others, content, people.of_row])

    def customers(self, rules: Sequence[IdRule]) -> People:
        """Under the rule that joins the most spellings."""
        return self.people_by(max(rules, key=list(IdRule).index))

    def held_out(self, customers: People) -> NDArray[np.bool_]:
        if self.days is not None and self._settings.holdout_after:
            return self.days > np.datetime64(self._settings.holdout_after)
        key = hashlib.sha256(f"holdout {self._settings.trees.seed}".encode()).digest()
        chosen = digests.keyed(key, customers.digests)[:, 0] / 2.0**64 < self._settings.holdout
        return np.append(chosen, False)[customers.of_row]  # the last is for blank ids, which no partner can match

    def target(self, rows: Rows) -> Target:
        values = self.labels.values[rows]
        weights = None if self._weights is None else self._weights[rows]
        if weights is not None and not weights.any():
            raise InputError("Every training row's --weight is 0.")
        if self._settings.balance:
            weights = np.ones(len(rows)) if weights is None else weights
            totals = np.bincount(values.astype(int), weights)
            weights = weights / np.where(totals > 0, totals, 1)[values.astype(int)]
        return Target(values, self.classes, weights)


def _codes(name: str, named: Sequence[pb.Code]) -> list[float]:
    return [code.value for code in named if name_key(code.column) in ("", name_key(name))]


def _cut(
    features: Mapping[str, pa.ChunkedArray], codes: Mapping[str, list[float]], rows: int, thread_count: int
) -> tuple[tuple[Cuts, ...], NDArray[np.uint8]]:
    names = sorted(features, key=name_key)
    buckets = np.empty((len(names), rows), np.uint8)

    def cut_column(_: None, number: int) -> Cuts:
        values = features[names[number]]
        cuts = cut(names[number], kind_of(values), values, MAX_BUCKETS, _LEAST_BUCKET, codes=codes[names[number]])
        buckets[number] = cuts.buckets(values)
        return cuts

    return tuple(threads()(cut_column, None, range(len(names)))), buckets
