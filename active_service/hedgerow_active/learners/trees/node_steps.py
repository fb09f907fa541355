"""A node's life: it is opened, its columns are drawn and searched, and it is settled as a split or a leaf."""

from hedgerow_active.learners.trees import draws
from hedgerow_active.learners.trees.compiling import inner, kernel
from hedgerow_active.learners.trees.intrinsics import Pointer, lane, load, plus, pointer, spread
from hedgerow_active.learners.trees.masks import FIRST_SET, LEAF, WORDS, goes_left
from hedgerow_active.learners.trees.tree_state import Growing, Rules, Scratch


@kernel
def open_root(tree: Growing, rules: Rules) -> None:
    root = tree.nodes[0]
    root["start"], root["count"], root["side"], root["depth"] = 0, tree.rows.shape[1], 0, 0
    _open(tree, rules)


@inner
def _open(tree: Growing, rules: Rules) -> None:
    """Take the next node, whose rows are in place: find its means, and whether it is worth searching."""
    node, means = tree.nodes[tree.used[0]], pointer(tree.means, tree.used[0] * rules.outputs)
    tree.used[0] += 1
    rows = node["count"]
    pairs = pointer(tree.pairs, 2 * (node["side"] * tree.rows.shape[1] + node["start"]))
    weight, total = _sum_pairs(pairs, rows)
    if rules.outputs == 1:
        means[0] = total / weight
    else:
        for output in range(rules.outputs):
            means[output] = 0
        for row in range(rows):
            means[int(pairs[2 * row + 1])] += pairs[2 * row]
        for output in range(rules.outputs):
            means[output] /= weight
    node["weight"], node["gain"], node["mask"], node["varied"] = weight, rules.least_gain, LEAF, 0
    has_room = node["depth"] < rules.max_depth and rows >= 2 * rules.min_leaf
    node["draws"] = rules.node_columns if has_room and _is_mixed(pairs, rows, rules.outputs > 1) else 0


@inner
def _sum_pairs(pairs: Pointer, rows: int) -> tuple[float, float]:
    """Four rows at a time, as a single running sum would wait on each addition."""
    even = odd = spread(0.0)
    for row in range(0, rows - 3, 4):
        even, odd = plus(even, load(pairs, 2 * row)), plus(odd, load(pairs, 2 * row + 4))
    sums = plus(even, odd)
    weight, total = lane(sums, 0) + lane(sums, 2), lane(sums, 1) + lane(sums, 3)
    for row in range(rows - rows % 4, rows):
        weight += pairs[2 * row]
        total += pairs[2 * row + 1]
    return weight, total


@inner
def _is_mixed(pairs: Pointer, rows: int, multiclass: bool) -> bool:
    """Whether the targets differ by more than the rounding of their products with the weights."""
    first = pairs[1] if multiclass else pairs[1] / pairs[0]
    for row in range(1, rows):
        expected = first if multiclass else first * pairs[2 * row]
        if abs(pairs[2 * row + 1] - expected) > 1e-15 * abs(expected):
            return True
    return False


@inner
def choose_columns(tree: Growing, scratch: Scratch, number: int) -> None:
    node = tree.nodes[number]
    key = draws.derive(node["key"], draws.COLUMNS)
    draws.draw_columns(key, pointer(tree.pool, 0), len(tree.pool), pointer(scratch.chosen, 0), node["draws"])


@inner
def chosen_start(scratch: Scratch, column: int) -> int:
    """Where the buckets of a column that was searched begin in the block."""
    index = 0
    while scratch.chosen[index] != column:
        index += 1
    return scratch.starts[index]  # type: ignore[no-any-return]


@inner
def settle(tree: Growing, rules: Rules, number: int, buckets: Pointer, waiting: Pointer) -> int:
    """Make a searched node's split, given its column's `buckets`. List and count the nodes that now await a search.

    A node whose columns were all constant draws twice as many, which uses up a level.
    """
    node = tree.nodes[number]
    if node["mask"] == LEAF:
        node["depth"] += 1
        if node["varied"] or node["draws"] == len(tree.pool) or node["depth"] == rules.max_depth:
            return 0
        node["key"], node["draws"] = draws.derive(node["key"], draws.AGAIN), min(2 * node["draws"], len(tree.pool))
        waiting[0] = number
        return 1

    source = node["side"] * tree.rows.shape[1] + node["start"]
    target = (1 - node["side"]) * tree.rows.shape[1] + node["start"]
    mask = pointer(tree.masks, WORDS * node["mask"])
    rows, pairs = pointer(tree.rows, 0), pointer(tree.pairs, 0)
    _partition(mask, buckets, rows, pairs, source, node["count"], target, target + node["left_count"])
    tree.used[1] += node["mask"] >= FIRST_SET
    node["right"] = tree.used[0] + 1

    listed = 0
    for side in range(draws.LEFT, draws.RIGHT + 1):
        waiting[listed] = tree.used[0]
        child = tree.nodes[tree.used[0]]
        child["key"], child["side"], child["depth"] = (
            draws.derive(node["key"], side),
            1 - node["side"],
            node["depth"] + 1,
        )
        child["start"] = node["start"] + side * node["left_count"]
        child["count"] = node["left_count"] if side == draws.LEFT else node["count"] - node["left_count"]
        _open(tree, rules)
        listed += child["draws"] > 0
    return listed


@inner
def _partition(
    mask: Pointer, buckets: Pointer, rows: Pointer, pairs: Pointer, source: int, count: int, left: int, right: int
) -> None:
    """Stable, and by arithmetic: a branch on the row's side would be mispredicted half the time."""
    for index in range(count):
        is_left = goes_left(mask, buckets[index])
        to = right + (-is_left & (left - right))
        left += is_left
        right += 1 - is_left
        rows[to] = rows[source + index]
        pairs[2 * to], pairs[2 * to + 1] = pairs[2 * (source + index)], pairs[2 * (source + index) + 1]
