import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn import metrics

from hedgerow_active.models import evaluation, profile
from hedgerow_active.models.curves import curves
from hedgerow_active.models.evaluation import Outcomes
from hedgerow_active.models.information_value import information_value


def two_models(random, classes, count):
    signal = random.normal(size=(count, max(classes, 1)))
    noisy = signal + random.normal(size=signal.shape)
    actual = noisy.argmax(axis=1).astype(float) if classes else noisy[:, 0]
    scores = [signal + blur * random.normal(size=signal.shape) for blur in (0.3, 1)]
    if classes:
        scores = [(np.exp(s) / np.exp(s).sum(axis=1, keepdims=True))[:, classes == 2 :].round(2) for s in scores]
    return Outcomes(actual, classes, np.arange(count)), *scores


def weighted(outcomes, weights):
    return Outcomes(outcomes.actual, outcomes.classes, outcomes.customer, weights)


def test_metrics_agree_with_scikit_learn():
    outcomes, predicted, other = two_models(np.random.default_rng(0), 2, 500)
    actual, predicted = outcomes.actual, predicted.clip(0.01, 0.99)
    assert evaluation.metrics(outcomes, predicted) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(actual, predicted),
            "ks": ks_2samp(predicted[actual == 0, 0], predicted[actual == 1, 0]).statistic,
            "accuracy": metrics.accuracy_score(actual, predicted > 0.5),
            "log_loss": metrics.log_loss(actual, predicted),
        }
    )
    difference = metrics.roc_auc_score(actual, predicted) - metrics.roc_auc_score(actual, other)
    assert evaluation.gain(outcomes, predicted, other).value == pytest.approx(difference)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_weight_counts_as_so_many_rows_of_one_customer(classes):
    random = np.random.default_rng(0)
    outcomes, first, second = two_models(random, classes, 300)
    weights = random.integers(1, 9, 300)
    rows = np.arange(300).repeat(weights)
    heavy = weighted(outcomes, weights * 1e200)
    assert evaluation.metrics(heavy, first) == pytest.approx(evaluation.metrics(outcomes[rows], first[rows]))
    assert heavy.mean() == pytest.approx(outcomes[rows].mean())
    repeated = evaluation.gain(outcomes[rows], first[rows], second[rows])
    assert vars(evaluation.gain(heavy, first, second)) == pytest.approx(vars(repeated))


@pytest.mark.parametrize("repeats", [1, 5])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_interval_covers_the_true_gain_95_times_in_100(classes, repeats):
    random = np.random.default_rng(classes)
    true = evaluation.gain(*two_models(random, classes, 300_000)).value
    rows = np.repeat(np.arange(400), repeats)
    gains = [evaluation.gain(*(part[rows] for part in two_models(random, classes, 400))) for _ in range(300)]
    assert 0.91 < np.mean([gain.low < true < gain.high for gain in gains]) < 0.985


def test_cut_offs_count_the_rows_at_or_above_each_score():
    outcomes, predicted, _ = two_models(np.random.default_rng(0), 2, 1000)
    drawn = curves(outcomes, predicted)
    for cut_off in drawn.cut_offs:
        above = outcomes.actual[predicted[:, 0] >= cut_off.score]
        assert (cut_off.positives, cut_off.negatives) == (above.sum(), len(above) - above.sum())
    assert len(above) == sum(band.rows for band in drawn.bands) == 1000


def test_the_stability_index():
    assert profile.divergence(np.array([50, 50, 0]), np.array([200, 800, 0])) == pytest.approx(0.3 * np.log(2.5 * 1.6))
    counts = np.r_[7, np.full(100, 10), np.zeros(155, int)]
    assert np.bincount(profile.groups(counts, ordered=True), counts).tolist() == [7] + [100] * 10


@pytest.mark.parametrize("spread", [0, 1])
@pytest.mark.parametrize("defaults", [14, 60, 500])
def test_noise_seldom_has_any_information_value(defaults, spread):
    random = np.random.default_rng(0)
    outcomes = Outcomes((np.arange(2000) < defaults) * 1.0, 2, np.arange(2000), random.lognormal(0, spread, 2000))
    values = [information_value(random.integers(1, 33, 2000, np.uint8), True, outcomes) for _ in range(200)]
    assert np.mean(np.array(values) > 0) < 0.1


def test_a_telling_column_keeps_its_information_value():
    random = np.random.default_rng(0)
    actual = (random.random(100_000) < 0.1) * 1.0
    buckets = (1 + (random.random(100_000) < np.where(actual, 0.8, 0.5))).astype(np.uint8)
    found = information_value(buckets, True, Outcomes(actual, 2, np.arange(100_000)))
    assert found == pytest.approx(0.3 * np.log(2.5 * 1.6), abs=0.02)
