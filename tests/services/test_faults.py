"""Partners that die, freeze or are cut off."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hedgerow_common.errors import UnavailableError
from hedgerow_common.v1 import model_service_pb2 as pb
from tests.support import tables
from tests.support.market import Market
from tests.support.parties import World, eventually
from tests.support.proxy import Proxy
from tests.support.tables import as_rows

PEOPLE = 20_000
FAULTS = ["killed", "frozen", "cut off"]


class Flaky:
    """The shop behind a proxy, which lets a fault strike at a chosen byte of a job."""

    def __init__(self, world):
        self.market = market = Market(world, tables.generate(PEOPLE), telco=False)
        self.proxy = world.enter_context(Proxy(market.shop.address))
        market.shop.run("peer", "grant", "bank", "--daily-ids", 10**9)
        market.bank.run("peer", "add", market.shop.home.public_certificate, "--address", self.proxy.address)
        self.model = self.train()
        before = self.proxy.bytes
        self.scores = self.score()
        self.total = self.proxy.bytes - before
        self.struck = threading.Event()

    def train(self, **options):
        return self.market.train(trees=3, **options)

    def score(self, **options):
        return self.market.scores(self.model, **options)

    def strike_during(self, stage, fault):
        """The list of rows and their buckets are the last 19 bytes a person; the intersection is all before."""
        into = {"alignment": self.total // 2, "exchange": self.total - 9 * PEOPLE, "deeper nodes": self.total + 50_000}
        self.struck.clear()
        self.proxy.on_bytes = self.proxy.bytes + into[stage], lambda: self.strike(fault)

    def strike(self, fault):
        """The shop may have written its whole answer to its socket by now, so the proxy withholds that too."""
        shop = self.market.shop
        if fault == "killed":
            shop.stop()
            self.proxy.drop_connections()
        elif fault == "frozen":
            shop.process.send_signal(signal.SIGSTOP)
            self.proxy.hold()
        else:
            self.proxy.cut()
        self.struck.set()

    def recover(self):
        shop = self.market.shop
        self.proxy.mend()
        shop.process.send_signal(signal.SIGCONT) if shop.process else shop.start()

    def through_a_short_outage(self, stage, fault, work):
        self.strike_during(stage, fault)
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(work)
            try:
                assert self.struck.wait(60)
                time.sleep(0.5)
                assert not result.done()
            finally:
                self.recover()
            return result.result()


@pytest.fixture(scope="module")
def flaky(tmp_path_factory):
    with World(tmp_path_factory.mktemp("flaky")) as world:
        yield Flaky(world)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("stage", ["alignment", "exchange", "deeper nodes"])
def test_a_short_outage_gives_the_same_model(flaky, stage, fault):
    exchange = "per-node" if stage == "deeper nodes" else "root"
    model = flaky.through_a_short_outage(stage, fault, lambda: flaky.train(exchange=exchange))
    assert flaky.market.trees(model) == flaky.market.trees(flaky.model)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_short_outage_gives_the_same_scores(flaky, fault):
    assert flaky.through_a_short_outage("exchange", fault, flaky.score) == flaky.scores


@pytest.mark.parametrize("fault", FAULTS)
def test_predict_says_unavailable_within_the_deadline_and_recovers(flaky, fault):
    def predict(**options):
        return flaky.market.client.predict_rows(
            flaky.model.model, as_rows(flaky.market.loans[:20]), timeout=2, **options
        )

    expected = eventually(lambda: not (reply := predict()).outage and reply)
    flaky.strike(fault)
    response, fallback = predict(), predict(fallback=True)
    flaky.recover()
    assert "shop" in response.outage
    assert {(row.status, row.HasField("score")) for row in response.predictions} == {(pb.STATUS_UNAVAILABLE, False)}
    assert {(row.status, row.HasField("score")) for row in fallback.predictions} == {(pb.STATUS_FALLBACK, True)}
    assert eventually(lambda: predict() == expected)


def test_a_long_outage_fails_within_a_minute_and_names_the_peer(tmp_path):
    """Every fault at every stage, side by side, since each takes its time."""

    def suffer(fault):
        with World(tmp_path / fault.replace(" ", "-")) as world:
            with setting_up:
                flaky = Flaky(world)
            output, began = world.folder / "scores.csv", time.monotonic()
            client, loans = flaky.market.client, flaky.market.loans
            flaky.strike_during({"killed": "alignment", "frozen": "exchange", "cut off": "deeper nodes"}[fault], fault)
            with ThreadPoolExecutor(3) as pool:
                training = pool.submit(flaky.train, exchange="per-node" if fault == "cut off" else "root")
                assert flaky.struck.wait(60)
                scoring = pool.submit(client.predict_to, flaky.model.model, loans, output)
                fallback = pool.submit(flaky.score, fallback=True)
            for failed in (training, scoring):
                with pytest.raises(UnavailableError, match=r"^shop did not answer"):
                    failed.result()
            assert time.monotonic() - began < 60
            assert not list(world.folder.glob("*scores*"))
            assert set(fallback.result()["status"].to_pylist()) == {"fallback"}
            flaky.recover()
            assert flaky.market.trees(flaky.train()) == flaky.market.trees(flaky.model)

    setting_up = threading.Lock()  # commands run in this process, and share its standard output
    with ThreadPoolExecutor(len(FAULTS)) as pool:
        list(pool.map(suffer, FAULTS))
