"""The steps that both drivers take with a node.

It is opened, its columns are chosen, `splitting` searches them, and it is settled as a split or a leaf. Settling a
split opens its children.
"""

from hedgerow_active.learners.trees import draws
from hedgerow_active.learners.trees.compiling import inner, int64, kernel
from hedgerow_active.learners.trees.intrinsics import Pointer, lane, load, plus, pointer, spread
from hedgerow_active.learners.trees.masks import FIRST_SET, LEAF, WORDS, goes_left
from hedgerow_active.learners.trees.tree_state import MASKS, NODES, GrowingTree, Node, Rules, Scratch, first_slot

_ROUNDING = 1e-15  # relative, of the product of a target and a weight


@kernel
def open_root(tree: GrowingTree, rules: Rules) -> None:
    root = tree.nodes[0]
    root["buffer"] = 0
    root["start"] = 0
    root["row_count"] = tree.rows.shape[1]
    root["depth"] = 0
    _open(tree, rules)


@inner
def _open(tree: GrowingTree, rules: Rules) -> None:
    """Take the next node, whose rows are in place: find its means, and whether it is worth searching."""
    number = tree.used[NODES]
    tree.used[NODES] += 1
    node = tree.nodes[number]
    row_count = node["row_count"]
    pairs = pointer(tree.pairs, 2 * first_slot(tree, node))
    means = pointer(tree.means, number * rules.outputs)
    multiclass = rules.outputs > 1

    weight, total = _sum_pairs(pairs, row_count)
    if multiclass:
        _write_class_shares(pairs, row_count, weight, means, rules.outputs)
    else:
        means[0] = total / weight

    node["weight"] = weight
    node["gain"] = rules.least_gain
    node["mask"] = LEAF
    node["varied"] = 0
    node["column_count"] = 0
    may_split = node["depth"] < rules.max_depth and row_count >= 2 * rules.min_leaf
    if may_split and _targets_differ(pairs, row_count, multiclass):
        node["column_count"] = rules.node_columns


@inner
def _sum_pairs(pairs: Pointer, row_count: int) -> tuple[float, float]:
    """The rows' weight and weighted target. Four rows at a time, as one running sum would wait on each addition."""
    even = odd = spread(0.0)  # each sums two rows' pairs side by side
    for row in range(0, row_count - 3, 4):
        even = plus(even, load(pairs, 2 * row))
        odd = plus(odd, load(pairs, 2 * row + 4))
    sums = plus(even, odd)
    weight = lane(sums, 0) + lane(sums, 2)
    total = lane(sums, 1) + lane(sums, 3)
    for row in range(row_count - row_count % 4, row_count):
        weight += pairs[2 * row]
        total += pairs[2 * row + 1]
    return weight, total


@inner
def _write_class_shares(pairs: Pointer, row_count: int, weight: float, shares: Pointer, classes: int) -> None:
    for label in range(classes):
        shares[label] = 0
    for row in range(row_count):
        shares[int(pairs[2 * row + 1])] += pairs[2 * row]
    for label in range(classes):
        shares[label] /= weight


@inner
def _targets_differ(pairs: Pointer, row_count: int, multiclass: bool) -> bool:
    """Whether the targets differ by more than the rounding of their products with the weights."""
    first_target = pairs[1]
    if not multiclass:
        first_target /= pairs[0]
    for row in range(1, row_count):
        expected = first_target
        if not multiclass:
            expected *= pairs[2 * row]
        if abs(pairs[2 * row + 1] - expected) > _ROUNDING * abs(expected):
            return True
    return False


@inner
def choose_columns(tree: GrowingTree, scratch: Scratch, node: Node) -> None:
    """Fill `scratch.chosen`. The node's key decides the draw, so choosing again gives the same columns."""
    key = draws.derive(node["key"], draws.COLUMNS)
    pool = pointer(tree.columns, 0)
    draws.draw_columns(key, pool, len(tree.columns), pointer(scratch.chosen, 0), node["column_count"])


@inner
def block_start(scratch: Scratch, column: int) -> int:
    """Where the buckets of a column that was searched begin in the block."""
    index = 0
    while scratch.chosen[index] != column:
        index += 1
    return scratch.block_starts[index]  # type: ignore[no-any-return]


@inner
def settle(tree: GrowingTree, rules: Rules, number: int, buckets: Pointer, waiting: Pointer) -> int:
    """Make a searched node's split, given its rows' `buckets` in the split's column.

    The nodes that then await a search, which are at most two, are listed in `waiting`. Return how many they are.
    """
    node = tree.nodes[number]
    if node["mask"] == LEAF:
        if _draws_again(node, len(tree.columns), rules.max_depth):
            waiting[0] = number
            return 1
        return 0

    _partition(tree, node, buckets)
    if node["mask"] >= FIRST_SET:
        tree.used[MASKS] += 1
    node["right"] = tree.used[NODES] + 1

    listed = 0
    for side in range(draws.LEFT, draws.RIGHT + 1):
        waiting[listed] = tree.used[NODES]  # kept only if it is then counted
        child = tree.nodes[tree.used[NODES]]
        child["key"] = draws.derive(node["key"], side)
        child["depth"] = node["depth"] + 1
        child["buffer"] = 1 - node["buffer"]
        if side == draws.LEFT:
            child["start"] = node["start"]
            child["row_count"] = node["left_row_count"]
        else:
            child["start"] = node["start"] + node["left_row_count"]
            child["row_count"] = node["row_count"] - node["left_row_count"]
        _open(tree, rules)
        listed += child["column_count"] > 0
    return listed


@inner
def _draws_again(node: Node, tree_columns: int, max_depth: int) -> bool:
    """A node whose columns were all constant draws twice as many, which uses up a level. Prepare it, if it does."""
    node["depth"] += 1
    if node["varied"] or node["column_count"] == tree_columns or node["depth"] == max_depth:
        return False
    node["key"] = draws.derive(node["key"], draws.AGAIN)
    node["column_count"] = min(2 * node["column_count"], tree_columns)
    return True


@inner
def _partition(tree: GrowingTree, node: Node, buckets: Pointer) -> None:
    """Move a split's rows and pairs to the other buffer, the left child's first.

    Stable, and by arithmetic: a branch on the row's side would be mispredicted half the time.
    """
    mask = pointer(tree.masks, WORDS * node["mask"])
    rows = pointer(tree.rows, 0)
    pairs = pointer(tree.pairs, 0)
    first = first_slot(tree, node)
    next_left = (1 - node["buffer"]) * tree.rows.shape[1] + node["start"]
    next_right = next_left + node["left_row_count"]
    for index in range(int64(node["row_count"])):
        is_left = goes_left(mask, buckets[index])
        source = first + index
        target = next_right + (-is_left & (next_left - next_right))  # next_left if is_left, or else next_right
        next_left += is_left
        next_right += 1 - is_left
        rows[target] = rows[source]
        # Both are read before either is written, so that they move in one instruction.
        weight = pairs[2 * source]
        value = pairs[2 * source + 1]
        pairs[2 * target] = weight
        pairs[2 * target + 1] = value
