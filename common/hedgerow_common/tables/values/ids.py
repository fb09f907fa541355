"""An id's digest: BLAKE2b-128 of its normalised text in UTF-8. A blank id has none, and nor has a word for one."""

import hashlib
from functools import cache
from itertools import product

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hedgerow_common.errors import InputError
from hedgerow_common.psi.blake2b import hash_slices
from hedgerow_common.psi.digests import DIGEST_BYTES, Digests, find, from_bytes, unique
from hedgerow_common.runtime.kernels import kernel
from hedgerow_common.runtime.runner import threads
from hedgerow_common.tables.values.id_rules import IdRule, normalise
from hedgerow_common.tables.values.numbers import MISSING

_ROWS_A_TASK = 1 << 16
_DROPPED = 255
_TRIMMED = np.array([not normalise(chr(code), IdRule.EXACT) for code in range(128)])
# Two rows that both say NULL are not the same person.
_PLACEHOLDERS = MISSING | {"unknown", "missing", "nil", "undefined", "(null)", "(blank)", "#ref!", "#value!"}


def digest_id(id: str, rule: IdRule) -> bytes | None:
    """None if the id is blank once normalised."""
    text = normalise(id, rule)
    return None if text.lower() in _PLACEHOLDERS else _digest(text)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=DIGEST_BYTES).digest()


@cache
def placeholder_digests() -> Digests:
    """What the words for a blank id would hash to, in every mixture of letter cases. Sorted."""
    cases = (product(*({letter, letter.upper()} for letter in word)) for word in _PLACEHOLDERS)
    return unique(from_bytes(b"".join(_digest("".join(letters)) for case in cases for letters in case)))[0]


def digest_ids(ids: pa.ChunkedArray, rule: IdRule) -> tuple[Digests, NDArray[np.bool_]]:
    """`digest_id` of every row, and which rows have one. A null or blank id's digest is zero."""
    digests, present = np.empty((len(ids), 2), np.uint64), np.empty(len(ids), np.bool_)
    starts = range(0, len(ids), _ROWS_A_TASK)
    blocks = threads()(_digest_block, rule, (ids.slice(start, _ROWS_A_TASK) for start in starts))
    for start, block in zip(starts, blocks, strict=True):
        digests[start : start + _ROWS_A_TASK], present[start : start + _ROWS_A_TASK] = block
    return digests, present


def _digest_block(rule: IdRule, ids: pa.ChunkedArray) -> tuple[Digests, NDArray[np.bool_]]:
    block = ids.cast(pa.large_string()).combine_chunks()
    if block.null_count:
        block = block.fill_null("")
    _, offset_buffer, text_buffer = block.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(block) + 1, 8 * block.offset)
    text = np.frombuffer(text_buffer, np.uint8)
    offsets.flags.writeable = text.flags.writeable = False  # one signature to compile, whoever made the buffers
    text, offsets, is_ascii = _normalise_ascii(text, offsets, _TRIMMED, _ascii_table(rule))
    digests, present = hash_slices(text, offsets), offsets[1:] > offsets[:-1]
    # No placeholder begins with a digit, which spares most ids the search.
    filled = np.flatnonzero(present)
    first = text[offsets[filled]]
    words = filled[(first < ord("0")) | (first > ord("9"))]
    present[words] = find(placeholder_digests(), digests[words]) < 0
    digests[~present] = 0
    if not is_ascii.all():
        try:
            others = [digest_id(id, rule) for id in block.filter(~is_ascii).to_pylist()]
        except UnicodeDecodeError:
            raise InputError("An id is not valid UTF-8. Write the id column as UTF-8 text.") from None
        digests[~is_ascii] = from_bytes(b"".join(digest or bytes(DIGEST_BYTES) for digest in others))
        present[~is_ascii] = [digest is not None for digest in others]
    return digests, present


@cache
def _ascii_table(rule: IdRule) -> NDArray[np.uint8]:
    """What `normalise` makes of each ASCII character inside an id."""
    inner = (normalise(f"0{chr(code)}0", rule)[1:-1] for code in range(128))
    return np.array([ord(character) if character else _DROPPED for character in inner], np.uint8)


@kernel
def _normalise_ascii(
    text: NDArray[np.uint8], offsets: NDArray[np.int64], trimmed: NDArray[np.bool_], table: NDArray[np.uint8]
) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.bool_]]:
    """The normalised text, its offsets, and which ids were ASCII. The others come out empty."""
    out = np.empty(offsets[-1] - offsets[0], np.uint8)
    out_offsets = np.zeros(len(offsets), np.int64)
    is_ascii = np.empty(len(offsets) - 1, np.bool_)
    size = 0
    for row in range(len(is_ascii)):
        start, stop = offsets[row], offsets[row + 1]
        bits = 0
        for at in range(start, stop):
            bits |= text[at]
        is_ascii[row] = bits < 128
        if is_ascii[row]:
            while start < stop and trimmed[text[start]]:
                start += 1
            while start < stop and trimmed[text[stop - 1]]:
                stop -= 1
            for at in range(start, stop):
                out[size] = table[text[at]]
                size += out[size] != _DROPPED
        out_offsets[row + 1] = size
    return out, out_offsets, is_ascii
