"""Concurrent predictions through retraining, promotion, data refresh and partner restarts.

    python -m benchmarks.soak [--minutes 10]

Every score must equal what the version and snapshot that it names give in a quiet batch. Memory must stay flat.
"""

import argparse
import collections
import itertools
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from hedgerow_common.v1 import model_service_pb2 as pb
from tests.support import tables
from tests.support.market import Market
from tests.support.parties import World

CALLERS = 4
ROWS = 2_000
MOST_GROWTH = 1.1


class Soak:
    def __init__(self, world):
        self.market = market = Market(world, tables.generate(10_000), telco=False)
        market.shop.run("peer", "grant", "bank", "--daily-ids", 10**9)
        shop = market.tables.shop
        self.files = [market.file(shop), market.file(tables.replaced(shop, spend=-np.asarray(shop["spend"]))[500:])]
        self.rows, self.done = tables.as_rows(market.loans[:ROWS]), threading.Event()
        self.recipe_of, self.file_of, self.expected = {}, {}, {}
        self.answers, self.events, self.memory = [], collections.Counter(), []
        models = []
        for file in range(2):
            self.refresh(file)
            models += [self.train(seed) for seed in range(2)]
        for file in range(2):
            self.refresh(file)
            for model in models:
                scores = market.scores(model, market.loans[:ROWS])["score"].to_pylist()
                self.expected[self.recipe_of[model.model], file] = scores

    def train(self, seed):
        """The same seed and partner's file always give the same model."""
        model = self.market.train(name="credit", trees=100, seed=seed)
        self.recipe_of[model.model] = seed, self.file_of[model.partners[0].snapshots[0].id]
        return model

    def refresh(self, file):
        loaded = self.market.shop.json("dataset", "update", "customers", self.files[file], "--force")
        self.file_of[loaded["snapshot"]] = file

    def call(self, seed):
        random = np.random.default_rng(seed)
        with self.market.bank.client() as client:
            while not self.done.is_set():
                row = int(random.integers(ROWS))
                response = client.predict_rows("credit", [self.rows[row]], timeout=5)
                (answer,) = response.predictions
                score = answer.score if answer.HasField("score") else None
                self.answers.append(
                    (response.model, response.snapshots.get("shop/customers"), row, answer.status, score)
                )
                if response.outage:
                    time.sleep(0.05)

    def disturb(self, seconds):
        market, end = self.market, time.monotonic() + seconds
        for turn in itertools.count():
            market.client.promote(self.train(turn % 2).model)
            self.events["retrainings and promotions"] += 1
            time.sleep(3)
            self.refresh(turn // 2 % 2)
            self.events["refreshes"] += 1
            time.sleep(3)
            if turn % 3 == 2:
                market.client.rollback("credit")
                self.events["rollbacks"] += 1
            self.memory.append([resident(party) for party in (market.bank, market.shop)])
            if turn % 8 == 7:
                market.shop.stop(signal.SIGKILL if turn % 16 == 7 else signal.SIGTERM)
                market.shop.start()
                self.events["partner restarts"] += 1
            if time.monotonic() > end:
                return

    def wrong_answers(self):
        wrong = 0
        for model, snapshot, row, status, score in self.answers:
            right = (
                None
                if status == pb.STATUS_UNAVAILABLE
                else self.expected[self.recipe_of[model], self.file_of[snapshot]][row]
            )
            wrong += score != right or (status in (pb.STATUS_OK, pb.STATUS_PARTIAL)) != (right is not None)
        return wrong


def resident(party):
    service = psutil.Process(party.process.pid)
    return sum(process.memory_info().rss for process in [service, *service.children()]) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=10)
    seconds = 60 * parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as folder, World(folder) as world, ThreadPoolExecutor(CALLERS) as pool:
        soak = Soak(world)
        callers = [pool.submit(soak.call, seed) for seed in range(CALLERS)]
        try:
            soak.disturb(seconds)
        finally:
            soak.done.set()
        for caller in callers:
            caller.result()
    statuses = collections.Counter(pb.Status.Name(answer[3]) for answer in soak.answers)
    quarters = np.array([part.mean(axis=0) for part in np.array_split(np.array(soak.memory), 4)])
    wrong = soak.wrong_answers()
    print(f"{len(soak.answers):,} predictions, {wrong} wrong: {dict(statuses)}\nthrough {dict(soak.events)}")
    print(f"mean MB in each quarter of the run: active {quarters[:, 0].round()}, passive {quarters[:, 1].round()}")
    # The first quarter is when the cache of models fills.
    sys.exit(1 if wrong or (quarters[3] > MOST_GROWTH * quarters[1]).any() else 0)


if __name__ == "__main__":
    main()
