"""The one format of a model's trees, for forests and boosting alike."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees.compiling import kernel
from hedgerow_active.learners.trees.inputs import MAX_DEPTH, Columns
from hedgerow_active.learners.trees.masks import FIRST_SET, LEAF, ORDERED_MASKS, WORDS
from hedgerow_common.errors import LimitError, StorageError
from hedgerow_common.limits import MAX_CLASSES, MAX_MODEL_BYTES
from hedgerow_common.storage.arrays import read_only

FORMAT = 1

NODE_FIELDS = 3
COLUMN, MASK, RIGHT = range(NODE_FIELDS)

# The stored arrays: type and number of dimensions.
_STORED: dict[str, tuple[type[np.generic], int]] = {
    "format": (np.int64, 1),
    "starts": (np.uint32, 1),
    "nodes": (np.uint32, 2),
    "values": (np.float32, 2),
    "masks": (np.uint32, 2),
    "gains": (np.float64, 1),
    "offsets": (np.float64, 1),
    "divisor": (np.float64, 1),
    "link": (np.int64, 1),
}


class Link(IntEnum):
    """What turns a row's margins into its scores."""

    IDENTITY = 0
    LOGISTIC = 1
    SOFTMAX = 2


class Tree(NamedTuple):
    """One tree as an ensemble holds it, but numbered as if it were the first."""

    nodes: NDArray[np.uint32]  # (nodes, NODE_FIELDS)
    values: NDArray[np.float32]  # (nodes, outputs or 1)
    sets: NDArray[np.uint32]  # (sets, WORDS): its masks from FIRST_SET on
    gains: NDArray[np.float64]  # by column


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Tree t is the nodes from `starts[t]` to before `starts[t + 1]`, level by level.

    A row goes on to a node's RIGHT child, or to the node before that if its bucket in COLUMN is in the node's MASK. A
    leaf has the empty mask and is its own right child. Every node has values: one for each output, or a single one,
    and then the trees take the outputs in turn. A row's scores are `link(offsets + sum of its leaves / divisor)`.
    """

    starts: NDArray[np.uint32]  # (trees + 1,)
    nodes: NDArray[np.uint32]  # (nodes, NODE_FIELDS)
    values: NDArray[np.float32]  # (nodes, outputs or 1)
    masks: NDArray[np.uint32]  # (masks, WORDS)
    gains: NDArray[np.float64]  # by column
    offsets: NDArray[np.float64]  # by output
    divisor: float
    link: Link

    def __post_init__(self) -> None:
        for name, (dtype, _) in _STORED.items():
            array = getattr(self, name, None)
            if isinstance(array, np.ndarray):
                object.__setattr__(self, name, read_only(array, dtype))

    def __reduce__(self) -> tuple[Any, ...]:
        """Reach a worker through the constructor, which makes the arrays read-only again."""
        return Ensemble, tuple(vars(self).values())

    @property
    def trees(self) -> int:
        return len(self.starts) - 1

    @property
    def outputs(self) -> int:
        return len(self.offsets)

    def renumbered(self, columns: NDArray[np.intp], count: int) -> "Ensemble":
        """The same trees for a table of `count` columns, in which their column c is `columns[c]`."""
        if np.array_equal(columns, np.arange(count)):
            return self
        nodes = self.nodes.copy()
        nodes[:, COLUMN] = columns[nodes[:, COLUMN]]
        return replace(self, nodes=nodes, gains=np.bincount(columns, self.gains, count).astype(np.float64))

    def importance(self, column_count: int) -> NDArray[np.float64]:
        """For so many of the first columns, each one's share of their splits' gain. All are 0 if they have none."""
        gains = self.gains[:column_count]
        return gains / (gains.sum() or 1)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """What a model file stores, and `from_arrays` reads."""
        fields = {"format": FORMAT, **vars(self)}
        return {name: np.atleast_1d(np.asarray(fields[name], dtype)) for name, (dtype, _) in _STORED.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], columns: Columns) -> "Ensemble":
        """Check everything that the kernels take on trust, since a model file can come from anywhere."""
        stored = {name: arrays[name] for name in _STORED if name in arrays}
        if "format" in stored and stored["format"].tolist() != [FORMAT]:
            raise StorageError("The model's trees are in a format that this version cannot read. Upgrade Hedgerow.")
        for name, (dtype, dimensions) in _STORED.items():
            fits = name in stored and stored[name].dtype == dtype and stored[name].ndim == dimensions
            _require(fits and stored[name].size > 0, f"`{name}` is absent or of the wrong type")
        del stored["format"]
        divisor = stored.pop("divisor")
        link = stored.pop("link")
        _require(len(divisor) == 1 and 0 < divisor[0] < np.inf, "the divisor is not a positive number")
        _require(len(link) == 1 and link[0] in list(Link), "the link is unknown")
        ensemble = cls(**stored, divisor=float(divisor[0]), link=Link(link[0]))
        _check(ensemble, len(columns.sizes))
        return ensemble


def join(trees: Iterable[Tree], offsets: NDArray[np.float64], divisor: float, link: Link) -> Ensemble:
    """Append each tree as it comes and let it go, so that the model is never in memory twice."""
    nodes = bytearray()
    values = bytearray()
    masks = bytearray(ORDERED_MASKS.data)
    starts = [0]
    set_count = 0
    gains = np.zeros(1)  # broadcast to the columns by the first tree
    for tree in trees:
        nodes += _shifted(tree.nodes, starts[-1], set_count).data
        values += tree.values.data
        masks += tree.sets.data
        starts.append(starts[-1] + len(tree.nodes))
        set_count += len(tree.sets)
        gains = gains + tree.gains
        if len(nodes) + len(values) + len(masks) > MAX_MODEL_BYTES:
            raise LimitError(
                f"The model would pass {MAX_MODEL_BYTES >> 30} GiB. Lower `trees` or `max_depth`, or raise `min_leaf`."
            )
    return Ensemble(
        starts=np.array(starts, np.uint32),
        nodes=np.frombuffer(nodes, np.uint32).reshape(starts[-1], NODE_FIELDS),
        values=np.frombuffer(values, np.float32).reshape(starts[-1], -1),
        masks=np.frombuffer(masks, np.uint32).reshape(-1, WORDS),
        gains=gains,
        offsets=offsets,
        divisor=divisor,
        link=link,
    )


def _shifted(nodes: NDArray[np.uint32], nodes_before: int, sets_before: int) -> NDArray[np.uint32]:
    """A tree's nodes, numbered to follow those of the trees before it."""
    shifted = nodes.copy()
    is_set = shifted[:, MASK] >= FIRST_SET
    shifted[:, RIGHT] += nodes_before
    shifted[:, MASK] += np.uint32(sets_before) * is_set
    return shifted


