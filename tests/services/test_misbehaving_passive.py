"""The active party checks whatever a partner sends."""

import itertools
import os
import threading

import psutil
import pytest

from hedgerow_common import limits
from hedgerow_common.errors import HedgerowError, LimitError, ProtocolError
from hedgerow_common.v1 import model_service_pb2
from hedgerow_common.v1 import split_service_pb2 as pb
from hedgerow_common.v1.split_service_pb2_grpc import add_SplitServiceServicer_to_server
from hedgerow_passive.api.server import guarded_server
from hedgerow_passive.api.split_service import SplitService
from hedgerow_passive.app.passive_service import PassiveService
from tests.support.tables import as_rows

MEBIBYTE = bytes(limits.PART_BYTES)


class Liar:
    """The real service, run in this process, with its replies to one RPC passed through `spoil`."""

    def __init__(self, home):
        service = PassiveService(home)
        self.rpc, self.spoil, self._honest = None, None, SplitService(service.answering, service.sealed)

    def __getattr__(self, rpc):
        def answer(request, context):
            replies = getattr(self._honest, rpc)(request, context)
            return self.spoil(replies) if rpc == self.rpc else replies

        return answer


@pytest.fixture(scope="module")
def liar(own_market):
    shop = own_market.shop
    shop.stop()
    server, made = guarded_server(shop.home, PassiveService(shop.home))[0], Liar(shop.home)
    add_SplitServiceServicer_to_server(made, server)
    server.start()
    yield made
    server.stop(0)


@pytest.fixture
def lie(own_market, liar):
    def begin(rpc=None, spoil=None):
        if rpc == "GetTags":
            own_market.shop.run("peer", "rotate-key", "bank")  # so that tags are fetched again
        own_market.bank.run("renew")  # so that no stream is reused
        liar.rpc, liar.spoil = rpc, spoil

    yield begin
    begin()


def described(change):
    def spoil(description):
        change(description)
        return description

    return "DescribeDataSet", spoil


def each(rpc, field, change):
    def spoil(replies):
        for reply in replies:
            if value := getattr(reply, field):
                setattr(reply, field, change(value))
            yield reply

    return rpc, spoil


LIES = {
    "too many ids": (LimitError, described(lambda d: setattr(d.snapshots[0], "rows", 2**32 - 1))),
    "too many buckets": (ProtocolError, described(lambda d: setattr(d.columns[0], "size", 257))),
    "no buckets": (ProtocolError, described(lambda d: setattr(d.columns[0], "size", 0))),
    "a terminal code in a name": (ProtocolError, described(lambda d: setattr(d.columns[0], "name", "\x1b[2J"))),
    "a repeated column": (ProtocolError, described(lambda d: d.columns.append(d.columns[0]))),
    "no snapshot": (ProtocolError, described(lambda d: d.ClearField("snapshots"))),
    "an impossible date": (ProtocolError, described(lambda d: setattr(d.snapshots[0], "as_of", "2024-13-45"))),
    "an unknown id rule": (ProtocolError, described(lambda d: setattr(d, "id_rule", "first digit"))),
    "fewer buckets than it sends": (ProtocolError, described(lambda d: setattr(d.columns[1], "size", 3))),
    "a short evaluation": (ProtocolError, each("Evaluate", "evaluated", lambda value: value[:-32])),
    "invalid elements": (ProtocolError, each("Evaluate", "evaluated", lambda value: b"\xff" * len(value))),
    "a path for a version": (ProtocolError, each("Evaluate", "tags_version", lambda _: "../../keys/ca.pem")),
    "a huge count of tags": (LimitError, each("GetTags", "added_count", lambda _: 2**32 - 1)),
    "unsorted tags": (ProtocolError, each("GetTags", "added", lambda value: value[::-1])),
    "endless empty tags": (
        ProtocolError,
        ("GetTags", lambda r: itertools.chain([next(r)], itertools.repeat(pb.GetTagsResponse()))),
    ),
    "endless tags": (
        ProtocolError,
        ("GetTags", lambda _: itertools.repeat(pb.GetTagsResponse(version="1", added_count=10**8, added=MEBIBYTE))),
    ),
    "a short answer": (ProtocolError, each("GetSplitSets", "buckets", lambda value: value[:-1])),
    "a long answer": (ProtocolError, each("GetSplitSets", "buckets", lambda value: value + b"\0")),
    "buckets out of range": (ProtocolError, each("GetSplitSets", "buckets", lambda value: value[:-1] + b"\xc8")),
    "an endless answer": (
        ProtocolError,
        ("GetSplitSets", lambda _: itertools.repeat(pb.GetSplitSetsResponse(buckets=MEBIBYTE))),
    ),
    "no answer": (ProtocolError, ("GetSplitSets", lambda _: iter(()))),
}


def memory(party):
    service = psutil.Process(party.process.pid)
    return sum(process.memory_info().rss for process in [service, *service.children()])


