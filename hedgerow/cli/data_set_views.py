"""A passive party's results as text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from hedgerow.cli.flags import spelled
from hedgerow.cli.output import cell, column_notes, paragraphs, table

if TYPE_CHECKING:
    from hedgerow_passive.app.forgetting import Erased
    from hedgerow_passive.app.load_report import Loaded
    from hedgerow_passive.app.preview import Preview
    from hedgerow_passive.app.sealed_preview import SealedPreview
    from hedgerow_passive.app.withdrawing import RolledBack


def with_flags(result: Loaded) -> Loaded:
    """With the options that its warnings and notes name spelled as flags."""
    warnings = [spelled(warning) for warning in result.warnings]
    columns = [{**column, "notes": spelled(column["notes"])} for column in result.columns]
    return replace(result, warnings=warnings, columns=columns)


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
    return paragraphs(column_notes(result.columns), "\n".join(lines))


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
        _noise(shown),
        *_older_cut_tables(shown.data_set, shown.older_cut_tables),
    ]
    heading = f"Ids are compared by the rule `{shown.id_rule}`. Cut table {shown.cut_table}, with these snapshots:"
    parts = [
        table([vars(column) for column in shown.columns]),
        "\n".join(lines),
        f"{heading}\n{table(shown.snapshots)}",
    ]
    if shown.kept_for_rollback:
        parts.append(f"Kept for a rollback, and not served:\n{table(shown.kept_for_rollback)}")
    return paragraphs(*parts)


def _noise(shown: Preview) -> str:
    if not any(column.epsilon for column in shown.columns):
        return "Buckets carry no noise; --epsilon adds it."
    if shown.row_epsilon:
        bound = f"is {shown.row_epsilon:g}, the sum of its columns'"
    else:
        bound = "has no bound, since some columns have no noise"
    return f"A row's epsilon {bound}. It adds up again with each new cut table, and each change of a true bucket."


def sealed_preview(shown: SealedPreview) -> str:
    buckets = sum(column.buckets for column in shown.columns)
    cells = sum(len(row) for pair in shown.pairs for row in pair.counts)
    leaving = [
        ("the same at every fit", f"{cells:,} counts, of each pair of buckets of two columns", shown.pair_noise),
        ("each fit", f"{buckets:,} counts, of the listed people in each bucket", shown.count_noise),
        ("each fit", f"{buckets:,} sums, to each of which one person adds -8 to 7", shown.sum_noise),
        ("each lookup", f"{shown.total_bits} bits about one person: the total of the peer's points", None),
    ]
    rows = [
        {"when": when, "what leaves": what, "noise (standard deviation)": noise and f"{noise:.3g}"}
        for when, what, noise in leaving
    ]
    return paragraphs(
        table([vars(column) for column in shown.columns]),
        table(rows),
        f"A peer also learns that {shown.data_set} has {shown.rows:,} people, and which of its own ids are among "
        f"them.\nThe pair counts are now fixed for cut table {shown.cut_table}. --json shows them as they are sent.",
    )
