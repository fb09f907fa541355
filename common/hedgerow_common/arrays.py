"""Arrays that live in files."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def mapped(path: Path, dtype: type) -> NDArray[Any]:
    return np.asarray(np.memmap(path, dtype, "r")) if path.stat().st_size else np.empty(0, dtype)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that numba types the same whether the array is in memory or in a file, so one compilation serves."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
