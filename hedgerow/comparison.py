"""One or two models' results on a labelled table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow_active.models import evaluation
from hedgerow_common.errors import InputError
from hedgerow_common.tables.labels import read_labels
from hedgerow_common.tables.reader import Table
from hedgerow_common.v1 import model_service_pb2 as pb


@dataclass(frozen=True)
class Comparison:
    rows: int
    judged: int  # rows that have a label, and a score from every model
    metrics: dict[str, dict[str, float]]  # for each model
    gain: pb.Gain | None  # of the first model over the second


def compare(table: Table, models: Sequence[pb.Model], results: Sequence[pa.Table]) -> Comparison:
    classes = list(models[0].classes)
    actual = read_labels(table, task=models[0].settings.task, classes=classes or None).values
    names = [f"score_{name}" for name in classes] if len(classes) > 2 else ["score" if classes else "prediction"]
    predicted = [np.column_stack([np.asarray(result[name]) for name in names]) for result in results]
    judged = ~np.isnan(actual + sum(scores[:, 0] for scores in predicted))
    actual, predicted = actual[judged], [scores[judged] for scores in predicted]
    if not evaluation.can_judge(actual):
        raise InputError(
            f"{judged.sum():,} of {table.rows:,} rows matched and have a label; metrics need two different labels."
        )
    metrics = {
        m.model: evaluation.metrics(actual, scores, len(classes)) for m, scores in zip(models, predicted, strict=True)
    }
    gain = None
    if len(models) == 2:
        customer = np.asarray(pc.index_in(table.ids, pc.unique(table.ids)))[judged]
        gain = evaluation.gain(actual, predicted[0], predicted[1], len(classes), customer)
    return Comparison(table.rows, len(actual), metrics, gain)
