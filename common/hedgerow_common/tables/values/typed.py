"""Arrow's many types as the three that a table has. Each gives what the same column saved as CSV would."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hedgerow_common.tables.values import buffers
from hedgerow_common.tables.values.cells import EXACT_BELOW, as_text
from hedgerow_common.tables.values.columns import Kind

TYPES = {Kind.NUMBER: pa.float64(), Kind.TEXT: pa.string(), Kind.DATE: pa.timestamp("s")}


def kind_of(array: pa.Array | pa.ChunkedArray) -> Kind:
    """The kind of a column, by its type alone."""
    stored = array.type
    if pa.types.is_dictionary(stored):
        stored = stored.value_type
    if pa.types.is_timestamp(stored) or pa.types.is_date(stored):
        return Kind.DATE
    numeric = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_duration)
    if any(test(stored) for test in numeric):
        return Kind.NUMBER
    return Kind.TEXT


def convert(column: pa.ChunkedArray, kind: Kind) -> pa.ChunkedArray:
    """To text from any type, and otherwise within a kind. A column that already has the type is not copied."""
    if column.type == TYPES[kind]:
        return column
    step = {Kind.NUMBER: _to_number, Kind.TEXT: to_text, Kind.DATE: _to_date}[kind]
    return pa.chunked_array([step(_decoded(chunk)) for chunk in column.chunks], TYPES[kind])


def as_booleans(numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    chunks = map(buffers.floats, numbers.chunks)
    return pa.chunked_array([buffers.from_numpy(chunk == 1, ~np.isnan(chunk)) for chunk in chunks], pa.bool_())


def to_text(array: pa.Array) -> pa.Array:
    if pa.types.is_floating(array.type):
        return _floats_to_text(buffers.floats(_to_number(array)))
    if kind_of(array) == Kind.DATE:
        return _to_date(array).cast(pa.string())
    if pa.types.is_decimal(array.type) or array.type == pa.uuid():
        return buffers.from_strings(list(map(as_text, array.to_pylist())))
    return array.cast(pa.string())


def _floats_to_text(values: NDArray[np.float64]) -> pa.Array:
    known = ~np.isnan(values)
    whole = (np.abs(values) < EXACT_BELOW) & (values == np.floor(values))
    if (whole | ~known).all():
        integers = np.where(known, values, 0).astype(np.int64)
        return buffers.from_numpy(integers, known).cast(pa.string())
    distinct, places = buffers.distinct(buffers.from_numpy(values))
    texts = buffers.from_strings(list(map(as_text, distinct.to_pylist())))
    return texts.take(buffers.from_numpy(places))


def _to_number(array: pa.Array) -> pa.Array:
    if pa.types.is_duration(array.type):
        per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[array.type.unit]
        return buffers.from_numpy(buffers.floats(array.cast(pa.int64())) / per_second)
    if pa.types.is_decimal(array.type) or array.type == pa.float32():
        array = array.cast(pa.string())  # so that 0.1 is the 0.1 that was meant, rounded once
    return array.cast(pa.float64(), safe=False)


def _to_date(array: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(array.type):
        array = pc.floor_temporal(array.cast(pa.timestamp(array.type.unit)), unit="second")
    return array.cast(TYPES[Kind.DATE], safe=False)


def _decoded(array: pa.Array) -> pa.Array:
    if not pa.types.is_dictionary(array.type):
        return array
    values = array.dictionary
    if kind_of(values) == Kind.TEXT:
        values = to_text(values)
    return values.take(array.indices)
