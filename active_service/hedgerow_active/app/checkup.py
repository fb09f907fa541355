"""Checks each link to a peer, and that each live model could score."""

import secrets
from collections.abc import Iterator

import grpc

from hedgerow_active.app.versions import Registry
from hedgerow_active.exchanges.alignment import blamed, selection_of
from hedgerow_active.exchanges.joint import in_parallel
from hedgerow_active.models import model as models
from hedgerow_active.peers.descriptions import describe
from hedgerow_active.peers.diagnosis import diagnose
from hedgerow_active.peers.links import Link, Links
from hedgerow_active.store.active_store import State
from hedgerow_common.errors import HedgerowError
from hedgerow_common.names import printable
from hedgerow_common.rpc.health import Check, grant_ending
from hedgerow_common.rpc.transport import PROTOCOL_VERSION
from hedgerow_common.v1 import model_service_pb2 as pb
from hedgerow_common.v1.split_service_pb2 import DescribeDataSetResponse, ListDataSetsRequest, Selection

_SECONDS = 5
_MOST_DATA_SETS = 100


def examine(state: State) -> Iterator[Check]:
    links, registry = Links(state), Registry(state)
    pinned = state.peers.all()
    if not pinned:
        yield Check("peers", False, "no peers", "Pin a partner with `hedgerow peer add`.")
    live = [model for model in registry.descriptions() if model.live]
    # Before any call, since the time that a model takes to load depends on its labels.
    damaged = {model.model: fault for model in live if (fault := _file_fault(registry, model.model))}
    for checks in in_parallel(lambda peer: list(_peer(links.to(peer.name))), pinned):
        yield from checks
    for model in live:
        try:
            check_partners(links, model, secrets.token_hex(8))
        except HedgerowError as error:
            yield Check(model.model, False, "cannot score", str(error))
        else:
            yield damaged.get(model.model, Check(model.model, True, "every partner has its cut table and grant"))


def _file_fault(registry: Registry, name: str) -> Check | None:
    try:
        models.load(registry.path(registry.resolve(name).file), name)
    except HedgerowError as error:
        return Check(name, False, "cannot score", str(error))
    return None


def check_partners(links: Links, model: pb.Model, request_id: str) -> list[DescribeDataSetResponse]:
    """A partner refuses to describe a cut table that is gone, or columns that it no longer grants."""

    def ask(partner: pb.Partner) -> DescribeDataSetResponse:
        link = links.to(partner.peer)
        with blamed(link):
            return describe(link, selection_of(partner, request_id), _SECONDS)

    return in_parallel(ask, list(model.partners))


def _peer(link: Link) -> Iterator[Check]:
    name = link.peer.name
    granted = _granted(link)
    if isinstance(granted, Check):
        yield granted
        return
    yield Check(name, True, "grants " + printable(", ".join(f"{name}/{data_set}" for data_set in granted)))
    for data_set in granted[:_MOST_DATA_SETS]:
        subject = printable(f"{name}/{data_set}")
        try:
            ends = describe(link, Selection(data_set=data_set), _SECONDS).grant_ends
        except HedgerowError as error:
            yield Check(subject, False, "cannot be used", str(error))
        else:
            yield from grant_ending(subject, printable(data_set), ends, f"Ask {name}'s operator to extend it.")


def _granted(link: Link) -> list[str] | Check:
    """The data sets, or the fault."""
    name = link.peer.name
    if fault := diagnose(link.state.home, link.peer):
        return Check(name, False, fault.name, fault.advice)
    try:
        listed = link.stub.ListDataSets(ListDataSetsRequest(), timeout=_SECONDS)
    except grpc.RpcError as error:
        if error.code() == grpc.StatusCode.UNIMPLEMENTED:
            return Check(name, False, "protocol version mismatch", "Upgrade the older side.")
        return Check(name, False, "refused", str(link.explain(error)))
    if listed.protocol_version != PROTOCOL_VERSION:
        versions = f"We speak version {PROTOCOL_VERSION} and {name} speaks {listed.protocol_version}."
        return Check(name, False, "protocol version mismatch", f"{versions} Upgrade the older side.")
    if not listed.data_sets:
        return Check(name, False, "no grant", f"Ask {name}'s operator to run `hedgerow peer grant`.")
    return list(listed.data_sets)
