"""Between Arrow, numpy and lists, by way of buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas wherever it is installed, which takes longer than reading most
tables. Passing a Python value to a compute function does the same.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

PIECE_ROWS = 1 << 16


def from_strings(texts: Sequence[str | None]) -> pa.Array:
    encoded = [(text or "").encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    valid = np.array([text is not None for text in texts], np.bool_)
    buffers = [pa.py_buffer(part) for part in (_bits(valid), offsets, b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers).cast(pa.string())


def from_numpy(values: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> pa.Array:
    """The values, with null wherever `valid` is False. The result may share their memory."""
    validity = None
    if valid is not None:
        validity = pa.py_buffer(_bits(valid))
    content = _bits(values) if values.dtype == np.bool_ else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, pa.py_buffer(content)])


def floats(array: pa.Array) -> NDArray[np.float64]:
    """Numbers, with NaN for null. The result may share the array's memory."""
    values: NDArray[np.float64] = _view(array.cast(pa.float64(), safe=False), np.float64)
    if not array.null_count:
        return values
    return np.where(flags(array.is_valid()), values, np.nan)


def all_floats(column: pa.ChunkedArray) -> NDArray[np.float64]:
    """The same for a whole column, as a copy."""
    return np.concatenate([np.empty(0), *map(floats, column.chunks)])


def flags(array: pa.Array) -> NDArray[np.bool_]:
    """Booleans, with False for null."""
    return _view(pc.and_kleene(array, array.is_valid()).cast(pa.uint8()), np.bool_)


def matches(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return flags(pc.match_substring_regex(texts, pattern))


def blank(texts: pa.Array) -> NDArray[np.bool_]:
    """Which cells are null, empty or only spaces."""
    return ~has_bytes(texts) | flags(pc.utf8_is_space(texts))


def has_bytes(texts: pa.Array) -> NDArray[np.bool_]:
    return flags(pc.binary_length(texts).cast(pa.bool_()))


def only(array: pa.Array, keep: NDArray[np.bool_]) -> pa.Array:
    """The array with null in its other rows."""
    if keep.all():
        return array
    null = pa.nulls(1, array.type)[0]
    return pc.if_else(from_numpy(keep), array, null)


def holds(texts: pa.Array, characters: bytes) -> bool:
    """Whether any cell may have one of these bytes: far cheaper than asking each cell."""
    _, offsets, content = texts.buffers()
    if not len(texts) or content is None:
        return False
    start, end = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)[[0, -1]]
    joined = content[start:end].to_pybytes()
    return any(character in joined for character in characters)


def distinct(array: pa.Array) -> tuple[pa.Array, NDArray[np.int32]]:
    """The distinct values in order of appearance, null included, and each row's place among them."""
    encoded = array.dictionary_encode("encode")
    return encoded.dictionary, _view(encoded.indices, np.int32)


def pieces(column: pa.ChunkedArray) -> Iterator[tuple[int, pa.Array]]:
    """A column in arrays of a size that suits the cache, however it was chunked, each with its first row."""
    for start in range(0, len(column), PIECE_ROWS):
        piece = column.slice(start, PIECE_ROWS)
        if piece.num_chunks == 1:
            yield start, piece.chunk(0)
        else:
            yield start, piece.combine_chunks()


def _view(array: pa.Array, dtype: Any) -> NDArray[Any]:
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * np.dtype(dtype).itemsize)


def _bits(values: NDArray[np.bool_]) -> NDArray[np.uint8]:
    return np.packbits(values, bitorder="little")