def _require(holds: bool | np.bool_, fault: str) -> None:
    if not holds:
        raise StorageError(f"The model's trees are damaged: {fault}. Import a good copy, or train it again.")


def _check(ensemble: Ensemble, column_count: int) -> None:
    starts = ensemble.starts
    nodes = ensemble.nodes
    values = ensemble.values
    masks = ensemble.masks
    shapes_agree = nodes.shape[1] == NODE_FIELDS and masks.shape[1] == WORDS and len(values) == len(nodes)
    _require(shapes_agree, "their shapes disagree")
    _require(ensemble.outputs <= MAX_CLASSES and values.shape[1] in (1, ensemble.outputs), "the outputs disagree")
    _require(ensemble.link != Link.LOGISTIC or ensemble.outputs == 1, "the link does not fit")
    _require(ensemble.link != Link.SOFTMAX or ensemble.outputs > 1, "the link does not fit")
    _require(len(ensemble.gains) == column_count, "they are for another number of columns")
    _require(starts[0] == 0 and starts[-1] == len(nodes) and np.all(starts[:-1] < starts[1:]), "trees overlap")
    _require(np.array_equal(masks[:FIRST_SET], ORDERED_MASKS), "the masks of ordered columns are altered")
    _require(_sums_are_finite(ensemble) and ensemble.gains.min() >= 0, "a value is out of range")
    _require(_are_trees(starts, nodes, column_count, len(masks)), "a node points out of place")


def _sums_are_finite(ensemble: Ensemble) -> np.bool_:
    """Whether the offsets, the total gain and the most that a row's leaves could add up to are all finite."""
    with np.errstate(all="ignore"):
        largest_value = np.maximum(ensemble.values.max(), -ensemble.values.min()).astype(np.float64)
        largest_sum = largest_value * ensemble.trees / ensemble.divisor
        return np.isfinite([largest_sum, ensemble.gains.sum(), *ensemble.offsets]).all()


@kernel
def _are_trees(starts: NDArray[np.uint32], nodes: NDArray[np.uint32], column_count: int, mask_count: int) -> bool:
    """Each split's children must be the next two nodes that have no parent, which leaves no room for a cycle."""
    for tree in range(len(starts) - 1):
        unclaimed = starts[tree] + 1  # the first node after the root that has no parent yet
        level_end = unclaimed
        depth = 0
        for node in range(np.int64(starts[tree]), np.int64(starts[tree + 1])):
            if node == level_end:
                depth += 1
                level_end = unclaimed
            if node >= unclaimed or depth > MAX_DEPTH:
                return False
            if nodes[node, COLUMN] >= column_count or nodes[node, MASK] >= mask_count:
                return False
            # Leaves and splits come in no order, so a branch on which this is would often be mispredicted.
            is_split = nodes[node, MASK] != LEAF
            right = unclaimed + 1 if is_split else node
            if nodes[node, RIGHT] != right:
                return False
            unclaimed += 2 * is_split
        if unclaimed != starts[tree + 1]:
            return False
    return True
