"""Finding the fastest pooled forest without growing every library's in full.

A forest's trees are independent, so its time is a fixed cost plus so much a tree. Each library is timed at two sizes,
and the slope leaves out its binning and conversions, as our own figures for growing and walking leave out ours.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.bench import request_for
from benchmarks.speed.environments import NOT_INSTALLED, POOLED, Outcome
from benchmarks.speed.report import Figure, Row, Target, not_run
from benchmarks.speed.tables import Table
from hedgerow_common.runtime.runner import cores

_LIBRARIES = ("oneDAL", "XGBoost", "LightGBM", "YDF")
NOT_RUN = not_run("pooled forests", NOT_INSTALLED)
_CLOSE = 1.15  # an estimate within this of the best full run may be noise, so that library runs in full too
_LEAST_SHARE = 0.1  # of a run's time that is taken to be its trees', where noise has swallowed the slope


@dataclass(frozen=True)
class Entry:
    figure: Figure
    seconds: float
    outcome: Outcome


def race(table: Table, trees: int, walk: Path | None = None) -> list[Entry]:
    """Times growing, or with `walk` scoring that file. The first entry is the fastest, and was run in full."""
    if not POOLED.is_installed:
        return []
    few = min(cores(), trees // 5)  # some libraries grow a tree on each core

    def enter(library: str, most: int) -> Entry:
        outcome = POOLED.run(request_for(table, [few, most], library=library, walk=str(walk or "")))
        first, second = outcome.answer.walks if walk else outcome.answer.fits
        seconds = trees * min(max(second - first, _LEAST_SHARE * second) / (most - few), second / most)
        if most == trees:
            accuracy, note = table.accuracy(outcome.answer.scores), f"{second:.3g} s with its fixed costs"
        else:
            accuracy, note = None, f"scaled from {few} and {most} trees"
        return Entry(outcome.figure(library, seconds, accuracy, note), seconds, outcome)

    estimates = {library: enter(library, 4 * few) for library in _LIBRARIES}
    full, scaled = list[Entry](), list[Entry]()
    for library, estimate in sorted(estimates.items(), key=lambda item: item[1].seconds):
        if all(estimate.seconds < _CLOSE * entry.seconds for entry in full):
            full.append(enter(library, trees))
        else:
            scaled.append(estimate)
    return sorted(full, key=lambda entry: entry.seconds) + scaled


def against_all(work: str, ours: Figure, entries: list[Entry], target: Target) -> Iterator[Row]:
    """The fastest library sets the target, however accurate it was."""
    yield Row(work, ours, entries[0].figure if entries else NOT_RUN, target)
    for entry in entries[1:]:
        yield Row("the same, against a slower peer", Figure("", ours.value), entry.figure)
