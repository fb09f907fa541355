"""The distinct people in a table, in digest order.

Partners hear only about these, so neither a file's order nor its repeated ids can reach them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hedgerow_common.psi import digests
from hedgerow_common.psi.digests import Digests
from hedgerow_common.storage.arrays import blocks, scratch
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.tables.values.ids import digest_id, digest_ids

_BLANK = 255


class People(NamedTuple):
    digests: Digests
    of_row: NDArray[np.int32]  # each row's position in `digests`, or -1 for a blank id


def in_request(ids: Sequence[str], rule: IdRule) -> People:
    each = [digest_id(one, rule) for one in ids]
    distinct = sorted(set(filter(None, each)), key=digests.sort_key)
    position = {digest: number for number, digest in enumerate(distinct)}
    return People(
        digests.from_bytes(b"".join(distinct)), np.array([position.get(d or b"", -1) for d in each], np.int32)
    )


def in_table(ids: pa.ChunkedArray, rule: IdRule) -> People:
    """A sort that can spill to disk: digests are uniform, so equal ranges of them are sorted one after another."""
    count, parts = len(ids), blocks(len(ids))
    every, ranges = scratch((count, 2), np.uint64), scratch((count,), np.uint8)
    for part in parts:
        every[part], present = digest_ids(ids[part], rule)
        ranges[part] = np.where(
            present, (every[part, 0] >> np.uint64(48)) * np.uint64(len(parts)) >> np.uint64(16), _BLANK
        )
    distinct, of_row, found = scratch((count, 2), np.uint64), scratch((count,), np.int32), 0
    of_row[:] = -1
    for number in range(len(parts)):
        rows = np.concatenate([part.start + np.flatnonzero(ranges[part] == number) for part in parts])
        these, inverse = digests.unique(every.take(rows, axis=0))
        distinct[found : found + len(these)], of_row[rows] = these, found + inverse
        found += len(these)
    return People(distinct[:found], of_row)
