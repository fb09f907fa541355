"""The 1-out-of-N OT extension of Orrù, Orsini and Scholl (2017): KKRT's, with a linear code and a check.

The receiver has a message w_i for each row. The sender has a secret s, as long as a codeword. With + for XOR:

    T0, T1   matrices whose column j is the stream of base OT j's seed 0 or 1; t_i is row i of T0
    u_i = T0_i + T1_i + C(w_i)         sent by the receiver
    q_i = Ts_i + (u_i & s)             which is t_i + (C(w_i) & s)

So q_i + (C(w) & s) is t_i for w = w_i, and for any other w hides behind as many bits of s as the code's distance.

That holds only if each u_i is built on a codeword. So once every row is fixed, a challenge draws random
subsets of them. For each the receiver sends the sums t and w, and the sender checks q = t + (C(w) & s).
Subset l also has masking row l, whose message is random and used nowhere else, so w says nothing.
"""

import hmac
import secrets
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hedgerow_common.errors import ProtocolError
from hedgerow_common.psi import prg
from hedgerow_common.psi.bit_matrix import combine, transpose
from hedgerow_common.psi.code import Code
from hedgerow_common.psi.prg import Stream, Words
from hedgerow_common.runtime.kernels import kernel

_FRAME_BYTES = 1 << 20
_ROWS_A_SUM = 1 << 18


@dataclass(frozen=True)
class Parameters:
    code: Code
    checks: int  # a multiple of 64; and as many masking rows, after the others

    @property
    def rows_a_frame(self) -> int:
        return _FRAME_BYTES // self.code.row_bytes

    @property
    def proof_bytes(self) -> int:
        return self.checks * (self.code.row_bytes + 8 * len(self.code.message_mask))


class Receiver:
    """Of one batch of rows, which are a multiple of 64. A later batch may go on with the same streams."""

    def __init__(self, parameters: Parameters, zeros: list[Stream], ones: list[Stream], messages: Words) -> None:
        self._parameters = parameters
        self._zeros = zeros
        self._ones = ones
        width = messages.shape[1]
        masks = np.frombuffer(secrets.token_bytes(8 * width * parameters.checks), np.uint64).reshape(-1, width)
        self._messages = np.concatenate([messages, masks])
        self._messages &= np.array(parameters.code.message_mask, np.uint64)
        self.rows = np.empty((len(self._messages), parameters.code.words), np.uint64)  # t

    def corrections(self) -> Iterator[bytes]:
        """The rows u, a frame at a time."""
        step = self._parameters.rows_a_frame
        for start in range(0, len(self.rows), step):
            frame = self._parameters.code.encode(self._messages[start : start + step])
            rows = _next_rows(self._zeros, len(frame))
            self.rows[start : start + step] = rows
            frame ^= rows
            frame ^= _next_rows(self._ones, len(frame))
            yield frame.tobytes()

    def prove(self, challenge: bytes) -> bytes:
        checks = self._parameters.checks
        return _sums(self.rows, challenge, checks).tobytes() + _sums(self._messages, challenge, checks).tobytes()


class Sender:
    """Of one batch. After a failed check its secret must never be used again: the failure tells something of it."""

    def __init__(self, parameters: Parameters, secret: Words, streams: list[Stream]) -> None:
        self._parameters = parameters
        self.secret = secret  # s
        self._streams = streams
        self.rows = np.empty((0, parameters.code.words), np.uint64)  # q

    def correct(self, frame: bytes) -> None:
        """Take the next rows u. Memory grows only with the rows that have arrived."""
        words = self._parameters.code.words
        corrections = np.frombuffer(frame, np.uint64).reshape(-1, words)
        start = len(self.rows)
        self.rows.resize((start + len(corrections), words), refcheck=False)  # no view of it is alive
        _correct(_next_rows(self._streams, len(corrections)), corrections, self.secret, self.rows[start:])

    def predict(self, challenge: bytes) -> Words:
        """The sums q, which can be computed while the receiver computes its proof."""
        return _sums(self.rows, challenge, self._parameters.checks)

    def verify(self, sums: Words, proof: bytes) -> None:
        rows = proof[: sums.nbytes]
        messages = np.frombuffer(proof[sums.nbytes :], np.uint64).reshape(len(sums), -1).copy()
        expected = sums ^ (self._parameters.code.encode(messages) & self.secret)
        if not hmac.compare_digest(expected.tobytes(), rows):
            raise ProtocolError("An oblivious transfer failed its consistency check: a row was not a codeword.")


def new_secret(code: Code) -> tuple[Words, list[int]]:
    """A sender's s, and its bits, which are the choices for the base OTs."""
    secret = np.frombuffer(secrets.token_bytes(code.row_bytes), np.uint64)
    return secret, np.unpackbits(secret.view(np.uint8), bitorder="little").tolist()


def streams(seeds: list[bytes]) -> list[Stream]:
    return [Stream(seed) for seed in seeds]


def _next_rows(columns: list[Stream], count: int) -> Words:
    rows: Words = transpose(prg.read(columns, count // 64))
    return rows


@kernel
def _correct(chosen: Words, corrections: Words, secret: Words, rows: Words) -> None:
    for row in range(len(rows)):
        for word in range(len(secret)):
            rows[row, word] = chosen[row, word] ^ (corrections[row, word] & secret[word])


def _sums(rows: Words, challenge: bytes, checks: int) -> Words:
    """The sum of each subset that the challenge draws, with its masking row: (checks, words of a row)."""
    selectors = Stream(challenge)
    sums = rows[-checks:].copy()
    checked = rows[:-checks]
    for first in range(0, checks, 64):
        for start in range(0, len(checked), _ROWS_A_SUM):
            block = checked[start : start + _ROWS_A_SUM]
            sums[first : first + 64] ^= combine(block, selectors.words(len(block), 1).ravel())
    return sums
