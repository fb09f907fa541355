import numpy as np
import pytest
from scipy.stats import chisquare

from hedgerow_common.errors import ProtocolError
from hedgerow_common.sealed import sums, terms
from tests.common.sealed.runs import positions_of, random_buckets, run_sums, session

SIZES = np.array([16, 3, 9])
WIDTH = SIZES.sum()
NO_NOISE = np.zeros(WIDTH, np.int32)


def people(count, seed=0):
    return positions_of(random_buckets(np.random.default_rng(seed), SIZES, count), SIZES)


@pytest.mark.parametrize("seed", range(12))
def test_the_sums_are_the_plain_ones(seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(2, 17, random.choice([1, 2, 7, 40]))
    count = random.choice([1, 17, 1000, 16_352, 16_353, 33_000] if len(sizes) < 40 else [1, 700])
    positions = positions_of(random_buckets(random, sizes, count), sizes)
    residuals = random.integers(-8, 8, count).astype(np.int8)
    noise = random.integers(-100, 100, sizes.sum()).astype(np.int32)
    found, wire = run_sums(residuals, positions, noise)
    assert (found == np.bincount(positions.ravel(), residuals.repeat(len(sizes)), sizes.sum()) + noise).all()
    assert len(wire.received) == sums.frames_in_answer(count, sizes.sum())


@pytest.mark.parametrize("residual", [-8, 7])
def test_the_largest_sums_do_not_wrap(residual):
    everyone = np.zeros((terms.MOST_PEOPLE, 1), np.uint16)
    found, _ = run_sums(np.full(terms.MOST_PEOPLE, residual, np.int8), everyone, np.zeros(2, np.int32))
    assert found.tolist() == [residual * terms.MOST_PEOPLE, 0]


def test_a_residual_of_any_size_moves_a_sum_by_four_bits():
    found = [run_sums(np.array([residual], np.int8), people(1), NO_NOISE)[0] for residual in range(-128, 128, 17)]
    assert (np.min(found), np.max(found)) == (-8, 7)


@pytest.mark.parametrize("residual", [0, -1, 5])
def test_both_sides_see_uniform_bytes_in_frames_of_fixed_sizes(residual):
    """Everyone is in the same buckets, so any pad that was used twice would show."""
    positions = people(1).repeat(3000, axis=0)
    _, wire = run_sums(np.full(3000, residual, np.int8), positions, NO_NOISE)
    assert [len(frame) for frame in wire.sent] == [16 * (12_032 + 128) + 24 * 128]
    assert [len(frame) for frame in wire.received] == [3000 * 4 * 3 * WIDTH, 3 * WIDTH]
    for data in (wire.sent[0][: 16 * 12_000], wire.received[0]):
        assert chisquare(np.bincount(np.frombuffer(data, np.uint8))).pvalue > 1e-6
    differences = np.frombuffer(wire.received[0], np.uint8).reshape(-1, 3 * WIDTH)
    assert len(np.unique(differences, axis=0)) == len(differences)


def test_the_last_share_is_uniform_and_new_each_time():
    ends = session()
    shares = [run_sums(np.zeros(1, np.int8), people(1), NO_NOISE, ends)[1].received[-1] for _ in range(60)]
    assert len(set(shares)) == 60
    assert chisquare(np.bincount(np.frombuffer(b"".join(shares), np.uint8), minlength=256)).pvalue > 1e-6


def test_nonsense_is_taken_without_a_sign():
    residuals, positions = np.arange(-8, 8, dtype=np.int8).repeat(1100), people(17_600)
    honest = run_sums(residuals, positions, NO_NOISE)[1]
    found, lied_to = run_sums(residuals, positions, NO_NOISE, tamper_received=lambda _, frame: b"\xff" * len(frame))
    assert list(map(len, lied_to.sent)) == list(map(len, honest.sent))
    assert np.abs(found).max() <= 2**23


@pytest.mark.parametrize("change", [lambda frame: frame[:-1], lambda frame: frame + b"\0"], ids=["short", "long"])
@pytest.mark.parametrize(("direction", "number"), [("sent", 0), ("received", 0), ("received", 1)])
def test_a_frame_of_the_wrong_length_is_refused(direction, number, change):
    tampering = {f"tamper_{direction}": lambda at, frame: change(frame) if at == number else frame}
    with pytest.raises(ProtocolError, match="were due"):
        run_sums(np.zeros(9, np.int8), people(9), NO_NOISE, **tampering)
