"""A model's description as text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from hedgerow.cli.output import cell, paragraphs, table
from hedgerow.cli.views import METRICS, gain_text, metrics_table, warning_lines
from hedgerow.reproduction import is_format_1

if TYPE_CHECKING:
    from hedgerow_common.v1 import model_service_pb2 as pb

_TOP_COLUMNS = 8
_HEADLINE_METRICS = {"binary": "auc", "multiclass": "accuracy", "regression": "r2"}


def model(described: pb.Model) -> str:
    return paragraphs(
        "\n".join(_facts(described)),
        metrics_table(
            _scope(described), {"with partners": described.metrics, "own columns": described.baseline_metrics}
        ),
        _patterns(described),
        "\n".join(_values(described)),
        _importance(described),
        warning_lines(described.warnings),
    )


def _facts(described: pb.Model) -> Iterator[str]:
    settings = described.settings
    task = settings.task
    if task == "binary":
        task = f"positive class {cell(settings.positive)}"
    yield f"{described.model}: {settings.algorithm} of {described.trees:,} trees for {cell(settings.label)} ({task})."
    measured = f"held out {described.curves.rows:,}"
    if settings.folds:
        measured = f"measured by {settings.folds} folds"
    yield (
        f"{described.matched:,} of {described.rows:,} rows matched every partner; "
        f"trained on {described.training_rows:,}, {measured}."
    )
    if described.blank_ids or described.unlabelled:
        yield f"{described.blank_ids:,} rows have a blank id, and {described.unlabelled:,} have no label."
    for partner in described.partners:
        if partner.HasField("score"):
            origin = f"fitted on {partner.score.people:,} people"
            if settings.reuse_score:
                origin = f"reused from {settings.reuse_score}"
            yield f"{_name(partner)} is sealed: its {len(partner.columns):,} columns come as a partner score, {origin}."
        if partner.id_rule != "exact":
            yield f"{_name(partner)} compares ids by the rule `{partner.id_rule}`, and so did we."
        if not partner.partial and (partner.held or described.matched) < described.rows - described.blank_ids:
            yield f"Rows that {_name(partner)} does not hold are unmatched: they are not trained on, or scored."
    if described.live:
        yield "It is live."
    else:
        yield f"It is not live; `hedgerow model promote {described.model}` makes it so."


def _scope(described: pb.Model) -> str:
    scope = "whole book"
    if described.settings.matched_only or is_format_1(described):
        scope = "matched rows"
    elif any(partner.too_old for partner in described.partners):
        scope = "rows with snapshots"
    if described.settings.weight_column and not is_format_1(described):
        return f"{scope}, weighted"
    return scope


def _patterns(described: pb.Model) -> str:
    if len(described.patterns) < 2:
        return ""
    metric = _HEADLINE_METRICS[described.settings.task]
    rows = []
    for pattern in described.patterns:
        row: dict[str, object] = {
            "held by": ", ".join(pattern.partners) or "no partner",
            "rows": pattern.rows,
            "tested": pattern.tested or None,
            METRICS[metric]: dict(pattern.metrics).get(metric),
            "own columns": dict(pattern.baseline_metrics).get(metric),
            "mean predicted": None,
            "actual": None,
        }
        if pattern.HasField("mean_actual"):
            row |= {"mean predicted": pattern.mean_predicted, "actual": pattern.mean_actual}
        rows.append(row)
    return table(rows)


def _values(described: pb.Model) -> Iterator[str]:
    if described.HasField("gain") and is_format_1(described):
        gain = described.gain
        yield f"Partners add {gain_text(gain.metric, gain.value, gain.low, gain.high)}."
    for partner in described.partners:
        value = partner.value
        if partner.HasField("value"):
            verdict = ""
            if value.low <= 0 <= value.high:
                verdict = ", which may be nothing"
            yield f"{_name(partner)} adds {gain_text(value.metric, value.gain, value.low, value.high)}{verdict}."
        if value.being_held.low > 0:
            yield f"  Knowing whom it holds adds {value.being_held.value:+.4f} besides, which is not counted."
        if partner.idle:
            yield f"  The columns of {_name(partner)} told nothing in training, so the trees leave them out."


def _importance(described: pb.Model) -> str:
    top = sorted(described.columns, key=lambda column: -column.importance)[:_TOP_COLUMNS]
    rows = [{"column": one.name, "importance": one.importance, "description": one.description} for one in top]
    parties = sorted(described.importance.items(), key=lambda item: -item[1])
    shares = ", ".join(f"{party} {share:.0%}" for party, share in parties)
    return f"{table(rows)}\nImportance by party: {shares}."


def _name(partner: pb.Partner) -> str:
    return f"{partner.peer}/{partner.data_set}"
