"""A whole table: its ids are aligned once, and then its rows are scored a block at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from hedgerow_active.exchanges import coverage
from hedgerow_active.exchanges.joint import JointTable
from hedgerow_active.serving import new_values, scoring
from hedgerow_active.serving.cases import cases_of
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
    statuses: Mapping[str, int]


class Batch:
    def __init__(
        self, scorer: Scorer, uploaded: UploadedRows, table: JointTable, run: Runner, on_progress: OnProgress
    ) -> None:
        self.scorer = scorer
        self.rows = len(uploaded)
        self.uploaded = uploaded
        self.table = table
        self._run = run
        self._on_progress = on_progress
        self._spans = blocks(self.rows, _rows_a_block(scorer))
        self._new_values = uploaded.new_values | new_values.of_partners(scorer, table)
        self._statuses = self._count_statuses()
        self.matched = self._statuses["ok"]
        if self._statuses["unavailable"] and table.outages:  # so many are silent that there is nothing to fall back on
            raise next(iter(table.outages.values()))

    def summary(self) -> ScoreSummary:
        new = new_values.count(self.scorer, self._new_values)
        return ScoreSummary(
            model=self.scorer.name,
            rows=self.rows,
            matched=self.matched,
            snapshots=self.table.snapshots,
            warnings=tuple(self._warnings(new)),
            new_values=new,
            silent=self.table.silent,
            statuses=self._statuses,
        )

    def results(self) -> Iterator[pa.RecordBatch]:
        """One row for each row of the table, in its order."""
        for rows, scores in zip(self._spans, self.scores(self.blocks()), strict=True):
            yield result_batch(self.scorer, self.uploaded, self.table.customers, rows, scores, self._new_values)

    def blocks(self) -> Iterator[Block]:
        for rows in self._spans:
            yield scoring.gather(self.scorer, self.table, self.uploaded.buckets[:, rows], rows.start)

    def scores(self, gathered: Iterable[Block]) -> Iterator[Scores]:
        done = 0
        for scores in self._run(scoring.score, self.scorer, gathered):
            self._on_progress("score", done / self.rows)
            done += len(scores)
            yield scores

    def _count_statuses(self) -> Counter[str]:
        counts = Counter[str]()
        for rows in self._spans:
            cases, case_of_row = cases_of(self.scorer, self.table, rows)
            for case, count in zip(cases, np.bincount(case_of_row).tolist(), strict=True):
                counts[case.status.name.lower()] += count
        return counts

    def _warnings(self, new: Mapping[str, int]) -> Iterator[str]:
        yield from map(str, self.table.outages.values())
        yield from coverage.fallen_match_warnings(self.table, self.scorer.model.training_rates)
        yield from coverage.too_old_warnings(self.table)
        yield from coverage.capped_warnings(self.table)
        blank = np.count_nonzero(self.table.holdings[0].is_blank())
        if blank:
            yield f"{blank:,} rows have a blank id."
        empty = list(self._empty_columns())
        if empty:
            yield f"No row has a value for {', '.join(empty)}, which most had in training."
        if new:
            listed = ", ".join(f"{count:,} in {column}" for column, count in new.items())
            yield f"Some rows have values that training never saw: {listed}. `new_values` marks them."

    def _empty_columns(self) -> Iterator[str]:
        """Those that were mostly filled in training. Bucket 0 is for missing values."""
        model = self.scorer.model
        parties = [(range(model.layout.own), self.uploaded.buckets)]
        for holding, columns in zip(self.table.holdings, model.layout.partners, strict=True):
            parties.append((columns.granted, holding.buckets))
        for numbers, buckets in parties:
            for number, now in zip(numbers, buckets, strict=True):
                trained = model.profile.counts[number]
                if len(now) >= _ENOUGH_ROWS and trained[0] < trained.sum() / 2 and not now.any():
                    yield model.description.columns[number].name


def _rows_a_block(scorer: Scorer) -> int:
    cells_a_row = len(scorer.model.sizes)
    if not scorer.exchange.gives_buckets:  # a walk by asking keeps each row's node in each tree
        cells_a_row += scorer.model.trees.trees
    return min(max(_CELLS_A_BLOCK // cells_a_row, _LEAST_ROWS_A_BLOCK), _MOST_ROWS_A_BLOCK)
