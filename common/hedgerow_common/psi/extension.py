"""The 1-out-of-N OT extension of Orrù, Orsini and Scholl (2017): KKRT's, with a linear code and a check.

The receiver has a message w_i for each row. The sender has a secret s of 512 bits. With + for XOR:

    T0, T1   matrices whose column j is the stream of base OT j's seed 0 or 1; t_i is row i of T0
    u_i = T0_i + T1_i + C(w_i)         sent by the receiver
    q_i = Ts_i + (u_i & s)             which is t_i + (C(w_i) & s)

So q_i + (C(w) & s) is t_i for w = w_i, and for any other w hides behind at least 172 bits of s.

That holds only if each u_i is built on a codeword. So the sender, once it has every row, draws 64 random
subsets of them. For each the receiver sends the sums t and w, and the sender checks q = t + (C(w) & s).
Subset l also has masking row l, whose message is random and used nowhere else, so w says nothing.
"""

import hmac
import secrets
from collections.abc import Iterator

import numpy as np

from hedgerow_common.errors import ProtocolError
from hedgerow_common.psi import code, prg
from hedgerow_common.psi.bit_matrix import combine, transpose
from hedgerow_common.psi.prg import Stream, Words

CHECKS = 64  # and as many masking rows, after the others
ROW_BYTES = code.BITS // 8
PROOF_BYTES = CHECKS * (ROW_BYTES + 16)
ROWS_A_FRAME = 1 << 14

_MESSAGE_MASK = np.array([2**64 - 1, 2 ** (code.MESSAGE_BITS - 64) - 1], np.uint64)
_ROWS_A_SUM = 1 << 18


class Receiver:
    def __init__(self, zeros: list[bytes], ones: list[bytes], messages: Words) -> None:
        self._zeros = [Stream(seed) for seed in zeros]
        self._ones = [Stream(seed) for seed in ones]
        masks = np.frombuffer(secrets.token_bytes(16 * CHECKS), np.uint64).reshape(CHECKS, 2)
        self._messages = np.concatenate([messages, masks])
        self._messages &= _MESSAGE_MASK
        self.rows = np.empty((len(self._messages), code.WORDS), np.uint64)  # t

    def corrections(self) -> Iterator[bytes]:
        """The rows u, a frame at a time."""
        for start in range(0, len(self.rows), ROWS_A_FRAME):
            frame = code.encode(self._messages[start : start + ROWS_A_FRAME])
            rows = _next_rows(self._zeros, len(frame))
            self.rows[start : start + ROWS_A_FRAME] = rows
            frame ^= rows
            frame ^= _next_rows(self._ones, len(frame))
            yield frame.tobytes()

    def prove(self, challenge: bytes) -> bytes:
        return _sums(self.rows, challenge).tobytes() + _sums(self._messages, challenge).tobytes()


class Sender:
    def __init__(self, secret: Words, seeds: list[bytes]) -> None:
        self.secret = secret  # s
        self._streams = [Stream(seed) for seed in seeds]
        self.rows = np.empty((0, code.WORDS), np.uint64)  # q

    def correct(self, frame: bytes) -> None:
        """Take the next rows u. Memory grows only with the rows that have arrived."""
        corrections = np.frombuffer(frame, np.uint64).reshape(-1, code.WORDS)
        start = len(self.rows)
        self.rows.resize((start + len(corrections), code.WORDS), refcheck=False)  # no view of it is alive
        np.bitwise_xor(_next_rows(self._streams, len(corrections)), corrections & self.secret, out=self.rows[start:])

    def predict(self, challenge: bytes) -> Words:
        """The sums q, which can be computed while the receiver computes its proof."""
        return _sums(self.rows, challenge)

    def verify(self, sums: Words, proof: bytes) -> None:
        rows = proof[: CHECKS * ROW_BYTES]
        messages = proof[CHECKS * ROW_BYTES :]
        codewords = code.encode(np.frombuffer(messages, np.uint64).reshape(CHECKS, 2).copy())
        expected = sums ^ (codewords & self.secret)
        if not hmac.compare_digest(expected.tobytes(), rows):
            raise ProtocolError("The intersection failed its consistency check: a row was not a codeword.")


def _next_rows(columns: list[Stream], count: int) -> Words:
    rows: Words = transpose(prg.read(columns, count // 64))
    return rows


def _sums(rows: Words, challenge: bytes) -> Words:
    """The sum of each subset that the challenge draws, with its masking row: (CHECKS, words of a row)."""
    selectors = Stream(challenge)
    sums = rows[-CHECKS:].copy()
    checked = rows[:-CHECKS]
    for start in range(0, len(checked), _ROWS_A_SUM):
        block = checked[start : start + _ROWS_A_SUM]
        sums ^= combine(block, selectors.words(len(block), 1).ravel())
    return sums
