"""What holds under a sealed grant when either side departs from the protocol, or the service restarts."""

import queue
from itertools import combinations

import grpc
import numpy as np
import pytest

from hedgerow_common.psi import base_ot, digests
from hedgerow_common.rpc.parts import pack
from hedgerow_common.sealed import sums, totals, transfers
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.tables.values.ids import digest_ids
from hedgerow_common.v1 import split_service_pb2 as pb
from hedgerow_common.v1.split_service_pb2_grpc import SplitServiceStub
from tests.support import tables
from tests.support.parties import World, link
from tests.support.raw import SealedStream, channel, describe, peer_certificate, refusal

COLUMNS = ["plan", "spend"]  # granted; `visits` is not
SIZES = [5, 16]


class Rogue:
    def __init__(self, world):
        self.world, self.active, self.table = world, world.party("active", "rogue"), tables.generate().shop
        self.shop = world.partner(self.active, "shop", self.table)
        self.grant("--columns", ",".join(COLUMNS), "--sealed", "--weekly-fits", 1000, "--weekly-lookups", 1000)
        self.shop.compute_tags()
        self.shop.start()
        self.connect()
        self.described = describe(self.stub)
        self.people = digests.unique(digest_ids(self.table["id"], IdRule.EXACT)[0])[0]

    def connect(self):
        self.stub = SplitServiceStub(self.world.enter_context(channel(self.shop, peer_certificate(self.active))))

    def grant(self, *options):
        self.shop.run("peer", "grant", "rogue", "--dataset", "customers", *options)

    def selection(self, **changes):
        return {"data_set": "customers", "cut_table": self.described.cut_table, "columns": [0, 1], **changes}

    def fitting(self, people=None, **changes):
        """The stream, once its first request has been answered, and the transfers."""
        people, offerer = self.people[:1200] if people is None else people, base_ot.Offerer()
        request = {
            "selection": self.selection(),
            "rows": people.tobytes(),
            "snapshots": [self.described.snapshots[-1].id],
            "snapshot_of_row": pack(np.zeros(len(people))),
            "scores": 1,
            "frame": offerer.offer,
        }
        stream = self.world.enter_context(SealedStream(self.stub.FitScore, pb.FitScoreRequest))
        stream.ask(**request | changes)
        return stream, transfers.Receiver(offerer, stream.receive)

    def fit(self, residuals, tamper=lambda frame: frame):
        stream, session = self.fitting()
        counts, pairs = (np.frombuffer(stream.receive(), "<i4") for _ in range(2))

        def send(frame):
            stream.send(tamper(frame))

        return counts, pairs, sums.ask(session, residuals, sum(SIZES), send, stream.receive, lambda done: None)

    def looking_up(self, people=None, replies=lambda reply: [reply], **changes):
        people = self.people[:3] if people is None else people
        stream = self.world.enter_context(SealedStream(self.stub.LookUpScores, pb.LookUpScoresRequest))
        session = transfers.Sender(stream.receive)
        for reply in replies(session.reply):
            stream.send(reply)
        request = {"selection": self.selection(), "rows": people.tobytes(), "scores": 1}
        stream.ask(**request | changes)
        flags = np.unpackbits(np.frombuffer(stream.receive(), np.uint8), count=len(people), bitorder="little")
        return stream, session, flags

    def totals(self, people=None, tamper=lambda frame: frame):
        """Of points that spell out both merged buckets."""
        stream, session, flags = self.looking_up(people)
        points = np.array([[np.arange(16), 16 * np.arange(16)]], np.uint16)

        def send(frame):
            stream.send(tamper(frame))

        return totals.ask(session, points, int(flags.sum()), send, stream.receive, lambda done: None)[:, 0]


@pytest.fixture(scope="module")
def rogue(tmp_path_factory):
    with World(tmp_path_factory.mktemp("rogue")) as world:
        yield Rogue(world)


