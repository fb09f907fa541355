import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow_common.tables.buckets.cuts import codes_that_share, cut
from hedgerow_common.tables.values.columns import Kind

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)
runs = st.lists(st.tuples(st.floats(), st.integers(1, 60)), min_size=1, max_size=80)


def column(values):
    return pa.chunked_array([pa.array(values)])


def sizes(values, most, least):
    return np.bincount(cut("x", Kind.NUMBER, column(values), most, least).buckets(column(values)))[1:].tolist()


@seeded
@given(runs, st.integers(2, 255), st.integers(1, 30), st.randoms(use_true_random=False))
def test_buckets_are_few_full_ordered_and_independent_of_row_order(runs, most, least, random):
    values = np.repeat(*zip(*runs, strict=True))
    cuts = cut("x", Kind.NUMBER, column(values), most, least)
    buckets = cuts.buckets(column(values))
    assert ((buckets == 0) == np.isnan(values)).all()
    assert buckets.max() < cuts.size <= most + 1
    assert cuts.size == 2 or np.bincount(buckets, minlength=cuts.size)[1:].min() >= least
    present = ~np.isnan(values)
    assert (np.diff(buckets[present][np.argsort(values[present])].astype(int)) >= 0).all()
    assert [cuts.bucket(value) for value in values.tolist()] == buckets.tolist()
    assert (
        cut(
            "x",
            Kind.NUMBER,
            column(values[np.random.default_rng(random.getrandbits(9)).permutation(len(values))]),
            most,
            least,
        )
        == cuts
    )


def test_distinct_values_are_shared_evenly():
    assert sizes(np.arange(3200.0), 32, 20) == [100] * 32


def test_a_dominant_value_gets_its_own_bucket_and_the_rest_share_the_others():
    assert sizes(np.r_[np.zeros(9000), np.arange(1.0, 1501)], 16, 20) == [9000] + [100] * 15
    assert (
        sizes(np.r_[np.arange(-500.0, 0), np.zeros(9000), np.arange(1.0, 1001)], 16, 20)
        == [100] * 5 + [9000] + [100] * 10
    )


def test_few_values_each_get_a_bucket_however_uneven():
    assert sizes(np.repeat([1.0, 2, 3, 4], [20, 5000, 25, 900]), 32, 20) == [20, 5000, 25, 900]


def test_text_keeps_frequent_categories_in_the_given_order():
    values = column(["a"] * 30 + ["b"] * 50 + ["c"] * 40 + ["rare"] * 19 + [None])
    assert cut("x", Kind.TEXT, values, 32, 20).categories == ("a", "b", "c")
    cuts = cut("x", Kind.TEXT, values, 3, 20, order=lambda category: -ord(category))
    probes = ["c", "b", "a", "unseen", None]
    assert cuts.buckets(column(probes)).tolist() == [cuts.bucket(probe) for probe in probes] == [1, 2, 3, 3, 0]


def test_dates_are_ordered():
    days = column(np.array(["2020-01-01", "1960-05-05", "NaT", "2024-02-29"], "datetime64[s]"))
    assert cut("x", Kind.DATE, days, 32, 1).buckets(days).tolist() == [2, 1, 0, 3]


def alone(cuts, values, code):
    buckets = cuts.buckets(column(values))
    return np.array_equal(buckets == cuts.bucket(code), values == code)


REAL_VALUES = {
    "amounts": lambda random, count: random.lognormal(10, 1, count).round(),
    "ages": lambda random, count: random.integers(18, 90, count).astype(float),
    "ratios": lambda random, count: random.normal(size=count).round(2),
}


@pytest.mark.parametrize("codes", [(-999, -1111), (-7, -8, -9), (99_999_999, -999)])
@pytest.mark.parametrize("real", REAL_VALUES)
@pytest.mark.parametrize("most", [16, 32, 255])
def test_frequent_values_that_stand_apart_get_buckets_of_their_own(real, codes, most):
    values = np.r_[REAL_VALUES[real](np.random.default_rng(0), 9800), np.repeat(codes, 100)]
    cuts = cut("x", Kind.NUMBER, column(values), most, 20)
    assert all(alone(cuts, values, code) for code in codes)
    assert min(most, len(np.unique(values))) // 2 < cuts.size - 1 <= most


def test_a_code_among_real_values_gets_its_own_bucket_if_it_towers_or_is_named():
    random = np.random.default_rng(0)
    amounts = np.r_[random.integers(0, 12_000, 9900), [9999] * 100].astype(float)
    assert alone(cut("x", Kind.NUMBER, column(amounts), 32, 20), amounts, 9999)
    counts = random.integers(-1, 200, 10_000).astype(float)
    assert not alone(cut("x", Kind.NUMBER, column(counts), 32, 20), counts, -1)
    named = cut("x", Kind.NUMBER, column(counts), 32, 20, codes=[-1, 99, 12345])
    assert alone(named, counts, -1) and alone(named, counts, 99)
    assert codes_that_share(named, column(counts), [-1, 99, 12345]) == []


def test_round_amounts_are_no_codes():
    amounts = np.r_[np.arange(12_000.0), np.repeat([*range(1500, 12_000, 1000), 9999], 100)]
    cuts = cut("x", Kind.NUMBER, column(amounts), 32, 20)
    assert [value for value in (*range(1500, 12_000, 1000), 9999) if alone(cuts, amounts, value)] == [9999]


def test_a_later_real_value_does_not_fall_in_a_codes_bucket():
    values = np.r_[np.arange(3000.0, 13_000), [-1] * 100, [999_999] * 100]
    cuts = cut("x", Kind.NUMBER, column(values), 32, 20)
    assert (cuts.bucket(0), cuts.bucket(900_000)) == (cuts.bucket(3000), cuts.bucket(12_999))


@seeded
@given(runs, st.integers(2, 40), st.integers(1, 30), st.integers(0, 80))
def test_codes_keep_to_the_limits_or_are_warned_about(runs, most, least, count):
    values, codes = np.repeat(*zip(*runs, strict=True)), [value for value, _ in runs[:count] if value == value]
    cuts = cut("x", Kind.NUMBER, column(values), most, least, codes=codes)
    assert cuts.size <= most + 1
    assert cuts.size == 2 or np.bincount(cuts.buckets(column(values)), minlength=cuts.size)[1:].min() >= least
    assert len(codes_that_share(cuts, column(values), codes)) == sum(not alone(cuts, values, code) for code in codes)
