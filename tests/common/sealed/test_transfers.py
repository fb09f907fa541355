"""The session of transfers, and each mistake that would still give the right answer."""

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from hedgerow_common.errors import ProtocolError
from hedgerow_common.psi import code, extension
from hedgerow_common.sealed import pads, transfers
from tests.common.sealed.runs import session

ROWS = 192


def distinct(words):
    return len(np.unique(words)) == words.size


def batch(ends, choices):
    receiver, sender = ends
    frame, chosen = receiver.choose(np.array(choices, np.uint8))
    return frame, chosen, sender.keys(len(choices), lambda: frame)


@pytest.mark.parametrize("count", [1, 63, 64, 65, transfers.MOST_A_BATCH])
def test_the_receiver_has_the_chosen_pad_and_not_the_other(count):
    choices = np.random.default_rng(count).integers(2, size=count)
    _, chosen, offered = batch(session(), choices)
    both = np.array([keys.pads(40) for keys in offered])
    assert (chosen.pads(40) == both[choices, np.arange(count)]).all()
    assert (chosen.pads(40) != both[1 - choices, np.arange(count)]).any(axis=1).all()


def test_the_two_keys_differ_by_a_secret_of_128_bits():
    differences = []
    for _ in range(24):
        zeros, ones = batch(session(), [0])[2]
        differences.append(np.unpackbits((zeros.rows ^ ones.rows).view(np.uint8)))
    assert np.any(differences, axis=0).tolist() == [True] * 128
    assert not np.all(differences, axis=0).any()


def test_nothing_repeats_between_batches_or_sessions():
    """As it would if a stream were restarted, or a seed kept for a retry."""
    sent, padded = [], []
    for ends in (session(), session()):
        for _ in range(3):
            frame, _, offered = batch(ends, [0] * ROWS)
            sent.append(np.frombuffer(frame[: 16 * ROWS], np.uint64))
            padded += [keys.pads(48).view(np.uint64) for keys in offered]
    assert distinct(np.array(sent))
    assert distinct(np.array(padded))


def test_transfers_are_numbered_through_the_session():
    ends = session()
    assert [batch(ends, [1] * 70)[1].first for _ in range(3)] == [0, 70, 140]


def test_a_pad_is_the_papers_hash():
    key, row = bytes(range(16)), np.array([[5, 7]], np.uint64)
    aes = Cipher(algorithms.AES(key), modes.ECB()).encryptor()

    def permuted(block):
        return np.frombuffer(aes.update(block.tobytes()), np.uint64)

    expected = [permuted(permuted(row) ^ np.array([9, block], np.uint64)) ^ permuted(row) for block in range(3)]
    assert pads.Keys(row, 9, pads.Permutation(key)).pads(33).tobytes() == np.array(expected).tobytes()


def test_equal_rows_get_different_pads_and_every_bit_of_a_row_counts():
    permutation = pads.Permutation(bytes(16))
    keys = pads.Keys(np.zeros((50, 2), np.uint64), 0, permutation)
    assert distinct(keys.pads(64).view(np.uint64))
    assert (keys.part(20, 30).pads(64) == keys.pads(64)[20:30]).all()
    one_bit_each = np.packbits(np.eye(128, dtype=np.uint8), axis=1).view(np.uint64)
    assert distinct(np.array([pads.Keys(row[None], 0, permutation).pads(16) for row in one_bit_each]).view(np.uint64))


def probing(monkeypatch, bits):
    """A receiver that follows the protocol, but whose first rows each have one bit of the codeword flipped."""
    flips = np.packbits(np.eye(128, dtype=np.uint8)[bits], axis=1, bitorder="little").view(np.uint64)
    corrections = extension.Receiver.corrections

    def probed(self):
        for frame in corrections(self):
            rows = np.frombuffer(frame, np.uint64).reshape(-1, 2).copy()
            rows[: len(flips)] ^= flips
            yield rows.tobytes()

    monkeypatch.setattr(extension.Receiver, "corrections", probed)


def test_without_the_check_probing_would_open_both_messages(monkeypatch):
    probing(monkeypatch, range(128))
    monkeypatch.setattr(extension.Sender, "verify", lambda *arguments: None)
    _, chosen, (zeros, ones) = batch(session(), [0] * ROWS)
    secret_bits = (chosen.pads(16) != zeros.pads(16)).any(axis=1)[:128]
    secret = np.packbits(secret_bits, bitorder="little").view(np.uint64)
    assert (pads.Keys(chosen.rows ^ secret, 0, chosen.permutation).pads(16) == ones.pads(16))[128:].all()


@pytest.mark.parametrize("bits", [range(128), range(40), range(88, 128)])
def test_probing_is_refused_and_ends_the_session(monkeypatch, bits):
    ends = session()
    with monkeypatch.context() as cheating:
        probing(cheating, bits)
        with pytest.raises(ProtocolError, match="consistency check"):
            batch(ends, [0] * ROWS)
    with pytest.raises(ProtocolError, match="has failed"):
        batch(ends, [0] * ROWS)


@pytest.mark.parametrize("byte", [0, 16 * ROWS, 16 * (ROWS + 128), 16 * (ROWS + 256) - 1, 16 * (ROWS + 256), -8])
def test_a_frame_that_is_changed_after_its_proof_is_refused(byte):
    """A changed row changes the challenge, so it is no bet on one bit of the secret."""
    receiver, sender = session()
    frame = bytearray(receiver.choose(np.zeros(ROWS, np.uint8))[0])
    frame[byte] ^= 1
    with pytest.raises(ProtocolError, match="consistency check"):
        sender.keys(ROWS, lambda: bytes(frame))


def test_a_batch_cannot_be_replayed():
    ends = session()
    frame = batch(ends, [0] * ROWS)[0]
    with pytest.raises(ProtocolError, match="consistency check"):
        ends[1].keys(ROWS, lambda: frame)


def test_the_proof_hides_the_choices():
    receiver, _ = session()
    proofs = [receiver.choose(np.zeros(64, np.uint8))[0][-8 * 128 :] for _ in range(40)]
    sums = np.frombuffer(b"".join(proofs), np.uint64).reshape(40, 128)
    assert set(sums.ravel()) == {0, 1}
    assert sums.any(axis=0).all()


def test_the_repetition_code_ignores_all_but_one_bit():
    assert code.REPETITION.encode(np.array([[0], [1], [2], [3]], np.uint64)).tolist() == [[0, 0], [2**64 - 1] * 2] * 2


@pytest.mark.parametrize("offer", [b"", bytes(32), b"\xff" * 32, bytes(33)])
def test_an_invalid_offer_is_refused(offer):
    with pytest.raises(ProtocolError):
        transfers.Sender(lambda: offer)
