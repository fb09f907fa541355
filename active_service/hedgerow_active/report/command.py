"""The command that trains a model again."""

import shlex

from hedgerow_active.report.readings import own_columns
from hedgerow_active.training.completion import is_per_node
from hedgerow_common.tables.values.columns import Kind
from hedgerow_common.v1 import model_service_pb2 as pb


def train_command(model: pb.Model) -> list[str]:
    """Pieces to join with spaces, each quoted for a POSIX shell. Defaults are spelled out, since they may change."""
    settings = model.settings
    options: list[tuple[str, str | float]] = [
        ("id", settings.id_column),
        ("label", settings.label),
        *(("with", partner) for partner in settings.partners),
        ("name", settings.name),
        ("task", settings.task),
        ("positive", settings.positive if settings.task == "binary" else ""),
        ("algorithm", settings.algorithm),
        ("exchange", "per-node" if is_per_node(settings.exchange) else "root"),
        ("holdout-after", settings.holdout_after) if settings.holdout_after else ("holdout", settings.holdout),
        ("date", settings.date_column),
        ("weight", settings.weight_column),
        *((field.name.replace("_", "-"), value) for field, value in settings.trees.ListFields()),
        *(
            ("monotone", _list_item(f"{column}={'up' if direction > 0 else 'down'}"))
            for column, direction in sorted(settings.monotone.items())
        ),
        *(("code", f"{code.column}={code.value!r}".removeprefix("=")) for code in settings.codes),
        *(("categorical", _list_item(column.name)) for column in own_columns(model) if column.kind == Kind.TEXT),
    ]
    flags = {"--balance": settings.balance, "--no-baseline": settings.no_baseline}
    return [
        "hedgerow train TABLE",
        *(f"--{option} {shlex.quote(str(value))}" for option, value in options if value != ""),
        *(flag for flag, given in flags.items() if given),
    ]


def _list_item(text: str) -> str:
    """The command line reads these options as a row of CSV."""
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',"\r\n') else text
