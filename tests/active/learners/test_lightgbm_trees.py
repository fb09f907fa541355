from types import SimpleNamespace

import lightgbm
import numpy as np
import pytest

from hedgerow_active.learners.lightgbm_trees import convert_trees
from hedgerow_active.learners.trees.ensemble import Ensemble, Link, join
from hedgerow_active.learners.trees.masks import BUCKETS, FIRST_SET, LEAF, ordered_mask
from hedgerow_active.learners.trees.walk import predict
from tests.active.learners.trees.tables import TASKS, make_table

# The root sends buckets up to 4 of column 0 left, to a leaf of 30 rows, and missing values right. The other 70 rows are
# split on column 1: categories 1 and 33 go left, with 50 of them. The second tree is a single leaf.
MODEL = """tree
version=v4

Tree=0
num_leaves=3
num_cat=1
split_feature=0 1
split_gain=8 2.5
threshold=4.5000000000000009 0
decision_type=8 1
left_child=-1 -2
right_child=1 -3
leaf_value=-1 2 3
leaf_count=30 50 20
internal_value=0.25 0.5
internal_count=100 70
cat_boundaries=0 2
cat_threshold=2 2


Tree=1
num_leaves=1
num_cat=0
split_feature=
split_gain=
threshold=
decision_type=
left_child=
right_child=
leaf_value=7
leaf_count=100
internal_value=
internal_count=


end of trees
"""


def convert(model=MODEL, unseen_buckets=()):
    unseen = np.zeros((3, BUCKETS), bool)
    for column, bucket in unseen_buckets:
        unseen[column, bucket] = True
    return list(convert_trees(SimpleNamespace(model_to_string=lambda: model), unseen))


def left_categories(tree):
    return np.flatnonzero(np.unpackbits(tree.sets.view(np.uint8), bitorder="little")).tolist()


def test_nodes_are_numbered_level_by_level():
    tree = convert()[0]
    assert tree.nodes.tolist() == [
        [0, ordered_mask(4, False), 2],
        [0, LEAF, 1],
        [1, FIRST_SET, 4],
        [0, LEAF, 3],
        [0, LEAF, 4],
    ]
    assert tree.values.tolist() == [[0.25], [-1], [0.5], [2], [3]]
    assert left_categories(tree) == [1, 33]
    assert tree.gains.tolist() == [8, 2.5, 0]


def test_a_tree_may_be_a_single_leaf():
    tree = convert()[1]
    assert tree.nodes.tolist() == [[0, LEAF, 0]]
    assert tree.values.tolist() == [[7]]
    assert len(tree.sets) == 0
    assert tree.gains.tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("row_counts", "expected"), [("50 20", [1, 33, 200]), ("35 35", [1, 33, 200]), ("20 50", [1, 33])]
)
def test_an_unseen_category_goes_to_the_child_with_more_rows(row_counts, expected):
    model = MODEL.replace("leaf_count=30 50 20", f"leaf_count=30 {row_counts}")
    assert left_categories(convert(model, [(1, 200), (2, 9)])[0]) == expected


def test_missing_values_follow_lightgbm_only_if_training_had_some():
    model = MODEL.replace("decision_type=8 1", "decision_type=10 1")
    assert convert(model)[0].nodes[0, 1] == ordered_mask(4, True)
    assert convert(model, [(0, 0)])[0].nodes[0, 1] == ordered_mask(4, False)


@pytest.mark.parametrize("classes", TASKS)
def test_deep_trees_give_lightgbms_margins(classes):
    buckets, columns, target = make_table(classes, 3000)
    features = np.where(columns.ordered & (buckets.T == 0), np.nan, buckets.T)
    parameters = {
        "objective": {0: "regression", 2: "binary", 5: "multiclass"}[classes],
        "num_class": target.outputs,
        "num_leaves": 300,
        "min_data_in_leaf": 2,
        "num_threads": 1,
        "verbosity": -1,
    }
    text_columns = np.flatnonzero(~columns.ordered).tolist()
    booster = lightgbm.train(parameters, lightgbm.Dataset(features, target.values, categorical_feature=text_columns), 3)

    trees = convert_trees(booster, np.zeros((len(buckets), BUCKETS), bool))
    joined = join(trees, np.zeros(target.outputs), 1.0, Link.IDENTITY)
    ensemble = Ensemble.from_arrays(joined.arrays(), columns)
    assert len(ensemble.masks) > FIRST_SET
    margins = booster.predict(features, raw_score=True, num_threads=1).reshape(3000, -1)
    np.testing.assert_allclose(predict(ensemble, buckets), margins, atol=1e-6)
