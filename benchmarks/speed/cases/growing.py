"""Training, against libraries that have all the columns in one process."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.speed import forests
from benchmarks.speed.bench import Bench, request_for
from benchmarks.speed.environments import POOLED, NotRunError
from benchmarks.speed.report import BYTES, Figure, Row, Target, not_run
from benchmarks.speed.tables import LARGE, MEDIUM, Shape

_SAME_ACCURACY = 0.002


def medium(bench: Bench) -> Iterator[Row]:
    return _growing(bench, MEDIUM, "binary", 3)


def classes(bench: Bench) -> Iterator[Row]:
    return _growing(bench, replace(MEDIUM, classes=10), "10 classes", 2)


def regression(bench: Bench) -> Iterator[Row]:
    return _growing(bench, replace(MEDIUM, classes=0), "regression", 2)


def wide(bench: Bench) -> Iterator[Row]:
    return _growing(bench, replace(MEDIUM, rows=50_000, columns=500), "binary", 2)


def text(bench: Bench) -> Iterator[Row]:
    return _growing(bench, replace(MEDIUM, text_columns=30), "30 text columns, a tenth of cells missing", 2)


def _growing(bench: Bench, shape: Shape, kind: str, faster: float) -> Iterator[Row]:
    federation = bench.federation(shape)
    run, accuracy = federation.counted_training(bench.trees)
    yield from forests.against_all(
        f"growing {bench.trees} trees: {federation.table.shape}, {kind}",
        run.figure(run.printed["seconds"]["grow"], accuracy),
        forests.race(federation.table, bench.trees),
        Target(faster=faster, within=_SAME_ACCURACY),
    )


def large(bench: Bench) -> Iterator[Row]:
    """One training gives the time to grow, the whole command's, and each party's memory."""
    federation = bench.federation(LARGE)
    shape = federation.table.shape
    run, accuracy = federation.counted_training(bench.trees)
    active = Figure("", run.peaks["active"], BYTES, note="the service, its training process and the command")
    yield Row(f"active party's peak memory: {shape}", active, target=Target(at_most=2e9))
    peak = max(run.peaks["passive"], federation.loading_peak)
    passive = Figure("", peak, BYTES, note="the most of `dataset add`, computing tags and serving the job")
    yield Row(f"passive party's peak memory: {shape}", passive, target=Target(at_most=1e9))

    entries, stages = forests.race(federation.table, bench.trees), run.printed["seconds"]
    work, target = f"growing {bench.trees} trees: {shape}, binary", Target(faster=3, within=_SAME_ACCURACY)
    yield from forests.against_all(work, run.figure(stages["grow"], accuracy), entries, target)
    peer = forests.NOT_RUN
    if entries:
        outcome = entries[0].outcome
        peer = replace(
            entries[0].figure, value=outcome.until_ready + outcome.answer.fits[-1], note="start, read and fit"
        )
    note = ", ".join(f"{stage} {stages[stage]:.1f} s" for stage in ("align", "exchange", "grow", "evaluate"))
    yield Row(f"whole `train` from Parquet: {shape}", run.figure(None, accuracy, note), peer, Target(faster=2))


def boosting(bench: Bench) -> Iterator[Row]:
    """Our figure includes LightGBM's binning of our buckets, so the peer's includes its binning too."""
    federation, rounds = bench.federation(MEDIUM), 3 * bench.trees
    table, depth, min_leaf, rate, share = federation.table, 6, 20, 0.05, 0.8
    options = {
        "algorithm": "boosting",
        "early_stopping": 0,
        "max_depth": depth,
        "min_leaf": min_leaf,
        "learning_rate": rate,
        "row_fraction": share,
        "tree_columns": share,
        "node_columns": 1.0,
    }
    federation.train(1, table.warm_up, **options)
    run, accuracy = federation.counted_training(rounds, **options)
    same = {"learning_rate": rate, "bagging_fraction": share, "feature_fraction": share, "lambda_l2": 1.0}
    try:
        outcome = POOLED.run(
            request_for(table, [rounds], library="LightGBM", depth=depth, min_leaf=min_leaf, boosting=same)
        )
        peer = outcome.figure("LightGBM", outcome.answer.fits[0], table.accuracy(outcome.answer.scores))
    except NotRunError as reason:
        peer = not_run("LightGBM", reason)
    work = f"boosting {rounds} rounds: {replace(table.shape, depth=depth)}"
    yield Row(work, run.figure(run.printed["seconds"]["grow"], accuracy), peer, Target(at_most=1.2, within=0.005))
