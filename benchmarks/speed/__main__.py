"""Time Hedgerow's real services beside other libraries, and print a Markdown table a row at a time.

Both sides get the same rows, trees, depth, leaf size and columns a node, and every core that this process may use.
Accuracy is on the same further rows. Imports and warm-up are left out, except from whole commands, for which our
services are already running. Bytes are those between parties, counted for us by a proxy whose time counts against us.
Short timings are the best of three. The exit code is 1 if a case failed, and 0 if targets were only missed.
"""

import argparse
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.speed import environments
from benchmarks.speed.bench import Bench
from benchmarks.speed.cases import growing, latency, online, scoring, sealed, small, vertical
from benchmarks.speed.report import HEADER, Row
from hedgerow_common.errors import InputError
from hedgerow_common.runtime.runner import cores

# Cases that share a table are neighbours, so that its services go on running.
CASES: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "grow": growing.medium,
    "boosting": growing.boosting,
    "walk": scoring.walk,
    "large": growing.large,
    "align": vertical.align,
    "predict": scoring.command,
    "sealed-large": sealed.large,
    "classes": growing.classes,
    "regression": growing.regression,
    "wide": growing.wide,
    "text": growing.text,
    "xgboost-vertical": vertical.xgboost,
    "secure-boost": vertical.secure_boost,
    "online": online.online,
    "small": small.small,
    "start-up": small.start_up,
    "latency": latency.latency,
    "sealed": sealed.small,
    "sealed-online": sealed.online,
}


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"By default, all: {', '.join(CASES)}.")
    parser.add_argument(
        "--install",
        action="store_true",
        help="Make the peers' environments and stop. Takes python3.10 and python3.12 from PATH, or from "
        "BENCH_PYTHON_3_10 and BENCH_PYTHON_3_12.",
    )
    parser.add_argument("--quick", action="store_true", help="Small sizes, only to check that every case runs.")
    parser.add_argument("--data", type=Path, metavar="DIR", help=f"A folder with {small.TAIWAN}, for the small job.")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"There is no case {min(unknown)!r}. Choose from: {', '.join(CASES)}.")
    if arguments.data and not (arguments.data / small.TAIWAN).is_file():
        parser.error(f"{arguments.data} has no {small.TAIWAN}.")
    if arguments.install:
        return _install()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every timed command would compile its source anew
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the services are stopped then too
    with Bench(arguments.quick, arguments.data) as bench:
        return _run(bench, [name for name in CASES if name in (arguments.cases or CASES)])


def _install() -> int:
    failed = False
    for environment in environments.ALL:
        print(f"Installing {environment.program}.", file=sys.stderr)
        try:
            environment.install()
        except InputError as error:
            print(error, file=sys.stderr)
            failed = True
    return int(failed)


def _run(bench: Bench, names: list[str]) -> int:
    caveat = " A quick run: its figures and verdicts mean nothing." if bench.quick else ""
    print(f"Each side has {cores()} cores.{caveat}\n\n{HEADER}", flush=True)
    failed = False
    for name in names:
        started = time.monotonic()
        try:
            for row in CASES[name](bench):
                print(row, flush=True)
        except Exception:  # the remaining cases are still worth their figures
            traceback.print_exc()
            print(f"| {name} | **failed** |", flush=True)
            failed = True
        print(f"{name} took {time.monotonic() - started:.0f} s.", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
