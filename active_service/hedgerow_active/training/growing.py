"""Growing one of a job's several models, which all have the same learner and settings."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.joint import JointTable
from hedgerow_active.learners import LEARNERS
from hedgerow_active.learners.learner import Problem
from hedgerow_active.learners.trees.ensemble import Ensemble
from hedgerow_active.learners.trees.walk import predict
from hedgerow_active.models import recalibration
from hedgerow_active.models.evaluation import Outcomes, Values
from hedgerow_active.models.model import Variant, shapes_of
from hedgerow_active.models.recalibration import Shifts
from hedgerow_active.training import named_columns
from hedgerow_active.training.row_choice import ENOUGH_TO_TELL, RowChoice
from hedgerow_active.training.sample import Rows, Sample
from hedgerow_active.values.description import Description
from hedgerow_active.values.layout import Layout, tree_columns
from hedgerow_active.values.sources import AllBuckets, Source
from hedgerow_common.runtime.runner import Runner

_ROWS_FOR_A_MEAN = 50_000

OnDone = Callable[[float], None]


def of_step(on_done: OnDone, step: int, steps: int) -> OnDone:
    """For one of so many equal steps, counted from 0."""
    return lambda done: on_done((step + done) / steps)


@dataclass(frozen=True)
class Recipe:
    """Partners are given by their positions, and columns by their numbers in the layout."""

    partners: frozenset[int]  # it is trained on the rows for which all of these gave a usable answer
    columns: frozenset[int]
    shuffled: int | None = None  # the partner of which it is the control

    @classmethod
    def of_all(cls, layout: Layout) -> "Recipe":
        return cls(frozenset(range(len(layout.partners))), frozenset(range(layout.count)))

    @classmethod
    def of_own(cls, layout: Layout) -> "Recipe":
        return cls(frozenset(), frozenset(range(layout.own)))

    def without(self, partner: int, layout: Layout) -> "Recipe":
        return Recipe(self.partners - {partner}, self.columns - layout.partners[partner].all)

    def with_all_of(self, partner: int, layout: Layout) -> "Recipe":
        return replace(self, columns=self.columns | layout.partners[partner].all)


@dataclass(frozen=True)
class Grower:
    description: Description
    sample: Sample
    rows: RowChoice
    table: JointTable
    run: Runner

    def grow(self, recipe: Recipe, is_training: NDArray[np.bool_], on_done: OnDone) -> Variant:
        rows = self.rows.where(is_training, recipe.partners)
        return self._grow_from(AllBuckets(self._buckets_for(recipe, rows)), recipe, rows, on_done)

    def grow_by_exchange(self, recipe: Recipe, is_training: NDArray[np.bool_], on_done: OnDone) -> Variant:
        """The same trees, with the partners' columns reached in the exchange's own way."""
        rows = self.rows.where(is_training, recipe.partners)
        return self._grow_from(self.table.source(self.sample.buckets_of(rows), rows), recipe, rows, on_done)

    def scores(self, recipe: Recipe, grown: Variant, rows: Rows) -> Values:
        scores = predict(grown.trees, self._buckets_for(recipe, rows), run=self.run)
        if grown.shifts is None:
            return scores
        return recalibration.shifted(scores, grown.shifts[self.table.patterns(rows)], self.sample.classes)

    def buckets(self, rows: Rows) -> NDArray[np.uint8]:
        return self.table.buckets(self.sample.buckets_of(rows), rows)

    def _buckets_for(self, recipe: Recipe, rows: Rows) -> NDArray[np.uint8]:
        if not recipe.partners:
            return self.sample.buckets_of(rows)
        return self.buckets(rows)

    def _grow_from(self, source: Source, recipe: Recipe, rows: Rows, on_done: OnDone) -> Variant:
        settings = self.description.settings
        layout = self.table.layout
        width = layout.own
        if recipe.partners:
            width = layout.count
        columns = np.array(sorted(recipe.columns))
        described = tree_columns(self.description)
        problem = Problem(
            source=source.of_columns(columns),
            columns=shapes_of([described[number] for number in columns]),
            target=self.sample.target(rows),
            monotone=named_columns.monotone(described, settings)[columns],
            customer_of_row=self.sample.customers.of_row[rows],
        )
        trees = LEARNERS[settings.algorithm].fit(problem, settings.trees, self.run, on_done).renumbered(columns, width)
        return Variant(trees, self._shifts(recipe, trees, rows))

    def _shifts(self, recipe: Recipe, trees: Ensemble, rows: Rows) -> Shifts | None:
        """From the training rows. Patterns that differ only in partners whose held columns the trees lack are one."""
        partners = self.table.layout.partners
        seen_bits = sum(1 << number for number, theirs in enumerate(partners) if theirs.held in recipe.columns)
        if not seen_bits or trees.outputs > 1:
            return None
        rows = rows[self.sample.counts[rows]]
        as_trained = replace(self.sample.outcomes(rows), weights=self.sample.target(rows).weights)  # with `balance`
        pattern_of_row = self.table.patterns(rows) & seen_bits

        every_pattern = np.arange(1 << len(partners))
        shifts = np.zeros(len(every_pattern))
        for pattern in np.flatnonzero(np.bincount(pattern_of_row) >= ENOUGH_TO_TELL):
            is_in = pattern_of_row == pattern
            shifts[pattern] = self._shift(trees, rows[is_in], as_trained[is_in])
        return shifts.take(every_pattern & seen_bits)

    def _shift(self, trees: Ensemble, rows: Rows, outcomes: Outcomes) -> float:
        """For one pattern's rows, or 0 if they are too few to tell its rate."""
        if outcomes.telling_rows < ENOUGH_TO_TELL:
            return 0.0
        some = slice(_ROWS_FOR_A_MEAN)  # rows are in the order of their digests, so the first are a fair sample
        scores = predict(trees, self.buckets(rows[some]), run=self.run)[:, 0]
        return recalibration.shift_for(scores, outcomes[some].shares, outcomes.mean()[-1], outcomes.classes)
