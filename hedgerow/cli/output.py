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
    "fit": "Fitting a partner score",
    "exchange": "Asking partners",
    "grow": "Growing trees",
    "baseline": "Growing trees without partners",
    "evaluate": "Evaluating",
    "score": "Scoring",
    "buckets": "Storing buckets",
    "tags": "Computing tags",
}


def plain(value: Any) -> Any:
    """A message or dataclass as JSON's own types."""
    if isinstance(value, Mapping):
        return value
    if is_dataclass(value) and not isinstance(value, type):
        return vars(value)
    from google.protobuf.json_format import MessageToDict

    return MessageToDict(value, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, default=plain, indent=2, ensure_ascii=False))


def print_result(result: Any, view: Callable[[Any], str], as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        print(view(result))


def print_json_list(items: Iterable[Any]) -> None:
    """An item a line, as they come."""
    print("[", end="")
    separator = ""
    for item in items:
        print(separator, json.dumps(item, ensure_ascii=False), sep="\n", end="")
        separator = ","
    print("\n]")


def remark(text: str) -> None:
    print(text, file=sys.stderr)


def cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float() if abs(value) < 1000:
            return f"{value:,.4f}"
        case float():
            return f"{value:,.0f}"
        case int():
            return f"{value:,}"
    return printable(str(value))


def table(rows: Sequence[Mapping[str, object]], empty: str = "None.", most: int | None = None) -> str:
    """Columns are the first row's keys; those that are empty throughout are left out."""
    if not rows:
        return empty
    shown = rows[:most]
    columns = [_column(key, [row[key] for row in shown]) for key in rows[0]]
    lines = ["  ".join(line).rstrip() for line in zip(*filter(None, columns), strict=True)]
    if len(shown) < len(rows):
        lines.append(f"… and {len(rows) - len(shown):,} more")
    return "\n".join(lines)


def _column(key: str, values: list[object]) -> list[str]:
    """Its heading and cells, padded to one width; or nothing, if every cell is empty."""
    from rich.cells import cell_len

    cells = list(map(cell, values))
    if not any(cells):
        return []
    texts = [key.replace("_", " "), *cells]
    width = max(map(cell_len, texts))
    if any(type(value) in (int, float) for value in values):
        return [" " * (width - cell_len(text)) + text for text in texts]
    return [text + " " * (width - cell_len(text)) for text in texts]


def print_rows(rows: Iterable[Any], as_json: bool, empty: str) -> None:
    records = list(map(plain, rows))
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
