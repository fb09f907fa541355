"""Loads every kernel that the active party uses."""

from hedgerow_active.learners.trees.precompiling import compile_kernels
from hedgerow_common.warm_up import warm_exchange


def warm_up() -> None:
    warm_exchange()
    compile_kernels()
