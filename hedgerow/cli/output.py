"""Results to standard output, and progress and remarks to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import is_dataclass
from typing import Any

from hedgerow_common.names import printable

LONG_TABLE = 60  # rows shown where a table has one for each column
_STAGES = {
    "read": "Reading the table",
    "queued": "Waiting for other jobs",
    "prepare": "Cutting our columns",
    "align": "Aligning ids",
    "exchange": "Asking partners",
    "grow": "Growing trees",
    "baseline": "Growing the baseline",
    "evaluate": "Evaluating",
    "score": "Scoring",
    "buckets": "Storing buckets",
    "tags": "Computing tags",
}


def plain(value: Any) -> Any:
    """A message or dataclass as JSON's own types."""
    if is_dataclass(value) and not isinstance(value, type):
        return vars(value)
    from google.protobuf.json_format import MessageToDict

    return MessageToDict(value, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, default=plain, indent=2, ensure_ascii=False))


def print_json_list(items: Iterable[Any]) -> None:
    """An item a line, as they come."""
    print("[", end="")
    for number, item in enumerate(items):
        print("," if number else "", json.dumps(item, ensure_ascii=False), sep="\n", end="")
    print("\n]")


def remark(text: str) -> None:
    print(text, file=sys.stderr)


def cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.4f}" if abs(value) < 1000 else f"{value:,.0f}"
    return f"{value:,}" if isinstance(value, int) else printable("" if value is None else str(value))


def table(rows: Sequence[Mapping[str, object]], empty: str = "None.", most: int | None = None) -> str:
    """Columns are the first row's keys; those that are empty throughout are left out."""
    from rich.cells import cell_len

    if not rows:
        return empty
    columns = []
    for key in rows[0]:
        values = [row[key] for row in rows[:most]]
        if any(texts := list(map(cell, values))):
            texts.insert(0, key.replace("_", " "))
            width = max(map(cell_len, texts))
            padding = [" " * (width - cell_len(text)) for text in texts]
            is_number = any(type(value) in (int, float) for value in values)
            columns.append([pad + text if is_number else text + pad for pad, text in zip(padding, texts, strict=True)])
    lines = ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
    return "\n".join(lines + ([f"… and {len(rows) - most:,} more"] if most and len(rows) > most else []))


def print_rows(rows: Iterable[Any], as_json: bool, empty: str) -> None:
    records = [row if isinstance(row, Mapping) else plain(row) for row in rows]
    if as_json:
        print_json(records)
    else:
        print(table(records, empty))


@contextmanager
def progress_bars() -> Iterator[Callable[[str, float], None]]:
    """A bar with the time remaining on a terminal. Elsewhere, only that a partner is being waited for."""
    if not sys.stderr.isatty():
        said = set()

        def say(stage: str, done: float) -> None:
            if stage not in _STAGES and stage not in said:
                said.add(stage)
                remark(f"{stage[:1].upper()}{stage[1:]}…")

        yield say
        return

    from rich import progress
    from rich.console import Console

    columns = [
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
    ]
    times: list[Any] = [progress.TimeElapsedColumn(), "elapsed,", progress.TimeRemainingColumn(), "left"]
    with progress.Progress(
        *columns, *times, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bars:
        current = ""

        def show(stage: str, done: float) -> None:
            nonlocal current
            if stage != current:
                for task in bars.task_ids:
                    bars.remove_task(task)
                current = stage
                bars.add_task(_STAGES.get(stage, stage), total=None)
            if done:
                bars.update(bars.task_ids[0], total=1, completed=done)

        yield show


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def column_notes(described: list[dict[str, str]]) -> str:
    """In a long list, the columns with something to say come first."""
    if len(described) > LONG_TABLE:
        described = sorted(described, key=lambda column: not column["notes"])
    return table(described, "No columns.", LONG_TABLE)
