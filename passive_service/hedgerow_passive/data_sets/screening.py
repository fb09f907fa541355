"""Columns that say too much about who a row is."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow_common.tables.buckets.cuts import Cuts
from hedgerow_common.tables.reader import Table, kind_of
from hedgerow_common.tables.values.columns import Kind

_SAMPLE = 10_000
_NEARLY_ALL = 0.9


def withheld(table: Table) -> dict[str, str]:
    """The columns that `columns=all` leaves out, each with the reason."""
    reasons = {}
    for name, values in table.features.items():
        if _repeats_the_id(values, table.ids):
            reasons[name] = "repeats the id"
        elif _is_unique_text(values):
            reasons[name] = "unique text"
    return reasons


def _repeats_the_id(values: pa.ChunkedArray, ids: pa.ChunkedArray) -> bool:
    sample = values[:_SAMPLE]
    sample_ids = pc.utf8_lower(pc.utf8_trim_whitespace(ids[:_SAMPLE]))
    if kind_of(values) == Kind.NUMBER:
        digits = pc.replace_substring_regex(sample_ids, r"\D", "")
        numbers = pc.if_else(pc.equal(digits, ""), None, digits).cast(pa.float64())
        same = pc.equal(sample, numbers)
    else:
        same = pc.equal(pc.utf8_lower(sample.cast(pa.string())), sample_ids)
    return (pc.mean(same).as_py() or 0) >= _NEARLY_ALL


def _is_unique_text(values: pa.ChunkedArray) -> bool:
    filled = len(values) - values.null_count
    return kind_of(values) == Kind.TEXT and filled > 1 and pc.count_distinct(values).as_py() >= _NEARLY_ALL * filled


def is_exact(cuts: Cuts, values: pa.ChunkedArray, buckets: np.ndarray) -> bool:
    """Whether no bucket holds two different values, so that buckets give the column away up to naming."""
    if pc.count_distinct(values[:_SAMPLE]).as_py() > cuts.size:
        return False
    distinct = pc.count_distinct(values.filter(pa.array(buckets > 0))).as_py()
    return bool(distinct == np.count_nonzero(np.bincount(buckets)[1:]))
