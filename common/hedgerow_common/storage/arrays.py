"""Arrays that may be too large for memory."""

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

SCRATCH_BYTES = 64 << 20
BLOCK_ROWS = 2_000_000


def mapped(path: Path, dtype: type) -> NDArray[Any]:
    """A file's values as a flat array that cannot be written to. They are read when they are used."""
    if not path.stat().st_size:  # an empty file cannot be mapped
        return np.empty(0, dtype)
    return np.asarray(np.memmap(path, dtype, "r"))


def read_only(array: NDArray[Any], dtype: type[np.generic] | None = None) -> NDArray[Any]:
    """A view in C order, copied only if it must be, so that one compilation of a kernel serves every kind of array."""
    view = np.ascontiguousarray(array, dtype).view()
    if not view.flags.aligned:
        view = view.copy()
    view.setflags(write=False)
    return view


def scratch(shape: tuple[int, ...], dtype: type) -> NDArray[Any]:
    """Zeros: in memory if they are few, and otherwise in a temporary file that has no name."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= SCRATCH_BYTES:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile() as file:
        zeros = bytes(1 << 20)
        # Written out, because a full disk is an error here but would be a crash when a mapped page is first used.
        file.writelines(zeros for _ in range(0, size, len(zeros)))
        file.flush()
        return np.asarray(np.memmap(file, dtype, "r+", shape=shape))


def blocks(count: int, size: int | None = None) -> list[slice]:
    """Slices that cover `count` rows in order, all of `size` rows but the last."""
    size = size or BLOCK_ROWS
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
