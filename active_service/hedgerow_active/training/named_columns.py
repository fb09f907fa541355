"""The training settings that name columns."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hedgerow_active.values.description import ModelColumn
from hedgerow_active.values.settings import TrainSettings
from hedgerow_common.errors import InputError
from hedgerow_common.tables.sources.raw import is_unnamed
from hedgerow_common.tables.values.columns import Kind, name_key


def feature_fields(schema: pa.Schema, settings: TrainSettings) -> list[pa.Field]:
    """The columns that no setting gives another role."""
    roles = set(map(name_key, (settings.id_column, settings.label, settings.date_column, settings.weight_column)))
    return [field for field in schema if name_key(field.name) not in roles and not is_unnamed(field.name)]


def text_kinds(schema: pa.Schema, settings: TrainSettings) -> dict[str, Kind]:
    """For reading an upload. The client has already told text from numbers, perhaps as the user said."""
    text_types = (pa.string(), pa.large_string())
    return {field.name: Kind.TEXT for field in feature_fields(schema, settings) if field.type in text_types}


def monotone(columns: Sequence[ModelColumn], settings: TrainSettings) -> NDArray[np.int8]:
    """Each column's direction: 1, -1, or 0 for none."""
    directions = np.zeros(len(columns), np.int8)
    names = [name_key(column.name) for column in columns]
    for typed, direction in settings.monotone.items():
        found = _columns_called(name_key(typed), names)
        if len(found) != 1 or not columns[found[0]].ordered:
            raise InputError(
                f"`monotone={typed}` must name one column of numbers or dates (a partner's as PEER/DATA_SET/NAME)."
            )
        directions[found[0]] = direction
    return directions


def _columns_called(wanted: str, names: Sequence[str]) -> list[int]:
    """By their full names or, failing that, by the names that partners publish."""
    in_full = [number for number, name in enumerate(names) if name == wanted]
    return in_full or [number for number, name in enumerate(names) if name.endswith(f"/{wanted}")]


def check_codes(own: Sequence[ModelColumn], settings: TrainSettings) -> None:
    numeric = {name_key(column.name) for column in own if column.kind == Kind.NUMBER}
    for code in settings.codes:
        if code.column and name_key(code.column) not in numeric:
            raise InputError(f"`codes` names {code.column!r}, which is not one of our own columns of numbers.")


def codes_of(column: str, settings: TrainSettings) -> list[float]:
    return [code.value for code in settings.codes if name_key(code.column) in ("", name_key(column))]
