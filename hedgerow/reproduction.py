"""The command that trains a model again."""

import shlex
from collections.abc import Iterator

from hedgerow_common.messages import enum_word
from hedgerow_common.tables.values.columns import Kind
from hedgerow_common.train_options import TRAIN_OPTIONS
from hedgerow_common.v1 import model_service_pb2 as pb

_DIRECTIONS = {1: "up", -1: "down"}
_READING = ("encoding", "sheet", "query", "decimal", "date_order")


def is_format_1(model: pb.Model) -> bool:
    """Then it was trained and measured on matched rows, without weights in its figures or a value for each partner."""
    return not model.table_hash


def train_command(model: pb.Model) -> list[str]:
    """Pieces to join with spaces, each quoted for a POSIX shell. Defaults are spelled out, since they may change."""
    pieces = ["hedgerow train TABLE"]
    for keyword, value in _options(model):
        flag = "--" + keyword.replace("_", "-")
        if value is True:
            pieces.append(flag)
        else:
            pieces.append(f"{flag} {shlex.quote(str(value))}")
    return pieces


def _options(model: pb.Model) -> Iterator[tuple[str, object]]:
    settings = model.settings
    yield "id", settings.id_column
    yield "label", settings.label
    for partner in settings.partners:
        yield "with", partner
    yield "name", settings.name
    yield "exchange", enum_word(pb.Exchange.DESCRIPTOR, settings.exchange)
    for option in TRAIN_OPTIONS:
        value = option.value_in(settings)
        if value is not None and (option.keyword != "positive" or settings.task == "binary"):
            yield option.keyword, value
    for name, direction in sorted(settings.monotone.items()):
        yield "monotone", _list_item(f"{name}={_DIRECTIONS[direction]}")
    for code in settings.codes:
        yield "code", f"{code.column}={code.value!r}".removeprefix("=")
    for column in model.columns:
        if column.kind == Kind.TEXT:  # only our own columns have a kind
            yield "categorical", _list_item(column.name)
    if settings.no_baseline:
        yield "no_baseline", True
    if is_format_1(model):
        yield "matched_only", True
    for columns in settings.dropped:
        yield "drop", columns
    for keyword in _READING:
        if keyword in settings.reading:
            yield keyword, settings.reading[keyword]


def _list_item(text: str) -> str:
    """The command line reads these options as a row of CSV."""
    if not set(text) & set(',"\r\n'):
        return text
    return '"' + text.replace('"', '""') + '"'
