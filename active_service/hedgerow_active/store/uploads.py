"""What clients stream in: written to a file as it arrives, and read from there in place."""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import pyarrow as pa

from hedgerow_common import limits
from hedgerow_common.errors import InputError, LimitError

# Field numbers in Arrow's Message.fbs.
_MESSAGE_HEADER_TYPE, _MESSAGE_HEADER, _MESSAGE_BODY_LENGTH = 1, 2, 3
_BATCH_LENGTH, _BATCH_COMPRESSION = 0, 3
_RECORD_BATCH = 3
_PREFIX_BYTES = 8  # before each message: a marker, and the size of its metadata
_MOST_METADATA_BYTES = 16 << 20


def receive(pieces: Iterable[bytes], file: IO[bytes], most_bytes: int = limits.MAX_UPLOAD_BYTES) -> None:
    size = 0
    for piece in pieces:
        size += len(piece)
        if size > most_bytes:
            raise LimitError(f"An upload of this kind may have at most {most_bytes:,} bytes.")
        file.write(piece)
    file.flush()


def receive_table(pieces: Iterable[bytes], file: IO[bytes]) -> None:
    """Too many rows are refused as soon as the batch that has them is announced."""
    receive(_counting_rows(pieces), file)


def _counting_rows(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Passes the pieces on. A stream that it cannot follow is left for `open_table` to refuse."""
    unread = bytearray()  # from the start of the next message
    to_skip = rows = 0
    for piece in pieces:
        unread += piece[to_skip:]
        to_skip = max(to_skip - len(piece), 0)
        while len(unread) >= _PREFIX_BYTES:
            end = _PREFIX_BYTES + int.from_bytes(unread[4:_PREFIX_BYTES], "little")
            if end <= _MOST_METADATA_BYTES and len(unread) < end:
                break
            try:
                metadata = _Metadata(bytes(unread[_PREFIX_BYTES:end]))
                rows += metadata.rows
                end += metadata.body_bytes
            except struct.error:
                end = limits.MAX_UPLOAD_BYTES
            limits.check_active_rows(rows)
            to_skip = max(end - len(unread), 0)
            del unread[:end]
        yield piece


def open_table(path: Path) -> pa.Table:
    """Only plain columns are taken, so that a small upload cannot unfold into a vast table."""
    try:
        messages = pa.ipc.MessageReader.open_stream(pa.memory_map(str(path)))
        schema = pa.ipc.read_schema(messages.read_next_message())
        batches = []
        for message in messages:
            # Before version 5, compression is asked for in another place, which Arrow still obeys.
            if message.metadata_version != pa.MetadataVersion.V5:
                raise InputError("Send the table in version 5 of Arrow's IPC format, which is the default.")
            if message.type != "record batch" or _Metadata(message.metadata).is_compressed:
                raise InputError("Send the table without compression or dictionaries.")
            batches.append(pa.ipc.read_record_batch(message, schema))
            batches[-1].validate(full=True)
    except (pa.ArrowException, OSError, StopIteration, struct.error):
        raise InputError("The table is not a complete Arrow IPC stream.") from None
    table = pa.Table.from_batches(batches, schema)
    limits.check_active_rows(table.num_rows)
    if (
        not all(pa.types.is_primitive(t) or t in (pa.string(), pa.large_string()) for t in schema.types)
        or pa.null() in schema.types
    ):
        raise InputError("Send each column as numbers, booleans, dates, timestamps or strings.")
    return table


class _Metadata:
    """A message's flatbuffer. pyarrow would tell these things only by reading the body, and decompressing it."""

    def __init__(self, content: bytes | pa.Buffer) -> None:
        self._content = content
        self._message = self._read("I", 0)
        header = self._field(self._message, _MESSAGE_HEADER)
        self._header = header + self._read("I", header)

    @property
    def body_bytes(self) -> int:
        return self._number("Q", self._message, _MESSAGE_BODY_LENGTH)

    @property
    def rows(self) -> int:
        is_batch = self._number("B", self._message, _MESSAGE_HEADER_TYPE) == _RECORD_BATCH
        return self._number("Q", self._header, _BATCH_LENGTH) if is_batch else 0

    @property
    def is_compressed(self) -> bool:
        return self._field(self._header, _BATCH_COMPRESSION) != 0

    def _number(self, kind: str, table: int, number: int) -> int:
        at = self._field(table, number)
        return self._read(kind, at) if at else 0

    def _field(self, table: int, number: int) -> int:
        """Where it is, or 0 if it is absent."""
        offsets = table - self._read("i", table)
        slot = 4 + 2 * number
        distance = self._read("H", offsets + slot) if slot < self._read("H", offsets) else 0
        return table + distance if distance else 0

    def _read(self, kind: str, at: int) -> int:
        return int(struct.unpack_from(f"<{kind}", self._content, at)[0])
