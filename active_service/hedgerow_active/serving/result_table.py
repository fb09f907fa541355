"""Scores as the table that a user gets."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hedgerow_active.exchanges.people import People
from hedgerow_active.models.trained_people import is_marked
from hedgerow_active.serving.new_values import NewValues
from hedgerow_active.serving.scorer import Scorer
from hedgerow_active.serving.scoring import Scores
from hedgerow_active.serving.uploaded_rows import UploadedRows


def result_batch(
    scorer: Scorer, uploaded: UploadedRows, customers: People, rows: slice, scores: Scores, new: NewValues
) -> pa.RecordBatch:
    """`scores` are those of `rows`, while `customers` and `new` are of the whole table."""
    columns = _prediction_columns(list(scorer.model.description.classes), scores)
    columns["status"] = _by_case(scores, [case.status.name.lower() for case in scores.cases])
    columns["model"] = pa.repeat(scorer.name, len(scores))
    if scorer.reasons:
        columns |= _reason_columns(scorer.model.reason_names, scores)
    columns["new_values"] = _columns_with_new_values(new, rows)
    columns["partners"] = _by_case(scores, ["; ".join(case.partners) for case in scores.cases])
    columns["fallback_reason"] = _by_case(scores, [case.fallback_reason for case in scores.cases])
    if scorer.settings.mark_trained and scorer.model.trained_people is not None:
        columns["trained_on"] = pa.array(is_marked(scorer.model.trained_people, customers, rows))

    id_column = uploaded.id_column
    if id_column in columns:
        id_column += "_id"
    return pa.record_batch({id_column: uploaded.ids[rows].combine_chunks(), **columns})


def _by_case(scores: Scores, texts: list[str]) -> pa.Array:
    return pa.array(texts, pa.string()).take(scores.case_of_row)


def _prediction_columns(classes: list[str], scores: Scores) -> dict[str, pa.Array]:
    best = scores.values.max(axis=1)
    if not classes:
        return {"prediction": _numbers(best), "score": pa.nulls(len(best), pa.float64())}
    chosen = pa.array(scores.chosen_class(), mask=np.isnan(best))
    columns = {"prediction": pa.array(classes).take(chosen), "score": _numbers(best)}
    if len(classes) > 2:
        for name, values in zip(classes, scores.values.T, strict=True):
            columns[f"score_{name}"] = _numbers(values)
    return columns


def _reason_columns(column_names: list[str], scores: Scores) -> dict[str, pa.Array]:
    names = pa.array(column_names)
    columns = {}
    for rank, (column, amount) in enumerate(zip(scores.reason_columns.T, scores.reason_amounts.T, strict=True), 1):
        columns[f"reason_{rank}"] = names.take(pa.array(column, mask=column < 0))
        columns[f"contribution_{rank}"] = _numbers(amount)
    columns["base"] = _numbers(scores.base)
    return columns


def _columns_with_new_values(new: NewValues, rows: slice) -> pa.Array:
    """For each row, their names, parted by semicolons."""
    names = pa.nulls(rows.stop - rows.start, pa.string())
    for column, is_new in new.items():
        longer = pc.binary_join_element_wise(names, column, "; ").fill_null(column)
        names = pc.if_else(is_new[rows], longer, names)
    return names.fill_null("")


def _numbers(values: NDArray[np.float64]) -> pa.Array:
    return pa.array(values, mask=np.isnan(values))
