"""An id's digest: BLAKE2b-128 of its normalised text in UTF-8. A blank id has none, and nor has a word for one."""

import hashlib
from collections.abc import Iterator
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
from hedgerow_common.storage.arrays import blocks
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
    if text.lower() in _PLACEHOLDERS:
        return None
    return _digest(text)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=DIGEST_BYTES).digest()


@cache
def placeholder_digests() -> Digests:
    """What the words for a blank id would hash to, in every mixture of letter cases. Sorted."""
    digests = [_digest(spelling) for word in _PLACEHOLDERS for spelling in _in_every_case(word)]
    ordered, _ = unique(from_bytes(b"".join(digests)))
    return ordered


def _in_every_case(word: str) -> Iterator[str]:
    choices = [{letter, letter.upper()} for letter in word]
    return map("".join, product(*choices))


def digest_ids(ids: pa.ChunkedArray, rule: IdRule) -> tuple[Digests, NDArray[np.bool_]]:
    """`digest_id` of every row, as (rows, 2), and which rows have one. A null or blank id's digest is zero."""
    digests = np.empty((len(ids), 2), np.uint64)
    present = np.empty(len(ids), np.bool_)
    parts = blocks(len(ids), _ROWS_A_TASK)
    digested = threads()(_digest_block, rule, (ids[rows] for rows in parts))
    for rows, (block_digests, block_present) in zip(parts, digested, strict=True):
        digests[rows] = block_digests
        present[rows] = block_present
    return digests, present


def _digest_block(rule: IdRule, ids: pa.ChunkedArray) -> tuple[Digests, NDArray[np.bool_]]:
    """Kernels take the ASCII ids, and `digest_id` the others."""
    block = ids.cast(pa.large_string()).combine_chunks()
    if block.null_count:
        block = block.fill_null("")
    text, offsets = _text_and_offsets(block)
    text, offsets, is_ascii = _normalise_ascii(text, offsets, _TRIMMED, _ascii_table(rule))
    digests = hash_slices(text, offsets)
    present = _are_real(text, offsets, digests)
    digests[~present] = 0
    if not is_ascii.all():
        others = _digest_each(block.filter(~is_ascii), rule)
        digests[~is_ascii] = from_bytes(b"".join(digest or bytes(DIGEST_BYTES) for digest in others))
        present[~is_ascii] = [digest is not None for digest in others]
    return digests, present


def _text_and_offsets(ids: pa.LargeStringArray) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Id i is `text[offsets[i] : offsets[i + 1]]`."""
    _, offset_buffer, text_buffer = ids.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(ids) + 1, 8 * ids.offset)
    text = np.frombuffer(text_buffer, np.uint8)
    offsets.flags.writeable = text.flags.writeable = False  # one signature to compile, whoever made the buffers
    return text, offsets


def _are_real(text: NDArray[np.uint8], offsets: NDArray[np.int64], digests: Digests) -> NDArray[np.bool_]:
    """Which normalised ids are neither empty nor a placeholder."""
    real = offsets[1:] > offsets[:-1]
    filled = np.flatnonzero(real)
    # No placeholder begins with a digit, which spares most ids the search.
    first = text[offsets[filled]]
    words = filled[(first < ord("0")) | (first > ord("9"))]
    real[words] = find(placeholder_digests(), digests[words]) < 0
    return real


def _digest_each(ids: pa.Array, rule: IdRule) -> list[bytes | None]:
    try:
        return [digest_id(id, rule) for id in ids.to_pylist()]
    except UnicodeDecodeError:
        raise InputError("An id is not valid UTF-8. Write the id column as UTF-8 text.") from None


@cache
def _ascii_table(rule: IdRule) -> NDArray[np.uint8]:
    """What `normalise` makes of each ASCII character inside an id."""
    table = np.full(128, _DROPPED, np.uint8)
    for code in range(128):
        character = normalise(f"0{chr(code)}0", rule)[1:-1]
        if character:
            table[code] = ord(character)
    return table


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
        start = offsets[row]
        stop = offsets[row + 1]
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
