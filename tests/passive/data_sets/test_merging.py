import numpy as np
import pytest

from hedgerow_passive.data_sets.merging import merge, merged_size


@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize("seed", range(20))
def test_missing_stays_apart_and_every_merged_bucket_is_used(seed, ordered):
    random = np.random.default_rng(seed)
    size = random.choice([2, 15, 16, 17, 33, 256])
    merged = merge((random.pareto(1, size) * 30).astype(int).tolist(), ordered)
    assert len(merged) == size
    assert (merged[0], min(merged[1:])) == (0, 1)
    assert set(merged) == set(range(merged_size(size)))
    assert not ordered or merged == sorted(merged)


def test_the_extremes_stay_finer_than_the_middle():
    widths = np.bincount(merge([0] + [100] * 32, True))[1:]
    assert widths[0] == widths[-1] == 1 < widths[7]


def test_the_rarest_categories_join_other():
    counts = [5, *range(100, 120), 1000]
    assert merge(counts, False) == [0, *[15] * 6, *range(1, 15), 15]
