import numpy as np
import pytest

from hedgerow_active.learners.trees import by_level
from hedgerow_active.learners.trees.inputs import ForestSettings
from hedgerow_common.errors import ProtocolError
from tests.active.learners.trees.tables import TASKS, assert_same, grow, make_table


def grow_by_level(table, asked, progress=lambda _: None, **settings):
    def ask(info):
        asked.append(info)
        rows = np.split(info.rows, np.cumsum(info.row_counts)[:-1])
        columns = np.split(info.columns, np.cumsum(info.column_counts)[:-1])
        assert all(array.dtype == np.int32 for array in info)
        assert all(np.all(np.diff(listed) > 0) for listed in rows + columns)
        return np.concatenate([table.buckets[np.ix_(*node)].ravel() for node in zip(columns, rows, strict=True)])

    chosen = ForestSettings(**{"trees": 5} | settings)
    return by_level.grow_forest_by_level(table.buckets.shape[1], *table[1:], chosen, ask=ask, progress=progress)


@pytest.mark.parametrize("classes", TASKS)
@pytest.mark.parametrize("settings", [{}, {"min_leaf": 1, "node_columns": 0.1}, {"node_columns": 1.0, "max_depth": 3}])
def test_gives_the_same_forest_with_one_question_a_level(classes, settings):
    table, asked = make_table(classes, weighted=classes != 2), []
    assert_same(grow_by_level(table, asked, **settings), grow(table, **settings))
    assert len(asked) <= ForestSettings(**settings).max_depth
    assert len(asked[0].row_counts) == 5


def test_trees_grow_in_groups_when_memory_is_short(monkeypatch):
    monkeypatch.setattr(by_level, "_GROUP_BYTES", 100_000)
    table, asked, done = make_table(2), [], []
    assert_same(grow_by_level(table, asked, done.append), grow(table))
    assert len(asked[0].row_counts) < 5
    assert done == sorted(done)
    assert done[-1] == 1


def test_a_table_too_small_to_split_needs_no_question():
    table, asked = make_table(2, 4), []
    assert_same(grow_by_level(table, asked), grow(table))
    assert not asked


def test_a_short_answer_is_refused():
    _, columns, target = make_table(2)
    with pytest.raises(ProtocolError, match="answered with 3"):
        by_level.grow_forest_by_level(
            600, columns, target, ForestSettings(), ask=lambda _: np.zeros(3, np.uint8), progress=print
        )
