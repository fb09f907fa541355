"""Python's, numpy's and pandas' values as a row for `Predict`. Each gives what the same cell of a table would."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from hedgerow_common.errors import InputError
from hedgerow_common.tables.values.cells import EXACT_BELOW, FLOAT32_EXACT_BELOW, ID_REMEDY, as_text
from hedgerow_common.v1 import model_service_pb2 as pb


def as_row(identifier: Any, features: Mapping[str, object]) -> pb.Row:
    if type(identifier).__name__ == "float32" and abs(float(identifier)) >= FLOAT32_EXACT_BELOW:
        raise InputError(f"An id has been turned into a 32-bit number, which loses digits. {ID_REMEDY}")
    row = pb.Row(id=as_text(_plain(identifier)) or "")
    row.features.update({str(name): _plain(value) for name, value in features.items()})
    return row


def _plain(value: Any) -> Any:
    """As a type that JSON has. Lists stay lists, for the service to refuse if the model needs that column."""
    if type(value).__module__ == "numpy":
        value = _from_numpy(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # pandas', which need not be installed
        return None
    if isinstance(value, float | str | bool):
        return value
    if isinstance(value, list | tuple | dict | set):
        return []
    if isinstance(value, int | Decimal) and abs(float(value)) < EXACT_BELOW:
        return float(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, datetime):
        if value.tzinfo:
            value = value.astimezone(UTC)
        return value.replace(tzinfo=None).isoformat(" ", "seconds")
    return as_text(value)


def _from_numpy(value: Any) -> Any:
    match value.dtype.kind:
        case "f" if not value.ndim:
            return float(str(value))  # so that a float32 0.1 is the 0.1 that was meant
        case "M":
            return value.astype("datetime64[us]").tolist()  # in nanoseconds it would come out as a number
        case "m":
            return value.astype("timedelta64[us]").tolist()
    return value.tolist()
