"""A passive party's limits hold against a peer that does not follow the protocol."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pyarrow as pa
import pytest
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest
from grpc_reflection.v1alpha.reflection_pb2_grpc import ServerReflectionStub

from hedgerow_common import limits
from hedgerow_common.psi import digests, kkrt, oprf
from hedgerow_common.rpc.parts import pack
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.tables.values.ids import digest_id, digest_ids
from hedgerow_common.v1 import split_service_pb2 as pb
from hedgerow_common.v1.split_service_pb2_grpc import SplitServiceStub
from tests.support import tables
from tests.support.parties import World, eventually, link
from tests.support.raw import channel, describe, peer_certificate, refusal

SECONDS = 20
ROWS = 50


class Rogue:
    def __init__(self, world):
        self.active, table = world.party("active", "rogue"), tables.generate().shop
        self.shop = world.partner(self.active, "shop", table)
        self.shop.run("peer", "grant", "rogue", "--dataset", "customers", "--columns", "plan,spend")
        self.shop.run("dataset", "add", "secret", world.folder / "shop.parquet", "--id", "id", "--columns", "all")
        wide = pa.table({"id": table["id"], **{f"x{n}": table["spend"] for n in range(80)}})
        added = self.shop.json(
            "dataset", "add", "wide", world.file("wide.parquet", wide), "--id", "id", "--columns", "all"
        )
        self.shop.run("peer", "grant", "rogue", "--dataset", "wide")
        self.world, self.wide = world, {"data_set": "wide", "cut_table": added["cut_table"], "columns": range(80)}
        self.shop.start()
        self.shop.wait_for_tags()
        self.stub = SplitServiceStub(world.enter_context(channel(self.shop, peer_certificate(self.active))))
        self.cut_table = describe(self.stub).cut_table
        self.ids = table["id"][:ROWS]
        self.rows = digests.unique(digest_ids(self.ids, IdRule.EXACT)[0])[0]
        self.blinded = oprf.Lookup(self.rows[:1]).blinded

    def selection(self, **changes):
        return {"data_set": "customers", "cut_table": self.cut_table, "columns": [0, 1], **changes}

    def listing(self, kind=pb.GetSplitSetsRequest, **changes):
        return kind(**{"selection": self.selection(), "rows": self.rows.tobytes(), **changes})

    def node(self, row_counts=(1,), rows=(0,), column_counts=(1,), columns=(0,)):
        arrays = {"row_counts": row_counts, "rows": rows, "column_counts": column_counts, "columns": columns}
        return {name: value if isinstance(value, bytes) else pack(np.array(value)) for name, value in arrays.items()}

    def split_sets(self, requests):
        return self.stub.GetSplitSets(iter(requests), timeout=SECONDS)

    def ask(self, **node):
        return self.split_sets([self.listing(node_info=self.node(**node))])

    def branches(self, columns=(0,), left_sets=bytes(32), splits=(0,), rows=(0,)):
        query = {
            "columns": pack(np.array(columns)),
            "left_sets": left_sets,
            "splits": pack(np.array(splits)),
            "rows": pack(np.array(rows)),
        }
        return self.stub.GetBranches(iter([self.listing(pb.GetBranchesRequest, query=query)]), timeout=SECONDS)

    def evaluate(self, blinded, **changes):
        return self.stub.Evaluate(
            iter([pb.EvaluateRequest(selection=self.selection(**changes), blinded=blinded)]), timeout=SECONDS
        )

    def intersect(self, bins, frames=()):
        requests = itertools.chain(
            [pb.IntersectRequest(selection=self.selection(), bins=bins)], (pb.IntersectRequest(frame=f) for f in frames)
        )
        return self.stub.Intersect(requests, timeout=SECONDS)

    def endless(self, first, then):
        return self.split_sets(itertools.chain([first], itertools.repeat(then, 10**6)))

    def root(self):
        return np.frombuffer(next(self.split_sets([self.listing()])).buckets, np.uint8).reshape(2, ROWS)

    @property
    def spent(self):
        return sum(day["ids_tested"] + day["rows_named"] for day in self.shop.json("usage"))


@pytest.fixture(scope="module")
def rogue(tmp_path_factory):
    with World(tmp_path_factory.mktemp("rogue")) as world:
        yield Rogue(world)


MEBIBYTE = bytes(limits.PART_BYTES)
BINS = kkrt.bins_for(1)
ATTEMPTS = {
    "no selection": ("PROTOCOL", lambda r: r.split_sets([pb.GetSplitSetsRequest(node_info=r.node())])),
    "no rows": ("PROTOCOL", lambda r: r.split_sets([r.listing(rows=b"")])),
    "a torn digest": ("PROTOCOL", lambda r: r.split_sets([r.listing(rows=r.rows.tobytes()[:-1])])),
    "unsorted rows": ("PROTOCOL", lambda r: r.split_sets([r.listing(rows=r.rows[::-1].tobytes())])),
    "a row not held": ("PROTOCOL", lambda r: r.split_sets([r.listing(rows=bytes(16))])),
    "an ungranted column": ("DENIED", lambda r: r.split_sets([r.listing(selection=r.selection(columns=[2]))])),
    "a huge column number": ("DENIED", lambda r: r.split_sets([r.listing(selection=r.selection(columns=[2**32 - 1]))])),
    "a column many times": (
        "PROTOCOL",
        lambda r: r.split_sets([r.listing(selection=r.selection(columns=[0] * 10**5))]),
    ),
    "an ungranted data set": ("DENIED", lambda r: r.evaluate(r.blinded, data_set="secret")),
    "another data set's snapshot": (
        "STALE",
        lambda r: r.split_sets(
            [r.listing(selection=r.selection(snapshot=r.shop.json("dataset", "list")[1]["snapshot"]))]
        ),
    ),
    "a path for a snapshot": ("STALE", lambda r: r.evaluate(r.blinded, snapshot="../../keys")),
    "a row out of range": ("PROTOCOL", lambda r: r.ask(rows=[ROWS])),
    "a negative row": ("PROTOCOL", lambda r: r.ask(rows=[2**32 - 1])),
    "a column out of range": ("PROTOCOL", lambda r: r.ask(columns=[2])),
    "a torn array": ("PROTOCOL", lambda r: r.ask(rows=b"\0\0\0")),
    "a huge count": ("PROTOCOL", lambda r: r.ask(row_counts=[2**31 - 1])),
    "counts that do not add up": ("PROTOCOL", lambda r: r.ask(rows=[0, 1])),
    "counts of different lengths": ("PROTOCOL", lambda r: r.ask(row_counts=[1, 0])),
    "an empty question": ("PROTOCOL", lambda r: r.ask(column_counts=[0], columns=[])),
    "a split out of range": ("PROTOCOL", lambda r: r.branches(splits=[1])),
    "a branch's column out of range": ("PROTOCOL", lambda r: r.branches(columns=[2])),
    "a branch's row out of range": ("PROTOCOL", lambda r: r.branches(rows=[ROWS])),
    "a short left set": ("PROTOCOL", lambda r: r.branches(left_sets=bytes(31))),
    "more rows than splits": ("PROTOCOL", lambda r: r.branches(rows=[0, 1])),
    "no element": ("PROTOCOL", lambda r: r.evaluate(b"")),
    "a torn element": ("PROTOCOL", lambda r: r.evaluate(r.blinded[:-1])),
    "the identity element": ("PROTOCOL", lambda r: r.evaluate(bytes(32))),
    "an invalid element": ("PROTOCOL", lambda r: r.evaluate(b"\xff" * 32)),
    "too many elements": ("LIMIT", lambda r: r.evaluate(r.blinded * (limits.MAX_EVALUATE_IDS + 1))),
    "too large a message": ("RESOURCE_EXHAUSTED", lambda r: r.evaluate(MEBIBYTE * 5)),
    "no bins": ("LIMIT", lambda r: r.intersect(0)),
    "a huge count of bins": ("LIMIT", lambda r: r.intersect(2**32 - 64)),
    "more bins than the quota": ("QUOTA", lambda r: r.intersect(6_400_000)),
    "a wrong frame": ("PROTOCOL", lambda r: r.intersect(BINS, [b"x"])),
    "endless frames": ("PROTOCOL", lambda r: r.intersect(BINS, itertools.repeat(MEBIBYTE, 10**4))),
    "an unfinished intersection": ("PROTOCOL", lambda r: r.intersect(BINS)),
    "an unfinished request": ("PROTOCOL", lambda r: r.split_sets([r.listing(more=True)])),
    "endless rows": (
        "LIMIT",
        lambda r: r.endless(r.listing(more=True), pb.GetSplitSetsRequest(rows=MEBIBYTE, more=True)),
    ),
    "endless empty parts": ("LIMIT", lambda r: r.endless(r.listing(more=True), pb.GetSplitSetsRequest(more=True))),
    "an endless question": (
        "LIMIT",
        lambda r: r.endless(r.listing(), pb.GetSplitSetsRequest(node_info={"rows": MEBIBYTE}, more=True)),
    ),
    "endless questions": ("LIMIT", lambda r: r.endless(r.listing(), pb.GetSplitSetsRequest(node_info=r.node()))),
}


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_it_is_refused_in_bounded_memory_and_the_service_goes_on(rogue, attempt):
    reason, call = ATTEMPTS[attempt]
    service, root = psutil.Process(rogue.shop.process.pid), rogue.root()
    before = service.memory_info().rss
    assert refusal(lambda: call(rogue)) == reason
    assert service.memory_info().rss - before < 100 << 20
    if reason != "RESOURCE_EXHAUSTED":  # gRPC itself refuses that one
        assert rogue.shop.json("audit", "--last", 1)[0]["outcome"] == reason
    assert (rogue.root() == root).all()


def test_a_row_that_is_not_held_is_charged_and_discloses_nobody(rogue):
    spent, person = rogue.spent, rogue.ids[0].as_py()
    disclosures = len(rogue.shop.json("audit", "--id", person))
    assert refusal(lambda: rogue.split_sets([rogue.listing(rows=bytes(16) + rogue.rows.tobytes())])) == "PROTOCOL"
    assert rogue.spent == spent + ROWS + 1
    assert len(rogue.shop.json("audit", "--id", person)) == disclosures


def test_many_tiny_questions_reveal_only_the_roots_answer(rogue):
    root, cells = rogue.root(), list(itertools.product(range(2), range(ROWS)))
    spent = rogue.spent
    questions = [
        pb.GetSplitSetsRequest(node_info=rogue.node(rows=[row], columns=[column])) for column, row in cells * 3
    ]
    _, *answers = rogue.split_sets([rogue.listing(), *questions])
    assert b"".join(answer.buckets for answer in answers) == root.tobytes() * 3
    assert rogue.spent == spent + ROWS
    for bucket in range(40):
        left_set = (1 << bucket).to_bytes(32, "little")
        (answer,) = rogue.branches([1], left_set, [0] * ROWS, range(ROWS))
        assert answer.branches == np.packbits(root[1] == bucket, bitorder="little").tobytes()


def test_a_revocation_stops_a_stream_that_is_already_open(rogue):
    revoked = threading.Event()

    def requests():
        yield rogue.listing()
        revoked.wait(SECONDS)
        yield pb.GetSplitSetsRequest(node_info=rogue.node())

    stream = rogue.split_sets(requests())
    assert next(stream).buckets
    rogue.shop.run("peer", "grant", "rogue", "--dataset", "customers", "--columns", "plan")
    revoked.set()
    assert refusal(lambda: stream) == "DENIED"
    rogue.shop.run("peer", "grant", "rogue", "--dataset", "customers", "--columns", "plan,spend")


def test_concurrent_requests_cannot_race_past_the_quota(rogue):
    allowed = rogue.spent + 10 * ROWS + 7
    rogue.shop.run("peer", "grant", "rogue", "--daily-ids", allowed)
    calls = [lambda: rogue.evaluate(rogue.blinded * ROWS), lambda: rogue.split_sets([rogue.listing()])] * 30
    with ThreadPoolExecutor(len(calls)) as pool:
        outcomes = list(pool.map(refusal, calls))
    assert (outcomes.count(None), outcomes.count("QUOTA"), rogue.spent) == (10, 50, allowed - 7)
    rogue.shop.run("peer", "grant", "rogue", "--daily-ids", 5_000_000)


def test_one_peer_cannot_hold_every_thread(rogue):
    done = threading.Event()

    def idle():
        yield pb.EvaluateRequest(selection=rogue.selection(), blinded=rogue.blinded)
        done.wait(SECONDS)

    streams = [rogue.stub.Evaluate(idle()) for _ in range(limits.MAX_PEER_CALLS + 5)]
    outcomes = [refusal(lambda stream=stream: next(stream)) for stream in streams]
    assert rogue.shop.json("status")["ready"]
    done.set()
    assert outcomes.count("UNAVAILABLE") >= 5
    assert eventually(lambda: refusal(lambda: describe(rogue.stub)) is None)


def test_a_peers_own_words_reach_neither_the_log_nor_the_audit(rogue):
    assert refusal(lambda: rogue.evaluate(rogue.blinded, data_set="13800000001", request_id="13800000001")) == "DENIED"
    assert "13800000001" not in rogue.shop.log_file.read_text() + rogue.shop.run("audit")


def test_reflection_streams_are_limited_too_and_end_when_the_peer_is_removed(rogue):
    other, done = rogue.world.party("active", "other"), threading.Event()
    link(other, rogue.shop)

    def idle():
        yield ServerReflectionRequest(list_services="")
        done.wait(SECONDS)

    with channel(rogue.shop, peer_certificate(other)) as opened:
        streams = [ServerReflectionStub(opened).ServerReflectionInfo(idle()) for _ in range(limits.MAX_PEER_CALLS + 5)]
        assert [refusal(lambda stream=stream: next(stream)) for stream in streams].count("UNAVAILABLE") == 5
        assert describe(rogue.stub).columns
        rogue.shop.run("peer", "remove", "other")
        assert eventually(lambda: not any(stream.is_active() for stream in streams), 10)
    done.set()
    assert sum(record["requests"] for record in rogue.shop.json("audit", "--peer", "other")) == 5


def amplified(rogue, listing):
    """A stream whose second answer is 16 MB about one row, of which only the first piece has been read."""
    counts = {"row_counts": [100_000] * 2, "column_counts": [80] * 2}
    node = rogue.node(rows=np.zeros(200_000), columns=np.zeros(160), **counts)
    stream = rogue.split_sets([listing, pb.GetSplitSetsRequest(node_info=node)])
    return stream, refusal(lambda: [next(stream), next(stream)])


def test_only_a_few_large_answers_can_be_left_unread(rogue):
    wide = rogue.listing(selection=rogue.wide, rows=rogue.rows[:1].tobytes())
    streams, outcomes = zip(*[amplified(rogue, wide) for _ in range(limits.MAX_PEER_LARGE_REQUESTS + 2)], strict=True)
    for stream in streams:
        stream.cancel()
    assert outcomes == (None,) * limits.MAX_PEER_LARGE_REQUESTS + ("UNAVAILABLE",) * 2


def test_an_erasure_stops_an_answer_that_was_left_unread(rogue):
    row = digests.from_bytes(digest_id(rogue.ids[0].as_py(), IdRule.EXACT))
    stream, _ = eventually(
        lambda: (made := amplified(rogue, rogue.listing(selection=rogue.wide, rows=row.tobytes())))[1] is None and made
    )
    rogue.shop.run("dataset", "forget", "wide", rogue.ids[0].as_py())
    assert refusal(lambda: stream) == "CONFLICT"


def test_a_flood_of_free_requests_is_counted_in_few_records(rogue):
    def records():
        return [r for r in rogue.shop.json("audit", "--last", 10**6) if r["rpc"] == "ListDataSets"]

    for _ in range(600):
        refusal(lambda: rogue.stub.ListDataSets(pb.ListDataSetsRequest()))
    assert sum(record["requests"] for record in records()) == 600
    assert len(records()) < 300
