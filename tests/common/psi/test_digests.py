import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow_common.errors import ProtocolError
from hedgerow_common.psi import digests
from tests.common.psi.sets import as_tuples, random_digests


@st.composite
def arrays(draw):
    """Both sides of the small-array threshold, with repeats in either word and in the leading bits only."""
    count = draw(st.sampled_from([0, 1, 2, 7, 255, 256, 700]))
    masks = st.sampled_from([0, 3, 2**63 + 1, 0xFF << 56, 0xFFF, 2**64 - 1])
    return random_digests(count, draw(st.integers(0, 3))) & np.array([draw(masks), draw(masks)], np.uint64)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(arrays(), arrays())
def test_sorting_and_finding_agree_with_python(values, wanted):
    rows = as_tuples(values)
    assert digests.order(values).tolist() == sorted(range(len(rows)), key=rows.__getitem__)
    distinct, inverse = digests.unique(values)
    assert as_tuples(distinct) == sorted(set(rows))
    assert as_tuples(distinct[inverse]) == rows
    assert digests.is_sorted(distinct)
    assert digests.is_sorted(values) == (rows == sorted(set(rows)))
    position = {row: at for at, row in enumerate(as_tuples(distinct))}
    assert digests.find(distinct, wanted).tolist() == [position.get(row, -1) for row in as_tuples(wanted)]


def test_work_in_blocks_misses_no_boundary(monkeypatch):
    monkeypatch.setattr(digests, "_BLOCK", 300)
    ordered, _ = digests.unique(random_digests(1000))
    assert digests.find(ordered, ordered[::-1]).tolist() == list(range(999, -1, -1))
    ordered[300] = ordered[299]
    assert not digests.is_sorted(ordered)


@pytest.mark.parametrize("first_word_mask", [2**64 - 1, 0])
def test_find_does_not_copy_a_mapped_array(tmp_path, first_word_mask):
    ordered, _ = digests.unique(random_digests(100_000) & np.array([first_word_mask, 2**64 - 1], np.uint64))
    np.save(tmp_path / "ordered.npy", ordered)
    mapped = np.load(tmp_path / "ordered.npy", mmap_mode="r")
    tracemalloc.start()
    found = digests.find(mapped, ordered[[77_777, 5]])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found.tolist() == [77_777, 5]
    assert peak < 50_000


def test_the_wire_form_is_little_endian_words():
    assert digests.from_bytes(b"\x01" + bytes(7) + b"\x02" + bytes(7)).tolist() == [[1, 2]]
    with pytest.raises(ProtocolError, match="17 bytes"):
        digests.from_bytes(bytes(17))


def test_keyed_is_one_aes_block_each():
    block = digests.from_bytes(bytes.fromhex("00112233445566778899aabbccddeeff") * 2)  # FIPS 197, C.1
    assert digests.keyed(bytes(range(16)), block).tobytes().hex() == "69c4e0d86a7b0430d8cdb78070b4c55a" * 2
    assert digests.keyed(bytes(32), block[:0]).shape == (0, 2)
