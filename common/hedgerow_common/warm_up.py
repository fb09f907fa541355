"""Loads the kernels that both parties use, or compiles them the first time, before a request has to wait for that."""

from collections import deque
from functools import partial

import numpy as np
import pyarrow as pa

from hedgerow_common.psi import base_ot, kkrt
from hedgerow_common.sealed import sums, totals, transfers
from hedgerow_common.sealed.terms import BUCKETS
from hedgerow_common.storage.arrays import read_only
from hedgerow_common.tables.buckets import nodes
from hedgerow_common.tables.buckets.cuts import cut
from hedgerow_common.tables.values.columns import Kind
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.tables.values.ids import digest_ids


def warm_exchange() -> None:
    values = pa.chunked_array([[0.0]])
    buckets = cut("", Kind.NUMBER, values, 2, 1).buckets(values)
    nodes.root(buckets[None], np.arange(1), np.arange(1))

    digests, _ = digest_ids(pa.chunked_array([["0"]]), IdRule.EXACT)
    people = read_only(digests)
    frames: deque[bytes] = deque()
    answers = kkrt.answer(people, kkrt.bins_for(1), frames.popleft)
    kkrt.ask(people, 1, frames.append, lambda: next(answers))
    _warm_sealed()


def _warm_sealed() -> None:
    offerer = base_ot.Offerer()
    sender = transfers.Sender(lambda: offerer.offer)
    receiver = transfers.Receiver(offerer, lambda: sender.reply)
    frames: deque[bytes] = deque()

    answers = sums.answer(sender, np.zeros((1, 1), np.uint16), np.zeros(2, np.int32), frames.popleft)
    sums.ask(receiver, np.zeros(1, np.int8), 2, frames.append, partial(next, answers), lambda done: None)
    answers = totals.answer(receiver, np.zeros((1, 1), np.uint8), 1, frames.popleft)
    points = np.zeros((1, 1, BUCKETS), np.uint16)
    totals.ask(sender, points, 1, frames.append, partial(next, answers), lambda done: None)
