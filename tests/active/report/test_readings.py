import numpy as np
import pytest
from sklearn.metrics import precision_score, recall_score

from hedgerow_active.models.curves import curves as curves_of
from hedgerow_active.report import formats, readings
from tests.active.report.models import outcomes, predictions


def test_bad_rate_at_every_cut_off_is_that_of_the_lower_scores():
    actual, score = predictions(2, 5000, [1])
    curves = curves_of(outcomes(actual, 2), score)
    approved = [score[:, 0] < limit for limit in (np.inf, *(cut.score for cut in curves.cut_offs[:-1]))]
    found = readings.bad_rate(curves, [rows.mean() for rows in approved])
    assert found == pytest.approx([actual[rows].mean() for rows in approved], abs=1e-9)


def test_equal_scores_are_approved_in_proportion():
    actual, score = np.array([1.0, 0, 0, 0, 1, 1, 1, 0]), np.repeat([[0.2], [0.7]], 4, axis=0)
    assert readings.bad_rate(curves_of(outcomes(actual, 2), score), [0.25, 0.75]) == pytest.approx([1 / 4, 2.5 / 6])


def test_lift_is_a_deciles_bad_rate_over_everyones():
    actual, score = predictions(2, 1000, [1])
    expected = actual[np.argsort(-score[:, 0])].reshape(10, -1).mean(axis=1) / actual.mean()
    assert readings.lift(curves_of(outcomes(actual, 2), score)) == pytest.approx(expected)


def test_class_results_agree_with_scikit_learn_also_for_absent_classes():
    actual, shares = predictions(30, 40, [1])
    results = readings.class_results(curves_of(outcomes(actual, 30), shares))
    for measure, field in ((recall_score, "recall"), (precision_score, "precision")):
        expected = measure(actual, shares.argmax(axis=1), labels=range(30), average=None, zero_division=np.nan)
        assert np.isnan(expected).any()
        np.testing.assert_allclose(np.array([getattr(result, field) for result in results], float), expected)


def test_rounding_hides_neither_a_sign_nor_a_rare_outcome():
    assert [formats.signed(value) for value in (0.0312, 0.0002, 0)] == ["+0.031", "+0.0002", "+0.000"]
    assert formats.signed(-0.0002) == "\N{MINUS SIGN}0.0002"
    assert [formats.percent(share) for share in (0, 1e-4, 0.9999, 1)] == ["0.0%", "<0.1%", ">99.9%", "100.0%"]


def test_a_name_cannot_reverse_its_neighbours_and_keeps_both_ends():
    assert formats.name("a\N{RIGHT-TO-LEFT OVERRIDE}b") == "<bdi>a b</bdi>"
    assert formats.name("start" + "x" * 100 + "end", 10) == "<bdi>start…xxend</bdi>"


@pytest.mark.parametrize("classes", [2, 4])
def test_a_weight_reads_as_so_many_rows(classes):
    actual, score = predictions(classes, 100, [1])
    weights = np.random.default_rng(0).integers(1, 3, 100)
    weighted = curves_of(outcomes(actual, classes, weights / 7), score)
    repeated = curves_of(outcomes(actual.repeat(weights), classes), score.repeat(weights, axis=0))
    if classes == 2:
        assert readings.bad_rate(weighted, [0.3, 0.8, 1]) == pytest.approx(readings.bad_rate(repeated, [0.3, 0.8, 1]))
        assert weighted.cut_offs[-1].positives == actual.sum()
    else:
        assert readings.confusion_shares(weighted) == pytest.approx(readings.confusion_shares(repeated))
        assert sum(result.rows for result in readings.class_results(weighted)) == 100