@pytest.mark.parametrize("rpc", ["GetSplitSets", "GetBranches"])
def test_buckets_are_refused_also_on_a_stream_that_began_while_the_grant_was_open(rogue, rpc):
    kind, requests = getattr(pb, f"{rpc}Request"), queue.SimpleQueue()
    listing = kind(selection=rogue.selection(), rows=rogue.people[:5].tobytes())
    assert refusal(lambda: getattr(rogue.stub, rpc)(iter([listing]))) == "DENIED"
    assert [rogue.shop.json("audit")[-1][key] for key in ("rpc", "outcome", "rows_served")] == [rpc, "DENIED", 0]
    rogue.grant("--open")
    replies = getattr(rogue.stub, rpc)(iter(requests.get, None))
    requests.put(listing)
    next(replies)
    rogue.grant("--sealed")
    requests.put(kind())
    assert refusal(lambda: next(replies)) == "DENIED"
    requests.put(None)


def test_what_leaves_is_what_the_preview_said_with_the_noise_that_it_said(rogue):
    assert (rogue.described.sealed, [column.size for column in rogue.described.columns]) == (True, SIZES)
    shown = rogue.shop.json("dataset", "show", "customers", "--sealed", "--columns", ",".join(COLUMNS))
    assert [(pair["first"], pair["second"]) for pair in shown["pairs"]] == list(combinations(COLUMNS, 2))
    found = rogue.totals(rogue.people)
    plan, spend = found % 16, found // 16
    true_pairs = np.bincount(16 * plan + spend, minlength=80).reshape(5, 16)
    assert np.std(shown["pairs"][0]["counts"] - true_pairs) == pytest.approx(shown["pair_noise"], rel=0.4)

    residuals = np.random.default_rng(0).integers(-8, 8, 1200).astype(np.int8)
    positions = np.concatenate([plan[:1200], 5 + spend[:1200]])
    counts, pairs, of_residuals = map(np.array, zip(*(rogue.fit(residuals) for _ in range(15)), strict=True))
    assert all(one.reshape(16, 16)[:5].tolist() == shown["pairs"][0]["counts"] for one in pairs)
    for sent, true, deviation in [
        (counts, np.bincount(positions, minlength=21), shown["count_noise"]),
        (of_residuals, np.bincount(positions, np.tile(residuals, 2), 21), shown["sum_noise"]),
    ]:
        assert np.sqrt(np.mean((sent - true) ** 2)) == pytest.approx(deviation, rel=0.25)
        assert sent.std(axis=0, ddof=1).mean() == pytest.approx(deviation, rel=0.25)  # so it is new at each fit


STRANGER = np.array([[0, 1]], np.uint64)
CHEATS = {
    "a fit of 999": ("LIMIT", lambda rogue: rogue.fitting(rogue.people[:999])),
    "one person a thousand times": ("PROTOCOL", lambda rogue: rogue.fitting(rogue.people[:1].repeat(1000, axis=0))),
    "a stranger in a fit": ("PROTOCOL", lambda rogue: rogue.fitting(np.concatenate([STRANGER, rogue.people]))),
    "no scores": ("LIMIT", lambda rogue: rogue.fitting(scores=0)),
    "endless scores": ("LIMIT", lambda rogue: rogue.fitting(scores=2**32 - 1)),
    "a fit of another column": ("DENIED", lambda rogue: rogue.fitting(selection=rogue.selection(columns=[0, 2]))),
    "a column twice": ("PROTOCOL", lambda rogue: rogue.fitting(selection=rogue.selection(columns=[1, 1]))),
    "an unknown snapshot": ("STALE", lambda rogue: rogue.fitting(snapshots=["gone"])),
    "endless snapshots": ("PROTOCOL", lambda rogue: rogue.fitting(snapshots=[""] * 10**5)),
    "a snapshot out of range": ("PROTOCOL", lambda rogue: rogue.fitting(snapshot_of_row=pack(np.ones(1200)))),
    "too few snapshots": ("PROTOCOL", lambda rogue: rogue.fitting(snapshot_of_row=b"")),
    "an invalid offer": ("PROTOCOL", lambda rogue: rogue.fitting(frame=b"\xff" * 32)),
    "changed bits": ("PROTOCOL", lambda rogue: rogue.fit(np.zeros(1200, np.int8), lambda frame: frame[::-1])),
    "more bits": ("PROTOCOL", lambda rogue: rogue.fit(np.zeros(1300, np.int8))),
    "a free lookup": ("LIMIT", lambda rogue: rogue.looking_up(scores=0)),
    "endless lookups": ("LIMIT", lambda rogue: rogue.looking_up(scores=2**32 - 1)),
    "a person twice": ("PROTOCOL", lambda rogue: rogue.looking_up(rogue.people[:1].repeat(2, axis=0))),
    "a stranger": ("PROTOCOL", lambda rogue: rogue.looking_up(STRANGER)),
    "another column": ("DENIED", lambda rogue: rogue.looking_up(selection=rogue.selection(columns=[2]))),
    "no reply": ("PROTOCOL", lambda rogue: rogue.looking_up(replies=lambda reply: [])),
    "two replies": ("PROTOCOL", lambda rogue: rogue.looking_up(replies=lambda reply: [reply, reply])),
    "an invalid reply": ("PROTOCOL", lambda rogue: rogue.looking_up(replies=lambda reply: [b"\xff" * 4096])),
    "more tables": ("PROTOCOL", lambda rogue: rogue.totals(tamper=lambda frame: frame * 2)),
}


