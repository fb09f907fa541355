"""Each person's total of the active party's points for the passive party's buckets.

For each person, score and column there is a 1-out-of-16 transfer, made of four of 1-out-of-2 as by Naor and Pinkas
(1999). The passive party chooses by its bucket's four bits. Message x is the points for bucket x plus a fresh mask,
modulo 2¹⁰, under the XOR of one slice from each of the four keys that x's bits name. A key's pad has eight slices, and
is named by eight messages, so no slice is used twice.

The passive party adds up what it opens, which is uniform, and sends those 10 bits. The active party takes off its
masks. A *lookup* is one person's one score. Nothing that the active party does here branches on its points.
"""

import secrets
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.errors import ProtocolError
from hedgerow_common.limits import PART_BYTES
from hedgerow_common.psi.frames import Receive, Send, exactly
from hedgerow_common.psi.prg import SEED_BYTES, Stream
from hedgerow_common.runtime.kernels import kernel
from hedgerow_common.sealed import transfers
from hedgerow_common.sealed.pads import Keys
from hedgerow_common.sealed.terms import BUCKETS, TOTALS
from hedgerow_common.storage.arrays import blocks, read_only, scratch

Numbers = NDArray[np.uint16]

_BITS = 4  # of a bucket
_SLICES = 8  # of 16 bits, in a key's pad
_TABLE_BYTES = 20  # the 16 messages' low bytes, and then their top two bits, four to a byte
_BATCHES_AHEAD = 8  # which the passive party sends before it waits for their tables
_TOTALS_A_FRAME = PART_BYTES // 2


def ask(
    session: transfers.Sender,
    points: Numbers,
    people: int,
    send: Send,
    receive: Receive,
    progress: Callable[[float], None],
) -> Numbers:
    """From points as (scores, columns, 16), the totals modulo 2¹⁰ as (people, scores)."""
    scores, columns, _ = points.shape
    fresh = Stream(secrets.token_bytes(SEED_BYTES))
    totals = scratch((people * scores,), np.uint16)
    for batch in _batches(len(totals), columns):
        count = (batch.stop - batch.start) * columns
        zeros, ones = session.keys(_BITS * count, receive)
        masks = fresh.words(-(-count // 4), 1).view(np.uint16).ravel()[:count].reshape(-1, columns)
        send(_tables(read_only(points), batch.start, masks, _slices(zeros), _slices(ones)).tobytes())
        totals[batch] -= masks.sum(axis=1, dtype=np.uint16)
        progress(batch.stop / len(totals))
    for part in blocks(len(totals), _TOTALS_A_FRAME):
        masked = np.frombuffer(exactly(receive, 2 * (part.stop - part.start)), "<u2")
        if masked.max() >= TOTALS:
            raise ProtocolError("A total has more than 10 bits.")
        totals[part] += masked
    totals &= TOTALS - 1
    return totals.reshape(people, scores)


class _Awaited(NamedTuple):
    """A batch whose tables have not come yet. The arrays are (lookups, columns)."""

    lookups: slice
    buckets: NDArray[np.uint8]
    pads: Numbers  # of the chosen messages


def answer(session: transfers.Receiver, buckets: NDArray[np.uint8], scores: int, receive: Receive) -> Iterator[bytes]:
    """The frames to send. `buckets` is (columns, people), and each is under 16."""
    columns, people = buckets.shape
    totals = scratch((people * scores,), np.uint16)
    awaited: deque[_Awaited] = deque()

    def open_oldest() -> None:
        lookups, chosen, pads = awaited.popleft()
        tables = np.frombuffer(exactly(receive, _TABLE_BYTES * chosen.size), np.uint8)
        totals[lookups] = _opened_sums(tables.reshape(-1, _TABLE_BYTES), chosen, pads)

    for batch in _batches(len(totals), columns):
        chosen = np.ascontiguousarray(buckets.take(np.arange(batch.start, batch.stop) // scores, axis=1).T)
        frame, keys = session.choose(_bits_of(chosen))
        yield frame
        awaited.append(_Awaited(batch, chosen, _chosen_pads(chosen, _slices(keys))))
        if len(awaited) == _BATCHES_AHEAD:
            open_oldest()
    while awaited:
        open_oldest()
    for part in blocks(len(totals), _TOTALS_A_FRAME):
        yield totals[part].astype("<u2").tobytes()


def frames_in_answer(lookups: int, columns: int) -> int:
    return len(_batches(lookups, columns)) + len(blocks(lookups, _TOTALS_A_FRAME))


def _batches(lookups: int, columns: int) -> list[slice]:
    return blocks(lookups, transfers.MOST_A_BATCH // (_BITS * columns))


def _slices(keys: Keys) -> Numbers:
    """(tables, 4 keys, 8 slices)."""
    return keys.pads(2 * _SLICES).view(np.uint16).reshape(-1, _BITS, _SLICES)


@kernel
def _slice_for(bucket: int, bit: int) -> int:
    """Which slice of this bit's key goes into the bucket's message: the bucket's other three bits."""
    return (bucket >> (bit + 1) << bit) | (bucket & ((1 << bit) - 1))


@kernel
def _bits_of(buckets: NDArray[np.uint8]) -> NDArray[np.uint8]:
    flat = buckets.reshape(-1)
    bits = np.empty(_BITS * len(flat), np.uint8)
    for table in range(len(flat)):
        for bit in range(_BITS):
            bits[_BITS * table + bit] = flat[table] >> bit & 1
    return bits


@kernel
def _tables(points: Numbers, first_lookup: int, masks: Numbers, zeros: Numbers, ones: Numbers) -> NDArray[np.uint8]:
    lookups, columns = masks.shape
    tables = np.empty((lookups * columns, _TABLE_BYTES), np.uint8)
    for lookup in range(lookups):
        score = (first_lookup + lookup) % len(points)
        for column in range(columns):
            table = lookup * columns + column
            top_bits = 0
            for bucket in range(BUCKETS):
                message = np.int64(points[score, column, bucket]) + masks[lookup, column]
                for bit in range(_BITS):
                    if bucket >> bit & 1:
                        message ^= ones[table, bit, _slice_for(bucket, bit)]
                    else:
                        message ^= zeros[table, bit, _slice_for(bucket, bit)]
                tables[table, bucket] = message & 255
                top_bits |= (message >> 8 & 3) << 2 * bucket
            for byte in range(4):
                tables[table, BUCKETS + byte] = top_bits >> 8 * byte & 255
    return tables


@kernel
def _chosen_pads(buckets: NDArray[np.uint8], slices: Numbers) -> Numbers:
    flat = buckets.reshape(-1)
    pads = np.zeros(len(flat), np.uint16)
    for table in range(len(flat)):
        for bit in range(_BITS):
            pads[table] ^= slices[table, bit, _slice_for(flat[table], bit)]
    return pads.reshape(buckets.shape)


@kernel
def _opened_sums(tables: NDArray[np.uint8], buckets: NDArray[np.uint8], pads: Numbers) -> Numbers:
    """Modulo 2¹⁰: a wider sum would show its carries, and tell a cheat more than 10 bits."""
    lookups, columns = buckets.shape
    sums = np.empty(lookups, np.uint16)
    for lookup in range(lookups):
        total = 0
        for column in range(columns):
            table = lookup * columns + column
            bucket = np.int64(buckets[lookup, column])
            top_bits = tables[table, BUCKETS + bucket // 4] >> 2 * (bucket % 4) & 3
            total += (tables[table, bucket] | top_bits << 8) ^ pads[lookup, column]
        sums[lookup] = total & (TOTALS - 1)
    return sums
