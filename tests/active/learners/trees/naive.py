"""Trees by definition, slowly: what the kernels must agree with."""

import numpy as np

from hedgerow_active.learners.trees.masks import LEAF


def left_buckets(ensemble, node):
    return np.unpackbits(ensemble.masks[ensemble.nodes[node, 1]].view(np.uint8), bitorder="little").astype(bool)


def path(ensemble, tree, row):
    nodes = [int(ensemble.starts[tree])]
    while True:
        column, mask, right = ensemble.nodes[nodes[-1]].tolist()
        if mask == LEAF:
            return nodes
        nodes.append(right - 1 if left_buckets(ensemble, nodes[-1])[row[column]] else right)


def explain(ensemble, row):
    """The base (outputs,) and the contributions (columns, outputs)."""
    base, amounts = ensemble.offsets.copy(), np.zeros((len(row), ensemble.outputs))
    for tree in range(ensemble.trees):
        outputs = (
            slice(None) if ensemble.values.shape[1] > 1 else slice(tree % ensemble.outputs, tree % ensemble.outputs + 1)
        )
        nodes = path(ensemble, tree, row)
        values = ensemble.values[nodes].astype(float) / ensemble.divisor
        base[outputs] += values[0]
        for node, change in zip(nodes, np.diff(values, axis=0), strict=False):
            amounts[ensemble.nodes[node, 0], outputs] += change
    return base, amounts


def squared_error(targets, weights):
    return weights @ ((targets - np.average(targets, axis=0, weights=weights)) ** 2).sum(axis=1)


def gain(targets, weights, left):
    return squared_error(targets, weights) - sum(squared_error(targets[side], weights[side]) for side in (left, ~left))


def credited(found, buckets, ordered, targets, weights):
    """A gain, less what chance would give a split of that many categories."""
    if ordered:
        return found
    categories = len(set(buckets))
    noise = np.sum((weights * (targets[:, 0] - np.average(targets[:, 0], weights=weights))) ** 2) / weights.sum()
    return max(found - (categories - 2) * noise, found / (categories - 1))


def candidates(buckets, ordered, ranking, weights):
    """Each split of one column, as which rows go left. Categories are ordered by their mean of `ranking`."""
    present = np.unique(buckets).tolist()
    if ordered:
        orders = [present, [*present[1:], 0]] if present[0] == 0 else [present]
    else:
        orders = [sorted(present, key=lambda b: np.average(ranking[buckets == b], weights=weights[buckets == b]))]
    return [np.isin(buckets, order[:taken]) for order in orders for taken in range(1, len(order))]


def grow(buckets, ordered, targets, weights, settings, least_gain, depth=0):
    """Each row's fitted value, from a tree that tries every column. `targets` is (rows, outputs)."""
    fitted = np.tile(np.average(targets, axis=0, weights=weights), (len(targets), 1))
    splits = [
        (credited(gain(targets, weights, left), column, is_ordered, targets, weights), left)
        for column, is_ordered in zip(buckets, ordered, strict=True)
        for left in candidates(column, is_ordered, targets[:, 0], weights)
        if depth < settings.max_depth and settings.min_leaf <= left.sum() <= len(left) - settings.min_leaf
    ]
    best_gain, best = max(splits, key=lambda split: split[0], default=(0, None))
    if best_gain > least_gain + 1e-12:
        for side in (best, ~best):
            fitted[side] = grow(
                buckets[:, side], ordered, targets[side], weights[side], settings, least_gain, depth + 1
            )
    return fitted
