"""A whole table: its ids are aligned once, and then its rows are scored a block at a time."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from hedgerow_active.exchanges import coverage
from hedgerow_active.exchanges.joint import JointTable
from hedgerow_active.serving import new_values, scoring
from hedgerow_active.serving.result_table import result_batch
from hedgerow_active.serving.scorer import Scorer
from hedgerow_active.serving.scoring import Block, Scores
from hedgerow_active.serving.uploaded_rows import UploadedRows
from hedgerow_active.values.job import OnProgress
from hedgerow_common.runtime.runner import Runner
from hedgerow_common.storage.arrays import blocks

_CELLS_A_BLOCK = 4_000_000
_LEAST_ROWS_A_BLOCK = 256
_MOST_ROWS_A_BLOCK = 65_536
_ENOUGH_ROWS = 20  # to call a column empty


@dataclass(frozen=True)
class ScoreSummary:
    model: str
    rows: int
    matched: int
    snapshots: Mapping[str, str]
    warnings: tuple[str, ...]
    new_values: Mapping[str, int]
    silent: Mapping[str, str]


class Batch:
    def __init__(
        self, scorer: Scorer, uploaded: UploadedRows, table: JointTable, run: Runner, on_progress: OnProgress
    ) -> None:
        self.scorer = scorer
        self.rows = len(uploaded)
        self.matched = 0
        if not table.outages:
            self.matched = int(np.count_nonzero(~table.is_unmatched()))
        self._uploaded = uploaded
        self._table = table
        self._run = run
        self._on_progress = on_progress
        self._spans = blocks(self.rows, _rows_a_block(scorer))
        self._new_values = uploaded.new_values | new_values.of_partners(scorer, table)

    def summary(self) -> ScoreSummary:
        new = new_values.count(self.scorer, self._new_values)
        return ScoreSummary(
            model=self.scorer.name,
            rows=self.rows,
            matched=self.matched,
            snapshots=self._table.snapshots,
            warnings=tuple(self._warnings(new)),
            new_values=new,
            silent=self._table.silent,
        )

    def results(self) -> Iterator[pa.RecordBatch]:
        """One row for each row of the table, in its order."""
        for rows, scores in zip(self._spans, self.scores(self.blocks()), strict=True):
            yield result_batch(self.scorer, self._uploaded, rows, scores, self._new_values)

    def blocks(self) -> Iterator[Block]:
        for rows in self._spans:
            yield scoring.gather(self.scorer, self._table, self._uploaded.buckets[:, rows], rows.start)

    def scores(self, gathered: Iterable[Block]) -> Iterator[Scores]:
        done = 0
        for scores in self._run(scoring.score, self.scorer, gathered):
            self._on_progress("score", done / self.rows)
            done += len(scores.status)
            yield scores

    def _warnings(self, new: Mapping[str, int]) -> Iterator[str]:
        if self._table.outages:
            yield from map(str, self._table.outages.values())
        else:
            yield from coverage.low_match_warnings(self._table, self._uploaded.days)
        blank = np.count_nonzero(self._table.holdings[0].is_blank())
        if blank:
            yield f"{blank:,} rows have a blank id."
        empty = self._empty_columns()
        if empty:
            yield f"No row has a value for {', '.join(empty)}, which most had in training."
        if new:
            listed = ", ".join(f"{count:,} in {column}" for column, count in new.items())
            yield f"Some rows have values that training never saw: {listed}. `new_values` marks them."

    def _empty_columns(self) -> list[str]:
        """Of our own, those that were mostly filled in training. Bucket 0 is for missing values."""
        if self.rows < _ENOUGH_ROWS:
            return []
        model = self.scorer.model
        columns = zip(model.cuts, model.profile.counts, self._uploaded.buckets, strict=False)
        return [cuts.name for cuts, trained, now in columns if trained[0] < trained.sum() / 2 and not now.any()]


def _rows_a_block(scorer: Scorer) -> int:
    cells_a_row = len(scorer.model.sizes)
    if not scorer.exchange.gives_buckets:  # a walk by asking keeps each row's node in each tree
        cells_a_row += scorer.model.trees.trees
    return min(max(_CELLS_A_BLOCK // cells_a_row, _LEAST_ROWS_A_BLOCK), _MOST_ROWS_A_BLOCK)
