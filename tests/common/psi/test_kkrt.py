import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow_common.psi import bin_tags, cuckoo, extension, kkrt
from hedgerow_common.psi.digests import unique
from tests.common.psi.runs import ROWS, SEED, TAGS, Run, fix_randomness, spy
from tests.common.psi.sets import as_tuples, random_digests

POOL = random_digests(100_000)


def check_against_sets(ours, theirs):
    run, held = Run(ours, theirs), set(as_tuples(theirs))
    assert run().tolist() == [row in held for row in as_tuples(ours)]
    return run


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        pytest.param(POOL[:0], POOL[:0], id="both empty"),
        pytest.param(POOL[:0], POOL[:9], id="ours empty"),
        pytest.param(POOL[:9], POOL[:0], id="theirs empty"),
        pytest.param(POOL[:1], POOL[:1], id="one id"),
        pytest.param(POOL[:4096], POOL[:4096], id="equal"),
        pytest.param(POOL[:5000], POOL[5000:10_000], id="disjoint"),
        pytest.param(POOL[:3], POOL[1:], id="few of ours"),
        pytest.param(POOL, POOL[:2], id="few of theirs"),
        pytest.param(POOL[:20_000], POOL[:32_768], id="whole frames of tags"),
        pytest.param(POOL[:50].repeat(40, axis=0), POOL[25:75], id="repeated ids"),
    ],
)
def test_it_is_set_intersection(ours, theirs):
    check_against_sets(ours, theirs)


words = st.sampled_from([0, 1, 2**12, 2**63, 2**64 - 1])
alike = st.lists(st.tuples(words, words)).map(lambda rows: np.array(rows, np.uint64).reshape(-1, 2))


@settings(derandomize=True, deadline=None, max_examples=10)
@given(alike, alike)
def test_digests_that_differ_in_few_bits(ours, theirs):
    check_against_sets(ours, theirs)


def test_frames_turns_and_progress():
    run = check_against_sets(POOL[:40_000], POOL[20_000:70_000])
    assert max(map(len, run.sent + run.received)) <= 1 << 20
    assert run.turns == 3
    assert run.shares == sorted(run.shares) and run.shares[0] == 0 and run.shares[-1] == 1


def test_a_memory_mapped_data_set(tmp_path):
    np.save(tmp_path / "held.npy", unique(POOL[:100])[0])
    check_against_sets(POOL[50:150], np.load(tmp_path / "held.npy", mmap_mode="r"))


def test_frames_follow_from_the_set_and_from_secrets_alone(monkeypatch):
    def frames(ours, seed):
        fix_randomness(monkeypatch, seed)
        run = check_against_sets(ours, POOL[500:40_000])
        return run.sent + run.received

    first = frames(POOL[:1000], seed=1)
    assert frames(POOL[:1000][::-1], seed=1) == first
    assert not set(frames(POOL[:1000], seed=2)) & set(first)


def test_a_retry_reuses_no_secret(monkeypatch):
    senders, receivers = spy(monkeypatch, extension, "Sender"), spy(monkeypatch, extension, "Receiver")
    first, second = check_against_sets(POOL[:9], POOL[:9]), check_against_sets(POOL[:9], POOL[:9])
    assert not set(first.sent + first.received) & set(second.sent + second.received)
    assert (senders[0].secret != senders[1].secret).all()
    assert (receivers[0].rows != receivers[1].rows).all()


def test_empty_bins_are_sent_like_full_ones():
    one, many = check_against_sets(POOL[:1], POOL[:1]), check_against_sets(POOL[:4096], POOL[:1])
    assert list(map(len, one.sent)) == list(map(len, many.sent))
    words = np.frombuffer(one.sent[ROWS], np.uint64)
    assert len(np.unique(words)) == 8 * (kkrt.bins_for(1) + kkrt.EXTENSION.checks)


def test_a_failed_insertion_starts_again_with_an_unsent_seed(monkeypatch):
    hashings, place = spy(monkeypatch, kkrt, "Hashing"), cuckoo.place
    monkeypatch.setattr(cuckoo, "place", lambda choices, bins: place(choices * (len(hashings) > 1), bins))
    run = check_against_sets(POOL[:100], POOL[:100])
    assert run.sent[SEED] == hashings[1].seed != hashings[0].seed


def test_a_tags_position_says_nothing_of_its_digest(monkeypatch):
    own, ids = spy(monkeypatch, kkrt, "_own_tags"), POOL[:40_000]
    run = check_against_sets(ids, ids)
    width = bin_tags.tag_bytes(kkrt.bins_for(len(ids)), len(ids))
    frames = [np.frombuffer(frame, np.uint8).reshape(3, -1, width) for frame in run.received[TAGS:]]
    position = {tag.tobytes(): at for tags in np.concatenate(frames, axis=1) for at, tag in enumerate(tags)}
    assert len(position) == 3 * len(ids)
    positions = [position[tag.tobytes()] for tag in own[0]]  # in the order of the digests
    assert sorted(positions) == list(range(len(ids)))
    assert abs(np.corrcoef(np.arange(len(ids)), positions)[0, 1]) < 0.04
