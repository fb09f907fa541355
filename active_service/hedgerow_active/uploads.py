"""What clients stream in: written to a file as it arrives, and read from there in place."""

from collections.abc import Iterable
from pathlib import Path
from typing import IO

import pyarrow as pa

from hedgerow_common import limits
from hedgerow_common.errors import InputError, LimitError


def receive(pieces: Iterable[bytes], file: IO[bytes], most_bytes: int = limits.MAX_UPLOAD_BYTES) -> None:
    size = 0
    for piece in pieces:
        size += len(piece)
        if size > most_bytes:
            raise LimitError(f"An upload of this kind may have at most {most_bytes:,} bytes.")
        file.write(piece)
    file.flush()


def open_table(path: Path) -> pa.Table:
    try:
        reader = pa.ipc.open_stream(pa.memory_map(str(path)))
        batches, rows, size = [], 0, 0
        for batch in reader:
            rows, size = rows + batch.num_rows, size + batch.get_total_buffer_size()
            if rows > limits.MAX_ACTIVE_ROWS or size > limits.MAX_UPLOAD_BYTES:
                raise LimitError(f"A table may have at most {limits.MAX_ACTIVE_ROWS:,} rows. Split it, or sample it.")
            batch.validate(full=True)
            batches.append(batch)
    except (pa.ArrowException, OSError):
        raise InputError("The table is not a complete Arrow IPC stream.") from None
    return pa.Table.from_batches(batches, reader.schema)
