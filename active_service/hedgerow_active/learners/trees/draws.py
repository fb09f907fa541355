"""Random draws as pure functions of a key, so that no draw depends on the order in which trees or nodes are grown.

A tree's key comes from the seed and its number, and a node's from its parent's and its side.
"""

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees.compiling import inner, int64, kernel
from hedgerow_active.learners.trees.intrinsics import Pointer, pointer

# What a key is derived for: a node's children, its next try if its columns were constant, and draws of each kind.
LEFT, RIGHT, AGAIN, COLUMNS, ROWS = range(5)


@inner
def derive(key: int, index: int) -> int:
    """Output `index` of the SplitMix64 generator started at `key`. Keys are signed 64-bit numbers."""
    state = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int64(state ^ (state >> np.uint64(31)))


@inner
def below(key: int, index: int, limit: int) -> int:
    """A number from 0 to `limit - 1`, for a limit below 2**31."""
    return ((derive(key, index) & 0xFFFFFFFF) * limit) >> 32


def tree_key(seed: int, tree: int, purpose: int) -> int:
    """The key of a tree's ROWS or COLUMNS or, for LEFT, of its root."""
    return _tree_key(np.uint64(seed), tree, purpose)


@kernel
def _tree_key(seed: np.uint64, tree: int, purpose: int) -> int:
    forest_key = derive(int64(seed), int64(0))
    return derive(derive(forest_key, tree), purpose)


@kernel
def draw_rows(key: int, draws: int, counts: NDArray[np.uint8]) -> None:
    """Draw with replacement, adding to each row's count."""
    drawn = pointer(counts, 0)
    for draw in range(draws):
        drawn[below(key, draw, len(counts))] += 1


@inner
def draw_columns(key: int, pool: Pointer, size: int, chosen: Pointer, count: int) -> None:
    """Draw `count` of the `size` columns in `pool` into `chosen`, without replacement and in random order.

    It is the start of a Fisher-Yates shuffle, which is then undone, so that every draw finds the same pool.
    """
    for draw in range(count):
        other = draw + below(key, draw, size - draw)
        chosen[draw] = pool[other]
        pool[other] = pool[draw]
    for draw in range(count - 1, -1, -1):
        other = draw + below(key, draw, size - draw)
        pool[other] = chosen[draw]


@kernel
def draw_tree_columns(key: int, pool: NDArray[np.int32], chosen: NDArray[np.int32]) -> None:
    """`draw_columns`, for Python to call."""
    draw_columns(key, pointer(pool, 0), len(pool), pointer(chosen, 0), len(chosen))
