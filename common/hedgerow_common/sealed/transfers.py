"""A session of random 1-out-of-2 oblivious transfers: the sender gets two keys, and the receiver the one it chose.

    receiver                                   sender
    base OT offer                       ->
                                        <-     128 base OT replies
    a batch's rows, and their proof     ->     (as often as needed)

A batch takes one message, because its challenge is a hash of its rows (Fiat and Shamir). A receiver could try for a
lucky hash, so there are 128 checks where the intersection, whose challenge is the sender's, has 64.

A session belongs to one stream. It is never stored or resumed, so a retry has new secrets.
"""

import hashlib

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.errors import ProtocolError
from hedgerow_common.psi import base_ot, code, extension
from hedgerow_common.psi.frames import Receive, exactly
from hedgerow_common.psi.prg import SEED_BYTES, Words
from hedgerow_common.psi.sodium import ELEMENT_BYTES
from hedgerow_common.runtime.kernels import kernel
from hedgerow_common.sealed.pads import Keys, Permutation

EXTENSION = extension.Parameters(code.REPETITION, checks=128)
MOST_A_BATCH = EXTENSION.rows_a_frame - EXTENSION.checks
OFFER_BYTES = ELEMENT_BYTES
REPLY_BYTES = code.REPETITION.bits * ELEMENT_BYTES


class _Transcript:
    """What both ends derive from the base OTs' messages, and from how many transfers there have been."""

    def __init__(self, offer: bytes, reply: bytes) -> None:
        self._name = hashlib.sha256(b"hedgerow transfers" + offer + reply).digest()
        self.permutation = Permutation(self._name[:SEED_BYTES])
        self._transfers = 0

    def begin_batch(self, count: int) -> int:
        """Gives the number of its first transfer."""
        first = self._transfers
        self._transfers += count
        return first

    def challenge(self, first: int, corrections: bytes) -> bytes:
        hashed = hashlib.sha256(self._name + first.to_bytes(8))
        hashed.update(corrections)
        return hashed.digest()[:SEED_BYTES]


class Receiver:
    """`offerer.offer` has been sent, and `receive` gives the reply."""

    def __init__(self, offerer: base_ot.Offerer, receive: Receive) -> None:
        reply = exactly(receive, REPLY_BYTES)
        self._zeros, self._ones = map(extension.streams, offerer.seeds(reply))
        self._transcript = _Transcript(offerer.offer, reply)

    def choose(self, choices: NDArray[np.uint8]) -> tuple[bytes, Keys]:
        """For up to MOST_A_BATCH bits: the frame to send, and the chosen keys."""
        messages = np.zeros((_whole_words(len(choices)), 1), np.uint64)
        messages[: len(choices), 0] = choices
        batch = extension.Receiver(EXTENSION, self._zeros, self._ones, messages)
        (corrections,) = batch.corrections()
        first = self._transcript.begin_batch(len(choices))
        proof = batch.prove(self._transcript.challenge(first, corrections))
        return corrections + proof, Keys(batch.rows[: len(choices)], first, self._transcript.permutation)


class Sender:
    """`receive` gives the offer. `reply` is then to be sent."""

    def __init__(self, receive: Receive) -> None:
        offer = exactly(receive, OFFER_BYTES)
        self._secret, choices = extension.new_secret(code.REPETITION)
        chooser = base_ot.Chooser(offer, choices)
        self.reply = chooser.reply
        self._streams = extension.streams(chooser.seeds())
        self._transcript = _Transcript(offer, self.reply)
        self._is_sound = True

    def keys(self, count: int, receive: Receive) -> tuple[Keys, Keys]:
        """The keys for choice 0 and for choice 1, of the next batch. After a failure the session gives no more."""
        if not self._is_sound:
            raise ProtocolError("This session of transfers has failed.")
        self._is_sound = False
        size = (_whole_words(count) + EXTENSION.checks) * code.REPETITION.row_bytes
        frame = exactly(receive, size + EXTENSION.proof_bytes)
        corrections = frame[:size]
        batch = extension.Sender(EXTENSION, self._secret, self._streams)
        batch.correct(corrections)
        first = self._transcript.begin_batch(count)
        batch.verify(batch.predict(self._transcript.challenge(first, corrections)), frame[size:])
        self._is_sound = True

        zeros = batch.rows[:count]
        ones = _plus(zeros, self._secret)
        return Keys(zeros, first, self._transcript.permutation), Keys(ones, first, self._transcript.permutation)


def _whole_words(count: int) -> int:
    return -(-count // 64) * 64


@kernel
def _plus(rows: Words, secret: Words) -> Words:
    summed = np.empty_like(rows)
    for row in range(len(rows)):
        summed[row, 0] = rows[row, 0] ^ secret[0]
        summed[row, 1] = rows[row, 1] ^ secret[1]
    return summed
