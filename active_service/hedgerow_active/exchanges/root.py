"""The default exchange: one question to each partner, for every granted bucket of everyone whom it holds.

A child's split sets are the root's, restricted to the child's rows, so nothing more need be asked.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.consultation import Consultation
from hedgerow_active.exchanges.interface import Exchange, Inquiry
from hedgerow_active.exchanges.joint import JointTable
from hedgerow_active.peers.partners import Calls
from hedgerow_active.peers.questions import QuestionStream
from hedgerow_common.storage.arrays import scratch


class RootExchange(Exchange):
    reveals_labels = False
    gives_buckets = True
    joins_by_date = True

    @contextmanager
    def consult(self, inquiry: Inquiry, calls: Calls) -> Iterator[JointTable]:
        consultation = Consultation(inquiry, calls)
        table = consultation.align(_fetch_buckets)
        consultation.finish()
        calls.close()  # or the partners would see how long the trees take
        yield table


def _fetch_buckets(streams: list[QuestionStream]) -> NDArray[np.uint8]:
    of_snapshots = []
    for stream in streams:
        with closing(stream):
            of_snapshots.append(stream.all_buckets())
    if len(of_snapshots) == 1:
        return of_snapshots[0]
    columns = len(of_snapshots[0])
    places = sum(buckets.shape[1] for buckets in of_snapshots)
    return np.concatenate(of_snapshots, axis=1, out=scratch((columns, places), np.uint8))
