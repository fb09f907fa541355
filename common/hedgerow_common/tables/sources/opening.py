"""Which kind of source this is. A file is known by its first bytes, whatever it is called.

Each kind's module is imported when it is needed, since some of their libraries are slow to load.
"""

import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import pyarrow as pa

from hedgerow_common.errors import InputError
from hedgerow_common.tables.sources import frames
from hedgerow_common.tables.sources.raw import Raw
from hedgerow_common.tables.sources.source import Source, TableLike

_ZIP = b"PK\x03\x04"
_WORKBOOKS = (_ZIP, b"\xd0\xcf\x11\xe0")
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}  # Excel's, and OpenDocument's
_COMPRESSIONS = {b"\x1f\x8b\x08": "gzip", b"\x28\xb5\x2f": "zstd", b"BZh": "bz2"}


@contextmanager
def opened(source: TableLike, id_column: str) -> Iterator[Raw]:
    """Also explains what goes wrong while the cells are being read."""
    try:
        if isinstance(source, Source) and source.is_url:
            from hedgerow_common.tables.sources.sql import open_query

            with open_query(source) as raw:
                yield raw
        elif isinstance(source, Source):
            yield _open_file(source, id_column)
        else:
            yield _open_frame(source)
    except MemoryError:
        raise
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, pa.ArrowException) as error:
        name = source if isinstance(source, Source) else "The table"
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise InputError(f"{name} cannot be read: {cause}. Check that it is whole and that you may read it.") from None


def _open_frame(frame: object) -> Raw:
    pandas_frame = getattr(sys.modules.get("pandas"), "DataFrame", ())  # whoever has one has imported pandas
    if isinstance(frame, pandas_frame):
        return frames.open_pandas(frame)
    if hasattr(frame, "__arrow_c_stream__"):
        return frames.open_arrow(frame)
    raise InputError(f"A {type(frame).__name__} is not a table. Give a path, or a pandas, polars or Arrow table.")


def _open_file(source: Source, id_column: str) -> Raw:
    path = Path(source.location).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {source}. Check the path.")
    if source.query:
        raise InputError(f"`query` needs a database URL, such as sqlite:///{source}, in place of a file.")
    if path.is_dir():
        return _open_parquet(path)
    if not path.is_file():
        raise InputError(f"{source} is a pipe or a device, and a table is read more than once. Save it to a file.")
    with path.open("rb") as file:
        start = file.read(16)

    member = start.startswith(_ZIP) and _zipped_table(path)
    if start.startswith(_WORKBOOKS) and not member:
        from hedgerow_common.tables.sources.workbook import open_workbook

        return open_workbook(path, source.sheet, id_column)
    if source.sheet:
        raise InputError(f"{source} is not a workbook. Leave out `sheet`.")
    if start.startswith(b"PAR1") and not start.decode("latin-1").isprintable():
        return _open_parquet(path)
    if start.startswith(b"SQLite format 3"):
        raise InputError(f"{source} is a database. Give it as sqlite:///{source}, with `query`.")
    from hedgerow_common.tables.sources.delimited import open_delimited

    if member:
        return open_delimited(path, source.encoding, partial(_unzipped, path, member), id_column)
    compression = _COMPRESSIONS.get(start[:3])
    return open_delimited(path, source.encoding, partial(pa.input_stream, path, compression), id_column)


def _open_parquet(path: Path) -> Raw:
    from hedgerow_common.tables.sources.parquet import open_parquet

    return open_parquet(path)


def _zipped_table(path: Path) -> str | None:
    """The name of an archive's one file, or None if the archive is a workbook."""
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    if _WORKBOOK_PARTS.intersection(names):
        return None
    files = [name for name in names if not name.endswith("/") and not Path(name).name.startswith(".")]
    if len(files) != 1:
        raise InputError(f"{path} is a zip archive of {len(files):,} files. Unzip it, and give the one to read.")
    with _unzipped(path, files[0]) as file:
        if file.read(4) in (*_WORKBOOKS, b"PAR1"):
            raise InputError(f"{path} is a zip archive, and only CSV is read from one. Unzip it.")
    return files[0]


def _unzipped(path: Path, member: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:  # the member keeps the file open
        try:
            return archive.open(member)
        except RuntimeError:
            raise InputError(f"{path} has a password, or an unusual compression. Unzip it.") from None
