"""Cuckoo hashing, the tags of the bins, and the order in which they are sent."""

import hashlib
import math
import struct
from collections import Counter

import numpy as np
import pytest

from hedgerow_common.psi import bin_tags, cuckoo
from hedgerow_common.psi.shuffle import shuffled
from tests.common.psi.sets import random_digests


def test_bins_follow_the_published_ratio():
    assert cuckoo.bins_for(0) == cuckoo.bins_for(4096) >= 4096 * 308 / 240
    assert 0 <= cuckoo.bins_for(2**20) - 2**20 * 316 / 240 < 64


def test_candidates_are_three_different_bins_drawn_evenly():
    counts = Counter(map(tuple, cuckoo.candidates(random_digests(60_000), 5).tolist()))
    assert all(len(set(triple)) == 3 and max(triple) < 5 for triple in counts)
    assert len(counts) == 60 and min(counts.values()) > 850


@pytest.mark.parametrize("seed", range(5))
def test_every_row_gets_a_bin_of_its_own(seed):
    bins = cuckoo.bins_for(4096)
    choices = cuckoo.candidates(random_digests(4096, seed), bins)
    homes, indexes = cuckoo.place(choices, bins)
    assert (homes == choices[np.arange(4096), indexes]).all()
    assert len(set(homes)) == 4096


def test_a_row_that_cannot_fit_fails_the_whole_placement():
    assert cuckoo.place(np.array([[0, 1, 2]] * 4, np.uint32), 64) is None


def test_a_tag_hashes_the_whole_row_with_digest_bin_and_index():
    rows, digests = random_digests(8).reshape(2, 8), random_digests(2, seed=1)
    tags = bin_tags.compute(rows, digests, np.array([7, 2**31], np.uint32), np.array([2, 0], np.uint8), 11)
    for at, place in enumerate([(7, 2), (2**31, 0)]):
        hashed = rows[at].tobytes() + digests[at].tobytes() + struct.pack("<QQ", *place)
        assert tags[at].tobytes() == hashlib.blake2b(hashed, digest_size=16).digest()[:11]


@pytest.mark.parametrize("count", [1, 4096, 10**6, 5 * 10**7])
@pytest.mark.parametrize("their_count", [1, 10**6, 2 * 10**8])
def test_false_matches_stay_below_the_bound(count, their_count):
    width = bin_tags.tag_bytes(cuckoo.bins_for(count), their_count)
    assert math.log2(count * 3 * their_count) - 8 * width <= -40
    assert width <= 16


def test_a_match_needs_every_byte():
    own = random_digests(12).view(np.uint8)[:, :11].copy()
    theirs = own.copy()
    theirs[np.arange(11), np.arange(11)] ^= 0x80
    matcher = bin_tags.Matcher(own)
    matcher.mark(theirs.tobytes())
    assert matcher.found.tolist() == [False] * 11 + [True]


def test_every_order_is_as_likely_across_blocks():
    orders = Counter(tuple(np.concatenate(list(shuffled(4, 3, seed.to_bytes(16))))) for seed in range(4800))
    assert len(orders) == 24 and min(orders.values()) > 150 and max(orders.values()) < 250
