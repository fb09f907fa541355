"""Files that only their owner can read, and that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from hedgerow_common.limits import PART_BYTES

PARTIAL = ".partial"


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, exist_ok=True)
    return path


@contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[IO[bytes]]:
    """Write a file that has no name, and give it one once the bytes are on disk. A kill leaves nothing behind."""
    partial = path.with_name(f".{path.name[:64]}.{secrets.token_hex(4)}{PARTIAL}")
    try:
        with os.fdopen(_create(partial), "wb") as file:
            yield file
            file.flush()
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
            if not partial.exists():
                # A link cannot replace a file. Python follows this one only if it is given a folder, here unused.
                os.link(f"/proc/self/fd/{file.fileno()}", partial, src_dir_fd=file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(path.parent)


def _create(partial: Path) -> int:
    try:
        return os.open(partial.parent, os.O_TMPFILE | os.O_WRONLY, 0o600)
    except (AttributeError, OSError):  # not Linux, or a file system such as NFS
        return os.open(partial, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600)


def sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def write_file(path: Path, content: bytes, mode: int = 0o600) -> None:
    with replacing(path, mode) as file:
        file.write(content)


def file_pieces(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(PART_BYTES), b"")
