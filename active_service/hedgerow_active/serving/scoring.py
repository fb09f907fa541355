"""Rows' scores, from their own buckets and the partners' answers. `Predict` and whole tables both come here.

It takes two steps, since only the first needs the partners, and the second may run on a cluster.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.joint import JointTable
from hedgerow_active.learners.trees.contributions import top_reasons
from hedgerow_active.learners.trees.ensemble import Ensemble
from hedgerow_active.learners.trees.walk import predict, predict_by_level
from hedgerow_active.serving.scorer import Scorer
from hedgerow_active.values.sources import AllBuckets


class Status(IntEnum):
    OK = 1
    UNMATCHED = 2
    UNAVAILABLE = 3
    FALLBACK = 4


@dataclass(frozen=True)
class Block:
    """Some rows, ready to score without the partners. If any row is OK, it has one of the last two."""

    status: NDArray[np.uint8]
    own: NDArray[np.uint8]  # (own columns, rows)
    ok_buckets: NDArray[np.uint8] | None = None  # (all columns, rows that are OK)
    ok_values: NDArray[np.float64] | None = None  # (rows that are OK, outputs), from trees that were walked by asking


@dataclass(frozen=True)
class Scores:
    """NaN, or column -1, where there is nothing to give."""

    status: NDArray[np.uint8]
    values: NDArray[np.float64]  # (rows, outputs)
    base: NDArray[np.float64]
    reason_columns: NDArray[np.int32]  # (rows, reasons)
    reason_amounts: NDArray[np.float64]

    def of(self, rows: slice) -> "Scores":
        return Scores(*(array[rows] for array in vars(self).values()))

    def chosen_class(self) -> NDArray[np.int64]:
        if self.values.shape[1] == 1:
            return (self.values[:, 0] > 0.5).astype(np.int64)
        return np.asarray(self.values.argmax(axis=1))


def gather(scorer: Scorer, table: JointTable, own: NDArray[np.uint8], start: int) -> Block:
    """For the rows from `start` on whose own buckets are given."""
    try:
        return _gather(scorer, table, own, start)
    except scorer.tolerated:  # a partner fell silent while the trees were walked, and the table has noted it
        return _gather(scorer, table, own, start)


def _gather(scorer: Scorer, table: JointTable, own: NDArray[np.uint8], start: int) -> Block:
    status = _status(scorer, table, slice(start, start + own.shape[1]))
    (ok_rows,) = (status == Status.OK.value).nonzero()
    if not len(ok_rows):
        return Block(status, own)
    source = table.source(own.take(ok_rows, axis=1), start + ok_rows)
    if isinstance(source, AllBuckets):
        return Block(status, own, ok_buckets=source.buckets)
    return Block(status, own, ok_values=predict_by_level(scorer.model.trees, source.rows, source.branches))


def _status(scorer: Scorer, table: JointTable, rows: slice) -> NDArray[np.uint8]:
    status = np.full(rows.stop - rows.start, Status.OK.value, np.uint8)
    if table.outages:
        status[:] = Status.UNAVAILABLE.value
    status[table.is_unmatched(rows)] = Status.UNMATCHED.value
    if scorer.settings.fallback:
        status[status != Status.OK.value] = Status.FALLBACK.value
    return status


def score(scorer: Scorer, block: Block) -> Scores:
    rows = len(block.status)
    scores = Scores(
        status=block.status,
        values=np.full((rows, scorer.model.outputs), np.nan),
        base=np.full(rows, np.nan),
        reason_columns=np.full((rows, scorer.reasons), -1, np.int32),
        reason_amounts=np.full((rows, scorer.reasons), np.nan),
    )
    is_ok = block.status == Status.OK.value
    if block.ok_buckets is not None:
        _fill(scores, is_ok, scorer.model.trees, block.ok_buckets)
    if block.ok_values is not None:
        scores.values[is_ok] = block.ok_values
    if scorer.settings.fallback and scorer.model.baseline and not is_ok.all():
        _fill(scores, ~is_ok, scorer.model.baseline, block.own.compress(~is_ok, axis=1))
    return scores


def _fill(scores: Scores, rows: NDArray[np.bool_], trees: Ensemble, buckets: NDArray[np.uint8]) -> None:
    reasons = min(scores.reason_columns.shape[1], len(buckets))  # the baseline may have fewer columns
    if not reasons:
        scores.values[rows] = predict(trees, buckets)
        return
    values, base, columns, amounts = top_reasons(trees, buckets, reasons)
    scores.values[rows] = values
    scores.base[rows] = base
    scores.reason_columns[rows, :reasons] = columns
    scores.reason_amounts[rows, :reasons] = amounts
