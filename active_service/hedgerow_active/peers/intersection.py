"""Our side of the two protocols that tell which of our people a partner holds, without showing it the others."""

from collections import deque
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.peers.conversation import WINDOW
from hedgerow_active.peers.descriptions import check_token
from hedgerow_active.peers.links import Link
from hedgerow_active.peers.retries import RetryPolicy
from hedgerow_active.peers.tag_cache import TagList
from hedgerow_common.errors import StaleError
from hedgerow_common.psi import digests, kkrt, oprf
from hedgerow_common.psi.digests import Digests
from hedgerow_common.v1.split_service_pb2 import EvaluateRequest, IntersectRequest, Selection

_BATCH = 512


class Membership(NamedTuple):
    is_held: NDArray[np.bool_]  # for each person who was asked about
    snapshot: str  # the one that answered


def by_oprf(link: Link, selection: Selection, people: Digests, tags: TagList, retries: RetryPolicy) -> Membership:
    """The partner turns each blinded id into its tag, which we look up in the tags of all its people."""
    awaited: deque[oprf.Lookup] = deque()
    our_tags = []
    answered_from = set()
    starts = range(0, len(people), _BATCH)
    with link.borrow("Evaluate", retries.seconds()) as conversation:

        def finish_oldest() -> None:
            lookup = awaited.popleft()
            reply = conversation.receive(retries.seconds())
            link.count(ids_tested=len(lookup.blinded) // oprf.ELEMENT_BYTES)
            our_tags.append(lookup.finish(reply.evaluated))
            answered_from.add((reply.tags_version, reply.snapshot))
            retries.progress("align", len(our_tags) / len(starts))

        for start in starts:
            lookup = oprf.Lookup(people[start : start + _BATCH])
            awaited.append(lookup)
            conversation.send(EvaluateRequest(selection=selection, blinded=lookup.blinded), retries.seconds())
            if len(awaited) == WINDOW:
                finish_oldest()
        while awaited:
            finish_oldest()

    if len(answered_from) > 1:
        raise StaleError(f"{link.peer.name}'s data set changed during the request.")
    tags_version, snapshot = answered_from.pop()
    seconds = None if link.is_bulk else retries.seconds()  # the fetch has time limits of its own
    their_tags = tags.get(link.peer.name, selection, tags_version, seconds)
    return Membership(digests.find(their_tags, np.concatenate(our_tags)) >= 0, check_token(snapshot))


def in_bulk(
    link: Link, selection: Selection, people: Digests, their_count: int, retries: RetryPolicy
) -> NDArray[np.bool_]:
    """Whether each person is held, by KKRT's protocol. The partner charges for its bins, once it has answered."""
    bins = kkrt.bins_for(len(people))
    seconds = retries.seconds(their_count + len(people))
    is_counted = False
    with closing(link.open("Intersect")) as conversation:

        def send(frame: bytes) -> None:
            conversation.send(IntersectRequest(frame=frame), seconds)

        def receive() -> bytes:
            nonlocal is_counted
            frame: bytes = conversation.receive(seconds).frame
            if not is_counted:
                link.count(ids_tested=bins)
                is_counted = True
            return frame

        conversation.send(IntersectRequest(selection=selection, bins=bins), seconds)
        return kkrt.ask(people, their_count, send, receive, lambda done: retries.progress("align", done))
