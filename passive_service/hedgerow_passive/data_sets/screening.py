"""Columns that say too much about who a row is."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow_common.tables.buckets.cuts import Cuts
from hedgerow_common.tables.reader import kind_of
from hedgerow_common.tables.values.columns import Kind

_SAMPLE = 10_000
_NEARLY_ALL = 0.9


def why_withheld(values: pa.ChunkedArray, ids: pa.ChunkedArray) -> str | None:
    """The reason that `--columns all` leaves a column out, if it does."""
    kind = kind_of(values)
    sample, sample_ids = values[:_SAMPLE], pc.utf8_lower(pc.utf8_trim_whitespace(ids[:_SAMPLE]))
    if kind == Kind.NUMBER:
        digits = pc.replace_substring_regex(sample_ids, r"\D", "")
        same = pc.equal(sample, pc.if_else(pc.equal(digits, ""), None, digits).cast(pa.float64()))
    else:
        same = pc.equal(pc.utf8_lower(sample.cast(pa.string())), sample_ids)
    if (pc.mean(same).as_py() or 0) >= _NEARLY_ALL:
        return "repeats the id"
    filled = len(values) - values.null_count
    if kind == Kind.TEXT and filled > 1 and pc.count_distinct(values).as_py() >= _NEARLY_ALL * filled:
        return "unique text"
    return None


def is_exact(cuts: Cuts, values: pa.ChunkedArray, buckets: np.ndarray) -> bool:
    """Whether no bucket holds two different values, so that buckets give the column away up to naming."""
    if pc.count_distinct(values[:_SAMPLE]).as_py() > cuts.size:
        return False
    distinct = pc.count_distinct(values.filter(pa.array(buckets > 0))).as_py()
    return bool(distinct == np.count_nonzero(np.bincount(buckets)[1:]))
