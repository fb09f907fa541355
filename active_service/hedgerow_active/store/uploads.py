"""What clients stream in: written to a file as it arrives, and read from there in place."""

import struct
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from hedgerow_common import limits
from hedgerow_common.errors import InputError, LimitError

# Field numbers in Arrow's Message.fbs.
_MESSAGE_HEADER_TYPE = 1
_MESSAGE_HEADER = 2
_MESSAGE_BODY_LENGTH = 3
_BATCH_LENGTH = 0
_BATCH_COMPRESSION = 3

_RECORD_BATCH = 3
_PREFIX_BYTES = 8  # before each message: a marker, and the size of its metadata
_MOST_METADATA_BYTES = 16 << 20


def at_most(most_bytes: int, pieces: Iterable[bytes]) -> Iterator[bytes]:
    size = 0
    for piece in pieces:
        size += len(piece)
        if size > most_bytes:
            raise LimitError(f"An upload of this kind may have at most {most_bytes:,} bytes.")
        yield piece


def table_within_limits(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Too many rows are refused as soon as the batch that has them is announced."""
    return at_most(limits.MAX_UPLOAD_BYTES, _counting_rows(pieces))


@contextmanager
def temporary(folder: Path, pieces: Iterable[bytes]) -> Iterator[Path]:
    """A file of the pieces, which is deleted on leaving."""
    with tempfile.NamedTemporaryFile(dir=folder) as file:
        file.writelines(pieces)
        file.flush()
        yield Path(file.name)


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
        batches = [_plain_batch(message, schema) for message in messages]
    except (pa.ArrowException, OSError, StopIteration, struct.error):
        raise InputError("The table is not a complete Arrow IPC stream.") from None
    table = pa.Table.from_batches(batches, schema)
    limits.check_active_rows(table.num_rows)
    if not all(map(_is_plain, schema.types)):
        raise InputError("Send each column as numbers, booleans, dates, timestamps or strings.")
    return table


def _plain_batch(message: pa.ipc.Message, schema: pa.Schema) -> pa.RecordBatch:
    # Before version 5, compression is asked for in another place, which Arrow still obeys.
    if message.metadata_version != pa.MetadataVersion.V5:
        raise InputError("Send the table in version 5 of Arrow's IPC format, which is the default.")
    if message.type != "record batch" or _Metadata(message.metadata).is_compressed:
        raise InputError("Send the table without compression or dictionaries.")
    batch = pa.ipc.read_record_batch(message, schema)
    batch.validate(full=True)
    return batch


def _is_plain(column_type: pa.DataType) -> bool:
    if column_type in (pa.string(), pa.large_string()):
        return True
    return bool(pa.types.is_primitive(column_type) and column_type != pa.null())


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
        if self._number("B", self._message, _MESSAGE_HEADER_TYPE) != _RECORD_BATCH:
            return 0
        return self._number("Q", self._header, _BATCH_LENGTH)

    @property
    def is_compressed(self) -> bool:
        return self._field(self._header, _BATCH_COMPRESSION) != 0

    def _number(self, kind: str, table: int, number: int) -> int:
        at = self._field(table, number)
        if not at:
            return 0
        return self._read(kind, at)

    def _field(self, table: int, number: int) -> int:
        """Where it is, or 0 if it is absent."""
        offsets = table - self._read("i", table)
        slot = 4 + 2 * number
        if slot >= self._read("H", offsets):
            return 0
        distance = self._read("H", offsets + slot)
        if not distance:
            return 0
        return table + distance

    def _read(self, kind: str, at: int) -> int:
        return int(struct.unpack_from(f"<{kind}", self._content, at)[0])
