import secrets

import numpy as np
import pytest
from scipy.stats import norm

from hedgerow_common.sealed import noise
from tests.common.sealed.runs import run_totals


@pytest.mark.parametrize("deviation", [2, 5, 15])
def test_noise_is_gaussian_in_whole_numbers(deviation):
    draws = noise.gaussian(deviation, 400_000)
    assert draws.dtype == np.int32
    assert abs(draws.mean()) < 0.01 * deviation
    assert draws.std() == pytest.approx(deviation, rel=0.01)
    assert np.mean(abs(draws) > 2 * deviation) == pytest.approx(2 * norm.sf(2 + 0.5 / deviation), rel=0.1)


def test_every_secret_and_all_noise_come_from_the_operating_system(monkeypatch):
    """Seeding numpy repeats nothing, and fixing `secrets` repeats everything."""

    def run():
        np.random.seed(0)
        wire = run_totals(np.zeros((1, 2, 16), np.uint16), np.zeros((2, 9), np.uint8))[1]
        return [noise.gaussian(15, 50).tobytes(), noise.uniform(9).tobytes(), *wire.sent, *wire.received]

    assert not set(run()) & set(run())
    monkeypatch.setattr(secrets, "token_bytes", lambda count: np.random.default_rng(0).bytes(count))
    assert run() == run()
