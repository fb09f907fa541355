"""Which of our people a partner holds, learned without showing it the others."""

from collections import deque
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.peers.conversation import WINDOW
from hedgerow_active.peers.descriptions import token
from hedgerow_active.peers.links import Link
from hedgerow_active.peers.retries import Patience
from hedgerow_active.peers.tag_cache import store_for
from hedgerow_common.errors import StaleError
from hedgerow_common.psi import digests, kkrt, oprf
from hedgerow_common.psi.digests import Digests
from hedgerow_common.v1.split_service_pb2 import EvaluateRequest, IntersectRequest, Selection

_BATCH = 512


def by_oprf(link: Link, selection: Selection, people: Digests, patience: Patience) -> tuple[NDArray[np.bool_], str]:
    """Whether each person is held, and by which snapshot."""
    lookups: deque[oprf.Lookup] = deque()
    outputs, versions = [], set()
    starts = range(0, len(people), _BATCH)
    with link.borrow("Evaluate", patience.seconds()) as conversation:

        def finish_one() -> None:
            lookup, reply = lookups.popleft(), conversation.receive(patience.seconds())
            link.count(ids_tested=len(lookup.blinded) // oprf.ELEMENT_BYTES)
            outputs.append(lookup.finish(reply.evaluated))
            versions.add((reply.tags_version, reply.snapshot))
            patience.progress("align", len(outputs) / len(starts))

        for start in starts:
            lookups.append(oprf.Lookup(people[start : start + _BATCH]))
            conversation.send(EvaluateRequest(selection=selection, blinded=lookups[-1].blinded), patience.seconds())
            if len(lookups) == WINDOW:
                finish_one()
        while lookups:
            finish_one()
    version, snapshot = versions.pop()
    if versions:
        raise StaleError(f"{link.peer.name}'s data set changed during the request.")
    seconds = None if link.is_bulk else patience.seconds()  # the fetch has time limits of its own
    tags = store_for(link, selection).get(link, selection, version, seconds)
    return digests.find(tags, np.concatenate(outputs)) >= 0, token(snapshot)


def in_bulk(
    link: Link, selection: Selection, people: Digests, their_count: int, patience: Patience
) -> NDArray[np.bool_]:
    bins = uncounted = kkrt.bins_for(len(people))
    seconds = patience.seconds(their_count + len(people))
    with closing(link.open("Intersect")) as conversation:

        def receive() -> bytes:
            nonlocal uncounted
            frame: bytes = conversation.receive(seconds).frame
            if uncounted:
                link.count(ids_tested=uncounted)
                uncounted = 0
            return frame

        conversation.send(IntersectRequest(selection=selection, bins=bins), seconds)
        return kkrt.ask(
            people,
            their_count,
            lambda frame: conversation.send(IntersectRequest(frame=frame), seconds),
            receive,
            lambda done: patience.progress("align", done),
        )
