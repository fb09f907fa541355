"""Rows' scores, from their own buckets and the partners' answers. `Predict` and whole tables both come here.

It takes two steps, since only the first needs the partners, and the second may run on a cluster.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.joint import JointTable
from hedgerow_active.learners.trees.contributions import top_reasons
from hedgerow_active.learners.trees.ensemble import Link
from hedgerow_active.learners.trees.walk import predict, predict_by_level
from hedgerow_active.models import recalibration
from hedgerow_active.models.model import LeftOut
from hedgerow_active.serving.cases import Case, cases_of
from hedgerow_active.serving.scorer import Scorer
from hedgerow_active.values.layout import NOT_HELD_BUCKET, Layout
from hedgerow_active.values.sources import AllBuckets


@dataclass(frozen=True)
class Part:
    """The rows of a block that the same trees score. It has one of the last two."""

    left_out: LeftOut
    rows: NDArray[np.intp]
    buckets: NDArray[np.uint8] | None = None  # (the trees' columns, rows)
    values: NDArray[np.float64] | None = None  # (rows, outputs), from trees that were walked by asking


@dataclass(frozen=True)
class Block:
    """Some rows, ready to score without the partners."""

    cases: list[Case]
    case_of_row: NDArray[np.intp]
    parts: list[Part]


@dataclass(frozen=True)
class Scores:
    """NaN, or column -1, where there is nothing to give."""

    cases: list[Case]
    case_of_row: NDArray[np.intp]
    values: NDArray[np.float64]  # (rows, outputs)
    base: NDArray[np.float64]
    reason_columns: NDArray[np.int32]  # (rows, reasons)
    reason_amounts: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.case_of_row)

    def of(self, rows: slice) -> "Scores":
        cases, *arrays = vars(self).values()
        return Scores(cases, *(array[rows] for array in arrays))

    def chosen_class(self) -> NDArray[np.int64]:
        if self.values.shape[1] == 1:
            return (self.values[:, 0] > 0.5).astype(np.int64)
        return np.asarray(self.values.argmax(axis=1))


def gather(scorer: Scorer, table: JointTable, own: NDArray[np.uint8], start: int) -> Block:
    """For the rows from `start` on whose own buckets are given."""
    while True:
        outages = len(table.outages)
        try:
            return _gather(scorer, table, own, start)
        except scorer.tolerated:
            if len(table.outages) == outages:  # or a partner fell silent while the trees were walked
                raise


def _gather(scorer: Scorer, table: JointTable, own: NDArray[np.uint8], start: int) -> Block:
    cases, case_of_row = cases_of(scorer, table, slice(start, start + own.shape[1]))
    parts = []
    for left_out in dict.fromkeys(case.left_out for case in cases):
        if left_out is not None:
            (rows,) = np.array([case.left_out == left_out for case in cases])[case_of_row].nonzero()
            parts.append(_part(scorer, table, left_out, own.take(rows, axis=1), rows, start))
    return Block(cases, case_of_row, parts)


def _part(
    scorer: Scorer, table: JointTable, left_out: LeftOut, own: NDArray[np.uint8], rows: NDArray[np.intp], start: int
) -> Part:
    if left_out == scorer.model.all_partners:
        return Part(left_out, rows, buckets=own)
    source = table.source(own, start + rows)
    if isinstance(source, AllBuckets):
        return Part(left_out, rows, buckets=source.buckets)
    trees = scorer.model.variants[left_out].trees
    return Part(left_out, rows, values=predict_by_level(trees, source.rows, source.branches))


def score(scorer: Scorer, block: Block) -> Scores:
    rows = len(block.case_of_row)
    scores = Scores(
        cases=block.cases,
        case_of_row=block.case_of_row,
        values=np.full((rows, scorer.model.outputs), np.nan),
        base=np.full(rows, np.nan),
        reason_columns=np.full((rows, scorer.reasons), -1, np.int32),
        reason_amounts=np.full((rows, scorer.reasons), np.nan),
    )
    for part in block.parts:
        _fill(scores, scorer, part)
        _shift(scores, scorer, part)
    return scores


def _fill(scores: Scores, scorer: Scorer, part: Part) -> None:
    trees = scorer.model.variants[part.left_out].trees
    if part.buckets is None:
        scores.values[part.rows] = part.values
        return
    if not scorer.reasons:
        scores.values[part.rows] = predict(trees, part.buckets)
        return
    adjust = None
    if part.left_out != scorer.model.all_partners:
        adjust = partial(_credit_holders_only, scorer.model.layout, part.left_out)
    reasons = top_reasons(trees, part.buckets, scorer.reasons, adjust=adjust)
    count = reasons.columns.shape[1]  # the baseline may have fewer columns than were asked for
    scores.values[part.rows] = reasons.scores
    scores.base[part.rows] = reasons.base
    scores.reason_columns[part.rows, :count] = reasons.columns
    scores.reason_amounts[part.rows, :count] = reasons.amounts


def _shift(scores: Scores, scorer: Scorer, part: Part) -> None:
    """The base takes up the change, so that reasons still add up."""
    variant = scorer.model.variants[part.left_out]
    if variant.shifts is None:
        return
    shift_of_row = variant.shifts[[case.pattern for case in scores.cases]][scores.case_of_row[part.rows]]
    before = scores.values[part.rows]
    after = recalibration.shifted(before, shift_of_row, len(scorer.model.description.classes))
    scores.values[part.rows] = after
    if not scorer.reasons:
        return
    if variant.trees.link == Link.LOGISTIC:  # whose reasons are in log odds
        scores.base[part.rows] += shift_of_row
    else:
        scores.base[part.rows] += (after - before)[:, 0]


def _credit_holders_only(
    layout: Layout, left_out: LeftOut, buckets: NDArray[np.uint8], amounts: NDArray[np.float64]
) -> None:
    """A partner's column is no reason for a person whom it lacks. All that the trees made of that is the held one's."""
    for partner, columns in enumerate(layout.partners):
        granted = slice(columns.granted.start, columns.granted.stop)
        if partner in left_out:
            amounts[:, list(columns.all)] = np.nan
        elif columns.held is not None:
            is_lacked = buckets[columns.held] == NOT_HELD_BUCKET
            amounts[is_lacked, columns.held] += amounts[is_lacked, granted].sum(axis=1)
            amounts[is_lacked, granted] = np.nan
