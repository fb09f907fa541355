"""How far a table has moved from the rows that a model was trained on, as population stability indexes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.models import profile
from hedgerow_active.serving.batch import Batch
from hedgerow_active.serving.scoring import Block, Status


@dataclass(frozen=True)
class ColumnDrift:
    column: str
    psi: float


@dataclass(frozen=True)
class Drift:
    model: str
    rows: int
    match_rate: float
    training_match_rate: float
    match_psi: float
    # Over the matched rows, if there are any.
    score_psi: float = 0.0
    columns: tuple[ColumnDrift, ...] = ()  # largest first


def measure_drift(batch: Batch) -> Drift:
    trained = batch.scorer.model.description
    reference = batch.scorer.model.profile
    matches_then = np.array([trained.matched, trained.rows - trained.matched])
    matches_now = np.array([batch.matched, batch.rows - batch.matched])
    drift = Drift(
        model=batch.scorer.name,
        rows=batch.rows,
        match_rate=batch.matched / batch.rows,
        training_match_rate=trained.matched / trained.rows,
        match_psi=profile.divergence(matches_then, matches_now),
    )
    if not batch.matched:
        return drift

    bucket_counts, score_counts = _counts(batch)
    columns = []
    for column, then, now in zip(trained.columns, reference.counts, bucket_counts, strict=True):
        columns.append(ColumnDrift(column.name, profile.divergence(then, now, profile.groups(then, column.ordered))))
    columns.sort(key=lambda column: -column.psi)
    return replace(drift, score_psi=profile.divergence(reference.score_counts, score_counts), columns=tuple(columns))


def _counts(batch: Batch) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The matched rows in each bucket and in each range of scores, as a profile has them, in one pass."""
    reference = batch.scorer.model.profile
    bucket_counts = np.zeros_like(reference.counts)
    score_counts = np.zeros_like(reference.score_counts)

    def counted_blocks() -> Iterator[Block]:
        for block in batch.blocks():
            if block.ok_buckets is not None:
                bucket_counts[:] += profile.bucket_counts(block.ok_buckets)
            yield block

    for scores in batch.scores(counted_blocks()):
        of_matched = scores.values[scores.status == Status.OK].max(axis=1)
        score_counts += profile.score_counts(reference.score_edges, of_matched)
    return bucket_counts, score_counts
