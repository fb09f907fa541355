"""Tables that stay in memory while they are small, and then go to a temporary file that has no name."""

import mmap
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa

from hedgerow_common.errors import StorageError

MEMORY_BYTES = 512 << 20


class Spill:
    """Add every table, then ask for them all. They stay valid after closing."""

    def __init__(self) -> None:
        self._room = MEMORY_BYTES
        self._held: list[pa.Table | slice] = []  # a slice is a table's bytes in the file
        self._file: IO[bytes] | None = None
        self._mapping: mmap.mmap | None = None

    def add(self, table: pa.Table) -> None:
        self._room -= table.nbytes
        if self._room >= 0:
            self._held.append(table)
        else:
            self._held.append(self._write(table))

    def borrow(self, table: pa.Table) -> None:
        """Add a table that its owner keeps in memory anyway. It takes no room, and is never written."""
        self._held.append(table)

    def tables(self) -> list[pa.Table]:
        """In the order in which they were added."""
        if self._file is not None:
            self._mapping = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return [self._read(held) for held in self._held]

    def release(self) -> None:
        """Give back the pages read so far. They are read again if they are wanted."""
        if self._mapping is not None:
            self._mapping.madvise(mmap.MADV_DONTNEED)

    def close(self) -> None:
        self.release()
        if self._file:
            self._file.close()

    def _read(self, held: pa.Table | slice) -> pa.Table:
        if not isinstance(held, slice):
            return held
        return pa.ipc.open_stream(pa.py_buffer(self._mapping)[held]).read_all()

    def _write(self, table: pa.Table) -> slice:
        with _explained():
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            start = self._file.tell()
            with (
                open(self._file.fileno(), "wb", closefd=False) as file,
                pa.ipc.new_stream(file, table.schema) as writer,
            ):
                writer.write_table(table)
            return slice(start, self._file.tell())


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"A table this large needs working space in {tempfile.gettempdir()}: {error.strerror}. "
            "Free some, or set TMPDIR to a folder that has it."
        ) from None
