"""Which kind of source this is. A file is known by its first bytes, whatever it is called."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pyarrow as pa

from hedgerow_common.errors import InputError
from hedgerow_common.tables import frames
from hedgerow_common.tables.raw import Raw
from hedgerow_common.tables.source import Source, TableLike

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@contextmanager
def opened(source: TableLike, id_column: str) -> Iterator[Raw]:
    """Also explains what goes wrong while the cells are being read."""
    try:
        if isinstance(source, Source) and source.is_url:
            if not find_spec("sqlalchemy"):
                raise InputError("Reading from a database needs an extra: run `pip install '.[sql]'` in the checkout.")
            from hedgerow_common.tables.sql import open_query

            with open_query(source) as raw:
                yield raw
        elif isinstance(source, Source):
            yield _open_file(source, id_column)
        elif isinstance(source, getattr(sys.modules.get("pandas"), "DataFrame", ())):
            yield frames.open_pandas(source)
        elif hasattr(source, "__arrow_c_stream__"):
            yield frames.open_arrow(source)
        else:
            raise InputError(
                f"A {type(source).__name__} is not a table. Give a path, or a pandas, polars or Arrow table."
            )
    except MemoryError:
        raise
    except (OSError, pa.ArrowException) as error:
        name = source if isinstance(source, Source) else "The table"
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise InputError(f"{name} cannot be read: {cause}. Check that it is whole and that you may read it.") from None


def _open_file(source: Source, id_column: str) -> Raw:
    path = Path(source.location).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {source}. Check the path.")
    if source.query:
        raise InputError(f"--query needs a database URL, such as sqlite:///{source}, in place of a file.")
    if path.is_dir():
        return frames.open_parquet(path)
    if not path.is_file():
        raise InputError(f"{source} is a pipe or a device, and a table is read more than once. Save it to a file.")
    with path.open("rb") as file:
        start = file.read(16)
    if start.startswith(_WORKBOOKS):
        from hedgerow_common.tables.workbook import open_workbook

        return open_workbook(path, source.sheet, id_column)
    if source.sheet:
        raise InputError(f"{source} is not a workbook. Leave out --sheet.")
    if start.startswith(b"PAR1") and not start.decode("latin-1").isprintable():
        return frames.open_parquet(path)
    if start.startswith(b"SQLite format 3"):
        raise InputError(f"{source} is a database. Give it as sqlite:///{source}, with --query.")
    from hedgerow_common.tables.delimited import open_delimited

    return open_delimited(path, source.encoding, "gzip" if start.startswith(b"\x1f\x8b") else None, id_column)
