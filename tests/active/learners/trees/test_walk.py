import numpy as np
import pytest

from hedgerow_active.learners.trees import walk
from hedgerow_active.learners.trees.walk import predict, predict_by_level
from hedgerow_common.errors import ProtocolError
from hedgerow_common.runtime.runner import threads
from tests.active.learners.trees import naive
from tests.active.learners.trees.tables import TASKS, grow, make_table


def answer(buckets, branches):
    left = np.unpackbits(branches.left, axis=1, bitorder="little").astype(bool)
    return left[branches.split_of, buckets[branches.columns[branches.split_of], branches.rows]]


@pytest.mark.parametrize("classes", TASKS)
def test_agrees_with_a_naive_walk(classes):
    ensemble, buckets = grow(make_table(classes)), make_table(classes, 40, seed=1).buckets
    expected = [base + amounts.sum(axis=0) for base, amounts in (naive.explain(ensemble, row) for row in buckets.T)]
    np.testing.assert_allclose(predict(ensemble, buckets), expected, atol=1e-12)


@pytest.mark.parametrize("classes", TASKS)
def test_a_score_does_not_depend_on_the_batch(classes, monkeypatch):
    table = make_table(classes)
    ensemble = grow(table, trees=150)
    scores = predict(ensemble, table.buckets)
    for rows in (0, 1, 2, 50, 128, 129):
        np.testing.assert_array_equal(predict(ensemble, table.buckets[:, 7 : 7 + rows]), scores[7 : 7 + rows])
    monkeypatch.setattr(walk, "BLOCK_ROWS", 250)
    np.testing.assert_array_equal(predict(ensemble, table.buckets, run=threads(2)), scores)


@pytest.mark.parametrize("classes", TASKS)
def test_by_level_gives_the_same_scores_and_asks_only_along_the_paths(classes):
    ensemble, buckets = grow(make_table(classes)), make_table(classes, 30, seed=1).buckets
    asked = []
    scores = predict_by_level(ensemble, 30, lambda branches: asked.append(branches) or answer(buckets, branches))
    np.testing.assert_array_equal(scores, predict(ensemble, buckets))
    steps = [len(naive.path(ensemble, tree, row)) - 1 for tree in range(ensemble.trees) for row in buckets.T]
    assert len(asked) == max(steps)
    assert sum(len(branches.rows) for branches in asked) == sum(steps)
    assert all(len(set(branches.split_of)) == len(branches.columns) for branches in asked)


def test_a_short_answer_is_refused():
    with pytest.raises(ProtocolError, match="given 1 answers"):
        predict_by_level(grow(make_table(2)), 3, lambda _: np.ones(1, bool))


def test_buckets_of_other_columns_are_refused():
    table = make_table(2)
    with pytest.raises(ValueError, match="model's columns"):
        predict(grow(table), table.buckets[1:])
