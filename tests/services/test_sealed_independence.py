"""Under the sealed exchange, what a partner receives is made from labels. It must still show nothing of them."""

import time
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pytest
from scipy.stats import chisquare

from hedgerow_common.errors import UnavailableError
from hedgerow_common.v1.split_service_pb2_grpc import add_SplitServiceServicer_to_server
from hedgerow_passive.api.server import guarded_server
from hedgerow_passive.api.split_service import SplitService
from hedgerow_passive.app.passive_service import PassiveService
from tests.support import tables
from tests.support.parties import World, link
from tests.support.tables import replaced, shuffled

PEOPLE = 2000


class Received(NamedTuple):
    rpc: str
    request: object
    time: float


class Listener:
    """The real service, run in this process, which notes each request. It can fail once, after a call's nth."""

    def __init__(self, service):
        self._service, self.received, self.fails_at = SplitService(service.answering, service.sealed), [], None

    def __getattr__(self, rpc):
        def noted(requests, call):
            for number, request in enumerate(requests):
                self.received.append(Received(rpc, request, time.monotonic()))
                if self.fails_at == (rpc, number):
                    self.fails_at = None
                    raise UnavailableError("Not now.")
                yield request

        def answer(request, call):
            if rpc == "DescribeDataSet":
                return self._service.DescribeDataSet(next(noted([request], call)), call)
            return getattr(self._service, rpc)(noted(request, call), call)

        return answer


class Watched:
    def __init__(self, world):
        generated = tables.generate(PEOPLE)
        self.loans, bank = tables.labelled(generated.bank), world.party("active", "bank")
        shop = world.partner(bank, "shop", generated.shop)
        link(bank, shop, "--dataset", "customers", "--sealed", "--weekly-fits", 100)
        service = PassiveService(shop.home)
        server, self.listener = guarded_server(shop.home, service)[0], Listener(service)
        add_SplitServiceServicer_to_server(self.listener, server)
        server.start()
        world.callback(server.stop, 0)
        bank.start()
        self.client = world.enter_context(bank.client())
        self.first = self.job(self.loans)

    def job(self, table, **options):
        """What the partner receives, after a first entry for the moment when the job was queued."""
        time.sleep(0.05)  # the process that asks is tidying up after the last job
        self.listener.received = received = []
        options = {"name": "credit", "partners": ["shop/customers"], "exchange": "sealed", "trees": 10, **options}
        job = self.client.submit(table, id="id", label="bad", **options)
        queued = Received("", None, time.monotonic())
        self.model = self.client.wait(job.id)
        return [queued, *received]


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    with World(tmp_path_factory.mktemp("watched")) as world:
        yield Watched(world)


def outline(received):
    """All but the transfers' frames, of which only the lengths."""
    found = []
    for rpc, request, _ in received[1:]:
        plain = type(request).FromString(request.SerializeToString())
        if plain.HasField("selection"):
            plain.selection.request_id = ""
        if hasattr(plain, "frame"):
            plain.frame = bytes(len(plain.frame))
        found.append((rpc, plain))
    return found


def frames(received, rpc):
    return [request.frame for called, request, _ in received if called == rpc and request.frame]


def one_default(table):
    return replaced(table, bad=["yes"] + ["no"] * (len(table) - 1))


VARIATIONS = {
    "permuted labels": (lambda table: replaced(table, bad=shuffled(table)["bad"].to_pylist()), {}),
    "one default": (one_default, {"holdout": 0}),
    "few labels": (lambda table: replaced(table, bad=table["bad"][:60].to_pylist() + [None] * (len(table) - 60)), {}),
    "another task": (lambda table: replaced(table, bad=np.linspace(0, 1, len(table))), {"algorithm": "boosting"}),
    "sorted by label, another holdout": (lambda table: table.sort_by("bad"), {"holdout": 0.6, "seed": 9}),
}


@pytest.mark.parametrize("variation", VARIATIONS)
def test_calls_sizes_and_order_are_equal_and_frames_are_uniform(watched, variation):
    change, options = VARIATIONS[variation]
    received = watched.job(change(watched.loans), **options)
    assert outline(received) == outline(watched.first)
    (_, choices), (_, tables_of_points) = frames(received, "FitScore"), frames(received, "LookUpScores")
    for frame in (choices[: -8 * 128], tables_of_points):  # the proof ends with 128 masked bits, a word each
        assert chisquare(np.bincount(np.frombuffer(frame, np.uint8))).pvalue > 1e-6


def waits(received):
    """The three for which the partner waits on work on labels: to be contacted, for the fit, and for the lookups."""
    found = {}
    for before, after in pairwise(received):
        found.setdefault(after.rpc, after.time - before.time)
    return np.array([found[rpc] for rpc in ("DescribeDataSet", "FitScore", "LookUpScores")])


def test_the_partner_waits_as_long_whatever_the_labels(watched):
    """The least of a few, since a busy machine only ever adds to a wait."""
    least = {}
    for _ in range(25):
        for name in ("permuted labels", "one default", "another task"):
            change, options = VARIATIONS[name]
            least[name] = np.minimum(least.get(name, np.inf), waits(watched.job(change(watched.loans), **options)))
        if np.ptp(list(least.values()), axis=0).max() < 0.02:
            break
    assert np.ptp(list(least.values()), axis=0).max() < 0.02
    assert (np.min(list(least.values()), axis=0) > [0.2, 0.25, 0.1]).all()  # so the pacing is what sets them


@pytest.mark.parametrize(("rpc", "last_request"), [("FitScore", 1), ("LookUpScores", 2)])
def test_a_retry_shares_no_secret_with_the_try_before(watched, rpc, last_request):
    watched.listener.fails_at = rpc, last_request
    sent = frames(watched.job(watched.loans), rpc)
    assert watched.model.partners[0].value.low > 0
    assert len(sent) == 4
    for first, again in zip(sent[:2], sent[2:], strict=True):
        length = min(len(first) // 8, 4096)
        assert (np.frombuffer(first, np.uint64, length) != np.frombuffer(again, np.uint64, length)).all()
