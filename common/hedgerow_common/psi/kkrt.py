"""The bulk intersection of Kolesnikov, Kumaresan, Rosulek and Trieu (2016). Only the active party learns the result.

    active (receiver)                              passive (sender)
    bins, base OT offer                     ->
                                            <-     count, 512 base OT replies
    hash seed; a row for each bin, masks    ->
                                            <-     challenge
    proof                                   ->
                                            <-     three tags for each id, the ids in a secret order

Every frame's length follows from the two counts. Every secret is drawn afresh in each call.
"""

import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.errors import ProtocolError
from hedgerow_common.psi import base_ot, bin_tags, code, cuckoo, extension
from hedgerow_common.psi.cuckoo import bins_for
from hedgerow_common.psi.digests import Digests, keyed, unique
from hedgerow_common.psi.frames import Receive, Send, exactly
from hedgerow_common.psi.prg import SEED_BYTES, Stream, Words
from hedgerow_common.psi.shuffle import shuffled
from hedgerow_common.psi.sodium import ELEMENT_BYTES
from hedgerow_common.runtime.runner import threads

__all__ = ["answer", "ask", "bins_for", "frames_in_answer"]

EXTENSION = extension.Parameters(code.BCH, checks=64)

_COUNT_BYTES = 8
_IDS_A_FRAME = 1 << 14


@dataclass(frozen=True)
class Hashing:
    """The public hash functions of one run. The active party picks them, so a sender cannot make insertion fail."""

    seed: bytes  # two AES keys
    bins: int

    def candidates(self, digests: Digests) -> NDArray[np.uint32]:
        chosen: NDArray[np.uint32] = cuckoo.candidates(keyed(self.seed[:SEED_BYTES], digests), self.bins)
        return chosen

    def messages(self, digests: Digests) -> Words:
        return keyed(self.seed[SEED_BYTES:], digests).copy()


@dataclass(frozen=True)
class Placement:
    hashing: Hashing
    bins: NDArray[np.uint32]  # of each id
    indexes: NDArray[np.uint8]  # which hash function put it there


@dataclass(frozen=True)
class _Tagging:
    """What the sender's tags are made from."""

    digests: Digests
    hashing: Hashing
    sender: extension.Sender
    width: int


def ask(
    digests: Digests,
    their_count: int,
    send: Send,
    receive: Receive,
    progress: Callable[[float], None] = lambda share: None,
) -> NDArray[np.bool_]:
    """Which of `digests` the other side holds. It must have been told `bins_for(len(digests))`."""
    bins = bins_for(len(digests))
    work = bins + 2 * their_count
    offerer = base_ot.Offerer()
    send(bins.to_bytes(_COUNT_BYTES) + offerer.offer)
    ids, inverse = unique(digests)
    placement = _place(ids, bins)
    reply = _after_count(receive, their_count, code.BITS * ELEMENT_BYTES)

    send(placement.hashing.seed)
    zeros, ones = map(extension.streams, offerer.seeds(reply))
    receiver = extension.Receiver(EXTENSION, zeros, ones, _messages(ids, placement))
    for number, frame in enumerate(receiver.corrections()):
        send(frame)
        progress(number * EXTENSION.rows_a_frame / work)
    send(receiver.prove(exactly(receive, SEED_BYTES)))

    width = bin_tags.tag_bytes(bins, their_count)
    own = _own_tags(ids, placement, receiver.rows, width)
    del receiver
    matcher = bin_tags.Matcher(own)
    for start in range(0, their_count, _IDS_A_FRAME):
        matcher.mark(exactly(receive, min(_IDS_A_FRAME, their_count - start) * cuckoo.HASHES * width))
        progress((bins + 2 * start) / work)
    progress(1.0)
    return matcher.found[inverse]


