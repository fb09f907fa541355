import pytest

from hedgerow_common.psi.cost import cheaper_than_oprf


@pytest.mark.parametrize("tags_cached", [False, True])
@pytest.mark.parametrize("their_count", [0, 1000, 10**6, 2 * 10**8])
def test_small_batches_go_to_the_oprf_and_large_jobs_in_bulk(their_count, tags_cached):
    assert not any(cheaper_than_oprf(count, their_count, tags_cached) for count in (0, 1, 100, 400))
    assert cheaper_than_oprf(max(2000, their_count // 100), their_count, tags_cached)


def test_cached_tags_favour_the_oprf():
    counts = range(0, 200_000, 100)
    without, cached = (min(n for n in counts if cheaper_than_oprf(n, 20_000_000, tags)) for tags in (False, True))
    assert without < cached
