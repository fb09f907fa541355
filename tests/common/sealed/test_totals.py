import numpy as np
import pytest
from scipy.stats import chisquare

from hedgerow_common.errors import ProtocolError
from hedgerow_common.sealed import totals
from tests.common.sealed.runs import random_buckets, run_totals, session


def plain(points, buckets):
    return np.array([of_score[np.arange(len(buckets))[:, None], buckets].sum(axis=0) for of_score in points]).T % 1024


def messages(frame):
    """(tables, 16), of 10 bits each."""
    tables = np.frombuffer(frame, np.uint8).reshape(-1, 20).astype(int)
    return tables[:, :16] | (tables[:, 16:, None] >> np.arange(0, 8, 2) & 3).reshape(-1, 16) << 8


def is_uniform(values):
    return chisquare(np.bincount(np.ravel(values), minlength=1024)).pvalue > 1e-6


@pytest.mark.parametrize("seed", range(12))
def test_the_totals_are_the_plain_ones(seed):
    random = np.random.default_rng(seed)
    columns, people = [(1, 1), (1, 40_000), (3, 5451), (20, 8000), (256, 70), (7, 0)][seed % 6]
    points = random.integers(1024, size=(1 + seed // 6 * 2, columns, 16)).astype(np.uint16)
    buckets = random_buckets(random, random.integers(2, 17, columns), people)
    ends = session()
    for _ in range(2):
        found, wire = run_totals(points, buckets, ends)
        assert np.array_equal(found, plain(points, buckets))
    assert len(wire.received) == totals.frames_in_answer(people * len(points), columns)


def test_more_totals_than_fit_in_a_frame(monkeypatch):
    monkeypatch.setattr(totals, "_TOTALS_A_FRAME", 7)
    points = np.arange(32, dtype=np.uint16).reshape(1, 2, 16)
    buckets = random_buckets(np.random.default_rng(0), [16, 16], 30)
    assert (run_totals(points, buckets)[0] == plain(points, buckets)).all()


@pytest.mark.parametrize("points", [0, 1023 // 2, np.arange(16)], ids=["zero", "flat", "rising"])
def test_all_that_the_passive_party_sees_is_uniform(monkeypatch, points):
    """Everyone is in the same buckets, so any mask that was used twice would show."""
    opened, open_sums = [], totals._opened_sums

    def spying(tables, buckets, pads):
        opened.append(messages(tables.tobytes())[np.arange(buckets.size), buckets.ravel()] ^ pads.ravel() & 1023)
        return open_sums(tables, buckets, pads)

    monkeypatch.setattr(totals, "_opened_sums", spying)
    _, wire = run_totals(np.zeros((1, 2, 16), np.uint16) + np.uint16(points), np.full((2, 20_000), 5, np.uint8))
    assert list(map(len, wire.sent)) == [327_040, 327_040, 145_920]
    first, second = np.concatenate(opened).reshape(-1, 2).T
    assert all(map(is_uniform, [first, second, (first - second) % 1024, np.diff(first) % 1024]))
    assert is_uniform((first[:8000] - first[8176:16_176]) % 1024)  # the same places in two batches
    assert is_uniform(np.frombuffer(wire.received[-1], np.uint16))


def test_no_slice_of_a_pad_is_in_two_messages():
    """If one were, the XOR of some messages with equal points would always be 0."""
    _, wire = run_totals(np.zeros((1, 1, 16), np.uint16), np.zeros((1, 200), np.uint8))
    tables = messages(wire.sent[0])
    sums = np.zeros((1, 200), np.uint16)
    for bucket in range(16):
        sums = np.vstack([sums, sums ^ tables[:, bucket].astype(np.uint16)])
    assert sums[1:].any(axis=1).all()
    for bit in range(4):
        for value in (0, 1):
            slices = [totals._slice_for(bucket, bit) for bucket in range(16) if bucket >> bit & 1 == value]
            assert sorted(slices) == list(range(8))


def test_the_passive_partys_keys_open_no_other_message(monkeypatch):
    kept, chosen_pads = [], totals._chosen_pads
    monkeypatch.setattr(totals, "_chosen_pads", lambda *given: kept.append(given) or chosen_pads(*given))
    _, wire = run_totals(np.zeros((1, 1, 16), np.uint16), np.full((1, 16_000), 5, np.uint8))
    ((buckets, slices),) = kept
    opened = [
        messages(wire.sent[0])[:, bucket] ^ chosen_pads(np.full_like(buckets, bucket), slices).ravel() & 1023
        for bucket in range(16)
    ]
    assert [is_uniform((other - opened[5]) % 1024) for other in opened] == [bucket != 5 for bucket in range(16)]


def test_any_tables_get_ten_bits_and_no_carry():
    random = np.random.default_rng(0)
    _, wire = run_totals(
        np.zeros((1, 30, 16), np.uint16),
        random_buckets(random, [16] * 30, 6000),
        tamper_sent=lambda _, frame: b"\xff" * len(frame),
    )
    replies = np.frombuffer(wire.received[-1], np.uint16)
    assert (len(replies), replies.max() // 1024) == (6000, 0)
    assert is_uniform(replies)


def test_a_cheat_can_aim_its_ten_bits_at_two_columns():
    """Which is why lookups are capped."""
    points = np.zeros((1, 5, 16), np.uint16)
    points[0, :2] = [np.arange(16), 16 * np.arange(16)]
    buckets = random_buckets(np.random.default_rng(0), [16] * 5, 50)
    found = run_totals(points, buckets)[0][:, 0]
    assert np.array_equal([found % 16, found // 16], buckets[:2])


def test_a_total_is_refused_for_its_width_and_never_for_its_value():
    def run(total):
        reply = np.full(9, total, np.uint16).tobytes()
        given = np.zeros((1, 2, 16), np.uint16), np.zeros((2, 9), np.uint8)
        return run_totals(*given, tamper_received=lambda number, frame: reply if number else frame)[0]

    assert run(1023).any()
    with pytest.raises(ProtocolError, match="more than 10 bits"):
        run(1024)


@pytest.mark.parametrize("change", [lambda frame: frame[:-1], lambda frame: frame + b"\0"], ids=["short", "long"])
@pytest.mark.parametrize(("direction", "number"), [("sent", 0), ("received", 0), ("received", 1)])
def test_a_frame_of_the_wrong_length_is_refused(direction, number, change):
    tampering = {f"tamper_{direction}": lambda at, frame: change(frame) if at == number else frame}
    with pytest.raises(ProtocolError, match="were due"):
        run_totals(np.zeros((1, 2, 16), np.uint16), np.zeros((2, 9), np.uint8), **tampering)
