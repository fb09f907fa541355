"""An active party's results as text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from hedgerow.cli.flags import spelled
from hedgerow.cli.output import LONG_TABLE, cell, column_notes, paragraphs, table

if TYPE_CHECKING:
    from hedgerow_active.app.comparison import Comparison, Gain
    from hedgerow_common.tables.reader import Table
    from hedgerow_common.v1 import model_service_pb2 as pb

_METRICS = {"auc": "AUC", "ks": "KS", "accuracy": "accuracy", "log_loss": "log loss", "r2": "R²", "rmse": "RMSE"}
_TOP_COLUMNS = 8


def reading(read: Table) -> str:
    return f"Read {read.rows:,} rows of {read.name}.\n{column_notes(read.reading())}\n"


def queued(job: pb.Job) -> str:
    return f"Queued job {job.id}. Follow it with `hedgerow job watch {job.id}`."


def headline(metrics: Mapping[str, float]) -> str:
    return next((f"{_METRICS[name]} {cell(metrics[name])}" for name in _METRICS if name in metrics), "")


def _metrics(title: str, models: Mapping[str, Mapping[str, float]]) -> str:
    first = next(iter(models.values()))
    rows = [
        {title: shown, **{model: dict(found).get(name) for model, found in models.items()}}
        for name, shown in _METRICS.items()
        if name in first
    ]
    return table(rows, "")


def _gain(gain: pb.Gain | Gain) -> str:
    return f"{gain.value:+.4f} {_METRICS[gain.metric]} (95% interval {gain.low:+.4f} to {gain.high:+.4f})"


def model(described: pb.Model) -> str:
    metrics = _metrics("holdout", {"with partners": described.metrics, "own columns": described.baseline_metrics})
    if described.HasField("gain"):
        metrics += f"\nPartners add {_gain(described.gain)}."
    warnings = "\n".join(f"Warning: {spelled(warning)}" for warning in described.warnings)
    return paragraphs("\n".join(_facts(described)), metrics, _importance(described), warnings)


def _facts(described: pb.Model) -> Iterator[str]:
    settings = described.settings
    task = settings.task
    if task == "binary":
        task = f"positive class {cell(settings.positive)}"
    yield f"{described.model}: {settings.algorithm} of {described.trees:,} trees for {cell(settings.label)} ({task})."
    yield (
        f"{described.matched:,} of {described.rows:,} rows matched; "
        f"trained on {described.training_rows:,}, held out {described.curves.rows:,}."
    )
    if described.blank_ids or described.unlabelled:
        yield f"{described.blank_ids:,} rows have a blank id, and {described.unlabelled:,} have no label."
    for partner in described.partners:
        if partner.id_rule != "exact":
            yield f"{partner.peer}/{partner.data_set} compares ids by the rule `{partner.id_rule}`, and so did we."
    if described.live:
        yield "It is live."
    else:
        yield f"It is not live; `hedgerow model promote {described.model}` makes it so."


def _importance(described: pb.Model) -> str:
    top = sorted(described.columns, key=lambda column: -column.importance)[:_TOP_COLUMNS]
    rows = [{"column": one.name, "importance": one.importance, "description": one.description} for one in top]
    parties = sorted(described.importance.items(), key=lambda item: -item[1])
    shares = ", ".join(f"{party} {share:.0%}" for party, share in parties)
    return f"{table(rows)}\nImportance by party: {shares}."


def comparison(result: Comparison) -> str:
    first, *others = result.metrics
    gain = ""
    if result.gain and others:
        gain = f"{first} against {others[0]}: {_gain(result.gain)}."
    judged = f"{result.judged:,} of {result.rows:,} rows have a label and a score."
    return paragraphs(judged, _metrics("metric", result.metrics), gain)


def drift(result: pb.MeasureDriftResponse, threshold: float) -> str:
    indexes = [("(match rate)", result.match_psi)]
    if result.match_rate:
        indexes += [("(score)", result.score_psi), *((column.column, column.psi) for column in result.columns)]
    rows = [{"of": name, "PSI": psi, "drifted": psi > threshold} for name, psi in indexes]
    before = result.training_match_rate
    matched = f"{result.match_rate:.1%} of {result.rows:,} rows matched, against {before:.1%} in training."
    count = sum(psi > threshold for _, psi in indexes)
    return paragraphs(
        f"{result.model}: {matched}",
        table(rows, most=LONG_TABLE),
        f"{count} of {len(rows):,} indexes are above {threshold:g}.",
    )
