"""Loads every kernel that the active party uses."""

from hedgerow_active.trees.warm import compile_kernels
from hedgerow_common.warm import warm_exchange


def warm_up() -> None:
    warm_exchange()
    compile_kernels()
