"""SplitService. A request is decoded and answered inside `Answering.request`, so that any failure is audited."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack

import numpy as np
from numpy.typing import NDArray

from hedgerow_common import limits
from hedgerow_common.errors import ConflictError, ProtocolError
from hedgerow_common.rpc import parts
from hedgerow_common.rpc.gate import Call, first
from hedgerow_common.rpc.transport import PROTOCOL_VERSION
from hedgerow_common.v1 import split_service_pb2 as pb
from hedgerow_common.v1.split_service_pb2_grpc import SplitServiceServicer
from hedgerow_passive.access.peer_request import PeerCall, PeerRequest
from hedgerow_passive.api import decoding, encoding
from hedgerow_passive.app.answering import Answering
from hedgerow_passive.exchanges import membership, node_answers
from hedgerow_passive.exchanges.listing import Listing
from hedgerow_passive.exchanges.row_list import RowList
from hedgerow_passive.exchanges.sealed import LookupSession, SealedAnswers

Reserve = Callable[[int], None]  # is told a size in bytes, before so much memory is taken


def peer_call(call: Call) -> PeerCall:
    return PeerCall(call.rpc, call.caller_name, call.certificate)


class SplitService(SplitServiceServicer):
    def __init__(self, answering: Answering, sealed: SealedAnswers) -> None:
        self._answering = answering
        self._sealed = sealed

    def ListDataSets(self, asked: pb.ListDataSetsRequest, call: Call) -> pb.ListDataSetsResponse:
        with self._answering.request(peer_call(call)) as request:
            return pb.ListDataSetsResponse(data_sets=request.granted_data_sets(), protocol_version=PROTOCOL_VERSION)

    def DescribeDataSet(self, asked: pb.DescribeDataSetRequest, call: Call) -> pb.DescribeDataSetResponse:
        with self._answering.request(peer_call(call)) as request:
            _check_version(asked.protocol_version)
            description = self._answering.describe(request, decoding.selection(asked.selection))
            return encoding.description(description)

    def GetTags(self, asked: pb.GetTagsRequest, call: Call) -> Iterator[pb.GetTagsResponse]:
        with self._answering.request(peer_call(call)) as request, _large_request(call):
            update = membership.tag_update(request, decoding.selection(asked.selection), asked.held_version)
            yield from request.confirming(encoding.tag_messages(update), encoding.tag_message_count(update))

    def Evaluate(self, stream: Iterator[pb.EvaluateRequest], call: Call) -> Iterator[pb.EvaluateResponse]:
        caller = peer_call(call)
        for asked in stream:
            with self._answering.request(caller) as request:
                answer = membership.evaluate(request, decoding.selection(asked.selection), asked.blinded)
                yield pb.EvaluateResponse(
                    evaluated=answer.elements, tags_version=answer.tags_version, snapshot=answer.snapshot
                )

    def Intersect(self, stream: Iterator[pb.IntersectRequest], call: Call) -> Iterator[pb.IntersectResponse]:
        with (
            self._answering.request(peer_call(call)) as request,
            call.holding("intersections", limits.MAX_PEER_INTERSECTIONS),
        ):
            opening = first(stream)
            selection = decoding.selection(opening.selection)
            for frame in membership.intersect(request, selection, opening.bins, lambda: first(stream).frame):
                yield pb.IntersectResponse(frame=frame)

    def GetSplitSets(self, stream: Iterator[pb.GetSplitSetsRequest], call: Call) -> Iterator[pb.GetSplitSetsResponse]:
        return (pb.GetSplitSetsResponse(buckets=piece) for piece in self._about_rows(stream, call, _split_sets))

    def GetBranches(self, stream: Iterator[pb.GetBranchesRequest], call: Call) -> Iterator[pb.GetBranchesResponse]:
        return (pb.GetBranchesResponse(branches=piece) for piece in self._about_rows(stream, call, _branches))

    def FitScore(self, stream: Iterator[pb.FitScoreRequest], call: Call) -> Iterator[pb.FitScoreResponse]:
        with self._answering.request(peer_call(call)) as request, call.holding("fits", limits.MAX_PEER_FITS):
            asked = first(stream)
            listing = self._list_rows(request, asked, stream)
            for frame in self._sealed.fit(request, listing, decoding.fit(asked), lambda: first(stream).frame):
                yield pb.FitScoreResponse(frame=frame)

    def LookUpScores(self, stream: Iterator[pb.LookUpScoresRequest], call: Call) -> Iterator[pb.LookUpScoresResponse]:
        caller = peer_call(call)
        session = LookupSession()
        yield pb.LookUpScoresResponse(frame=session.offer)
        for asked in stream:
            if not asked.HasField("selection"):
                with self._answering.request(caller, quiet=True):
                    session.begin(asked.frame)
                continue
            with self._answering.request(caller) as request, _LargePlace(call) as place:
                if asked.more:
                    place.reserve(limits.question_bytes(0))
                listing = self._list_rows(request, asked, stream)
                place.reserve(len(listing.people) * (len(listing.columns) + 2 * asked.scores))
                receiver = session.receiver
                for frame in self._sealed.look_up(
                    request, listing, asked.scores, receiver, lambda: first(stream).frame
                ):
                    yield pb.LookUpScoresResponse(frame=frame)
            del asked, listing  # an idle stream holds only its session

    def _about_rows(
        self,
        stream: Iterator[parts.Request],
        call: Call,
        answer: Callable[[RowList, parts.Request, Reserve], NDArray[np.uint8]],
    ) -> Iterator[bytes]:
        """The pieces of each answer. A request with a selection lists rows, and those after it ask about the same."""
        caller = peer_call(call)
        rows = None
        for asked in stream:
            lists_rows = asked.HasField("selection")
            with self._answering.request(caller, quiet=not lists_rows) as request, _LargePlace(call) as place:
                if asked.more:
                    place.reserve(limits.question_bytes(0))
                if lists_rows:
                    rows = RowList(request, self._list_rows(request, asked, stream))
                elif rows is not None:
                    parts.join(asked, stream, rows.question_bytes)
                    rows.admit_question(request)
                else:
                    raise ProtocolError("A stream begins with a selection and its rows.")
                yield from _in_pieces(answer(rows, asked, place.reserve), rows, request)
            del asked  # an idle stream holds only its list of rows

    def _list_rows(self, request: PeerRequest, asked: parts.Request, stream: Iterator[parts.Request]) -> Listing:
        selection = decoding.selection(asked.selection)
        if asked.more:
            with self._answering.receiving_rows(request, selection) as most_bytes:
                parts.join(asked, stream, most_bytes)
        return self._answering.list_rows(request, selection, asked.rows)


def _check_version(theirs: int) -> None:
    if theirs != PROTOCOL_VERSION:
        raise ConflictError(
            f"Protocol version mismatch: the passive party speaks version {PROTOCOL_VERSION} and the active "
            f"party {theirs}. Upgrade the older side."
        )


def _split_sets(rows: RowList, asked: pb.GetSplitSetsRequest, reserve: Reserve) -> NDArray[np.uint8]:
    if not asked.HasField("node_info"):
        return rows.buckets
    info = decoding.node_info(asked.node_info, *rows.buckets.shape)
    return node_answers.split_sets(rows.buckets, info, reserve)


def _branches(rows: RowList, asked: pb.GetBranchesRequest, _: Reserve) -> NDArray[np.uint8]:
    if not asked.HasField("query"):
        return rows.buckets
    query = decoding.branch_query(asked.query, *rows.buckets.shape)
    return node_answers.branches(rows.buckets, query)


def _in_pieces(answer: NDArray[np.uint8], rows: RowList, request: PeerRequest) -> Iterator[bytes]:
    return rows.listing.confirming(request, parts.pieces(answer), parts.piece_count(answer))


def _large_request(call: Call) -> AbstractContextManager[None]:
    return call.holding("large requests", limits.MAX_PEER_LARGE_REQUESTS)


class _LargePlace(ExitStack):
    """Takes one of the caller's few places for large requests, if it is told of a size that needs one."""

    def __init__(self, call: Call) -> None:
        super().__init__()
        self._call = call
        self._is_taken = False

    def reserve(self, size: int) -> None:
        if size > limits.PART_BYTES and not self._is_taken:
            self.enter_context(_large_request(self._call))
            self._is_taken = True
