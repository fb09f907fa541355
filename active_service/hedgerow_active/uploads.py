"""What clients stream in: written to a file as it arrives, and read from there in place."""

import struct
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import pyarrow as pa

from hedgerow_common import limits
from hedgerow_common.errors import InputError, LimitError

_MESSAGE_HEADER, _BATCH_COMPRESSION = 2, 3  # field numbers in Arrow's Message.fbs


def receive(pieces: Iterable[bytes], file: IO[bytes], most_bytes: int = limits.MAX_UPLOAD_BYTES) -> None:
    size = 0
    for piece in pieces:
        size += len(piece)
        if size > most_bytes:
            raise LimitError(f"An upload of this kind may have at most {most_bytes:,} bytes.")
        file.write(piece)
    file.flush()


def open_table(path: Path) -> pa.Table:
    """Only plain columns are taken, so that a small upload cannot unfold into a vast table."""
    try:
        messages = pa.ipc.MessageReader.open_stream(pa.memory_map(str(path)))
        schema = pa.ipc.read_schema(messages.read_next_message())
        batches = []
        for message in messages:
            if message.type != "record batch" or _is_compressed(message.metadata):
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


def _is_compressed(metadata: pa.Buffer) -> bool:
    """pyarrow would only tell by decompressing, so this looks the field up in the message's flatbuffer."""

    def read(kind: str, at: int) -> int:
        return int(struct.unpack_from(f"<{kind}", metadata, at)[0])

    def field(table: int, number: int) -> int:
        """Its distance from the start of the table, or 0 if it is absent."""
        offsets, slot = table - read("i", table), 4 + 2 * number
        return read("H", offsets + slot) if slot < read("H", offsets) else 0

    header = (message := read("I", 0)) + field(message, _MESSAGE_HEADER)
    return field(header + read("I", header), _BATCH_COMPRESSION) != 0
