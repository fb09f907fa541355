"""The default exchange: one question to each partner, for every granted bucket of everyone whom it holds.

A child's split sets are the root's, restricted to the child's rows, so nothing more need be asked.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from hedgerow_active.exchanges.consultation import Consultation, Contact, Opening
from hedgerow_active.exchanges.holding import Holding
from hedgerow_active.exchanges.interface import Exchange, Inquiry
from hedgerow_active.exchanges.joint import JointTable
from hedgerow_active.peers.partners import Calls
from hedgerow_common.storage.arrays import scratch


class RootExchange(Exchange):
    reveals_labels = False
    gives_buckets = True
    joins_by_date = True

    @contextmanager
    def consult(self, inquiry: Inquiry, calls: Calls) -> Iterator[JointTable]:
        consultation = Consultation(inquiry, calls)
        table = consultation.align(self._opening(inquiry, calls))
        consultation.finish()
        calls.close()  # or the partners would see how long the trees take
        yield table

    def _opening(self, inquiry: Inquiry, calls: Calls) -> Opening:
        return with_buckets


def with_buckets(contact: Contact, holding: Holding) -> Holding:
    of_snapshots = []
    for stream in contact.streams:
        with closing(stream):
            of_snapshots.append(stream.all_buckets())
    if len(of_snapshots) == 1:
        return replace(holding, buckets=of_snapshots[0])
    room = scratch((holding.partner.width, contact.alignment.places), np.uint8)
    return replace(holding, buckets=np.concatenate(of_snapshots, axis=1, out=room))
