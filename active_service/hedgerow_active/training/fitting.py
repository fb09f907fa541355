"""The second half of a job: from the partners' answers and our labels to a model."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from hedgerow_active.exchanges import coverage, exchange_named
from hedgerow_active.models.model import LeftOut, Model, Variant
from hedgerow_active.models.trained_people import marks_of
from hedgerow_active.training.answers import Answers
from hedgerow_active.training.assessment import assess
from hedgerow_active.training.growing import Grower, Recipe, of_step
from hedgerow_active.training.row_choice import RowChoice, choose_rows
from hedgerow_active.training.sample import Sample
from hedgerow_active.training.screening import screened
from hedgerow_active.values.description import Description, ModelColumn
from hedgerow_active.values.job import OnProgress
from hedgerow_active.values.settings import TrainSettings
from hedgerow_common import clock
from hedgerow_common.runtime.runner import Runner


def fit(
    party: str, settings: TrainSettings, upload: Path, answers: Answers, run: Runner, on_progress: OnProgress
) -> Model:
    """`party` is our own name."""
    on_progress("prepare", 0)
    sample = Sample(upload, settings, answers.table.customers)
    rows = choose_rows(sample, answers.table, settings)
    description = _first_description(party, sample, rows, answers)
    grower = Grower(description, sample, rows, answers.table.with_partners(description.partners), run)
    return _Fitting(grower, on_progress).model()


class _Fitting:
    def __init__(self, grower: Grower, on_progress: OnProgress) -> None:
        self._grower = grower
        self._settings = grower.description.settings
        self._layout = grower.table.layout
        self._is_training = ~grower.rows.is_held_out
        self._on_progress = on_progress
        self._seconds = dict(grower.description.seconds)
        self._grown: dict[Recipe, Variant] = {}

    def model(self) -> Model:
        with self._timed("grow"):
            recipe = self._grow_with_partners()
        recipes = {LeftOut(): recipe}
        if not self._settings.no_baseline:
            with self._timed("baseline"):
                recipes |= self._grow_fallbacks(recipe)
        self._on_progress("evaluate", 0)
        with self._timed("evaluate"):
            description, profile = assess(self._grower, recipe, self._grown, partial(self._on_progress, "evaluate"))

        variants = {left_out: self._grown[each] for left_out, each in recipes.items()}
        partners = [
            replace(partner, idle=recipe.columns.isdisjoint(theirs.granted))
            for partner, theirs in zip(description.partners, self._layout.partners, strict=True)
        ]
        description = replace(
            description,
            partners=tuple(partners),
            trees=self._grown[recipe].trees.trees,
            created=clock.now(),
            seconds=self._seconds,
        )
        sample = self._grower.sample
        trained_people = marks_of(sample.customers, self._grower.rows.where(self._is_training, partners=()))
        return Model(description, sample.cuts, variants, profile, trained_people)

    def _grow_with_partners(self) -> Recipe:
        on_done = partial(self._on_progress, "grow")
        if not exchange_named(self._settings.exchange).gives_buckets:  # screening needs them, so it must come after
            everything = Recipe.of_all(self._layout)
            self._grown[everything] = self._grower.grow_by_exchange(everything, self._is_training, on_done)
        recipe = screened(self._grower)
        if recipe not in self._grown:
            self._grown[recipe] = self._grower.grow(recipe, self._is_training, on_done)
        return recipe

    def _grow_fallbacks(self, model: Recipe) -> dict[LeftOut, Recipe]:
        """On our own columns alone, and without each of several partners."""
        recipes = [Recipe.of_own(self._layout)]
        if len(model.partners) > 1 and not self._settings.matched_only:
            recipes += [model.without(partner, self._layout) for partner in sorted(model.partners)]
        recipes = [recipe for recipe in recipes if recipe.columns]
        for step, recipe in enumerate(recipes):
            on_done = of_step(partial(self._on_progress, "baseline"), step, len(recipes))
            self._grown[recipe] = self._grower.grow(recipe, self._is_training, on_done)
        return {model.partners - recipe.partners: recipe for recipe in recipes}

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._seconds[stage] = time.perf_counter() - started


def _first_description(party: str, sample: Sample, rows: RowChoice, answers: Answers) -> Description:
    """All that is known before the trees grow."""
    settings = replace(rows.settings, task=sample.labels.task)
    if sample.classes == 2:
        settings = replace(settings, positive=sample.labels.classes[1])
    partners = [
        replace(partner, partial=is_partial)
        for partner, is_partial in zip(answers.outline.partners, rows.is_partial, strict=True)
    ]
    own_columns = [
        ModelColumn(cuts.name, party, kind=cuts.kind, size=cuts.size, ordered=cuts.ordered) for cuts in sample.cuts
    ]
    is_matched = answers.table.is_matched()
    return Description(
        settings=settings,
        classes=tuple(sample.labels.classes),
        party=party,
        partners=tuple(partners),
        columns=(*own_columns, *answers.outline.columns),
        rows=sample.rows,
        matched=int(is_matched.sum()),
        blank_ids=int(np.count_nonzero(sample.customers.of_row < 0)),
        unlabelled=int((~sample.is_labelled).sum()),
        training_rows=len(rows.where(~rows.is_held_out)),
        matched_outcome=sample.outcomes(rows.where(sample.counts & is_matched, partners=())).mean(),
        unmatched_outcome=sample.outcomes(rows.where(sample.counts & ~is_matched, partners=())).mean(),
        seconds=answers.outline.seconds,
        warnings=(
            *sample.warnings,
            *coverage.low_match_warnings(answers.table),
            *coverage.too_old_warnings(answers.table),
            *coverage.capped_warnings(answers.table),
        ),
        release=version("hedgerow"),
        table_hash=sample.hash,
    )
