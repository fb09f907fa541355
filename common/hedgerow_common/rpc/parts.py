"""Messages stay under gRPC's 4 MiB limit by travelling in parts."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.errors import LimitError, ProtocolError
from hedgerow_common.limits import PART_BYTES
from hedgerow_common.v1 import split_service_pb2 as pb

Request = TypeVar("Request", pb.GetSplitSetsRequest, pb.GetBranchesRequest, pb.FitScoreRequest, pb.LookUpScoresRequest)
_Path = tuple[str, ...]  # the names that lead to a field of a nested message

_SHORT_PARTS = 16  # room for the first part, the last, and the end of each field


def pieces(array: NDArray[Any]) -> Iterator[bytes]:
    """The array's bytes in C order, in full parts and then the rest."""
    flat = array.reshape(-1).view(np.uint8)
    for start in range(0, len(flat), PART_BYTES):
        yield flat[start : start + PART_BYTES].tobytes()


def piece_count(array: NDArray[Any]) -> int:
    return len(range(0, array.nbytes, PART_BYTES))


def read_pieces(receive: Callable[[], bytes], length: int) -> Iterator[bytes]:
    """The other end of `pieces`. Short ones are refused, so that they cannot drag a stream out."""
    for start in range(0, length, PART_BYTES):
        piece = receive()
        if len(piece) != min(PART_BYTES, length - start):
            raise ProtocolError("Its answer has the wrong length.")
        yield piece


def pack(positions: NDArray[Any]) -> bytes:
    return positions.astype("<u4").tobytes()


def unpack(data: bytes, below: int, what: str) -> NDArray[np.int32]:
    """Counts or positions from the other party, checked before anything is indexed with them."""
    if len(data) % 4:
        raise ProtocolError(f"The {what} are not a whole number of 4-byte values.")
    values = np.frombuffer(data, "<u4")
    if len(values) and values.max() >= min(below, 2**31):
        raise ProtocolError(f"The {what} are out of range.")
    return values.view(np.int32)


def split(request: Request, rows: NDArray[np.uint64]) -> Iterator[Request]:
    """`request` with these rows, which are not copied whole. Empties it of its bytes if it needs parts."""
    if request.ByteSize() + rows.nbytes <= PART_BYTES:
        request.rows = rows.tobytes()
        yield request
        return
    message = type(request)
    fields = list(_bytes_fields(request))
    for path, _ in fields:
        _assign(request, path, b"")
    request.more = True
    yield request
    for piece in pieces(rows):
        yield message(rows=piece, more=True)
    for path, value in fields:
        for start in range(0, len(value), PART_BYTES):
            part = message(more=True)
            _assign(part, path, value[start : start + PART_BYTES])
            yield part
    yield message()  # without `more`, which ends the request


def join(first: Request, rest: Iterator[Request], most_bytes: int) -> None:
    """Completes `first` with the parts that follow it. Too many bytes or parts are refused as they arrive."""
    if not first.more:
        return
    joined: dict[_Path, list[bytes]] = defaultdict(list)
    part = first
    size = 0
    for _ in range(most_bytes // PART_BYTES + _SHORT_PARTS):
        for path, value in _bytes_fields(part):
            joined[path].append(value)
            size += len(value)
        if size > most_bytes:
            break
        if not part.more:
            for path, values in joined.items():
                _assign(first, path, b"".join(values))
            return
        part = _next_part(rest)
    raise LimitError(f"This request may have at most {most_bytes:,} bytes, in parts of {PART_BYTES:,}.")


def _next_part(rest: Iterator[Request]) -> Request:
    part = next(rest, None)
    if part is None:
        raise ProtocolError("The stream ended in the middle of a request.")
    return part


def _bytes_fields(message: Any, path: _Path = ()) -> Iterator[tuple[_Path, bytes]]:
    for field, value in message.ListFields():
        if field.type == field.TYPE_BYTES:
            yield (*path, field.name), value
        elif field.type == field.TYPE_MESSAGE:
            yield from _bytes_fields(value, (*path, field.name))


def _assign(message: Any, path: _Path, value: bytes) -> None:
    setattr(reduce(getattr, path[:-1], message), path[-1], value)
