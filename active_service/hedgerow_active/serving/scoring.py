"""Rows' scores, from their own buckets and the partners' answers. `Predict` and whole tables both come here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.alignment import Asking
from hedgerow_active.exchanges.joint import Consultation, consulting
from hedgerow_active.exchanges.people import People
from hedgerow_active.learners.trees.contributions import top_reasons
from hedgerow_active.learners.trees.ensemble import Ensemble
from hedgerow_active.learners.trees.walk import predict, predict_by_level
from hedgerow_active.models.model import Model
from hedgerow_active.peers.links import BulkLinks, Links
from hedgerow_common import limits
from hedgerow_common.errors import ConflictError, DeniedError, HedgerowError, InputError, LimitError, UnavailableError
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.v1 import model_service_pb2 as pb


@dataclass(frozen=True)
class Scorer:
    model: Model
    name: str
    fallback: bool
    reasons: int
    per_node: bool
    force: bool

    def __post_init__(self) -> None:
        if self.fallback and not self.model.baseline:
            raise ConflictError(f"{self.name} has no baseline to fall back on. Train with own columns and a baseline.")
        if self.reasons > limits.MAX_REASONS:
            raise LimitError(f"At most {limits.MAX_REASONS} reasons can be given.")
        if self.reasons and self.per_node:
            raise InputError("--reasons needs --exchange root.")

    @property
    def reason_count(self) -> int:
        return min(self.reasons, len(self.model.sizes))

    def tolerated(self, online: bool) -> tuple[type[HedgerowError], ...]:
        """The failures that leave a partner silent, and do not fail the call."""
        if self.fallback:
            return (HedgerowError,)
        return (UnavailableError,) if online else ()

    @contextmanager
    def consulting(
        self, links: Links | BulkLinks, people_by: Callable[[IdRule], People], asking: Asking
    ) -> Iterator[Consultation]:
        partners, tolerated = self.model.description.partners, self.tolerated(asking.online)
        try:
            with consulting(links, partners, self.model.sizes, people_by, asking, tolerated) as joint:
                yield joint
        except (ConflictError, DeniedError) as error:
            raise type(error)(f"{self.name} cannot score. {error}") from None


@dataclass(frozen=True)
class Block:
    """Some rows, ready to score without the partners."""

    status: NDArray[np.uint8]
    own: NDArray[np.uint8]  # (own columns, rows)
    matched: (
        NDArray[np.uint8] | NDArray[np.float64]
    )  # for rows that are OK, their buckets; under per-node, their scores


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
        binary = self.values.shape[1] == 1
        return (self.values[:, 0] > 0.5).astype(np.int64) if binary else self.values.argmax(axis=1)


def gather(scorer: Scorer, joint: Consultation, own: NDArray[np.uint8], start: int, online: bool) -> Block:
    """For the rows from `start` on whose own buckets are given."""
    try:
        return _gather(scorer, joint, own, start)
    except scorer.tolerated(online):  # in the middle of a per-node walk, which has noted the outage
        return _gather(scorer, joint, own, start)


def _gather(scorer: Scorer, joint: Consultation, own: NDArray[np.uint8], start: int) -> Block:
    status = np.full(own.shape[1], pb.STATUS_UNAVAILABLE if joint.outages else pb.STATUS_OK, np.uint8)
    status[joint.refused(slice(start, start + own.shape[1]))] = pb.STATUS_UNMATCHED
    rows = np.flatnonzero(status == pb.STATUS_OK)
    if scorer.fallback:
        status[status != pb.STATUS_OK] = pb.STATUS_FALLBACK
    if not len(rows):
        return Block(status, own, np.empty((len(scorer.model.sizes), 0), np.uint8))
    matched_own = own.take(rows, axis=1)
    if scorer.per_node:
        ask = partial(joint.branches, matched_own, start + rows)
        return Block(status, own, predict_by_level(scorer.model.trees, len(rows), ask))
    return Block(status, own, joint.buckets(matched_own, start + rows))


def score(scorer: Scorer, block: Block) -> Scores:
    count, reasons = len(block.status), scorer.reason_count
    scores = Scores(
        block.status,
        np.full((count, scorer.model.outputs), np.nan),
        np.full(count, np.nan),
        np.full((count, reasons), -1, np.int32),
        np.full((count, reasons), np.nan),
    )

    def fill(rows: NDArray[np.bool_], trees: Ensemble, buckets: NDArray[np.uint8]) -> None:
        if not (most := min(reasons, len(buckets))):
            scores.values[rows] = predict(trees, buckets)
            return
        scores.values[rows], scores.base[rows], columns, amounts = top_reasons(trees, buckets, most)
        scores.reason_columns[rows, :most], scores.reason_amounts[rows, :most] = columns, amounts

    if block.matched.size and scorer.per_node:
        scores.values[block.status == pb.STATUS_OK] = block.matched
    elif block.matched.size:
        fill(block.status == pb.STATUS_OK, scorer.model.trees, block.matched.view(np.uint8))
    if scorer.fallback and scorer.model.baseline and (rows := block.status == pb.STATUS_FALLBACK).any():
        fill(rows, scorer.model.baseline, block.own.compress(rows, axis=1))
    return scores
