"""A whole table that is to be scored, and its buckets in our own columns."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hedgerow_active.exchanges import DEFAULT_EXCHANGE
from hedgerow_active.exchanges.people import Days, days_of
from hedgerow_active.serving import new_values
from hedgerow_active.serving.new_values import NewValues
from hedgerow_active.serving.scorer import Scorer
from hedgerow_active.store import uploads
from hedgerow_common.errors import InputError
from hedgerow_common.runtime.runner import threads
from hedgerow_common.storage.arrays import blocks, scratch
from hedgerow_common.tables.buckets.novelty import Novelty
from hedgerow_common.tables.reader import Table, read_table
from hedgerow_common.tables.values.columns import Kind


@dataclass(frozen=True)
class UploadedRows:
    id_column: str
    ids: pa.ChunkedArray
    buckets: NDArray[np.uint8]  # (own columns, rows)
    new_values: NewValues
    days: Days | None

    def __len__(self) -> int:
        return len(self.ids)


def read_rows(scorer: Scorer, upload: Path) -> UploadedRows:
    trained = scorer.model.description.settings
    id_column = scorer.settings.id_column or trained.id_column
    kinds = _kinds(scorer)
    table = read_table(uploads.open_table(upload), id_column=id_column, kinds=kinds, others=(), written=trained.written)

    columns = [Novelty(cuts) for cuts in scorer.model.cuts]
    buckets = scratch((len(columns), table.rows), np.uint8)
    new_in_each = threads()(partial(_fill_column, table, columns), buckets, range(len(columns)))
    new = {column.cuts.name: rows for column, rows in zip(columns, new_in_each, strict=True) if rows is not None}
    new_values.refuse_mismatches(scorer, columns)

    days = None
    if scorer.settings.date_column:
        days = days_of(table.features[scorer.settings.date_column])
    # The ids come from a mapping of their own, so that the pages of the other columns leave memory here.
    ids = read_table(uploads.open_table(upload), id_column=id_column, others=()).ids
    return UploadedRows(table.id_column, ids, buckets, new, days)


def _kinds(scorer: Scorer) -> dict[str, Kind]:
    """Of the columns to read."""
    kinds = {cuts.name: cuts.kind for cuts in scorer.model.cuts}
    date_column = scorer.settings.date_column
    if date_column:
        kinds.setdefault(date_column, Kind.DATE)
        if kinds[date_column] != Kind.DATE or not scorer.exchange.joins_by_date:
            raise InputError(f"`date` needs a column of dates, and `exchange={DEFAULT_EXCHANGE}`.")
    return kinds


def _fill_column(
    table: Table, columns: list[Novelty], buckets: NDArray[np.uint8], number: int
) -> NDArray[np.bool_] | None:
    """Gives whether each row's value is new, or None if no row's is."""
    name = columns[number].cuts.name
    new = None
    for rows in blocks(table.rows):
        buckets[number, rows], is_new = columns[number].place_all(table.features[name][rows], name in table.booleans)
        if is_new.any():
            if new is None:
                new = scratch((table.rows,), np.bool_)
            new[rows] = is_new
    return new
