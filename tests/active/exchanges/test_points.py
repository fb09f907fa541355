import contextlib
import time
import warnings
from itertools import combinations

import numpy as np
import pytest

from hedgerow_active.exchanges import raking
from hedgerow_active.exchanges.pacing import paced
from hedgerow_active.exchanges.points import PointFitter
from tests.common.sealed.runs import positions_of

PEOPLE = 6000
SIZES = np.array([16, 16, 5, 16], np.int32)
ORDERED = np.array([True, True, False, True])
WIDTH = SIZES.sum()


def table(random, people=PEOPLE):
    """The first two columns are nearly the same."""
    first = random.integers(1, 16, people)
    second = (first + random.integers(-1, 2, people)).clip(1, 15)
    return np.array([first, second, random.integers(5, size=people), random.integers(16, size=people)])


def pair_counts(buckets):
    return np.array([np.bincount(16 * a + b, minlength=256).reshape(16, 16) for a, b in combinations(buckets, 2)])


def counts(buckets, weights=None):
    positions = positions_of(buckets, SIZES)
    return np.bincount(positions.ravel(), None if weights is None else weights.repeat(len(SIZES)), WIDTH)


def fitted(random, buckets, effect):
    residuals = (effect - np.mean(effect) + random.normal(0, 2.5, PEOPLE)).round().clip(-7, 7).astype(np.int8)
    pairs = pair_counts(buckets) + random.normal(0, 3, (6, 16, 16))
    covariance = raking.covariance(counts(buckets) + random.normal(0, 5, WIDTH), pairs, SIZES, PEOPLE)
    sums = (counts(buckets, residuals) + random.normal(0, 15, WIDTH)).astype(np.int32)
    return PointFitter(covariance, SIZES, ORDERED).points(sums, residuals)


def test_raking_gives_our_peoples_covariance_from_a_larger_table():
    random = np.random.default_rng(0)
    everyone = table(random, 60_000)
    ours = everyone[:, random.random(60_000) < everyone[0] / 30]
    rows = np.zeros((ours.shape[1], WIDTH))
    np.put_along_axis(rows, positions_of(ours, SIZES), 1, axis=1)
    true = np.cov(rows.T, bias=True) * len(rows)
    found = raking.covariance(counts(ours), pair_counts(everyone), SIZES, len(rows))
    assert np.linalg.norm(found - true) < 0.06 * np.linalg.norm(true)


@pytest.mark.parametrize("seed", range(5))
def test_the_total_follows_the_effect_and_a_useless_column_gets_few_points(seed):
    random = np.random.default_rng(seed)
    buckets = table(random)
    effect = 0.15 * abs(buckets[0] - 6) + (buckets[2] == 3)
    points = fitted(random, buckets, effect)
    assert np.corrcoef(points[np.arange(4)[:, None], buckets].sum(axis=0), effect)[0, 1] > 0.95
    assert 1019 <= points.max(axis=1).sum() <= 1023
    assert points[3].max() < 120


def test_chance_alone_seldom_gets_points():
    random = np.random.default_rng(0)
    assert sum(fitted(random, table(random), 0).any() for _ in range(60)) <= 3


NONSENSE = {
    "zero": lambda random, shape, most: np.zeros(shape),
    "largest": lambda random, shape, most: np.full(shape, most - 1),
    "smallest": lambda random, shape, most: np.full(shape, -most),
    "random": lambda random, shape, most: random.integers(-most, most, shape),
    "spikes": lambda random, shape, most: (random.random(shape) < 0.1) * (most - 1),
}


@pytest.mark.parametrize("pairs", NONSENSE)
@pytest.mark.parametrize("margins", NONSENSE)
def test_no_nonsense_from_a_partner_makes_the_fit_fail(margins, pairs):
    random = np.random.default_rng(0)
    sent = NONSENSE[margins](random, WIDTH, 2**31), NONSENSE[pairs](random, (6, 16, 16), 2**31)
    with warnings.catch_warnings(action="error"):
        covariance = raking.covariance(*(array.astype(np.int32) for array in sent), SIZES, 200_000)
        fitter = PointFitter(covariance, SIZES, ORDERED)
        for sums in NONSENSE.values():
            for residual in (0, 7):
                points = fitter.points(sums(random, WIDTH, 2**23).astype(np.int32), np.full(9, residual, np.int8))
                assert points.max(axis=1).sum() <= 1023


@pytest.mark.parametrize(("work", "total"), [(0, 2), (0.3, 2), (1.9, 2), (2.1, 8), (7, 8), (9, 32)])
@pytest.mark.parametrize("fails", [False, True])
def test_paced_work_ends_on_the_step_whatever_it_took(monkeypatch, work, total, fails):
    now = [100.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: now.__setitem__(0, now[0] + seconds))
    with contextlib.suppress(KeyError), paced(2):
        time.sleep(work)
        if fails:
            raise KeyError
    assert now[0] == pytest.approx(100 + total)
