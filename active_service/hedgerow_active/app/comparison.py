"""One or two models' results on a labelled table. The client works them out, so that no label need be sent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow_active.models import evaluation
from hedgerow_active.models.evaluation import Outcomes
from hedgerow_active.values.description import Description, Gain
from hedgerow_common.errors import InputError
from hedgerow_common.tables.labels import read_labels
from hedgerow_common.tables.reader import Table

__all__ = ["Comparison", "Description", "Gain", "compare"]


@dataclass(frozen=True)
class Comparison:
    rows: int
    judged: int  # rows that have a label and a score from every model, and are not left out
    metrics: dict[str, dict[str, float]]  # for each model
    gain: Gain | None  # of the first model over the second
    trained_on: int  # rows that are left out, because a model was trained on their person
    weight: str  # the column that weights the rows, if one does
    warnings: list[str]


def compare(table: Table, models: Sequence[Description], results: Sequence[pa.Table], marked: bool) -> Comparison:
    """`results` are each model's scores for the table, `marked` if they were to say whom it was trained on."""
    outcomes = _outcomes(table, models[0])
    predicted = [_predicted(result, list(models[0].classes)) for result in results]
    is_judged = ~np.isnan(outcomes.actual)
    if outcomes.weights is not None:
        is_judged &= outcomes.weights > 0
    for scores in predicted:
        is_judged &= ~np.isnan(scores[:, 0])
    is_trained_on = np.zeros(table.rows, np.bool_)
    for result in results:
        if "trained_on" in result.column_names:
            is_trained_on |= np.asarray(result["trained_on"]) & is_judged
    is_judged &= ~is_trained_on

    judged = outcomes[is_judged]
    if not judged.can_be_judged:
        raise InputError(_too_few(len(judged), table.rows, int(is_trained_on.sum())))
    predicted = [scores[is_judged] for scores in predicted]
    metrics = {model.model: evaluation.metrics(judged, scores) for model, scores in zip(models, predicted, strict=True)}
    gain = None
    if len(models) == 2:
        gain = evaluation.gain(judged, predicted[0], predicted[1])
    weight = ""
    if outcomes.weights is not None:
        weight = models[0].settings.weight_column
    warnings = _warnings(models, weight, marked)
    return Comparison(table.rows, len(judged), metrics, gain, int(is_trained_on.sum()), weight, warnings)


def _outcomes(table: Table, model: Description) -> Outcomes:
    actual = read_labels(table, task=model.settings.task, classes=list(model.classes) or None).values
    customer = np.asarray(pc.index_in(table.ids, pc.unique(table.ids)))
    weights = None
    if model.settings.weight_column in table.features:
        weights = evaluation.checked_weights(table.features[model.settings.weight_column], ~np.isnan(actual))
    return Outcomes(actual, len(model.classes), customer, weights)


def _too_few(judged: int, rows: int, trained_on: int) -> str:
    if not trained_on:
        return f"{judged:,} of {rows:,} rows have a score and a label; metrics need two different labels."
    return (
        f"{trained_on:,} of {rows:,} rows are of people who were trained on, and the rest lack two different labels. "
        "Give other people, or `include_trained` to measure on these, which flatters the model."
    )


def _warnings(models: Sequence[Description], weight: str, marked: bool) -> list[str]:
    warnings = [
        f"{model.model} did not record whom it was trained on. Any such rows here flatter it."
        for model in models
        if marked and model.is_format_1
    ]
    if models[0].settings.weight_column and not weight:
        warnings.append(f"The table has no column {models[0].settings.weight_column!r}, so the metrics are unweighted.")
    return warnings


def _predicted(result: pa.Table, classes: list[str]) -> evaluation.Values:
    """As (rows, outputs)."""
    if len(classes) > 2:
        names = [f"score_{name}" for name in classes]
    elif classes:
        names = ["score"]
    else:
        names = ["prediction"]
    return np.column_stack([np.asarray(result[name]) for name in names])
