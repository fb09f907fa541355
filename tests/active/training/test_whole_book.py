from dataclasses import replace
from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from hedgerow_active.learners import boosting
from hedgerow_active.models import model as models
from hedgerow_active.models.model import LeftOut, Variant
from hedgerow_active.models.trained_people import is_marked
from hedgerow_active.serving.cases import Status
from hedgerow_common.errors import StorageError
from tests.active.training.books import Book, DataSet, cases, holding, ranks, score, train
from tests.support.tables import replaced, shuffled

FEW_TREES = {"trees": 20}
LATER = 150_000  # so that the safest pattern has a thousand defaults, and its rate is known to within 3%


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(boosting, "thread_count", lambda: 1)
        yield


@pytest.fixture(scope="module")
def book():
    return Book(LATER + 30_000)


@pytest.fixture(scope="module")
def partners(book):
    return [book.partner(0, 0.5), book.partner(1, 0.35, by_risk=-0.5)]


@pytest.fixture(scope="module", params=["forest", "boosting"])
def model(request, book, partners):
    return train(book.loans[:LATER], partners, algorithm=request.param, holdout=0)


@pytest.mark.parametrize("silent", [(), (0,), (1,), (0, 1)])
def test_probabilities_are_right_in_every_state(book, partners, model, silent):
    scores = score(model, book.loans[LATER:], partners, silent, fallback=True).values[:, 0]
    answers = np.array([one.is_held[LATER:] & (number not in silent) for number, one in enumerate(partners)]).T
    for pattern in np.unique(answers, axis=0):
        rows = (answers == pattern).all(axis=1)
        assert scores[rows].mean() == pytest.approx(book.chance[LATER:][rows].mean(), rel=0.1)


def test_a_small_safe_pattern_is_not_pulled_towards_the_others():
    ratios = []
    for seed in range(3):
        book = Book(100_000, seed, bad_rate=0.06)
        partners = [book.partner(0, 0.5), book.partner(1, 0.35, by_risk=-0.5), book.partner(2, 0.25, by_risk=1)]
        model = train(book.loans[:60_000], partners, holdout=0, no_baseline=True, trees={"trees": 30})
        is_in = np.all([one.is_held for one in partners], axis=0)
        later = score(model, book.loans[60_000:], partners).values[is_in[60_000:]]
        ratios.append(later.mean() / book.bad[:60_000][is_in[:60_000]].mean())
    assert np.mean(ratios) == pytest.approx(1, abs=0.06)


def test_with_one_partner_silent_the_other_still_counts(book, partners, model):
    aucs = [
        roc_auc_score(book.bad[LATER:], score(model, book.loans[LATER:], partners, silent, fallback=True).values)
        for silent in [(), (0,), (1,), (0, 1)]
    ]
    assert aucs[0] > max(aucs[1:3]) and min(aucs[1:3]) > aucs[3] + 0.01


def test_the_forest_is_as_good_as_one_on_a_left_join(book, partners):
    joined = np.vstack([book.own, *(np.where(one.is_held, one.buckets, np.nan) for one in partners)]).T
    pooled = RandomForestClassifier(50, max_depth=16, min_samples_leaf=3, n_jobs=2, random_state=0)
    theirs = pooled.fit(joined[:15_000], book.bad[:15_000]).predict_proba(joined[LATER:])[:, 1]
    model = train(book.loans[:15_000], partners, holdout=0, no_baseline=True, trees={"trees": 50})
    ours = score(model, book.loans[LATER:], partners).values
    assert model.description.training_rows == 15_000
    assert roc_auc_score(book.bad[LATER:], ours) > roc_auc_score(book.bad[LATER:], theirs) - 0.005


def test_each_state_has_its_status_and_says_why():
    book = Book(2000)
    nearly_all = book.partner(1, 1)._replace(is_held=np.arange(2000) >= 4)
    half = book.partner(0, 1)._replace(is_held=np.arange(2000) % 2 == 0)
    model = train(book.loans, [half, nearly_all], holdout=0, trees=FEW_TREES)
    assert [partner.partial for partner in model.description.partners] == [True, False]
    assert model.description.training_rows == 2000 - 4
    loans = replaced(book.loans[:5], id=["10", "11", "0", "1", None])

    def said(silent, fallback):
        found = cases(score(model, loans, [half, nearly_all], silent, fallback=fallback))
        return [(case.status.name, " ".join(case.partners), case.fallback_reason) for case in found]

    answered = [("OK", "p0/set p1/set", ""), ("PARTIAL", "p1/set", "")]
    blank = ("FALLBACK", "", "p0/set: BLANK_ID; p1/set: BLANK_ID")
    assert said((), False) == [*answered, *[("UNMATCHED", "", "")] * 3]
    assert said((), True)[2:] == [
        ("FALLBACK", "p0/set", "p1/set: NOT_HELD"),
        ("FALLBACK", "", "p1/set: NOT_HELD"),
        blank,
    ]
    assert said((0,), False) == [*[("UNAVAILABLE", "", "")] * 2, *[("UNMATCHED", "", "")] * 3]
    assert said((0,), True) == [
        *[("FALLBACK", "p1/set", "p0/set: QUOTA")] * 2,
        *[("FALLBACK", "", "p0/set: QUOTA; p1/set: NOT_HELD")] * 2,
        blank,
    ]


