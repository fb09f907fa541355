import sys

import lightgbm
import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import r2_score

from hedgerow_active.learners import boosting
from hedgerow_active.learners.trees.ensemble import Ensemble
from hedgerow_active.learners.trees.inputs import Target
from hedgerow_active.learners.trees.walk import predict
from hedgerow_common.errors import InputError
from hedgerow_common.runtime import runner
from tests.active.learners.trees import naive
from tests.active.learners.trees.tables import TASKS, Table, assert_same, columns_of, contributions, make_table


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """LightGBM's threads wait for each other by spinning, which is slow beside other tests."""
    monkeypatch.setattr(boosting, "thread_count", lambda: 1)


def fit(table, monotone=(), progress=lambda _: None, **settings):
    columns, rows = table.buckets.shape
    ensemble = boosting.fit_boosting(
        *table,
        boosting.BoostingSettings(**{"trees": 20, "learning_rate": 0.2} | settings),
        monotone=np.array([*monotone] + [0] * (columns - len(monotone)), np.int8),
        groups=np.arange(rows),
        progress=progress,
    )
    return Ensemble.from_arrays(ensemble.arrays(), table.columns)


@pytest.mark.parametrize("classes", TASKS)
@pytest.mark.parametrize("early_stopping", [0, 2])
def test_scores_equal_lightgbms(classes, early_stopping, monkeypatch):
    boosters, train = [], lightgbm.train
    monkeypatch.setattr(
        lightgbm, "train", lambda *given, **named: boosters.append(train(*given, **named)) or boosters[0]
    )
    table = make_table(classes, 5000, weighted=True)
    ensemble = fit(table, early_stopping=early_stopping, trees=40, learning_rate=0.5)
    buckets = make_table(classes, 2000, seed=1).buckets
    expected = boosters[0].predict(boosting.features(buckets, table.columns, np.arange(2000))).reshape(2000, -1)
    if not classes:
        values, weights = table.target.values, table.target.weights
        deviation = np.sqrt(naive.squared_error(values[:, None], weights) / weights.sum())
        expected = np.quantile(values, 0.5, method="lower") + deviation * expected
    np.testing.assert_allclose(predict(ensemble, buckets), expected, atol=1e-6)
    assert (ensemble.trees < 40 * ensemble.outputs) == bool(early_stopping)
    gains = boosters[0].feature_importance("gain")
    np.testing.assert_allclose(ensemble.importance(8), gains / gains.sum(), atol=1e-5)


@pytest.mark.parametrize("classes", TASKS)
def test_contributions_add_up_to_the_margin(classes):
    table = make_table(classes)
    ensemble, margins = fit(table), []
    for output in range(ensemble.outputs):
        base, amounts = contributions(ensemble, table.buckets, np.full(600, output))
        np.testing.assert_allclose(amounts[0], naive.explain(ensemble, table.buckets[:, 0])[1][:, output], atol=1e-12)
        margins.append(base + amounts.sum(axis=1))
    linked = {0: np.array(margins), 2: expit(margins), 5: np.exp(margins) / np.exp(margins).sum(axis=0)}[classes]
    np.testing.assert_allclose(linked.T, predict(ensemble, table.buckets), atol=1e-12)


def test_each_column_is_credited_with_its_own_effect():
    buckets = np.random.default_rng(0).integers(1, 3, (3, 4000), np.uint8)
    effects = (buckets.T - 1.5) * [4, -2, 0]
    table = Table(buckets, columns_of((3, True), (3, False), (3, True)), Target(100 + effects.sum(axis=1), 0))
    base, amounts = contributions(fit(table, trees=50), buckets, np.zeros(4000, int))
    np.testing.assert_allclose(base, 100, atol=0.15)
    np.testing.assert_allclose(amounts, effects, atol=0.15)


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize("direction", [1, -1])
def test_scores_follow_a_monotone_constraint(classes, direction):
    table = make_table(classes, 2000)
    if direction < 0:
        table.buckets[1] = (33 - table.buckets[1]) % 33
    swept = np.repeat(table.buckets[:, :200], 32, axis=1)
    swept[1] = np.tile(np.arange(1, 33), 200)
    free, held = (direction * np.diff(predict(fit(table, [0, way]), swept).reshape(200, 32)) for way in (0, direction))
    assert free.min() < 0 <= held.min() < held.max()


