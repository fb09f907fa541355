import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from hedgerow_active.exchanges.people import in_table
from hedgerow_active.models.trained_people import is_marked
from hedgerow_common.errors import InputError
from hedgerow_common.tables.values.id_rules import IdRule
from tests.active.training.books import Book, score, train
from tests.support.tables import replaced

FEW_TREES = {"trees": 20}


@pytest.mark.parametrize("matched_only", [False, True])
def test_noise_is_seldom_called_valuable_even_if_those_it_holds_are_unlike_the_rest(matched_only):
    described = []
    for seed in range(40):
        book = Book(3000, seed, bad_rate=0.2)
        partner = book.noise(0.5, by_risk=2, columns=3)
        described.append(train(book.loans, [partner], matched_only=matched_only, trees={"trees": 10}).description)
    assert sum(one.partners[0].value.low > 0 for one in described) <= 2
    if not matched_only:
        assert np.mean([one.gain.low > 0 for one in described]) > 0.5
        assert np.mean([one.partners[0].value.being_held.value for one in described]) > 0.05
        assert np.median([column.information_value for one in described for column in one.columns[3:6]]) == 0


def test_each_partner_has_its_own_value_and_a_copy_has_none():
    book = Book(20_000)
    first, second = book.partner(0, 0.6), book.partner(1, 0.6)
    values = [one.value for one in train(book.loans, [first, second, second], trees=FEW_TREES).description.partners]
    assert [value.low > 0 for value in values] == [True, False, False]
    assert all(value.low < value.gain < value.high for value in values)


def test_the_headline_is_the_whole_books_with_weights_and_each_pattern_has_its_own():
    book = Book(6000)
    partners = [book.partner(0, 0.5), book.partner(1, 0.35)]
    weights = np.where(book.own[0] > 0, 9.0, book.random.integers(0, 2, 6000))
    model = train(book.loans.append_column("w", pa.array(weights)), partners, weight_column="w", trees=FEW_TREES)
    scores = score(model, book.loans, partners).values[:, 0]
    is_tested = ~is_marked(model.trained_people, in_table(book.loans["id"], IdRule.EXACT), slice(None)) & (weights > 0)

    def auc(rows):
        return pytest.approx(roc_auc_score(book.bad[rows], scores[rows], sample_weight=weights[rows]))

    described = model.description
    assert (described.metrics["auc"], described.curves.rows) == (auc(is_tested), is_tested.sum())
    assert len(described.patterns) == 4
    for pattern in described.patterns:
        is_in = np.all([one.is_held == (f"p{n}/set" in pattern.partners) for n, one in enumerate(partners)], axis=0)
        rows = is_in & is_tested
        assert (pattern.rows, pattern.tested, pattern.metrics["auc"]) == (is_in.sum(), rows.sum(), auc(rows))
        assert pattern.mean_predicted == pytest.approx(np.average(scores[rows], weights=weights[rows]))
        assert pattern.mean_actual == pytest.approx(np.average(book.bad[rows], weights=weights[rows]))


def test_a_small_book_is_measured_by_folds_which_steady_the_value():
    book = Book(1200, seed=1, bad_rate=0.07)
    partners = [book.partner(0, 0.9)]
    by_folds, by_holdout = (
        [train(book.loans, partners, trees={"trees": 20, "seed": seed}, **options).description for seed in range(6)]
        for options in ({}, {"holdout": 0.2})
    )
    first = by_folds[0]
    assert (first.settings.folds, first.training_rows, first.curves.rows, first.warnings) == (5, 1200, 1200, ())
    assert "Measure with `folds=5`" in by_holdout[0].warnings[0]
    steady, unsteady = (np.ptp([one.partners[0].value.gain for one in models]) for models in (by_folds, by_holdout))
    assert steady < unsteady / 2


def test_folds_keep_a_customers_rows_together():
    book = Book(300, bad_rate=0.5)
    loans = replaced(book.loans, bad=book.random.integers(0, 2, 300))
    described = train(pa.concat_tables([loans] * 8), [book.noise(0.5)], folds=3, trees=FEW_TREES).description
    assert described.metrics["auc"] < 0.62


@pytest.mark.parametrize("algorithm", ["forest", "boosting"])
@pytest.mark.parametrize("defaults", [1, 2, 7])
def test_a_book_with_hardly_any_defaults_trains_and_says_so(algorithm, defaults):
    book = Book(60)
    loans = replaced(book.loans, bad=(np.arange(60) < defaults) * 1)
    (warning,) = train(loans, [book.partner(0, 0.5)], algorithm=algorithm, trees={"trees": 2}).description.warnings
    assert ("No metrics" if defaults == 1 else f"only {defaults} rows outside the commonest class") in warning


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_other_tasks_and_a_lender_with_no_columns_get_values_too(task):
    book = Book(20_000)
    label = book.risk if task == "regression" else np.digitize(book.risk, [-0.5, 0.5])
    loans = replaced(book.loans, bad=label).select(["id", "bad"])
    described = train(loans, [book.partner(0, 0.6), book.noise(0.5)], task=task, trees=FEW_TREES).description
    assert [(one.value.low > 0, one.idle) for one in described.partners] == [(True, False), (False, True)]


def test_a_blank_column_is_warned_about_and_ordinary_coverage_is_not():
    book = Book(5000)
    partners = [book.partner(0, 0.2), book.partner(1, 0.02)]
    partners[0].buckets[1] = 0
    loans = replaced(book.loans, own2=pa.nulls(5000, pa.float64()))
    low, blank = train(loans, partners, holdout=0, trees={"trees": 2}).description.warnings
    assert low.startswith("100 of 5,000 matched at p1/set. Likely causes")
    assert "a value for own2, p0/set/c1," in blank


def test_folds_and_a_holdout_exclude_each_other():
    book = Book(100)
    with pytest.raises(InputError, match="`folds` measures without a holdout"):
        train(book.loans, [book.partner(0, 0.5)], folds=3, holdout=0.1)
