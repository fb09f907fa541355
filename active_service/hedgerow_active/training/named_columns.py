"""The training settings that name columns."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.errors import InputError
from hedgerow_common.tables.values.columns import Kind, name_key
from hedgerow_common.v1 import model_service_pb2 as pb


def monotone(columns: Sequence[pb.ModelColumn], settings: pb.TrainSettings) -> NDArray[np.int8]:
    """A constraint names a column in full, or a partner's by its published name if that is unambiguous."""
    directions = np.zeros(len(columns), np.int8)
    names = [name_key(column.name) for column in columns]
    for typed, direction in settings.monotone.items():
        key = name_key(typed)
        found = [n for n, name in enumerate(names) if name == key] or [
            n for n, name in enumerate(names) if name.endswith(f"/{key}")
        ]
        if len(found) != 1 or not columns[found[0]].ordered:
            raise InputError(
                f"--monotone {typed} must name one column of numbers or dates (a partner's as PEER/DATA_SET/NAME)."
            )
        directions[found[0]] = direction
    return directions


def check_codes(own: Sequence[pb.ModelColumn], settings: pb.TrainSettings) -> None:
    numeric = {name_key(column.name) for column in own if column.kind == Kind.NUMBER}
    for code in settings.codes:
        if code.column and name_key(code.column) not in numeric:
            raise InputError(f"--code names {code.column!r}, which is not one of our own columns of numbers.")