@pytest.mark.parametrize(("classes", "monotone", "fault"), [(5, [1], "no order"), (2, [0, 0, 1], "text column")])
def test_a_constraint_without_an_order_is_refused(classes, monotone, fault):
    with pytest.raises(InputError, match=fault):
        fit(make_table(classes), monotone)


def test_the_model_does_not_depend_on_the_threads(monkeypatch):
    table = make_table(2, 20_000, weighted=True)
    alone = fit(table, trees=4)
    assert not np.array_equal(alone.values, fit(table, trees=4, seed=2**64 - 1).values)
    monkeypatch.setattr(boosting, "thread_count", lambda: 3)
    assert_same(alone, fit(table, trees=4))


def test_early_stopping_watches_whole_customers_of_every_class():
    groups = np.random.default_rng(0).permutation(np.arange(3000) // 3) * 7
    labels = groups < 20 * 7
    watched = boosting.watched_rows(groups, labels.astype(float), 0)
    assert not set(groups[watched]) & set(groups[~watched])
    assert (watched.sum(), labels[watched].sum()) == (300, 6)


@pytest.mark.parametrize(("ordered", "heavy"), [(True, 0), (True, 1), (False, 0), (False, 1)])
def test_buckets_absent_from_training_go_to_the_larger_child(ordered, heavy):
    labels = np.array([heavy] * 800 + [1 - heavy] * 200)
    table = Table((1 + labels[None]).astype(np.uint8), columns_of((4, ordered)), Target(labels.astype(float), 2))
    missing, common = predict(fit(table), np.array([[0, 1 + heavy]], np.uint8))
    assert missing == common


@pytest.mark.parametrize(("offset", "unit"), [(1e12, 1), (0, 1e-100), (0, 1e100)])
def test_regression_does_not_depend_on_the_target_scale(offset, unit):
    table = make_table(0, 2000)
    ensemble = fit(table._replace(target=Target(offset + unit * table.target.values, 0)))
    assert r2_score(table.target.values, (predict(ensemble, table.buckets) - offset) / unit) > 0.9


@pytest.mark.parametrize("classes", TASKS)
@pytest.mark.parametrize(("rows", "shapes"), [(1, [(9, True)]), (7, [(9, False)]), (300, [(1, True), (1, False)])])
def test_with_nothing_to_learn_it_gives_the_mean(classes, rows, shapes):
    table = make_table(classes, rows, shapes=shapes)
    values = table.target.values
    mean = np.bincount(values.astype(int), minlength=5) / rows if classes > 2 else [values.mean()]
    scores = predict(fit(table, row_fraction=0.001, early_stopping=0), table.buckets)
    np.testing.assert_allclose(scores[0], mean, atol=1e-5)


def test_progress_can_cancel():
    def cancel(done):
        raise InterruptedError(done)

    with pytest.raises(InterruptedError, match=r"0\.05"):
        fit(make_table(2), progress=cancel)


def test_without_lightgbm_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(InputError, match=r"pip install '\.\[boosting\]'"):
        fit(make_table(2))


@pytest.mark.parametrize(("rows", "categories"), [(150, 8), (300, 25)])
def test_a_small_table_splits_on_text(rows, categories):
    buckets = np.random.default_rng(0).integers(1, categories + 1, (1, rows), np.uint8)
    table = Table(buckets, columns_of((categories + 2, False)), Target(buckets[0] % 2 * 1.0, 2))
    assert np.mean((predict(fit(table), buckets)[:, 0] > 0.5) == buckets[0] % 2) > 0.95


def test_lightgbm_keeps_to_the_threads_setting(monkeypatch):
    asked = []

    def train(parameters, *others, **options):
        asked.append(parameters["num_threads"])
        raise InterruptedError

    monkeypatch.setattr(lightgbm, "train", train)
    monkeypatch.setattr(boosting, "thread_count", runner.thread_count)
    monkeypatch.setattr(runner, "cores", lambda: 8)
    for limit in (3, 0):
        runner.limit_threads(limit)
        with pytest.raises(InterruptedError):
            fit(make_table(2))
    assert asked == [3, 8]
