"""SplitService."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc
import numpy as np
from numpy.typing import NDArray

from hedgerow_common import limits
from hedgerow_common.errors import ConflictError, DeniedError, LimitError, ProtocolError, StaleError, UnavailableError
from hedgerow_common.psi import kkrt, oprf
from hedgerow_common.rpc import parts
from hedgerow_common.rpc.status import abort
from hedgerow_common.rpc.transport import PROTOCOL_VERSION, caller_certificate
from hedgerow_common.telemetry import explain
from hedgerow_common.v1 import split_service_pb2 as pb
from hedgerow_common.v1.split_service_pb2_grpc import SplitServiceServicer
from hedgerow_passive import audit, cut_table, data_sets, grants, quota, snapshots
from hedgerow_passive.gate import Gate, identify
from hedgerow_passive.listing import Listing
from hedgerow_passive.requests import Access, Caller, Request, request
from hedgerow_passive.state import State
from hedgerow_passive.tags import Tags

_DIGEST_BYTES = 16
_STRANGER = "(not a peer)"


class SplitService(SplitServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state
        self._gate = Gate()

    @contextmanager
    def _call(self, context: grpc.ServicerContext, rpc: str) -> Iterator[Caller]:
        try:
            certificate, refusal = caller_certificate(context), None
            try:
                name = identify(self._state, certificate).name
            except DeniedError as error:
                name, refusal = _STRANGER, error
            self._gate.count_call(name)
            caller = Caller(name, certificate, rpc)
            if refusal:
                with request(self._state, caller):
                    raise refusal
            with self._gate.holding(name, "streams", limits.MAX_PEER_STREAMS):
                yield caller
        except Exception as error:
            abort(context, explain(error))

    def ListDataSets(self, asked: pb.ListDataSetsRequest, context: Any) -> pb.ListDataSetsResponse:
        with self._call(context, "ListDataSets") as caller, request(self._state, caller) as current:
            audit.write(self._state, current.record)
            granted = [g.data_set for g in grants.every(self._state) if g.peer == caller.name and not g.expired]
            return pb.ListDataSetsResponse(data_sets=granted, protocol_version=PROTOCOL_VERSION)

    def DescribeDataSet(self, asked: pb.DescribeDataSetRequest, context: Any) -> pb.DescribeDataSetResponse:
        with self._call(context, "DescribeDataSet") as caller, request(self._state, caller) as current:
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
        data_set, stored = access.data_set, snapshots.of(self._state, access.data_set.name)
        if not stored or stored[-1].id != data_set.snapshot:
            raise StaleError(f"{data_set.name} has just changed.")
        tags = access.grant.tags(stored[-1])
        description = pb.DescribeDataSetResponse(
            cut_table=data_set.cut_table,
            id_rule=data_set.id_rule,
            snapshots=[pb.Snapshot(id=snapshot.id, rows=snapshot.rows, as_of=snapshot.as_of) for snapshot in stored],
            tags_version=tags.version if tags.ready else None,
            erasures=data_set.erasures,
        )
        columns, public = (
            cut_table.load(self._state, data_set.cut_table).columns,
            data_sets.published(self._state, data_set),
        )
        for number in sorted(access.grant.numbers(self._state, data_set.cut_table)):
            cuts, epsilon, (name, about) = columns[number].cuts, columns[number].disclosure.epsilon, public[number]
            description.columns.add(
                number=number, name=name, description=about, size=cuts.size, ordered=cuts.ordered, epsilon=epsilon
            )
        return description

    def GetTags(self, asked: pb.GetTagsRequest, context: Any) -> Iterator[pb.GetTagsResponse]:
        with self._call(context, "GetTags") as caller, request(self._state, caller) as current:
            access, tags = _ready_tags(current, asked.selection)
            try:
                added, change = tags.sorted(), tags.change_since(asked.held_version)
            except FileNotFoundError:
                raise StaleError("The tags have just been replaced.") from None
            removed = np.empty(0, "<u4")
            if change:
                added, removed = added[change[1]], np.flatnonzero(~change[0]).astype("<u4")
            current.spend(access)
            yield pb.GetTagsResponse(
                version=tags.version, is_change=bool(change), added_count=len(added), removed_count=len(removed)
            )
            yield from (pb.GetTagsResponse(added=piece) for piece in parts.pieces(added))
            yield from (pb.GetTagsResponse(removed=piece) for piece in parts.pieces(removed))

    def Evaluate(self, stream: Iterator[pb.EvaluateRequest], context: Any) -> Iterator[pb.EvaluateResponse]:
        with self._call(context, "Evaluate") as caller:
            for asked in stream:
                with request(self._state, caller) as current:
                    access, tags = _ready_tags(current, asked.selection)
                    count, spare = divmod(len(asked.blinded), oprf.ELEMENT_BYTES)
                    if spare or not count:
                        raise ProtocolError(f"Send one or more elements of {oprf.ELEMENT_BYTES} bytes.")
                    if count > limits.MAX_EVALUATE_IDS:
                        raise LimitError(f"One request may test at most {limits.MAX_EVALUATE_IDS:,} ids.")
                    current.spend(access, tested=count)
                    evaluated = oprf.evaluate(tags.key, asked.blinded)
                yield pb.EvaluateResponse(evaluated=evaluated, tags_version=tags.version, snapshot=tags.snapshot.id)

    def Intersect(self, stream: Iterator[pb.IntersectRequest], context: Any) -> Iterator[pb.IntersectResponse]:
        def receive() -> pb.IntersectRequest:
            if (asked := next(stream, None)) is None:
                raise ProtocolError("The stream ended in the middle of an intersection.")
            return asked

        with (
            self._call(context, "Intersect") as caller,
            request(self._state, caller) as current,
            self._gate.holding(caller.name, "intersections", limits.MAX_PEER_INTERSECTIONS),
        ):
            first = receive()
            access = current.authorise(first.selection)
            held = current.snapshot(access, first.selection).digests
            if not kkrt.bins_for(1) <= first.bins <= kkrt.bins_for(limits.MAX_ACTIVE_ROWS):
                raise LimitError(f"An intersection has the bins for 1 to {limits.MAX_ACTIVE_ROWS:,} ids.")
            current.spend(access, tested=first.bins)
            for frame in kkrt.answer(held, first.bins, lambda: receive().frame):
                # A peer that stalls must not collect its answer after a revocation or an erasure.
                if current.authorise(first.selection).data_set.erasures != access.data_set.erasures:
                    raise StaleError("People have been erased since this intersection began.")
                yield pb.IntersectResponse(frame=frame)

    def GetSplitSets(self, stream: Iterator[pb.GetSplitSetsRequest], context: Any) -> Iterator[pb.GetSplitSetsResponse]:
        def answer(listing: Listing, asked: pb.GetSplitSetsRequest) -> NDArray[np.uint8]:
            return listing.split_sets(asked.node_info) if asked.HasField("node_info") else listing.buckets

        with self._call(context, "GetSplitSets") as caller:
            yield from (pb.GetSplitSetsResponse(buckets=piece) for piece in self._converse(caller, stream, answer))

    def GetBranches(self, stream: Iterator[pb.GetBranchesRequest], context: Any) -> Iterator[pb.GetBranchesResponse]:
        def answer(listing: Listing, asked: pb.GetBranchesRequest) -> NDArray[np.uint8]:
            return listing.branches(asked.query) if asked.HasField("query") else listing.buckets

        with self._call(context, "GetBranches") as caller:
            yield from (pb.GetBranchesResponse(branches=piece) for piece in self._converse(caller, stream, answer))

    def _converse(
        self,
        caller: Caller,
        stream: Iterator[parts.Request],
        answer: Callable[[Listing, parts.Request], NDArray[np.uint8]],
    ) -> Iterator[bytes]:
        listing = None
        for asked in stream:
            with request(self._state, caller) as current:
                if asked.HasField("selection"):
                    selection, listing = asked.selection, None
                    if asked.more:
                        access = current.authorise(selection)
                        rows = min(current.snapshot(access, selection).rows, quota.remaining(self._state, access.peer))
                        asked = _join_rows(current, access, asked, stream, rows)
                    # After the last part has come, which a peer can put off for as long as it likes.
                    access = current.authorise(selection)
                    listing = Listing(current, access, current.snapshot(access, selection), selection, asked.rows)
                elif listing:
                    asked = parts.join(asked, stream, listing.question_bytes)
                    listing.resume(current, current.authorise(listing.selection))
                else:
                    raise ProtocolError("A stream begins with a selection and its rows.")
                answered = answer(listing, asked)
                if not answered.size:
                    raise ProtocolError("The request asks about nothing.")
            yield from parts.pieces(answered)


def _join_rows(
    current: Request, access: Access, first: parts.Request, stream: Iterator[parts.Request], most_rows: int
) -> parts.Request:
    try:
        return parts.join(first, stream, _DIGEST_BYTES * most_rows + limits.question_bytes(most_rows))
    except LimitError:
        quota.check(current.state, access.peer, most_rows + 1)
        raise


def _ready_tags(current: Request, selection: pb.Selection) -> tuple[Access, Tags]:
    access = current.authorise(selection)
    tags = access.grant.tags(current.snapshot(access, selection))
    if tags.snapshot.id != access.data_set.snapshot:
        raise StaleError("Only the current snapshot has tags.")
    if not tags.ready:
        raise UnavailableError(f"The tags of {access.data_set.name} are only {tags.state}. Try again later.")
    return access, tags
