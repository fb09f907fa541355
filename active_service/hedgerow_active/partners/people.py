"""The distinct people in a table, in digest order.

Partners hear only about these, so neither a file's order nor its repeated ids can reach them.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hedgerow_common import digests
from hedgerow_common.digests import Digests
from hedgerow_common.id_rules import IdRule
from hedgerow_common.ids import digest_id, digest_ids


class People:
    """`of_row` is each row's position in `digests`, or -1 for a blank id."""

    def __init__(self, ids: pa.ChunkedArray | Sequence[str], rule: IdRule) -> None:
        self.digests: Digests
        self.of_row: NDArray[np.int32]
        if isinstance(ids, Sequence):
            each = [digest_id(one, rule) for one in ids]
            present = np.array([digest is not None for digest in each])
            named = digests.from_bytes(b"".join(filter(None, each)))
        else:
            named, present = digest_ids(ids, rule)
            named = named if present.all() else named[present]
        self.digests, inverse = digests.unique(named)
        self.of_row = np.full(len(present), -1, np.int32)
        self.of_row[present] = inverse