def answer(digests: Digests, bins: int, receive: Receive) -> Iterator[bytes]:
    """The frames to send. `digests` are distinct. The other side can test one id for each bin."""
    if not bins_for(0) <= bins < 2**31 or bins % cuckoo.BIN_MULTIPLE:
        raise ProtocolError(f"No count of ids needs {bins} bins.")
    offer = _after_count(receive, bins, ELEMENT_BYTES)
    secret, choices = extension.new_secret(code.BCH)
    chooser = base_ot.Chooser(offer, choices)
    yield len(digests).to_bytes(_COUNT_BYTES) + chooser.reply

    sender = extension.Sender(EXTENSION, secret, extension.streams(chooser.seeds()))
    hashing = Hashing(exactly(receive, 2 * SEED_BYTES), bins)
    rows = bins + EXTENSION.checks
    for start in range(0, rows, EXTENSION.rows_a_frame):
        sender.correct(exactly(receive, min(EXTENSION.rows_a_frame, rows - start) * code.BCH.row_bytes))
    challenge = secrets.token_bytes(SEED_BYTES)
    yield challenge

    sender.verify(sender.predict(challenge), exactly(receive, EXTENSION.proof_bytes))
    # In sorted order, a match's position would tell which digests lie, or do not lie, around it.
    order = shuffled(len(digests), _IDS_A_FRAME, secrets.token_bytes(SEED_BYTES))
    width = bin_tags.tag_bytes(bins, len(digests))
    yield from threads()(_tag_frame, _Tagging(np.asarray(digests), hashing, sender, width), order)


def frames_in_answer(count: int) -> int:
    """For a sender with so many ids."""
    return 2 + len(range(0, count, _IDS_A_FRAME))


def _place(ids: Digests, bins: int) -> Placement:
    while True:  # a failed seed is never sent, and no id is dropped
        hashing = Hashing(secrets.token_bytes(2 * SEED_BYTES), bins)
        placed = cuckoo.place(hashing.candidates(ids), bins)
        if placed is not None:
            return Placement(hashing, *placed)


def _messages(ids: Digests, placement: Placement) -> Words:
    """A message for every bin: a random one where it is empty."""
    messages = Stream(secrets.token_bytes(SEED_BYTES)).words(placement.hashing.bins, 2)
    # As one item of 16 bytes, a row is copied in one step.
    messages.view("V16")[placement.bins, 0] = placement.hashing.messages(ids).view("V16")[:, 0]
    return messages


def _own_tags(ids: Digests, placement: Placement, rows: Words, width: int) -> bin_tags.Tags:
    tags = np.empty((len(ids), width), np.uint8)

    def fill(_: None, start: int) -> None:
        part = slice(start, start + _IDS_A_FRAME)
        bins = placement.bins[part]
        tags[part] = bin_tags.compute(rows.take(bins, axis=0), ids[part].copy(), bins, placement.indexes[part], width)

    list(threads()(fill, None, range(0, len(ids), _IDS_A_FRAME)))
    return tags


def _tag_frame(run: _Tagging, chosen: NDArray[np.uint32]) -> bytes:
    """Some ids' tags under the first hash function, then under the second and the third."""
    ids = run.digests.take(chosen, axis=0)
    offsets = code.encode(run.hashing.messages(ids))
    offsets &= run.sender.secret
    parts = []
    for index, bins in enumerate(run.hashing.candidates(ids).T.copy()):
        rows = run.sender.rows.take(bins, axis=0)
        rows ^= offsets
        indexes = np.full(len(ids), index, np.uint8)
        parts.append(bin_tags.compute(rows, ids, bins, indexes, run.width).tobytes())
    return b"".join(parts)


def _after_count(receive: Receive, count: int, size: int) -> bytes:
    frame = exactly(receive, _COUNT_BYTES + size)
    claimed = int.from_bytes(frame[:_COUNT_BYTES])
    if claimed != count:
        raise ProtocolError(f"The intersection began with a count of {claimed}, where {count} was agreed.")
    return frame[_COUNT_BYTES:]
