"""The rows of a `Predict` request, and their buckets in our own columns."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.serving import new_values
from hedgerow_active.serving.new_values import NewValues
from hedgerow_active.serving.scorer import Scorer
from hedgerow_common.errors import InputError
from hedgerow_common.tables.buckets.cuts import Cuts
from hedgerow_common.tables.buckets.novelty import Novelty
from hedgerow_common.tables.values.cells import check_id, read_cell
from hedgerow_common.tables.values.columns import Kind, name_key

Cell = float | str | bool | None


class Row(NamedTuple):
    id: str
    features: Mapping[str, object]  # anything but a cell is refused, if the model needs that column


class BucketedRows(NamedTuple):
    ids: list[str]
    buckets: NDArray[np.uint8]  # (own columns, rows)
    new_values: NewValues


def bucketed(scorer: Scorer, rows: Sequence[Row]) -> BucketedRows:
    columns = [Novelty(cuts) for cuts in scorer.model.cuts]
    takes_numbers = [cuts.kind == Kind.NUMBER for cuts in scorer.model.cuts]
    buckets = bytearray()
    new: NewValues = defaultdict(lambda: np.zeros(len(rows), np.bool_))
    for number, row in enumerate(rows):
        try:
            check_id(row.id)
            for column, is_numeric, value in zip(columns, takes_numbers, _values(scorer, row.features), strict=True):
                if is_numeric and type(value) is float:  # most cells are, and need no reading
                    buckets.append(column.cuts.bucket(value))
                    continue
                bucket, is_new = column.place(_read(scorer, column.cuts, value))
                buckets.append(bucket)
                if is_new:
                    new[column.cuts.name][number] = True
        except InputError as error:
            raise InputError(f"Row {number + 1}: {error}") from None
    if new:
        new_values.refuse_mismatches(scorer, columns)
    by_row = np.frombuffer(buckets, np.uint8).reshape(len(rows), -1)
    return BucketedRows([row.id for row in rows], by_row.T, new)


def _values(scorer: Scorer, features: Mapping[str, object]) -> Iterator[object]:
    """The value for each of the model's own columns."""
    by_key: dict[str, object] = {}  # made only if some name is spelled in another way
    for cuts in scorer.model.cuts:
        if cuts.name in features:
            yield features[cuts.name]
            continue
        by_key = by_key or {name_key(name): value for name, value in features.items()}
        if name_key(cuts.name) not in by_key:
            raise InputError(f"{scorer.name} needs the column {cuts.name!r}. Send null for a missing value.")
        yield by_key[name_key(cuts.name)]


def _read(scorer: Scorer, cuts: Cuts, value: object) -> Cell:
    """As that column was read in training."""
    if not isinstance(value, Cell):
        raise InputError(f"{cuts.name!r} must be a number, text, true, false or null.")
    return read_cell(value, cuts.kind, cuts.name, scorer.model.description.settings.written.get(cuts.name))
