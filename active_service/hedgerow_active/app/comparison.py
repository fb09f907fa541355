"""One or two models' results on a labelled table. The client works them out, so that no label need be sent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow_active.models import evaluation
from hedgerow_active.values.description import Description, Gain
from hedgerow_common.errors import InputError
from hedgerow_common.tables.labels import read_labels
from hedgerow_common.tables.reader import Table

__all__ = ["Comparison", "Description", "Gain", "compare"]


@dataclass(frozen=True)
class Comparison:
    rows: int
    judged: int  # rows that have a label, and a score from every model
    metrics: dict[str, dict[str, float]]  # for each model
    gain: Gain | None  # of the first model over the second


def compare(table: Table, models: Sequence[Description], results: Sequence[pa.Table]) -> Comparison:
    """`results` are each model's scores for the table. The models predict the same classes."""
    classes = list(models[0].classes)
    actual = read_labels(table, task=models[0].settings.task, classes=classes or None).values
    predicted = [_predicted(result, classes) for result in results]
    is_judged = ~np.isnan(actual)
    for scores in predicted:
        is_judged &= ~np.isnan(scores[:, 0])
    actual = actual[is_judged]
    predicted = [scores[is_judged] for scores in predicted]
    if not evaluation.can_judge(actual):
        raise InputError(
            f"{len(actual):,} of {table.rows:,} rows matched and have a label; metrics need two different labels."
        )

    metrics = {}
    for model, scores in zip(models, predicted, strict=True):
        metrics[model.model] = evaluation.metrics(actual, scores, len(classes))
    gain = None
    if len(models) == 2:
        customer = np.asarray(pc.index_in(table.ids, pc.unique(table.ids)))[is_judged]
        gain = evaluation.gain(actual, predicted[0], predicted[1], len(classes), customer)
    return Comparison(table.rows, len(actual), metrics, gain)


def _predicted(result: pa.Table, classes: list[str]) -> evaluation.Values:
    """As (rows, outputs)."""
    if len(classes) > 2:
        names = [f"score_{name}" for name in classes]
    elif classes:
        names = ["score"]
    else:
        names = ["prediction"]
    return np.column_stack([np.asarray(result[name]) for name in names])
