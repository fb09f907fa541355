import pickle
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import r2_score, roc_auc_score

from hedgerow_active.learners.trees import depth_first
from hedgerow_active.learners.trees.forest_plan import ForestPlan
from hedgerow_active.learners.trees.inputs import ForestSettings, Target
from hedgerow_active.learners.trees.masks import LEAF
from hedgerow_active.learners.trees.walk import predict
from hedgerow_common.errors import InputError
from hedgerow_common.runtime.runner import threads
from tests.active.learners.trees import naive
from tests.active.learners.trees.tables import TASKS, Table, assert_same, columns_of, grow, make_table

EVERY_COLUMN = {"trees": 1, "tree_columns": 1.0, "node_columns": 1.0}


def sample(table, settings):
    """How often the first tree draws each row, which does not depend on the weights' sizes."""
    plan = ForestPlan(table.columns, replace(table.target, weights=None), settings)
    tree = plan.start_tree(0, plan.new_tree_memory())
    return tree.rows[0], tree.pairs[0, :, 0]


def indicators(target):
    return np.eye(target.classes)[target.values.astype(int)] if target.classes > 2 else target.values[:, None]


@hypothesis_settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    classes=st.sampled_from(TASKS),
    rows=st.integers(1, 150),
    shapes=st.lists(st.tuples(st.sampled_from([1, 2, 3, 8, 33, 256]), st.booleans()), min_size=1, max_size=6),
    missing=st.sampled_from([0, 0.3]),
    max_depth=st.integers(1, 5),
    min_leaf=st.integers(1, 6),
    min_gain=st.sampled_from([0, 0.02]),
    seed=st.integers(0, 1000),
)
def test_agrees_with_a_naive_grower(classes, rows, shapes, missing, **chosen):
    if classes > 2:
        shapes = [(size, True) for size, _ in shapes]  # categories are ranked by a random class: tested below
    table = make_table(classes, rows, chosen["seed"], shapes, weighted=True, missing=missing)
    settings = ForestSettings(**EVERY_COLUMN, **chosen)
    drawn, counts = sample(table, settings)
    targets, weights = indicators(table.target), table.target.weights
    least_gain = settings.min_gain * naive.squared_error(targets, weights)
    buckets = table.buckets[:, drawn]
    expected = naive.grow(buckets, table.columns.ordered, targets[drawn], weights[drawn] * counts, settings, least_gain)
    np.testing.assert_allclose(predict(grow(table, **vars(settings)), buckets), expected, atol=1e-6)


@pytest.mark.parametrize("classes", [0, 2])
def test_a_split_of_categories_is_the_best_of_all_sets(classes):
    table = make_table(classes, 200, shapes=[(7, False)])
    drawn, counts = sample(table, ForestSettings())
    buckets, targets = table.buckets[0, drawn], indicators(table.target)[drawn]
    sets = [np.array([True, *left]) for left in product([False, True], repeat=6) if not all(left)]
    best = max(naive.gain(targets, counts, left[buckets]) for left in sets)
    chosen = naive.left_buckets(grow(table, trees=1, max_depth=1), 0)
    assert naive.gain(targets, counts, chosen[buckets]) == pytest.approx(best)


@pytest.mark.parametrize("classes", TASKS)
def test_noise_with_many_categories_does_not_crowd_out_real_columns(classes):
    table = make_table(classes, 2000, shapes=[(33, True)] * 3 + [(256, False)] * 3)
    assert grow(table, trees=20, tree_columns=1.0, node_columns=0.5).importance(6)[3:].sum() < 0.1


def test_categories_separate_many_classes():
    buckets = np.arange(3000).astype(np.uint8)[None] % 200
    labels = np.random.default_rng(0).integers(0, 100, 200)[buckets[0]]
    table = Table(buckets, columns_of((200, False)), Target(labels.astype(float), 100))
    np.testing.assert_array_equal(predict(grow(table, max_depth=64, min_leaf=1), buckets).argmax(axis=1), labels)


@pytest.mark.parametrize(("ordered", "heavy"), list(product([True, False], [0, 1])))
def test_unseen_buckets_go_to_the_heavier_child(ordered, heavy):
    labels = np.array([heavy] * 80 + [1 - heavy] * 20)
    table = Table((1 + labels[None]).astype(np.uint8), columns_of((40, ordered)), Target(labels.astype(float), 2))
    unseen = np.array([[0] if ordered else [0, 3, 39]], np.uint8)
    assert np.all(predict(grow(table), unseen) == heavy)


def test_a_threshold_lies_halfway_across_empty_buckets():
    labels = np.arange(100) % 2
    table = Table((10 + 10 * labels[None]).astype(np.uint8), columns_of((33, True)), Target(labels.astype(float), 2))
    assert predict(grow(table), np.array([[1, 14, 15, 32]], np.uint8)).ravel().tolist() == [0, 0, 1, 1]


def test_constant_columns_do_not_end_a_tree():
    buckets = np.ones((100, 200), np.uint8)
    buckets[57] += np.arange(200) % 2 == 0
    table = Table(buckets, columns_of(*[(3, True)] * 100), Target(buckets[57] - 1.0, 2))
    ensemble = grow(table, trees=20, tree_columns=1.0)
    np.testing.assert_array_equal(predict(ensemble, buckets)[:, 0], table.target.values)
    assert ensemble.importance(100)[57] == 1


