"""Values that a model never saw: which rows have them, and when they stop a request."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray
from prometheus_client import Counter

from hedgerow_active.exchanges.joint import JointTable
from hedgerow_active.serving.scorer import Scorer
from hedgerow_common.errors import InputError
from hedgerow_common.tables.buckets.novelty import Novelty

NewValues = dict[str, NDArray[np.bool_]]  # for each column that has any, whether each row does

_ROWS = Counter("hedgerow_new_values", "Rows given a value that training never saw", ["model", "column"])


def refuse_mismatches(scorer: Scorer, columns: Iterable[Novelty]) -> None:
    found = [f"{column.cuts.name} {column.mismatch}" for column in columns if column.mismatch]
    if found and not scorer.settings.force:
        raise InputError(
            f"This is not what {scorer.name} was trained on: column {'; column '.join(found)}. Correct the values, "
            "or to score them as they are give `force`."
        )


def of_partners(scorer: Scorer, table: JointTable) -> NewValues:
    """A partner never says that a value is new. It shows only where the bucket "other" was empty in training."""
    found = {}
    for number in scorer.model.unseen_others:
        column = scorer.model.description.columns[number]
        rows = table.rows_in_bucket(number, column.size - 1)
        if rows is not None:
            found[column.name] = rows
    return found


def count(scorer: Scorer, new: Mapping[str, NDArray[np.bool_]]) -> dict[str, int]:
    """Each column's rows, which are also added to the metric."""
    counts = {column: int(np.count_nonzero(rows)) for column, rows in new.items()}
    for column, rows in counts.items():
        _ROWS.labels(scorer.name, column).inc(rows)
    return counts
