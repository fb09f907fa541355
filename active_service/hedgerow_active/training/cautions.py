"""What a modeller should know before trusting a new model's figures."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.training.row_choice import ENOUGH_TO_TELL, USUAL_FOLDS
from hedgerow_active.training.trials import Results
from hedgerow_active.values.description import Description

_MOST_NAMED = 10


def warnings(description: Description, counts: NDArray[np.int64], results: Results | None) -> Iterator[str]:
    """`counts` are the profile's."""
    blank = [column.name for column, found in zip(description.columns, counts, strict=True) if not found[1:].any()]
    if blank:
        yield f"No training row has a value for {_named(blank)}, so the model cannot use it. Check the export."
    for partner in description.partners:
        if partner.dates_ignored:
            yield (
                f"{partner.name} gave its columns as they are today, not as they were on each row's date. They may "
                "already show what became of a loan, so the figures may flatter it. Only dated snapshots can rule that "
                "out."
            )
    yield from _too_few(description, results)


def _named(columns: list[str]) -> str:
    listed = ", ".join(columns[:_MOST_NAMED])
    if len(columns) > _MOST_NAMED:
        return f"{listed} and {len(columns) - _MOST_NAMED:,} more"
    return listed


def _too_few(description: Description, results: Results | None) -> Iterator[str]:
    settings = description.settings
    if results is None:
        if settings.holdout or settings.holdout_after or settings.folds:
            yield "No metrics: the rows to test on lack two different labels."
        return
    outcomes = results.outcomes[results.first_round]
    if outcomes.telling_rows >= ENOUGH_TO_TELL:
        return
    few = f"{len(outcomes):,} rows"
    if outcomes.classes:
        few = f"{outcomes.telling_rows:,} rows outside the commonest class"
    if settings.folds:
        yield f"The table has only {few}, so even by folds its figures are rough."
    elif settings.holdout_after:
        yield f"The holdout has only {few}, so its figures are rough. Give `holdout_after` an earlier day."
    elif description.is_sealed:
        yield f"The holdout has only {few}, so its figures follow the seed. Give a larger `holdout`."
    else:
        yield f"The holdout has only {few}, so its figures follow the seed. Measure with `folds={USUAL_FOLDS}` instead."
