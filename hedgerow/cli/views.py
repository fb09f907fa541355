"""An active party's results as text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from hedgerow.cli.flags import spelled
from hedgerow.cli.output import LONG_TABLE, cell, column_notes, paragraphs, table

if TYPE_CHECKING:
    from hedgerow_active.app.comparison import Comparison
    from hedgerow_common.tables.reader import Table
    from hedgerow_common.v1 import model_service_pb2 as pb

METRICS = {"auc": "AUC", "ks": "KS", "accuracy": "accuracy", "log_loss": "log loss", "r2": "R²", "rmse": "RMSE"}


def reading(read: Table) -> str:
    return f"Read {read.rows:,} rows of {read.name}.\n{column_notes(read.reading())}\n"


def queued(job: pb.Job) -> str:
    return f"Queued job {job.id}. Follow it with `hedgerow job watch {job.id}`."


def headline(metrics: Mapping[str, float]) -> str:
    return next((f"{METRICS[name]} {cell(metrics[name])}" for name in METRICS if name in metrics), "")


def metrics_table(title: str, models: Mapping[str, Mapping[str, float]]) -> str:
    first = next(iter(models.values()))
    rows = [
        {title: shown, **{model: dict(found).get(name) for model, found in models.items()}}
        for name, shown in METRICS.items()
        if name in first
    ]
    return table(rows, "")


def gain_text(metric: str, value: float, low: float, high: float) -> str:
    return f"{value:+.4f} {METRICS[metric]} (95% interval {low:+.4f} to {high:+.4f})"


def warning_lines(warnings: Iterable[str]) -> str:
    return "\n".join(f"Warning: {spelled(warning)}" for warning in warnings)


def scored(summary: pb.ScoreSummary) -> str:
    statuses = sorted(summary.statuses.items(), key=lambda item: -item[1])
    counts = ", ".join(f"{rows:,} {status}" for status, rows in statuses)
    return f"{summary.model}: {summary.matched:,} of {summary.rows:,} rows matched ({counts})."


def comparison(result: Comparison) -> str:
    first, *others = result.metrics
    gain = ""
    if result.gain and others:
        gain = f"{first} against {others[0]}: {gain_text(**vars(result.gain))}."
    judged = f"{result.judged + result.trained_on:,} of {result.rows:,} rows have a label and a score."
    if result.trained_on:
        judged += f" {result.trained_on:,} are of people who were trained on, and are left out."
    if result.weight:
        judged += f" They are weighted by {cell(result.weight)}."
    return paragraphs(judged, metrics_table("metric", result.metrics), gain, warning_lines(result.warnings))


def drift(result: pb.MeasureDriftResponse, threshold: float) -> str:
    coverage = [
        {
            "partner": one.partner,
            "holds": f"{one.rate:.1%}",
            "in training": f"{one.training_rate:.1%}",
            "drifted": one.change > threshold,
        }
        for one in result.partners
    ]
    indexes = [("(match rate)", result.match_psi)]
    if result.scored:
        indexes.append(("(score)", result.score_psi))
    indexes += [(column.column, column.psi) for column in result.columns]
    rows = [{"of": name, "PSI": psi, "drifted": psi > threshold} for name, psi in indexes]
    before = result.training_match_rate
    matched = f"{result.match_rate:.1%} of {result.rows:,} rows matched, against {before:.1%} in training."
    count = sum(psi > threshold for _, psi in indexes)
    verdict = f"{count} of {len(rows):,} indexes are above {threshold:g}."
    moved = [one.partner for one in result.partners if one.change > threshold]
    if moved:
        verdict += f" The match rate of {', '.join(moved)} has moved by more than {threshold:.0%} of itself."
    return paragraphs(f"{result.model}: {matched}", table(coverage), table(rows, most=LONG_TABLE), verdict)
