"""The demo: the real workflow, step by step."""

import signal
import tempfile
import textwrap
from contextlib import ExitStack
from pathlib import Path

from hedgerow.demo.synthetic import write_tables
from hedgerow.demo.terminal import Terminal, free_ports
from hedgerow_common.errors import HedgerowError, InputError

_TRAIN = "train loans.csv --id phone --label defaulted --with shop/customers --name credit"


def tell(keep: Path | None) -> None:
    if keep and keep.exists() and any(keep.iterdir()):
        raise InputError(f"{keep} is not empty. Give --keep a new folder.")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with ExitStack() as cleanup:
        folder = keep or Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="hedgerow-demo-")))
        _say("A bank knows who defaulted; a shop knows how about half of the same people pay.", write_tables(folder))
        terminal = Terminal(folder, cleanup)
        _set_up(terminal)
        _train_and_score(terminal)
        _what_each_learned(terminal)
        _sealed(terminal)
    _say("Both services have stopped.", f"Their homes and files are in {keep}." if keep else "Their files are deleted.")


def _set_up(terminal: Terminal) -> None:
    shop, bank = (f"127.0.0.1:{port}" for port in free_ports(2))
    _say("1. Each organisation makes a home, and they swap public certificates. The shop chooses what to share.")
    terminal.run(f"init passive --home shop --name shop --listen {shop}")
    terminal.run(f"init active --home bank --name bank --listen {bank}")
    terminal.run("dataset add customers shop.csv --id phone --columns all --home shop")
    terminal.run("dataset publish customers late_payments discount_share --home shop")
    terminal.run("peer add bank/bank.pem --dataset customers --home shop")
    terminal.run(f"peer add shop/shop.pem --address {shop} --home bank")
    _say("2. Each runs its own service. A first start can take a minute, to compile the kernels.")
    for home in ("shop", "bank"):
        terminal.serve(home)
    for home in ("shop", "bank"):
        terminal.run(f"status --wait 300 --home {home}")


def _train_and_score(terminal: Terminal) -> None:
    _say("3. The bank trains on its whole book, sees what the shop's columns add, and scores every new applicant.")
    terminal.run(f"{_TRAIN} --home bank")
    terminal.run("predict credit applicants.csv --output scores.csv --home bank")
    scores = (terminal.folder / "scores.csv").read_text()
    print("\n$ head -6 scores.csv", *scores.splitlines()[:6], sep="\n")
    _say("4. The same, asking the shop node by node, as the textbook method does.")
    terminal.run(f"{_TRAIN} --exchange per-node --home bank")
    terminal.run("predict credit@2 applicants.csv --exchange per-node --output per-node.csv --home bank")
    if (terminal.folder / "per-node.csv").read_text().replace("credit@2", "credit@1") != scores:
        raise HedgerowError("The two exchanges gave different scores, which is a fault in Hedgerow.")
    _say("Both exchanges gave identical scores.")


def _what_each_learned(terminal: Terminal) -> None:
    _say(
        "5. What the bank learned: which of its customers the shop has, and their buckets in the shared columns.",
        "It saw no value, no threshold and nobody else's id.",
    )
    terminal.run("dataset show customers --home shop")
    _say(
        "6. What the shop learned: how many ids were tested, and which of its customers were asked about, and when.",
        "Under the default exchange that is all: no label, score or tree. Under per-node it also saw which customers",
        "share a node, from which labels can be inferred. That is why per-node is not the default.",
    )
    terminal.run("usage --home shop")


def _sealed(terminal: Terminal) -> None:
    _say(
        "7. A shop that will not give buckets seals its grant. The bank then gets one score for each person, fitted to",
        "its labels by oblivious transfer, so the shop is still shown none of them.",
    )
    terminal.run("peer grant bank --dataset customers --sealed --home shop")
    terminal.run(f"{_TRAIN} --exchange sealed --home bank")
    terminal.run("predict credit@3 applicants.csv --output sealed.csv --home bank")
    terminal.run("dataset show customers --sealed --home shop")


def _say(*sentences: str) -> None:
    print(f"\n{textwrap.fill(' '.join(sentences), 100)}", flush=True)
