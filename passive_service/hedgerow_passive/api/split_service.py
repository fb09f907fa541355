"""SplitService."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from hedgerow_common import limits
from hedgerow_common.errors import ConflictError, LimitError, ProtocolError, StaleError, UnavailableError
from hedgerow_common.psi import kkrt, oprf
from hedgerow_common.psi.digests import DIGEST_BYTES
from hedgerow_common.rpc import parts
from hedgerow_common.rpc.gate import Call, first
from hedgerow_common.rpc.transport import PROTOCOL_VERSION
from hedgerow_common.v1 import split_service_pb2 as pb
from hedgerow_common.v1.split_service_pb2_grpc import SplitServiceServicer
from hedgerow_passive.access import audit, callers, grants
from hedgerow_passive.access.requests import Access, Request, request
from hedgerow_passive.data_sets import catalogue, cut_table
from hedgerow_passive.data_sets.tags import Tags
from hedgerow_passive.exchanges.listing import Listing
from hedgerow_passive.store.state import State


class SplitService(SplitServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state

    def ListDataSets(self, asked: pb.ListDataSetsRequest, call: Call) -> pb.ListDataSetsResponse:
        with request(self._state, call) as current:
            peer = callers.peer(self._state, call.certificate)
            audit.write(self._state, current.record)
            granted = [g.data_set for g in grants.every(self._state) if g.peer == peer.name and not g.expired]
            return pb.ListDataSetsResponse(data_sets=granted, protocol_version=PROTOCOL_VERSION)

    def DescribeDataSet(self, asked: pb.DescribeDataSetRequest, call: Call) -> pb.DescribeDataSetResponse:
        with request(self._state, call) as current:
            if asked.protocol_version != PROTOCOL_VERSION:
                raise ConflictError(
                    f"Protocol version mismatch: the passive party speaks version {PROTOCOL_VERSION} and the active "
                    f"party {asked.protocol_version}. Upgrade the older side."
                )
            access = current.authorise(asked.selection)
            description = self._describe(access)
            current.spend(access)
            return description

    def _describe(self, access: Access) -> pb.DescribeDataSetResponse:
        data_set, stored = access.data_set, list(access.snapshots.values())
        tags = access.grant.tags(access.current)
        description = pb.DescribeDataSetResponse(
            cut_table=access.cut_table,
            id_rule=data_set.id_rule,
            snapshots=[pb.Snapshot(id=snapshot.id, rows=snapshot.rows, as_of=snapshot.as_of) for snapshot in stored],
            tags_version=tags.version if tags.ready else None,
            erasures=data_set.erasures,
            grant_ends=access.grant.expires,
        )
        columns = cut_table.load(self._state, access.cut_table).columns
        public = catalogue.published(self._state, data_set, access.cut_table)
        for number in sorted(access.grant.numbers(self._state, access.cut_table)):
            cuts, epsilon, (name, about) = columns[number].cuts, columns[number].disclosure.epsilon, public[number]
            description.columns.add(
                number=number, name=name, description=about, size=cuts.size, ordered=cuts.ordered, epsilon=epsilon
            )
        return description

    def GetTags(self, asked: pb.GetTagsRequest, call: Call) -> Iterator[pb.GetTagsResponse]:
        with request(self._state, call) as current, _large(call):
            access, tags = _ready_tags(current, asked.selection)
            try:
                added, change = tags.sorted(), tags.change_since(asked.held_version)
            except FileNotFoundError:
                raise StaleError("The tags have just been replaced.") from None
            removed = np.empty(0, "<u4")
            if change:
                added, removed = added[change[1]], np.flatnonzero(~change[0]).astype("<u4")
            current.spend(access)
            head = pb.GetTagsResponse(
                version=tags.version, is_change=bool(change), added_count=len(added), removed_count=len(removed)
            )
            responses = chain(
                [head],
                (pb.GetTagsResponse(added=piece) for piece in parts.pieces(added)),
                (pb.GetTagsResponse(removed=piece) for piece in parts.pieces(removed)),
            )
            for response in current.sending(responses, 1 + parts.piece_count(added) + parts.piece_count(removed)):
                current.confirm(access, asked.selection)
                yield response

    def Evaluate(self, stream: Iterator[pb.EvaluateRequest], call: Call) -> Iterator[pb.EvaluateResponse]:
        for asked in stream:
            with request(self._state, call) as current:
                access, tags = _ready_tags(current, asked.selection)
                count, spare = divmod(len(asked.blinded), oprf.ELEMENT_BYTES)
                if spare or not count:
                    raise ProtocolError(f"Send one or more elements of {oprf.ELEMENT_BYTES} bytes.")
                if count > limits.MAX_EVALUATE_IDS:
                    raise LimitError(f"One request may test at most {limits.MAX_EVALUATE_IDS:,} ids.")
                current.spend(access, tested=count)
                evaluated = oprf.evaluate(tags.key, asked.blinded)
                current.answered = True
                yield pb.EvaluateResponse(evaluated=evaluated, tags_version=tags.version, snapshot=tags.snapshot.id)

    def Intersect(self, stream: Iterator[pb.IntersectRequest], call: Call) -> Iterator[pb.IntersectResponse]:
        with request(self._state, call) as current, call.holding("intersections", limits.MAX_PEER_INTERSECTIONS):
            opening = first(stream)
            access = current.authorise(opening.selection)
            held = current.snapshot(access, opening.selection).digests
            if not kkrt.bins_for(1) <= opening.bins <= kkrt.bins_for(limits.MAX_BULK_IDS):
                raise LimitError(f"An intersection has the bins for 1 to {limits.MAX_BULK_IDS:,} ids.")
            current.spend(access, tested=opening.bins)
            frames = kkrt.answer(held, opening.bins, lambda: first(stream).frame)
            for frame in current.sending(frames, kkrt.frames_in_answer(len(held))):
                current.confirm(access, opening.selection)
                yield pb.IntersectResponse(frame=frame)

    def GetSplitSets(self, stream: Iterator[pb.GetSplitSetsRequest], call: Call) -> Iterator[pb.GetSplitSetsResponse]:
        def answer(listing: Listing, asked: pb.GetSplitSetsRequest, reserve: "_Reserve") -> NDArray[np.uint8]:
            return listing.split_sets(asked.node_info, reserve) if asked.HasField("node_info") else listing.buckets

        return (pb.GetSplitSetsResponse(buckets=piece) for piece in self._converse(call, stream, answer))

    def GetBranches(self, stream: Iterator[pb.GetBranchesRequest], call: Call) -> Iterator[pb.GetBranchesResponse]:
        def answer(listing: Listing, asked: pb.GetBranchesRequest, _: "_Reserve") -> NDArray[np.uint8]:
            return listing.branches(asked.query) if asked.HasField("query") else listing.buckets

        return (pb.GetBranchesResponse(branches=piece) for piece in self._converse(call, stream, answer))

    def _converse(
        self,
        call: Call,
        stream: Iterator[parts.Request],
        answer: Callable[[Listing, parts.Request, "_Reserve"], NDArray[np.uint8]],
    ) -> Iterator[bytes]:
        listing = None
        for asked in stream:
            lists_rows = asked.HasField("selection")
            with request(self._state, call, quiet=not lists_rows) as current, _Reserve(call) as reserve:
                if asked.more:
                    reserve(limits.question_bytes(0))
                if lists_rows:
                    listing = _list_rows(current, asked, stream)
                elif listing:
                    parts.join(asked, stream, listing.question_bytes)
                    listing.resume(current)
                else:
                    raise ProtocolError("A stream begins with a selection and its rows.")
                yield from _confirmed(answer(listing, asked, reserve), listing, current)
            del asked  # an idle stream holds only its list of rows


class _Reserve(ExitStack):
    """Takes one of the caller's few places for large requests, if it is told of a size that needs one."""

    def __init__(self, call: Call) -> None:
        super().__init__()
        self._call, self._holds = call, False

    def __call__(self, size: int) -> None:
        if size > limits.PART_BYTES and not self._holds:
            self.enter_context(_large(self._call))
            self._holds = True


