"""How this package's kernels are compiled.

Kernels allocate nothing, so they are compiled without reference counting, which would cost more than a small node.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

from hedgerow_common.runtime import kernels

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"nogil": True, "no_cpython_wrapper": True}
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))

# numba compiles a function again for each integer width and each constant that it is called with. This gives it one.
int64 = cast(Callable[[Any], int], np.int64)


def kernel(function: Function) -> Function:
    """A compiled function that Python calls, cached on disk.

    numba's cache watches only the function's own file, and would keep stale copies of what it calls in others. It is
    filed under the function's name, so the name is made to change with any of the package's sources.
    """
    function.__qualname__ += f"_{_SOURCES:08x}"
    return kernels.kernel(function, **_OPTIONS)


def inner(function: Function) -> Function:
    """A compiled function that only kernels call. It is cached as part of them."""
    return cast(Function, njit(**_INNER_OPTIONS)(function))
