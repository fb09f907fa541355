"""Results as text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from hedgerow.cli.output import LONG_TABLE, cell, table

if TYPE_CHECKING:
    from hedgerow.comparison import Comparison
    from hedgerow_common.tables.reader import Table
    from hedgerow_common.v1 import model_service_pb2 as pb
    from hedgerow_passive.erasure import Erased
    from hedgerow_passive.loading import Loaded
    from hedgerow_passive.preview import Preview
    from hedgerow_passive.refreshing import RolledBack

_METRICS = {"auc": "AUC", "ks": "KS", "accuracy": "accuracy", "log_loss": "log loss", "r2": "R²", "rmse": "RMSE"}
_TOP_COLUMNS = 8


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def _columns(described: list[dict[str, str]]) -> str:
    """In a long list, the columns with something to say come first."""
    if len(described) > LONG_TABLE:
        described = sorted(described, key=lambda column: not column["notes"])
    return table(described, "No columns.", LONG_TABLE)


def reading(read: Table) -> str:
    return f"Read {read.rows:,} rows of {read.name}.\n{_columns(read.reading())}\n"


def loaded(result: Loaded) -> str:
    lines = [
        f"Loaded {result.rows:,} people into {result.data_set} "
        f"(snapshot {result.snapshot}, cut table {result.cut_table})."
    ]
    if result.joined is not None:
        lines.append(f"{result.joined:,} people are new and {result.left:,} have gone.")
        lines.append(f"`hedgerow dataset rollback {result.data_set}` undoes this update.")
    if not result.current:
        lines.append("It is kept for back-tests; a later snapshot stays the current one.")
    if result.blank_ids or result.forgotten:
        lines.append(f"Left out: {result.blank_ids:,} rows with a blank id, and {result.forgotten:,} forgotten people.")
    lines += [f"Not shared: {cell(name)} ({reason})." for name, reason in result.withheld.items()]
    lines += _older_cut_tables(result.data_set, result.older_cut_tables)
    lines += [f"Warning: {cell(warning)}" for warning in result.warnings]
    return _paragraphs(_columns(result.columns), "\n".join(lines))


def _older_cut_tables(data_set: str, cut_tables: Sequence[str]) -> list[str]:
    return [
        f"Peers can still get the buckets of the older cut table {one}, with the columns and noise that it had, "
        f"until you run `hedgerow dataset retire {data_set}`."
        for one in cut_tables
    ]


def erased(results: Mapping[str, Erased]) -> str:
    lines = [
        f"Erased {one.held:,} people from {name}. All {one.blocked:,} given are kept out of later updates."
        for name, one in results.items()
    ]
    if not any(one.held for one in results.values()):
        lines.append("Nobody was found. Check that the ids are written as they were loaded.")
    return "\n".join(lines)


def rolled_back(result: RolledBack) -> str:
    text = f"Undid the last update. {result.data_set} serves snapshot {result.snapshot}, of {result.rows:,} people."
    if result.dropped_cut_table:
        text += f"\nIts cut table {result.dropped_cut_table} is gone, so models trained on that can no longer score."
    return text


def preview(shown: Preview) -> str:
    exact = [cell(column.column) for column in shown.columns if column.exact]
    lines = [
        f"A peer learns that {shown.data_set} has {shown.rows:,} people, which of its own ids are among them, "
        "and their buckets.",
        f"Given away exactly, up to naming: {', '.join(exact) or 'no column'}.",
        f"{shown.unique_share:.1%} of people have a set of buckets that nobody else has.",
    ]
    if any(column.epsilon for column in shown.columns):
        row = (
            f"is {shown.row_epsilon:g}, the sum of its columns'"
            if shown.row_epsilon
            else "has no bound, since some columns have no noise"
        )
        lines.append(
            f"A row's epsilon {row}. It adds up again with each new cut table, and each change of a true bucket."
        )
    else:
        lines.append("Buckets carry no noise; --epsilon adds it.")
    lines += _older_cut_tables(shown.data_set, shown.older_cut_tables)
    kept = f"Kept for a rollback, and not served:\n{table(shown.kept_for_rollback)}" if shown.kept_for_rollback else ""
    footer = f"Ids are compared by the rule `{shown.id_rule}`. Cut table {shown.cut_table}, with these snapshots:"
    return _paragraphs(
        table([vars(column) for column in shown.columns]), "\n".join(lines), f"{footer}\n{table(shown.snapshots)}", kept
    )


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


def _gain(gain: pb.Gain) -> str:
    return f"{gain.value:+.4f} {_METRICS[gain.metric]} (95% interval {gain.low:+.4f} to {gain.high:+.4f})"


def model(described: pb.Model) -> str:
    settings = described.settings
    task = f"positive class {cell(settings.positive)}" if settings.task == "binary" else settings.task
    lines = [
        f"{described.model}: {settings.algorithm} of {described.trees:,} trees for {cell(settings.label)} ({task}).",
        f"{described.matched:,} of {described.rows:,} rows matched; "
        f"trained on {described.training_rows:,}, held out {described.curves.rows:,}.",
    ]
    if described.blank_ids or described.unlabelled:
        lines.append(f"{described.blank_ids:,} rows have a blank id, and {described.unlabelled:,} have no label.")
    lines += [
        f"{partner.peer}/{partner.data_set} compares ids by the rule `{partner.id_rule}`, and so did we."
        for partner in described.partners
        if partner.id_rule != "exact"
    ]
    lines.append(
        "It is live." if described.live else f"It is not live; `hedgerow model promote {described.model}` makes it so."
    )
    metrics = _metrics("holdout", {"with partners": described.metrics, "own columns": described.baseline_metrics})
    if described.HasField("gain"):
        metrics += f"\nPartners add {_gain(described.gain)}."
    top = sorted(described.columns, key=lambda column: -column.importance)[:_TOP_COLUMNS]
    parties = ", ".join(
        f"{party} {share:.0%}" for party, share in sorted(described.importance.items(), key=lambda item: -item[1])
    )
    columns = table(
        [{"column": column.name, "importance": column.importance, "description": column.description} for column in top]
    )
    warnings = "\n".join(f"Warning: {warning}" for warning in described.warnings)
    return _paragraphs("\n".join(lines), metrics, f"{columns}\nImportance by party: {parties}.", warnings)


def comparison(result: Comparison) -> str:
    first, *others = result.metrics
    gain = f"{first} against {others[0]}: {_gain(result.gain)}." if result.gain and others else ""
    return _paragraphs(
        f"{result.judged:,} of {result.rows:,} rows have a label and a score.", _metrics("metric", result.metrics), gain
    )


def drift(result: pb.MeasureDriftResponse, threshold: float) -> str:
    indexes = [("(match rate)", result.match_psi)]
    if result.match_rate:
        indexes += [("(score)", result.score_psi), *((column.column, column.psi) for column in result.columns)]
    rows = [{"of": name, "PSI": psi, "drifted": psi > threshold} for name, psi in indexes]
    before = result.training_match_rate
    matched = f"{result.match_rate:.1%} of {result.rows:,} rows matched, against {before:.1%} in training."
    count = sum(psi > threshold for _, psi in indexes)
    return _paragraphs(
        f"{result.model}: {matched}",
        table(rows, most=LONG_TABLE),
        f"{count} of {len(rows):,} indexes are above {threshold:g}.",
    )
