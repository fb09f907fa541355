"""Our side of the sealed exchange's two calls. Residuals and points reach the wire only as transfers.

An answer is refused for its length, or for what the partner alone decides, and never for what it adds up to with our
secrets: whether we go on must tell the partner nothing.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from math import comb
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.peers.conversation import Conversation
from hedgerow_active.peers.links import Link, LiveLink
from hedgerow_active.peers.retries import RetryPolicy
from hedgerow_common.errors import HedgerowError
from hedgerow_common.psi import base_ot
from hedgerow_common.psi.digests import Digests
from hedgerow_common.psi.frames import Receive, exactly
from hedgerow_common.rpc import parts
from hedgerow_common.sealed import sums, totals, transfers
from hedgerow_common.sealed.terms import BUCKETS
from hedgerow_common.v1.split_service_pb2 import FitScoreRequest, LookUpScoresRequest, Selection

LOOK_UP = "LookUpScores"

_PREPARING_SECONDS = 2
_CELLS_A_ROW = 10  # a partner is given as long for so many cells of a fit as for one row of any other answer
# A stream that is kept for the next caller goes on with its transfers. Only one caller has it at a time.
_sessions: WeakKeyDictionary[Conversation, transfers.Sender] = WeakKeyDictionary()


@dataclass(frozen=True)
class FitQuestion:
    people: Digests
    snapshots: Sequence[str]
    snapshot_of_person: NDArray[np.integer]
    sizes: NDArray[np.int32]  # each column's number of merged buckets
    residuals: NDArray[np.int8]  # (scores, people)


class Aggregates(NamedTuple):
    """All are noisy, and may be nonsense. A position among buckets counts those of all columns in turn."""

    counts: NDArray[np.int32]  # (buckets,)
    pairs: NDArray[np.int32]  # (pairs of columns, 16, 16)
    sums: NDArray[np.int32]  # (scores, buckets)


class LookedUp(NamedTuple):
    is_answered: NDArray[np.bool_]  # for each person; or their lookups have run out
    totals: NDArray[np.uint16]  # (answered people, scores)


def fit(link: Link, selection: Selection, asked: FitQuestion, retries: RetryPolicy) -> Aggregates:
    width = int(asked.sizes.sum())
    pair_count = comb(len(asked.sizes), 2)
    seconds = retries.seconds(len(asked.people) * pair_count // _CELLS_A_ROW)
    offerer = base_ot.Offerer()
    request = FitScoreRequest(
        selection=selection,
        snapshots=asked.snapshots,
        snapshot_of_row=parts.pack(asked.snapshot_of_person),
        scores=len(asked.residuals),
        frame=offerer.offer,
    )
    with closing(link.open("FitScore")) as conversation:
        receive = partial(_next_frame, conversation, seconds)

        def send(frame: bytes) -> None:
            conversation.send(FitScoreRequest(frame=frame), seconds)

        def progress(score: int, done: float) -> None:
            retries.progress("fit", (score + done) / len(asked.residuals))

        for part in parts.split(request, asked.people):
            conversation.send(part, seconds)
        session = transfers.Receiver(offerer, receive)
        link.count(rows_named=len(asked.people), rows_served=len(asked.people))
        counts = np.frombuffer(exactly(receive, 4 * width), "<i4")
        pairs = np.frombuffer(_joined(receive, 4 * pair_count * BUCKETS**2), "<i4")
        of_scores = [
            sums.ask(session, residuals, width, send, receive, partial(progress, score))
            for score, residuals in enumerate(asked.residuals)
        ]
    return Aggregates(counts, pairs.reshape(-1, BUCKETS, BUCKETS), np.array(of_scores))


def look_up(
    link: Link, selection: Selection, people: Digests, points: NDArray[np.uint16], retries: RetryPolicy
) -> LookedUp:
    """`points` is (scores, columns, 16)."""
    request = LookUpScoresRequest(selection=selection, scores=len(points))
    with link.borrow(LOOK_UP, retries.seconds()) as conversation:

        def receive() -> bytes:
            return _next_frame(conversation, retries.seconds(len(people)))

        def send(frame: bytes) -> None:
            conversation.send(LookUpScoresRequest(frame=frame), retries.seconds())

        if conversation not in _sessions:
            _begin(conversation, retries.seconds())
        for part in parts.split(request, people):
            conversation.send(part, retries.seconds())
        flags = np.frombuffer(_joined(receive, (len(people) + 7) // 8), np.uint8)
        is_answered = np.unpackbits(flags, count=len(people), bitorder="little").view(np.bool_)
        answered = int(is_answered.sum())
        link.count(rows_named=len(people), rows_served=answered)
        progress = partial(retries.progress, "exchange")
        return LookedUp(is_answered, totals.ask(_sessions[conversation], points, answered, send, receive, progress))


def prepare(link: LiveLink) -> None:
    """Keep a stream whose base OTs are done, since they take several times as long as a prediction."""
    conversation = link.open(LOOK_UP)
    try:
        _begin(conversation, _PREPARING_SECONDS)
    except HedgerowError:  # a caller who needs the partner will be told
        conversation.close()
    else:
        link.keep(LOOK_UP, conversation)


def _begin(conversation: Conversation, seconds: float) -> None:
    """The base OTs of a stream of lookups."""
    session = transfers.Sender(partial(_next_frame, conversation, seconds))
    conversation.send(LookUpScoresRequest(frame=session.reply), seconds)
    _sessions[conversation] = session


def _next_frame(conversation: Conversation, seconds: float) -> bytes:
    frame: bytes = conversation.receive(seconds).frame
    return frame


def _joined(receive: Receive, length: int) -> bytes:
    return b"".join(parts.read_pieces(receive, length))
