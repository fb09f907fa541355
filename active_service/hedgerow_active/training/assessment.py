"""A new model's figures: how it does on rows that it was not trained on, and which columns it relies on."""

from collections import defaultdict
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees.ensemble import Ensemble
from hedgerow_active.models import evaluation, profile
from hedgerow_active.models.curves import curves
from hedgerow_active.models.information_value import information_value
from hedgerow_active.models.model import Variant
from hedgerow_active.models.profile import Profile
from hedgerow_active.training import cautions
from hedgerow_active.training.growing import Grower, OnDone, Recipe
from hedgerow_active.training.patterns import patterns_of
from hedgerow_active.training.trials import Results, plan_trials, run_trials
from hedgerow_active.training.valuation import Steps, steps_for, value_of
from hedgerow_active.values.description import Description
from hedgerow_common.runtime.runner import threads

_SCORES_FOR_PROFILE = 50_000


def assess(grower: Grower, model: Recipe, grown: dict[Recipe, Variant], on_done: OnDone) -> tuple[Description, Profile]:
    """The description with its figures filled in, and the profile that drift is later measured against."""
    description = grower.description
    training = grower.rows.where(~grower.rows.is_held_out)
    trials = plan_trials(grower)
    results = None
    if trials:
        baseline, steps = _comparisons(grower, model)
        recipes = filter(None, [model, baseline, *chain.from_iterable(steps)])
        results = run_trials(grower, trials, recipes, grown, on_done)
        description = _with_results(description, results, model, baseline, steps)
        predicted = results.scores[model][results.first_round]
    else:
        predicted = grower.scores(model, grown[model], training[:_SCORES_FOR_PROFILE])

    buckets = grower.buckets(training)
    counts = profile.held_counts(buckets, grower.table.layout)
    own_rows = grower.rows.where(~grower.rows.is_held_out, partners=())
    if len(own_rows) > len(training):
        counts[: grower.table.layout.own] = profile.bucket_counts(grower.sample.buckets_of(own_rows))

    description = _with_importance(description, grown[model].trees)
    if len(description.classes) == 2:
        description = _with_information_values(description, grower, training, buckets)
    description = replace(description, patterns=patterns_of(grower, model, results))
    warnings = (*description.warnings, *cautions.warnings(description, counts, results))
    return replace(description, warnings=warnings), Profile.of(counts, predicted.max(axis=1))


def _comparisons(grower: Grower, model: Recipe) -> tuple[Recipe | None, list[Steps]]:
    """The baseline if there is one, and each partner's steps."""
    layout = grower.table.layout
    if grower.rows.settings.no_baseline:
        return None, []
    steps = [steps_for(partner, model, layout) for partner in range(len(layout.partners))]
    if not layout.own:
        return None, steps
    return Recipe.of_own(layout), steps


def _with_results(
    description: Description, results: Results, model: Recipe, baseline: Recipe | None, steps: list[Steps]
) -> Description:
    once = results.first_round
    description = replace(
        description,
        metrics=evaluation.metrics(results.outcomes, results.scores[model]),
        curves=curves(results.outcomes[once], results.scores[model][once]),
    )
    if baseline:
        description = replace(
            description,
            baseline_metrics=evaluation.metrics(results.outcomes, results.scores[baseline]),
            baseline_curves=curves(results.outcomes[once], results.scores[baseline][once]),
            gain=results.gain(model, over=baseline),
        )
    partners = list(description.partners)
    for number, of_partner in enumerate(steps):
        partners[number] = replace(partners[number], value=value_of(of_partner, results))
    return replace(description, partners=tuple(partners))


def _with_importance(description: Description, trees: Ensemble) -> Description:
    shares = trees.importance(len(description.columns)).tolist()
    columns = []
    of_party: dict[str, float] = defaultdict(float)
    for column, share in zip(description.columns, shares, strict=True):
        columns.append(replace(column, importance=share))
        of_party[column.party] += share
    return replace(description, columns=tuple(columns), importance=dict(of_party))


def _with_information_values(
    description: Description, grower: Grower, rows: NDArray[np.int64], buckets: NDArray[np.uint8]
) -> Description:
    """A partner's columns are judged on the rows that it holds, or each would be credited with who those are."""
    columns = list(description.columns)
    counts = grower.sample.counts[rows]
    judged = [(range(grower.table.layout.own), counts)]
    for holding, theirs in zip(grower.table.holdings, grower.table.layout.partners, strict=True):
        judged.append((theirs.granted, counts & (holding.place_of_row[rows] >= 0)))

    def value(shared: tuple[NDArray[np.bool_], evaluation.Outcomes], number: int) -> float:
        is_judged, outcomes = shared
        return information_value(buckets[number].compress(is_judged), columns[number].ordered, outcomes)

    for numbers, is_judged in judged:
        values = threads()(value, (is_judged, grower.sample.outcomes(rows[is_judged])), numbers)
        for number, found in zip(numbers, list(values), strict=True):
            columns[number] = replace(columns[number], information_value=found)
    return replace(description, columns=tuple(columns))
