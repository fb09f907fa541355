"""A party that does not follow the protocol."""

import tracemalloc

import numpy as np
import pytest

from hedgerow_common.errors import ProtocolError
from hedgerow_common.psi import base_ot, extension, kkrt
from hedgerow_common.psi.digests import unique
from tests.common.psi.runs import CHALLENGE, OFFER, PROOF, REPLY, ROWS, SEED, TAGS, Run, fix_randomness, spy
from tests.common.psi.sets import random_digests

MEMBERS = unique(random_digests(512))[0]


def probing_run(monkeypatch, probes):
    """The receiver flips bit j in the row of known member j, whose tag then matches only if bit j of s is 0."""
    placements = spy(monkeypatch, kkrt, "_place")

    def flip(frame):
        rows = np.frombuffer(frame, np.uint8).reshape(-1, 64).copy()
        for bit in probes:
            rows[placements[0].bins[bit], bit // 8] ^= 1 << bit % 8
        return rows.tobytes()

    return Run(MEMBERS, MEMBERS, to_passive={ROWS: flip})


def secret_bits(sender):
    return np.unpackbits(sender.secret.view(np.uint8), bitorder="little")


def test_without_the_check_probing_would_read_the_whole_secret(monkeypatch):
    monkeypatch.setattr(extension.Sender, "verify", lambda *args: None)
    senders = spy(monkeypatch, extension, "Sender")
    assert (~probing_run(monkeypatch, range(512))() == secret_bits(senders[0])).all()


@pytest.mark.parametrize("probes", [range(512), range(40), range(472, 512)])
def test_probing_is_refused_before_any_tag(monkeypatch, probes):
    run = probing_run(monkeypatch, probes)
    with pytest.raises(ProtocolError, match="consistency check"):
        run()
    assert len(run.received) == TAGS


def test_each_probed_bit_is_a_bet_on_the_secret(monkeypatch):
    fix_randomness(monkeypatch)
    senders = spy(monkeypatch, extension, "Sender")
    Run(MEMBERS, MEMBERS)()
    bits = secret_bits(senders[0])
    fix_randomness(monkeypatch)
    assert probing_run(monkeypatch, [int(bits.argmin())])().all()
    fix_randomness(monkeypatch)
    with pytest.raises(ProtocolError, match="consistency check"):
        probing_run(monkeypatch, [int(bits.argmax())])()


@pytest.mark.parametrize("byte", [0, 64 * 64 - 1, 64 * 64, 64 * 80 - 16])
def test_a_wrong_proof_is_refused(byte):
    def flip(proof):
        return proof[:byte] + bytes([proof[byte] ^ 1]) + proof[byte + 1 :]

    with pytest.raises(ProtocolError, match="consistency check"):
        Run(MEMBERS, MEMBERS, to_passive={PROOF: flip})()


def test_a_sender_whose_secret_is_zero_matches_only_ids_that_it_knows(monkeypatch):
    """It knows the receiver's row in every bin, and has enough ids to send a tag for every bin and hash index."""
    chooser, sender = base_ot.Chooser, extension.Sender
    monkeypatch.setattr(base_ot, "Chooser", lambda offer, choices: chooser(offer, [0] * len(choices)))
    monkeypatch.setattr(
        extension, "Sender", lambda parameters, secret, streams: sender(parameters, secret * 0, streams)
    )
    found = Run(MEMBERS, np.concatenate([MEMBERS[:3], random_digests(50_000, seed=1)]))()
    assert np.flatnonzero(found).tolist() == [0, 1, 2]


@pytest.mark.parametrize("change", [lambda frame: frame[:-1], lambda frame: frame * 2], ids=["short", "long"])
@pytest.mark.parametrize(
    ("direction", "number"),
    [("to_passive", number) for number in (OFFER, SEED, ROWS, PROOF)]
    + [("to_active", number) for number in (REPLY, CHALLENGE, TAGS)],
)
def test_a_frame_of_the_wrong_length_is_refused(direction, number, change):
    with pytest.raises(ProtocolError, match="were due"):
        Run(MEMBERS, MEMBERS, **{direction: {number: change}})()


@pytest.mark.parametrize("direction", ["to_passive", "to_active"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame[:-32] + bytes(32), "group element"),
        (lambda frame: frame[:-1] + bytes([frame[-1] | 0x80]), "group element"),
        (lambda frame: (2**40).to_bytes(8) + frame[8:], "was agreed"),
    ],
    ids=["identity", "top bit", "count"],
)
def test_a_bad_opening_is_refused(direction, change, message):
    with pytest.raises(ProtocolError, match=message):
        Run(MEMBERS, MEMBERS, **{direction: {0: change}})()


@pytest.mark.parametrize("bins", [-64, 0, 64, kkrt.bins_for(1) + 1, 2**40])
def test_impossible_bins_are_refused_before_reading(bins):
    with pytest.raises(ProtocolError, match="bins"):
        next(kkrt.answer(MEMBERS, bins, receive=None))


def peak_until_refused(work):
    tracemalloc.start()
    try:
        with pytest.raises(ProtocolError, match="0 bytes"):
            work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_claimed_counts_allocate_nothing():
    run = Run(MEMBERS, MEMBERS)
    run()
    claim = 2**30
    frames = iter([claim.to_bytes(8) + run.sent[OFFER][8:], run.sent[SEED], bytes(1 << 20), b""])
    assert peak_until_refused(lambda: list(kkrt.answer(MEMBERS, claim, frames.__next__))) < 20 << 20
    frames = iter([claim.to_bytes(8) + run.received[REPLY][8:], run.received[CHALLENGE], b""])
    assert peak_until_refused(lambda: kkrt.ask(MEMBERS, claim, len, frames.__next__)) < 20 << 20
