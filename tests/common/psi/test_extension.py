import random

import numpy as np
import pytest

from hedgerow_common.psi import base_ot, bit_matrix, code, extension, prg
from hedgerow_common.psi.kkrt import EXTENSION
from tests.common.psi.sets import random_digests


def bits(words):
    return np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")


def seeds(seed):
    draw = random.Random(seed).randbytes
    return extension.streams([draw(16) for _ in range(512)])


def test_base_ots_give_the_chosen_seed_only():
    offerer, choices = base_ot.Offerer(), [0, 1, 1, 0]
    chooser = base_ot.Chooser(offerer.offer, choices)
    offered = offerer.seeds(chooser.reply)
    assert chooser.seeds() == [offered[choice][index] for index, choice in enumerate(choices)]
    assert len({*offered[0], *offered[1]}) == 8


def test_a_chooser_cannot_make_seeds_repeat():
    offerer = base_ot.Offerer()
    zeros, ones = offerer.seeds(offerer.offer * 4)
    assert len({*zeros, *ones}) == 8


def test_a_stream_goes_on_between_reads():
    stream = prg.Stream(bytes(16))
    assert (np.vstack([stream.words(3, 1), stream.words(6, 1)]) == prg.Stream(bytes(16)).words(9, 1)).all()


@pytest.mark.parametrize("width", [1, 3, 37])
def test_transpose(width):
    matrix = random_digests(256 * width).reshape(512, width)
    assert (bits(bit_matrix.transpose(matrix.copy())) == bits(matrix).T).all()


def test_combine():
    rows, selectors = random_digests(1200).reshape(300, 8), random_digests(150, seed=1).reshape(300, 1)
    expected = bits(selectors).T.astype(int) @ bits(rows) % 2
    assert (bits(bit_matrix.combine(rows, selectors.ravel())) == expected).all()


def test_rows_are_correlated_as_the_paper_says_and_never_repeat(monkeypatch):
    monkeypatch.setattr(extension, "_ROWS_A_SUM", 5000)
    secret, messages = random_digests(4).ravel(), random_digests(1).repeat(2 * EXTENSION.rows_a_frame, axis=0)
    offered = seeds(0), seeds(1)
    receiver = extension.Receiver(EXTENSION, seeds(0), seeds(1), messages)
    sender = extension.Sender(
        EXTENSION, secret, [offered[bit][index] for index, bit in enumerate(bits(secret[None])[0])]
    )
    frames = list(receiver.corrections())
    for frame in frames:
        sender.correct(frame)
    assert ((sender.rows ^ receiver.rows)[: len(messages)] == code.encode(messages) & secret).all()
    for words in (receiver.rows.ravel(), np.frombuffer(b"".join(frames), np.uint64)):
        assert len(np.unique(words)) == len(words)
    sender.verify(sender.predict(bytes(16)), receiver.prove(bytes(16)))


def test_masking_rows_hide_the_messages_from_any_challenge():
    def message_sums():
        receiver = extension.Receiver(EXTENSION, seeds(0), seeds(1), np.zeros((64, 2), np.uint64))
        list(receiver.corrections())
        return np.frombuffer(receiver.prove(bytes(16))[64 * 64 :], np.uint64).reshape(64, 2)

    first, second = message_sums(), message_sums()
    assert len({*first[:, 0], *second[:, 0]}) == 128
    assert bits(first).any(axis=0).tolist() == [True] * 76 + [False] * 52
