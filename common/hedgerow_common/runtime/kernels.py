"""How kernels are compiled and cached."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compiled to run without the GIL, and cached on disk wherever numba finds a folder that it may write in."""
    try:
        return cast(Function, njit(nogil=True, cache=True, **options)(function))
    except RuntimeError:  # a read-only install, whose user has no cache folder either
        return cast(Function, njit(nogil=True, **options)(function))
