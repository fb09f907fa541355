import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn import metrics

from hedgerow_active.models import evaluation, profile


def two_models(random, classes, count):
    signal = random.normal(size=(count, max(classes, 1)))
    noisy = signal + random.normal(size=signal.shape)
    actual = noisy.argmax(axis=1).astype(float) if classes else noisy[:, 0]
    scores = [signal + blur * random.normal(size=signal.shape) for blur in (0.3, 1)]
    if classes:
        scores = [(np.exp(s) / np.exp(s).sum(axis=1, keepdims=True))[:, classes == 2 :].round(2) for s in scores]
    return actual, *scores


def test_metrics_agree_with_scikit_learn():
    actual, predicted, _ = two_models(np.random.default_rng(0), 2, 500)
    predicted = predicted.clip(0.01, 0.99)
    assert evaluation.metrics(actual, predicted, 2) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(actual, predicted),
            "ks": ks_2samp(predicted[actual == 0, 0], predicted[actual == 1, 0]).statistic,
            "accuracy": metrics.accuracy_score(actual, predicted > 0.5),
            "log_loss": metrics.log_loss(actual, predicted),
        }
    )


@pytest.mark.parametrize("repeats", [1, 5])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_interval_covers_the_true_gain_95_times_in_100(classes, repeats):
    random = np.random.default_rng(classes)
    true = evaluation.gain(*two_models(random, classes, 300_000), classes, np.arange(300_000)).value
    rows = np.repeat(np.arange(400), repeats)
    gains = [evaluation.gain(*(a[rows] for a in two_models(random, classes, 400)), classes, rows) for _ in range(300)]
    assert 0.91 < np.mean([gain.low < true < gain.high for gain in gains]) < 0.985


def test_cut_offs_count_the_rows_at_or_above_each_score():
    actual, predicted, _ = two_models(np.random.default_rng(0), 2, 1000)
    curves = evaluation.curves(actual, predicted, 2)
    for cut_off in curves.cut_offs:
        above = actual[predicted[:, 0] >= cut_off.score]
        assert (cut_off.positives, cut_off.negatives) == (above.sum(), len(above) - above.sum())
    assert len(above) == sum(band.rows for band in curves.bands) == 1000


def test_the_stability_index():
    assert profile.divergence(np.array([50, 50, 0]), np.array([200, 800, 0])) == pytest.approx(0.3 * np.log(2.5 * 1.6))
    counts = np.r_[7, np.full(100, 10), np.zeros(155, int)]
    assert np.bincount(profile.groups(counts, ordered=True), counts).tolist() == [7] + [100] * 10