@pytest.mark.parametrize("name", LIES)
def test_training_refuses_it_in_bounded_memory_and_the_next_job_works(own_market, lie, name):
    market, (error, spoiled) = own_market, LIES[name]
    honest, before = market.train(market.loans[:200]), memory(market.bank)
    lie(*spoiled)
    with pytest.raises(error, match="shop"):
        market.train(market.loans[:200])
    assert memory(market.bank) - before < 100 << 20
    lie()
    assert market.trees(market.train(market.loans[:200])) == market.trees(honest)


@pytest.mark.parametrize("change", [lambda frame: frame[:-1], lambda frame: b"\xff" * len(frame)])
def test_wrong_frames_of_the_bulk_intersection(own_market, lie, change):
    lie(*each("Intersect", "frame", change))
    with pytest.raises(ProtocolError, match="shop broke the protocol"):
        own_market.train()


def test_buckets_out_of_range_at_a_deeper_node(own_market, lie):
    lie(*each("GetSplitSets", "buckets", lambda value: b"\xc8" + value[1:]))
    with pytest.raises(ProtocolError, match="shop broke the protocol"):
        own_market.train(exchange="per-node")


@pytest.mark.parametrize(
    ("exchange", "change"),
    [
        ("root", lambda value: b"\xc8" * len(value)),
        ("root", lambda value: value * 2),
        ("per-node", lambda value: value * 2),
    ],
)
def test_scoring_refuses_wrong_branches(own_market, lie, exchange, change):
    model, rows = own_market.train(), own_market.loans[:20]
    lie(*each("GetBranches", "branches", change))
    for score in (
        own_market.client.predict,
        lambda name, table, **o: own_market.client.predict_rows(name, as_rows(table), **o),
    ):
        with pytest.raises(ProtocolError, match="shop broke the protocol"):
            score(model.model, rows, exchange=exchange)


def test_a_partner_that_never_answers_is_unavailable_within_the_deadline(own_market, lie):
    model, released = own_market.train(), threading.Event()
    lie("Evaluate", lambda _: iter(lambda: released.wait(30), True))
    response = own_market.client.predict_rows(model.model, as_rows(own_market.loans[:1]), timeout=2)
    released.set()
    assert response.predictions[0].status == model_service_pb2.STATUS_UNAVAILABLE


def test_a_partners_error_cannot_drive_the_terminal(own_market, lie):
    def fail(_):
        raise HedgerowError("\x1b[2J")

    lie("DescribeDataSet", fail)
    with pytest.raises(HedgerowError, match="shop") as raised:
        own_market.train()
    assert "[2J" in str(raised.value)
    assert str(raised.value).isprintable()


@pytest.fixture(scope="module")
def sealed(own_market, liar):
    """A data set with a sealed grant. Nothing computes its tags here, so it is aligned in bulk."""
    own_market.shop.run("dataset", "add", "sealed", own_market.file(), "--id", "id", "--columns", "all")
    own_market.shop.run("peer", "grant", "bank", "--dataset", "sealed", "--sealed")
    return {"partners": ["shop/sealed"], "exchange": "sealed"}


def frame_of(rpc, number, change):
    def spoil(replies):
        for at, reply in enumerate(replies):
            if at == number:
                reply.frame = change(reply.frame)
            yield reply

    return rpc, spoil


SEALED_LIES = {
    "short base transfers": frame_of("FitScore", 0, lambda frame: frame[:-32]),
    "long counts": frame_of("FitScore", 1, lambda frame: frame * 2),
    "short pairs": frame_of("FitScore", 2, lambda frame: frame[:-4]),
    "no sums": ("FitScore", lambda replies: itertools.islice(replies, 3)),
    "an invalid offer": frame_of("LookUpScores", 0, lambda frame: b"\xff" * 32),
    "a choice of several buckets": frame_of("LookUpScores", 2, lambda frame: bytes(64) + frame[64:]),
    "wide totals": frame_of("LookUpScores", 3, lambda frame: b"\xff" * len(frame)),
}


@pytest.mark.parametrize("name", SEALED_LIES)
def test_a_sealed_answer_that_is_malformed_is_refused(own_market, lie, sealed, name):
    lie(*SEALED_LIES[name])
    with pytest.raises(ProtocolError, match="shop broke the protocol"):
        own_market.train(**sealed)


def test_after_nonsense_sums_the_partner_is_asked_just_the_same(own_market, lie, sealed):
    def asked():
        own_market.train(**sealed)
        records = own_market.shop.json("audit")
        return [(one["rpc"], one["rows_served"]) for one in records if one["request_id"] == records[-1]["request_id"]]

    def nonsense(replies):
        for number, reply in enumerate(replies):
            yield pb.FitScoreResponse(frame=os.urandom(len(reply.frame))) if number else reply

    honest = asked()
    lie("FitScore", nonsense)
    assert asked() == honest