def test_not_being_held_is_a_value_apart_from_missing():
    book = Book(4000)
    partner = book.partner(0, 0.5, by_risk=0)
    partner.buckets[:, ::2] = 0
    is_held_and_missing = partner.is_held & (partner.buckets[0] == 0)
    loans = replaced(book.loans, bad=is_held_and_missing * 1)
    scores = score(train(loans[:3000], [partner], holdout=0, trees=FEW_TREES), loans[3000:], [partner]).values
    assert roc_auc_score(is_held_and_missing[3000:], scores) == 1


@pytest.mark.parametrize("silent", [(), (1,), (0, 1)])
def test_reasons_add_up_and_name_only_partners_that_hold_the_person(book, partners, silent):
    model = train(book.loans[:3000], partners, holdout=0, trees=FEW_TREES)
    scores = score(model, book.loans[3000:3200], partners, silent, fallback=True, reasons=100)
    assert scores.base + np.nansum(scores.reason_amounts, axis=1) == pytest.approx(scores.values[:, 0])
    for case, numbers in zip(cases(scores), scores.reason_columns, strict=True):
        named = {model.reason_names[number] for number in numbers[numbers >= 0]}
        expected = {f"own{number}" for number in range(3)}
        expected |= {f"{partner}/c{number}" for partner, number in product(case.partners, range(2))}
        if len(silent) < 2:
            expected |= {f"p{number}/set/(held)" for number in range(2) if number not in silent}
        assert named == expected


def test_matched_only_trains_on_and_scores_those_whom_all_hold(book, partners):
    model = train(book.loans[:5000], partners, matched_only=True, holdout=0, trees=FEW_TREES)
    is_matched = (partners[0].is_held & partners[1].is_held)[:5000]
    assert model.description.training_rows == is_matched.sum()
    statuses = [case.status for case in cases(score(model, book.loans[:5000], partners))]
    assert statuses == np.where(is_matched, Status.OK, Status.UNMATCHED).tolist()


@pytest.mark.parametrize("algorithm", ["forest", "boosting"])
def test_a_useless_partner_costs_nothing(book, partners, algorithm):
    loans, data_sets = book.loans[:8000], [partners[0], book.noise(0.6, columns=20)]
    options = {"algorithm": algorithm, "holdout": 0, "no_baseline": True, "trees": FEW_TREES}
    with_it, without = train(loans, data_sets, **options), train(loans, data_sets[:1], **options)
    assert [partner.idle for partner in with_it.description.partners] == [False, True]
    later = book.loans[8000:9000]
    assert (score(with_it, later, data_sets).values == score(without, later, data_sets[:1]).values).all()


def test_a_partner_that_matters_only_together_with_our_columns_is_kept():
    book = Book(4000)
    loans = replaced(book.loans, bad=(book.own[0] * book.hidden[0] > 0) * 1)
    partner = DataSet(book.coverage(0.6, by_risk=0), ranks(book.hidden[:1]))
    (described,) = train(loans, [partner], trees=FEW_TREES).description.partners
    assert not described.idle and described.value.low > 0.2


def test_the_model_and_its_table_hash_do_not_depend_on_the_order_of_rows():
    book = Book(600)
    partners = [book.partner(0, 0.5)]
    again = replaced(book.loans[:100], own0=book.own[0, :100] + 1e-9)
    loans = pa.concat_tables([book.loans, again, replaced(book.loans[:5], id=pa.nulls(5, pa.string()))])
    loans = loans.append_column("job", pa.array(book.random.choice(["a", "b", None], len(loans))))
    first, second, other = (
        replace(train(table, partners, trees={"trees": 3}).description, created="", seconds={})
        for table in (loans, shuffled(loans), replaced(loans, own1=[0.5, *loans["own1"].to_pylist()[1:]]))
    )
    assert first == second
    assert first.table_hash != other.table_hash


def test_a_file_keeps_the_fallbacks_and_whom_the_model_was_trained_on(book, partners, tmp_path):
    model = train(book.loans[:3000], partners, holdout=0.2, trees=FEW_TREES)
    model.save(tmp_path / "model")
    loaded = models.load(tmp_path / "model", "credit@1")
    for silent in [(), (0,), (1,), (0, 1)]:
        before, after = (score(one, book.loans[:50], partners, silent, fallback=True) for one in (model, loaded))
        assert (before.values == after.values).all()
    people = holding(model.description.partners[0], partners[0], book.loans["id"][:4000]).people
    is_trained = is_marked(loaded.trained_people, people, slice(None))
    assert (is_trained[:3000].sum(), is_trained[3000:].sum()) == (model.description.training_rows, 0)

    too_narrow, too_few_shifts = model.variants[model.all_partners], Variant(model.trees, np.zeros(3))
    for variant in (too_narrow, too_few_shifts):
        replace(model, variants={**model.variants, LeftOut([0]): variant}).save(tmp_path / "model")
        with pytest.raises(StorageError, match="damaged"):
            models.load(tmp_path / "model", "credit@1")


def test_a_small_books_useful_partner_is_kept_among_many_columns_of_noise():
    idle = []
    for seed in range(12):
        book = Book(1500, seed)
        useful = book.partner(0, 0.4)
        partner = useful._replace(buckets=np.vstack([useful.buckets, book.noise(1, columns=20).buckets]))
        model = train(book.loans, [partner], holdout=0, no_baseline=True, trees={"trees": 5})
        idle.append(model.description.partners[0].idle)
    assert not any(idle)
