"""How far a table has moved from the rows that a model was trained on, as population stability indexes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.coverage import is_beyond_chance
from hedgerow_active.models import profile
from hedgerow_active.serving.batch import Batch
from hedgerow_active.serving.scoring import Block


@dataclass(frozen=True)
class ColumnDrift:
    column: str
    psi: float


@dataclass(frozen=True)
class CoverageDrift:
    partner: str
    rate: float
    training_rate: float
    change: float


@dataclass(frozen=True)
class Drift:
    model: str
    rows: int
    match_rate: float
    training_match_rate: float
    match_psi: float
    score_psi: float
    columns: tuple[ColumnDrift, ...]  # of those that some row has, largest first
    scored: int
    partners: tuple[CoverageDrift, ...]


def measure_drift(batch: Batch) -> Drift:
    model = batch.scorer.model
    trained = model.description
    bucket_counts, score_counts = _counts_of_scored_rows(batch)
    if not trained.is_format_1:  # whose own columns were counted on matched rows alone
        bucket_counts[: model.layout.own] = profile.bucket_counts(batch.uploaded.buckets)

    columns = []
    for column, then, now in zip(trained.columns, model.profile.counts, bucket_counts, strict=True):
        if now.any():
            psi = profile.divergence(then, now, profile.groups(then, column.ordered))
            columns.append(ColumnDrift(column.name, psi))
    score_psi = 0.0
    if score_counts.any():
        score_psi = profile.divergence(model.profile.score_counts, score_counts)
    matches_then = np.array([trained.matched, trained.rows - trained.matched])
    matches_now = np.array([batch.matched, batch.rows - batch.matched])
    return Drift(
        model=batch.scorer.name,
        rows=batch.rows,
        match_rate=batch.matched / batch.rows,
        training_match_rate=trained.matched / trained.rows,
        match_psi=profile.divergence(matches_then, matches_now),
        score_psi=score_psi,
        columns=tuple(sorted(columns, key=lambda column: -column.psi)),
        scored=int(score_counts.sum()),
        partners=tuple(_coverage(batch)),
    )


def _counts_of_scored_rows(batch: Batch) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """In each bucket and in each range of scores, as a profile has them, in one pass."""
    model = batch.scorer.model
    bucket_counts = np.zeros_like(model.profile.counts)
    score_counts = np.zeros_like(model.profile.score_counts)

    def counted_blocks() -> Iterator[Block]:
        for block in batch.blocks():
            for part in block.parts:
                if part.buckets is not None:
                    bucket_counts[:] += profile.held_counts(part.buckets, model.layout)
            yield block

    for scores in batch.scores(counted_blocks()):
        best = scores.values.max(axis=1)
        score_counts += profile.score_counts(model.profile.score_edges, best[~np.isnan(best)])
    return bucket_counts, score_counts


def _coverage(batch: Batch) -> Iterator[CoverageDrift]:
    """An index of two shares says little: from a half to a quarter, it is under the usual threshold."""
    model = batch.scorer.model
    rates = {holding.partner.name: holding.rate for holding in batch.table.holdings}
    if model.description.is_format_1:
        rates = {"; ".join(rates): batch.matched / batch.rows}
    for (partner, now), then in zip(rates.items(), model.training_rates, strict=False):
        change = 0.0
        if is_beyond_chance(now, batch.rows, then):
            change = abs(now - then) / then
        yield CoverageDrift(partner, now, then, change)
