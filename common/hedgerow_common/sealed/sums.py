"""The sum of the active party's residuals in each of the passive party's buckets, by Gilboa's product (1999).

There is one transfer for each bit of each residual, in which the active party chooses by the bit. With z for the
person's 0/1 row over all buckets, w for the bit's weight, and P0 and P1 for the two keys' pads, all modulo 2²⁴:

    the passive party sends       D = P0 + w z - P1
    so the active party has       P0 for a 0, or P1 + D = P0 + w z for a 1
    the passive party then sends  noise - Σ P0

Added up, that is Σ residual · z + noise. Each D alone is uniform, since one of its pads is unknown.
Nothing that the active party does here branches on a bit.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.limits import PART_BYTES
from hedgerow_common.psi.frames import Receive, Send, exactly
from hedgerow_common.runtime.kernels import kernel
from hedgerow_common.sealed import transfers
from hedgerow_common.sealed.terms import RESIDUAL_WEIGHTS, SUM_BITS
from hedgerow_common.storage.arrays import blocks, read_only

_BITS = len(RESIDUAL_WEIGHTS)
_BYTES = SUM_BITS // 8  # a vector of n numbers travels as n low bytes, n middle bytes and n high bytes
_PEOPLE_A_BATCH = transfers.MOST_A_BATCH // _BITS


def ask(
    session: transfers.Receiver,
    residuals: NDArray[np.int8],
    width: int,
    send: Send,
    receive: Receive,
    progress: Callable[[float], None],
) -> NDArray[np.int32]:
    """The noisy sum in each of `width` buckets, which are those of all columns in turn. A residual is -8 to 7."""
    total = np.zeros(width, np.uint32)
    for batch in blocks(len(residuals), _PEOPLE_A_BATCH):
        bits = np.unpackbits(residuals[batch, None].view(np.uint8), axis=1, count=_BITS, bitorder="little").ravel()
        frame, keys = session.choose(bits)
        send(frame)
        for people in _frames(batch, width):
            start, stop = _BITS * people.start, _BITS * people.stop
            differences = _vectors(exactly(receive, (stop - start) * _BYTES * width), width)
            _add_chosen(total, keys.part(start, stop).pads(_BYTES * width), differences, bits[start:stop])
        progress(batch.stop / len(residuals))
    share = _vectors(exactly(receive, _BYTES * width), width)
    _add_chosen(total, np.zeros(share.shape, np.uint8), share, np.ones(1, np.uint8))
    unused_bits = 32 - SUM_BITS
    return (total << unused_bits).view(np.int32) >> unused_bits


def answer(
    session: transfers.Sender, positions: NDArray[np.uint16], noise: NDArray[np.int32], receive: Receive
) -> Iterator[bytes]:
    """The frames to send. `positions` is (people, columns): where each row has its 1s. `noise` is for each bucket."""
    width = len(noise)
    share = noise.astype(np.uint32)
    for batch in blocks(len(positions), _PEOPLE_A_BATCH):
        zeros, ones = session.keys(_BITS * (batch.stop - batch.start), receive)
        for people in _frames(batch, width):
            start, stop = _BITS * people.start, _BITS * people.stop
            pads = [keys.part(start, stop).pads(_BYTES * width) for keys in (zeros, ones)]
            yield _differences(pads[0], pads[1], read_only(positions[batch][people]), share).tobytes()
    last = np.empty(_BYTES * width, np.uint8)
    _write(share, last)
    yield last.tobytes()


def frames_in_answer(people: int, width: int) -> int:
    return sum(len(_frames(batch, width)) for batch in blocks(people, _PEOPLE_A_BATCH)) + 1


def _frames(batch: slice, width: int) -> list[slice]:
    """The people of each frame, counted from the batch's first."""
    return blocks(batch.stop - batch.start, PART_BYTES // (_BITS * _BYTES * width))


def _vectors(frame: bytes, width: int) -> NDArray[np.uint8]:
    return np.frombuffer(frame, np.uint8).reshape(-1, _BYTES * width)


@kernel
def _read(data: NDArray[np.uint8], numbers: NDArray[np.uint32]) -> None:
    width = len(numbers)
    low = data[:width]
    middle = data[width : 2 * width]
    high = data[2 * width : 3 * width]
    for index in range(width):
        numbers[index] = low[index] | middle[index] << 8 | high[index] << 16


@kernel
def _write(numbers: NDArray[np.uint32], data: NDArray[np.uint8]) -> None:
    """Only their low 24 bits: the rest would show carries."""
    width = len(numbers)
    for byte in range(_BYTES):
        plane = data[byte * width : (byte + 1) * width]
        for index in range(width):
            plane[index] = numbers[index] >> 8 * byte & 255


@kernel
def _differences(
    zeros: NDArray[np.uint8], ones: NDArray[np.uint8], positions: NDArray[np.uint16], share: NDArray[np.uint32]
) -> NDArray[np.uint8]:
    """Each transfer's D. Also takes each P0 from `share`."""
    width = len(share)
    frame = np.empty((len(zeros), _BYTES * width), np.uint8)
    first = np.empty(width, np.uint32)
    second = np.empty(width, np.uint32)
    for transfer in range(len(zeros)):
        _read(zeros[transfer], first)
        _read(ones[transfer], second)
        for index in range(width):
            share[index] -= first[index]
            first[index] -= second[index]
        for position in positions[transfer // _BITS]:
            first[position] += RESIDUAL_WEIGHTS[transfer % _BITS]
        _write(first, frame[transfer])
    return frame


@kernel
def _add_chosen(
    total: NDArray[np.uint32], pads: NDArray[np.uint8], differences: NDArray[np.uint8], bits: NDArray[np.uint8]
) -> None:
    pad = np.empty(len(total), np.uint32)
    difference = np.empty(len(total), np.uint32)
    for transfer in range(len(bits)):
        _read(pads[transfer], pad)
        _read(differences[transfer], difference)
        bit = np.uint32(bits[transfer])
        for index in range(len(total)):
            total[index] += pad[index] + bit * difference[index]
