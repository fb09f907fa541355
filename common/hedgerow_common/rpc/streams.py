"""Tables as streams of pieces, and back."""

import io
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

import pyarrow as pa

from hedgerow_common.errors import HedgerowError
from hedgerow_common.limits import PART_BYTES

Message = TypeVar("Message")


def arrow_pieces(batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    """An Arrow IPC stream: a schema and then the batches, of which there must be one, without dictionaries."""
    for number, batch in enumerate(batches):
        if number == 0:
            yield from _in_pieces(batch.schema.serialize())
        yield from _in_pieces(batch.serialize())


def _in_pieces(message: pa.Buffer) -> Iterator[bytes]:
    for start in range(0, len(message), PART_BYTES):
        yield message[start : start + PART_BYTES].to_pybytes()


def read_arrow(pieces: Iterator[bytes]) -> pa.RecordBatchReader:
    return pa.ipc.open_stream(io.BufferedReader(_Pieces(pieces)))


class _Pieces(io.RawIOBase):
    """A file that holds the pieces end to end, and asks for each only when it is read."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._pieces, b""))
        count = min(len(buffer), len(rest))
        buffer[:count] = rest[:count]
        self._rest = rest[count:]
        return count


def produced(produce: Callable[[Callable[[Message], None]], None], is_wanted: Callable[[], bool]) -> Iterator[Message]:
    """Yield what `produce` sends from a thread of its own. Sending fails once the messages are no longer wanted."""
    # A message in a tuple, or how `produce` ended: with an error, or with None.
    messages: queue.Queue[tuple[Message] | Exception | None] = queue.Queue(8)

    def put(item: tuple[Message] | Exception | None) -> bool:
        while is_wanted():
            with suppress(queue.Full):
                messages.put(item, timeout=0.1)
                return True
        return False

    def send(message: Message) -> None:
        if not put((message,)):
            raise HedgerowError("The caller went away.")

    def run() -> None:
        try:
            produce(send)
            put(None)
        except Exception as error:
            put(error)

    threading.Thread(target=run, daemon=True).start()
    while is_wanted():
        with suppress(queue.Empty):
            item = messages.get(timeout=0.1)
            if item is None:
                return
            if isinstance(item, Exception):
                raise item
            yield item[0]
