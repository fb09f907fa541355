import math

import numpy as np
import pytest
from scipy.stats import chi2_contingency, chisquare

from hedgerow_passive.data_sets.noise import randomised

COUNT = 200_000
IDS = np.random.default_rng(0).integers(2**64, size=(COUNT, 2), dtype=np.uint64)


def reported(true, size, epsilon, key=b"k" * 32, ids=IDS):
    return randomised(key, ids, np.full(len(ids), true, np.uint8), size, epsilon)


@pytest.mark.parametrize(("size", "epsilon"), [(2, 0.5), (5, 2), (33, 2), (33, 4), (33, 8), (256, 3)])
@pytest.mark.parametrize("true", [0, -1])
def test_the_rates_are_those_of_randomised_response(size, epsilon, true):
    odds = np.ones(size)
    odds[true] = math.exp(epsilon)
    counts = np.bincount(reported(true % size, size, epsilon), minlength=size)
    assert chisquare(counts, COUNT * odds / odds.sum()).pvalue > 1e-4


def test_a_persons_noise_does_not_depend_on_who_else_is_there():
    assert (reported(3, 8, 1, ids=IDS[::-7]) == reported(3, 8, 1)[::-7]).all()


@pytest.mark.parametrize("other", [{"true": 1, "key": b"j" * 32}, {"true": 2}])
def test_another_column_or_true_bucket_draws_afresh(other):
    pairs = 4 * reported(1, 4, 1).astype(int) + reported(size=4, epsilon=1, **other)
    assert chi2_contingency(np.bincount(pairs).reshape(4, 4)).pvalue > 1e-4