@pytest.mark.parametrize("classes", TASKS)
def test_only_the_seed_changes_the_forest(classes, monkeypatch):
    def elsewhere(function, shared, items):
        return threads(3)(function, pickle.loads(pickle.dumps(shared)), items)

    table = make_table(classes, weighted=True)
    ensemble = grow(table, node_columns=1.0)
    assert_same(ensemble, grow(table, elsewhere, node_columns=1.0))
    assert not np.array_equal(ensemble.values, grow(table, node_columns=1.0, seed=2**64 - 1).values)
    monkeypatch.setattr(depth_first, "_BLOCK_BYTES", 0)
    assert_same(ensemble, grow(table, node_columns=1.0))


def test_rows_and_columns_are_drawn_for_each_tree_and_node():
    table = make_table(0, 1000, shapes=[(33, True)] * 20)
    drawn, counts = sample(table, ForestSettings(row_fraction=0.5))
    assert counts.sum() == 500
    assert len(drawn) == pytest.approx(1000 * (1 - np.exp(-0.5)), abs=25)
    ensemble = grow(table, trees=30, tree_columns=0.25, node_columns=0.2)
    used = [frozenset(nodes[nodes[:, 1] != LEAF, 0]) for nodes in np.split(ensemble.nodes, ensemble.starts[1:-1])]
    assert {len(columns) for columns in used} == {5}
    assert len(set(used)) == 30
    assert frozenset.union(*used) == set(range(20))


def test_is_as_accurate_as_scikit_learn():
    buckets, columns, target = make_table(2, 6000, shapes=[(33, True)] * 9)
    ours = grow(Table(buckets[:, :3000], columns, Target(target.values[:3000], 2)), trees=50)
    theirs = RandomForestClassifier(50, max_depth=16, min_samples_leaf=3, random_state=0)
    theirs.fit(buckets.T[:3000], target.values[:3000])
    expected = roc_auc_score(target.values[3000:], theirs.predict_proba(buckets.T[3000:])[:, 1])
    assert roc_auc_score(target.values[3000:], predict(ours, buckets[:, 3000:])) > expected - 0.005


@pytest.mark.parametrize(("offset", "unit"), [(1e12, 1), (0, 1e-200), (-1e300, 1e299), (0, 1e307)])
def test_regression_does_not_depend_on_the_target_scale(offset, unit):
    table = make_table(0)
    moved = table._replace(target=Target(offset + unit * table.target.values, 0))
    scores = (predict(grow(moved, max_depth=3), table.buckets) - offset) / unit
    np.testing.assert_allclose(scores, predict(grow(table, max_depth=3), table.buckets), atol=1e-3)


def test_outliers_leave_the_other_rows_precise():
    table = make_table(0, 2000, shapes=[(33, True)] * 4)
    outliers = table.buckets[3] == 32
    table.target.values[outliers] = 1e15
    scores = predict(grow(table, **EVERY_COLUMN | {"trees": 5}), table.buckets)[:, 0]
    assert r2_score(table.target.values[~outliers], scores[~outliers]) > 0.9


def test_light_rows_are_fitted_where_no_heavy_ones_are():
    table = make_table(0, 4000, shapes=[(33, True)] * 3 + [(3, True)], missing=0)
    light = table.buckets[3] == 2
    values = table.target.values + 1e5 * light
    ensemble = grow(
        table._replace(target=Target(values, 0, np.where(light, 1e92, 1e100))), **EVERY_COLUMN | {"max_depth": 40}
    )
    assert r2_score(values[light], predict(ensemble, table.buckets)[light, 0]) > 0.7


def test_rows_without_weight_are_left_out():
    buckets, columns, target = make_table(2)
    kept = np.arange(600) % 3 > 0
    weighted = grow(Table(buckets, columns, Target(target.values, 2, kept * 7.0)))
    assert_same(weighted, grow(Table(buckets[:, kept], columns, Target(target.values[kept], 2))))
    with pytest.raises(InputError, match="weight above 0"):
        grow(Table(buckets, columns, Target(target.values, 2, np.zeros(600))))


@pytest.mark.parametrize(("classes", "value"), [(0, np.inf), (0, np.nan), (2, -1), (5, 5)])
def test_a_target_that_kernels_cannot_index_by_is_refused(classes, value):
    table = make_table(classes)
    table.target.values[3] = value
    with pytest.raises(ValueError, match="not one of the classes"):
        grow(table)


def test_a_constant_target_makes_no_split():
    table = make_table(0, weighted=True)
    ensemble = grow(table._replace(target=replace(table.target, values=np.full(600, 0.1))))
    assert len(ensemble.nodes) == ensemble.trees
    assert np.all(predict(ensemble, table.buckets) == 0.1)
    assert not ensemble.importance(8).any()


def test_progress_can_cancel():
    started = []

    def run(function, shared, items):
        return threads(1)(lambda shared, item: started.append(item) or function(shared, item), shared, items)

    def cancel(done):
        raise InterruptedError(done)

    with pytest.raises(InterruptedError, match=r"0\.001"):
        grow(make_table(2), run, cancel, trees=1000)
    assert len(started) < 10
