# mypy: disable-error-code="no-untyped-call"
"""Our side: an active and a passive party's real services over mTLS, with quotas and audit on."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed.memory import Peaks
from benchmarks.speed.peers.messages import ID, LABEL
from benchmarks.speed.report import Accuracy, Figure
from benchmarks.speed.tables import Table
from tests.support.parties import HEDGEROW, Party, World, link
from tests.support.proxy import Proxy

MIN_LEAF = 3
_DAILY_IDS = 10**12
_TAG_SECONDS = 900


@dataclass(frozen=True)
class Run:
    """One command, from starting its process to its end, and the JSON that it printed."""

    seconds: float
    printed: dict[str, Any]
    sent: int | None
    peaks: dict[str, int]

    def figure(self, seconds: float | None = None, accuracy: Accuracy | None = None, note: str = "") -> Figure:
        seconds = self.seconds if seconds is None else seconds
        return Figure("", seconds, accuracy=accuracy, sent=self.sent, peaks=self.peaks, note=note)


class Federation:
    def __init__(self, table: Table, world: World) -> None:
        self.table, self.world = table, world
        self.active = world.party("active", "bank")
        self.partners: list[Party] = []
        self.loading_seconds, self.loading_peak = 0.0, 0  # of `dataset add`; the peak covers computing tags too
        self._proxies: list[Proxy] = []
        self.add_partner("shop")

    def add_partner(self, name: str) -> None:
        partner = self.world.party("passive", name)
        loading = self.command(partner, "dataset", "add", "people", self.table.passive, "--id", ID, "--columns", "all")
        link(self.active, partner, "--dataset", "people", "--daily-ids", _DAILY_IDS)
        partner.start()
        with Peaks(passive=[partner.process.pid]) as tagging:
            partner.wait_for_tags(_TAG_SECONDS)
        self.loading_seconds = loading.seconds
        self.loading_peak = max(loading.peaks["passive"], tagging.bytes["passive"])
        self.partners.append(partner)

    def start(self) -> None:
        """A first job waits for the training process to load, so none of the timed ones does."""
        self.world.start()
        self.train(1, file=self.table.warm_up)

    def stop(self) -> None:
        for party in self.world.parties:
            party.stop()

    @contextmanager
    def proxied(self) -> Iterator[list[Proxy]]:
        """Reach partners through proxies, which count bytes and can add delay."""
        with ExitStack() as stack:
            self._proxies = [stack.enter_context(Proxy(partner.address)) for partner in self.partners]
            try:
                self._route([proxy.address for proxy in self._proxies])
                yield self._proxies
            finally:
                self._proxies = []
                self._route([partner.address for partner in self.partners])

    @contextmanager
    def sealed(self) -> Iterator[None]:
        """The first partner's grant, meanwhile."""
        grant = ["peer", "grant", "bank", "--dataset", "people"]
        self.partners[0].run(*grant, "--sealed", "--weekly-fits", 1000, "--weekly-lookups", 1000)
        try:
            yield
        finally:
            self.partners[0].run(*grant, "--open")

    def _route(self, addresses: list[str]) -> None:
        for partner, address in zip(self.partners, addresses, strict=True):
            self.active.run("peer", "add", partner.home.public_certificate, "--address", address)

    def command(self, party: Party, *arguments: object) -> Run:
        """A party's memory is that of its service, the service's children and the command itself."""
        command = [*HEDGEROW, *map(str, arguments), "--json", "--home", str(party.path)]
        before, started = sum(proxy.bytes for proxy in self._proxies), time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            groups: dict[str, list[int]] = {"active": [], "passive": []}
            groups[party.home.settings.role].append(process.pid)
            for serving in filter(lambda each: each.process, self.world.parties):
                groups[serving.home.settings.role].append(serving.process.pid)
            with Peaks(**groups) as peaks:
                printed, remarks = process.communicate()
                seconds = time.perf_counter() - started
        if process.returncode:
            raise RuntimeError(f"hedgerow {arguments[0]} failed:\n{remarks}")
        sent = sum(proxy.bytes for proxy in self._proxies) - before if self._proxies else None
        return Run(seconds, json.loads(printed), sent, peaks.bytes)

    def options(self, trees: int, **changes: Any) -> dict[str, Any]:
        """For `Client.train`. Every row trains and every tree may use every column, as with the peers."""
        shape = self.table.shape
        return {
            "id": ID,
            "label": LABEL,
            "partners": ["shop/people"],
            "name": "timed",
            "task": {0: "regression", 2: "binary"}.get(shape.classes, "multiclass"),
            "baseline": False,
            "holdout": 0,
            "trees": trees,
            "max_depth": shape.depth,
            "min_leaf": MIN_LEAF,
            "tree_columns": 1.0,
            "node_columns": shape.node_columns / shape.columns,
        } | changes

    def train(self, trees: int, file: Path | None = None, **changes: Any) -> Run:
        """The whole `hedgerow train` command."""
        options = self.options(trees, **changes)
        arguments = [f"--with={partner}" for partner in options.pop("partners")]
        arguments.append("--baseline" if options.pop("baseline") else "--no-baseline")
        arguments += [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        return self.command(self.active, "train", file or self.table.train, *arguments)

    def accuracy(self, training: Run) -> Accuracy:
        """On the same test rows as the peers, by the same code."""
        with self.active.client() as client:
            scores = client.predict(training.printed["model"], self.table.test)
        if (classes := self.table.shape.classes) > 2:
            return self.table.accuracy(np.column_stack([scores[f"score_{number}"] for number in range(classes)]))
        return self.table.accuracy(scores["score" if classes else "prediction"])

    def counted_training(self, trees: int, **changes: Any) -> tuple[Run, Accuracy]:
        with self.proxied():
            run = self.train(trees, **changes)
        if run.printed["training_rows"] != self.table.shape.rows or run.printed["trees"] != trees:
            raise RuntimeError("The model was trained on other rows, or has other trees, than the peers' will.")
        return run, self.accuracy(run)