@pytest.mark.parametrize("name", CHEATS)
def test_it_is_refused_and_audited_and_the_service_goes_on(rogue, name):
    reason, cheat = CHEATS[name]
    assert refusal(lambda: cheat(rogue)) == reason
    assert rogue.shop.json("audit")[-1]["outcome"] == reason
    assert len(rogue.totals()) == 3


@pytest.mark.parametrize("guess", ["held", "not held"])
def test_a_fit_that_is_refused_for_nothing_does_not_tell_who_is_held(rogue, guess):
    people = rogue.people[:1200] if guess == "held" else np.concatenate([STRANGER, rogue.people[:1199]])
    rogue.grant("--weekly-fits", 0)
    with pytest.raises(grpc.RpcError, match="fits of customers have run out"):
        rogue.fitting(people)
    rogue.grant("--weekly-fits", 1000)


def test_a_lookup_that_is_put_off_until_after_an_erasure_is_refused(rogue):
    gone = rogue.table["id"][-1:]
    person = digest_ids(gone, IdRule.EXACT)[0]

    def erase_first(frame):
        rogue.shop.run("dataset", "forget", "customers", gone[0].as_py())
        return frame

    assert refusal(lambda: rogue.totals(person, erase_first)) == "CONFLICT"
    rogue.people = rogue.people[(rogue.people != person).any(axis=1)]
    rogue.described = describe(rogue.stub)


def test_caps_outlast_a_restart_a_new_authority_and_the_data_set(rogue):
    def spend():
        """A call that is abandoned is charged too."""
        return refusal(rogue.fitting), rogue.looking_up(rogue.people[-1:])[2].tolist()

    rogue.grant("--weekly-fits", rogue.shop.json("peer", "list")[0]["fits_this_week"] + 1, "--weekly-lookups", 2)
    assert spend() == (None, [1])
    rogue.looking_up(rogue.people[-1:])
    assert spend() == ("QUOTA", [0])

    rogue.shop.stop()
    rogue.shop.run("peer", "remove", "rogue")
    rogue.shop.run("dataset", "remove", "customers")
    rogue.shop.run("dataset", "add", "customers", rogue.world.folder / "shop.parquet", "--id", "id", "--columns", "all")
    rogue.active = rogue.world.party("active", "rogue", "reborn")
    link(rogue.active, rogue.shop, "--dataset", "customers")
    rogue.shop.start()
    rogue.connect()
    rogue.described = describe(rogue.stub)
    assert rogue.described.sealed
    assert spend() == ("QUOTA", [0])