def _large(call: Call) -> AbstractContextManager[None]:
    return call.holding("large requests", limits.MAX_PEER_LARGE_REQUESTS)


def _list_rows(current: Request, asked: parts.Request, stream: Iterator[parts.Request]) -> Listing:
    selection = pb.Selection.FromString(asked.selection.SerializeToString())  # a copy, which outlives the rows
    if asked.more:
        access = current.authorise(selection)
        most = min(current.snapshot(access, selection).rows, access.quota.remaining(current.state, current.is_bulk))
        try:
            parts.join(asked, stream, DIGEST_BYTES * most + limits.question_bytes(most))
        except LimitError:
            access.quota.check(current.state, most + 1, current.is_bulk)
            raise
    # After the last part has come, which a peer can put off.
    access = current.authorise(selection)
    return Listing(current, access, current.snapshot(access, selection), selection, asked.rows)


def _confirmed(answer: NDArray[np.uint8], listing: Listing, current: Request) -> Iterator[bytes]:
    if not answer.size:
        raise ProtocolError("The request asks about nothing.")
    for number, piece in enumerate(current.sending(parts.pieces(answer), parts.piece_count(answer))):
        if number:
            listing.confirm(current)
        yield piece


def _ready_tags(current: Request, selection: pb.Selection) -> tuple[Access, Tags]:
    access = current.authorise(selection)
    tags = access.grant.tags(current.snapshot(access, selection))
    if tags.snapshot.id != access.current.id:
        raise StaleError("Only the current snapshot has tags.")
    if not tags.ready:
        raise UnavailableError(f"The tags of {access.data_set.name} are only {tags.state}. Try again later.")
    return access, tags
