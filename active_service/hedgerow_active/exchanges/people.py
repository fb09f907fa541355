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

Days = NDArray[np.datetime64]

NOBODY = -1
_NO_RANGE = 255


class People(NamedTuple):
    digests: Digests
    of_row: NDArray[np.int32]  # each row's position in `digests`, or NOBODY for a blank id

    def only_rows(self) -> NDArray[np.int64] | None:
        """Each person's row, if every row is a different person's."""
        if len(self.digests) != len(self.of_row):
            return None
        rows = np.empty(len(self.of_row), np.int64)
        rows[self.of_row] = np.arange(len(rows))
        return rows


def days_of(dates: pa.ChunkedArray) -> Days:
    return np.asarray(dates, "datetime64[s]").astype("datetime64[D]")


def in_request(ids: Sequence[str], rule: IdRule) -> People:
    """For a few ids, without the cost of arrays."""
    of_rows = [digest_id(one, rule) or b"" for one in ids]
    distinct = sorted(set(of_rows) - {b""}, key=digests.sort_key)
    positions = {digest: position for position, digest in enumerate(distinct)}
    of_row = np.array([positions.get(digest, NOBODY) for digest in of_rows], np.int32)
    return People(digests.from_bytes(b"".join(distinct)), of_row)


def in_table(ids: pa.ChunkedArray, rule: IdRule) -> People:
    """A sort that can spill to disk: digests are uniform, so equal ranges of them are sorted one after another."""
    parts = blocks(len(ids))
    range_count = len(parts)
    digest_of_row = scratch((len(ids), 2), np.uint64)
    range_of_row = scratch((len(ids),), np.uint8)
    for part in parts:
        digest_of_row[part], has_id = digest_ids(ids[part], rule)
        top_bits = digest_of_row[part, 0] >> np.uint64(48)
        range_of_row[part] = np.where(has_id, top_bits * np.uint64(range_count) >> np.uint64(16), _NO_RANGE)

    distinct = scratch((len(ids), 2), np.uint64)
    of_row = scratch((len(ids),), np.int32)
    of_row[:] = NOBODY
    found = 0
    for number in range(range_count):
        rows = np.concatenate([part.start + np.flatnonzero(range_of_row[part] == number) for part in parts])
        in_range, position_in_range = digests.unique(digest_of_row.take(rows, axis=0))
        distinct[found : found + len(in_range)] = in_range
        of_row[rows] = found + position_in_range
        found += len(in_range)
    return People(distinct[:found], of_row)
