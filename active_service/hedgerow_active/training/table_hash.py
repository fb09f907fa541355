"""A hash of a table as it was read, which neither the file's format nor the order of its rows can change."""

import hashlib
import json
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hedgerow_active.exchanges.people import People
from hedgerow_common.runtime.runner import threads
from hedgerow_common.tables.labels import Labels
from hedgerow_common.tables.values.columns import name_key


def table_hash(customers: People, labels: Labels, features: Mapping[str, pa.ChunkedArray]) -> str:
    names = sorted(features, key=name_key)
    columns = [pa.chunked_array([customers.of_row]), pa.chunked_array([labels.values])]
    columns += [features[name] for name in names]
    order = _order(customers, columns)
    whole = hashlib.sha256(json.dumps([list(map(name_key, names)), list(labels.classes)]).encode())
    whole.update(np.ascontiguousarray(customers.digests).data)
    for digest in threads()(_column_digest, order, columns):
        whole.update(digest)
    return whole.hexdigest()


def _order(customers: People, columns: list[pa.ChunkedArray]) -> NDArray[np.int64]:
    """By customer, and one customer's rows by their values."""
    order = customers.only_rows()
    if order is not None:
        return order
    table = pa.table([_with_one_missing(column) for column in columns], names=list(map(str, range(len(columns)))))
    return np.asarray(pc.sort_indices(table, [(name, "ascending") for name in table.column_names]), np.int64)


def _with_one_missing(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A missing number may be null or NaN."""
    if pa.types.is_floating(column.type):
        return column.fill_null(np.nan)
    return column


def _column_digest(order: NDArray[np.int64], column: pa.ChunkedArray) -> bytes:
    if column.type in (pa.string(), pa.large_string()):
        coded = column.cast(pa.large_string()).take(order).combine_chunks().dictionary_encode()
        texts = json.dumps(coded.dictionary.to_pylist()).encode()  # in the order in which they first come
        return hashlib.sha256(texts + np.asarray(coded.indices.fill_null(-1)).tobytes()).digest()
    values = np.asarray(column)[order]
    if values.dtype.kind == "f":
        values = np.where(np.isnan(values), np.nan, values + 0.0)  # NaN and zero each have several forms
    return hashlib.sha256(values.view(np.uint8).data).digest()
