import numpy as np
import pytest

from hedgerow_active.learners.trees import ensemble as module
from hedgerow_active.learners.trees.ensemble import Ensemble, Link, Tree, join
from hedgerow_active.learners.trees.inputs import MAX_DEPTH
from hedgerow_active.learners.trees.walk import predict
from hedgerow_common.errors import LimitError, StorageError
from tests.active.learners.trees.tables import TASKS, assert_same, columns_of, grow, make_table

TABLE = make_table(5)


@pytest.fixture
def arrays():
    return {name: array.copy() for name, array in grow(TABLE).arrays().items()}


@pytest.mark.parametrize("classes", TASKS)
def test_survives_a_file(classes, tmp_path):
    table = make_table(classes)
    ensemble = grow(table)
    np.savez(tmp_path / "trees.npz", **ensemble.arrays())
    with np.load(tmp_path / "trees.npz") as stored:
        assert_same(Ensemble.from_arrays(stored, table.columns), ensemble)


def test_importance_finds_the_columns_that_matter():
    shares = grow(make_table(0, 3000, shapes=[(33, True)] * 6), trees=20).importance(6)
    assert shares.sum() == pytest.approx(1)
    assert shares[:3].min() > 5 * shares[3:].max()


@pytest.mark.parametrize(
    ("name", "index", "value"),
    [
        ("format", 0, 2),
        ("starts", 0, 1),
        ("starts", 1, 0),
        ("starts", 1, 2),
        ("starts", 2, 2**31),
        ("starts", -1, 2**31),
        ("nodes", (0, 0), 8),
        ("nodes", (0, 1), 2**31),
        ("nodes", (0, 1), 0),
        ("nodes", (0, 2), 0),
        ("nodes", (1, 2), 2),
        ("nodes", (-1, 0), 8),
        ("nodes", (-1, 1), 1),
        ("nodes", (-1, 2), 0),
        ("masks", (0, 0), 1),
        ("values", (3, 1), np.nan),
        ("values", (3, 1), -np.inf),
        ("gains", 0, -1),
        ("gains", 0, np.nan),
        ("offsets", 0, np.inf),
        ("divisor", 0, 0),
        ("divisor", 0, 1e-320),
        ("link", 0, 3),
        ("link", 0, Link.LOGISTIC),
    ],
)
def test_a_damaged_value_is_refused(arrays, name, index, value):
    arrays[name][index] = value
    with pytest.raises(StorageError):
        Ensemble.from_arrays(arrays, TABLE.columns)


def test_an_absent_or_misshapen_array_is_refused(arrays):
    for name, array in arrays.items():
        for changed in (array.astype(complex), array[None], array[..., :-1], array[:-1], array.ravel()[0]):
            with pytest.raises(StorageError):
                Ensemble.from_arrays(arrays | {name: changed}, TABLE.columns)
        with pytest.raises(StorageError, match=name):
            Ensemble.from_arrays({other: arrays[other] for other in arrays if other != name}, TABLE.columns)


def chain(depth):
    """A tree whose every split has a leaf on its left."""
    nodes = [(0, 1, node + 2) if node % 2 == 0 and node < 2 * depth else (0, 0, node) for node in range(2 * depth + 1)]
    values = np.arange(len(nodes), dtype=np.float32)[:, None]
    tree = Tree(np.array(nodes, np.uint32), values, np.empty((0, 8), np.uint32), np.ones(1))
    return Ensemble.from_arrays(join([tree], np.zeros(1), 1.0, Link.IDENTITY).arrays(), columns_of((2, True)))


def test_a_tree_may_be_as_deep_as_the_walk_has_room_for():
    assert predict(chain(MAX_DEPTH), np.array([[0, 1]], np.uint8)).tolist() == [[1], [2 * MAX_DEPTH]]
    with pytest.raises(StorageError):
        chain(MAX_DEPTH + 1)


def test_growing_stops_when_the_model_passes_the_size_limit(monkeypatch):
    monkeypatch.setattr(module, "MAX_MODEL_BYTES", 50_000)
    done = []
    with pytest.raises(LimitError, match="`max_depth`"):
        grow(TABLE, progress=done.append, trees=100)
    assert done[-1] < 0.2
