"""Results as CSV or Parquet. A file appears whole or not at all, and only its owner can read it."""

import gzip
import os
import sys
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hedgerow_common.errors import InputError, StorageError
from hedgerow_common.storage.files import replacing
from hedgerow_common.tables.values import buffers, typed
from hedgerow_common.tables.values.columns import Kind

_EXTENSIONS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")
_FORMULA = r"^(?:[\s\pZ]*[-=+@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]|[\t\r])"
_SIGNED_NUMBER = r"^ *[-+](?: *[0-9][0-9 ]*(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)?$"
_NEEDS_QUOTES = b',;\t"\r\n'  # any separator, since a spreadsheet may split on another than ours


def check_output(output: Path | None) -> None:
    """Refuse a place that `write_table` could not write to, before the work of making the table."""
    if output is None:
        return
    if not output.name.lower().endswith(_EXTENSIONS):
        raise InputError(f"The format of {output} cannot be told. End its name with one of {', '.join(_EXTENSIONS)}.")
    if not output.parent.is_dir():
        raise InputError(f"There is no folder {output.parent}. Create it, or write somewhere else.")
    if output.is_dir():
        raise InputError(f"{output} is a folder. Give a file's name.")
    if not os.access(output.parent, os.W_OK):
        raise InputError(f"You may not write in {output.parent}. Write somewhere else.")


def write_table(batches: pa.RecordBatchReader | pa.Table, output: Path | None) -> None:
    """In the format that the file's name says. With no `output`, CSV goes to standard output."""
    check_output(output)
    if isinstance(batches, pa.Table):
        batches = batches.to_reader(buffers.PIECE_ROWS)
    if output is None:
        sys.stdout.flush()
        _write_delimited(batches, sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
        return
    try:
        with replacing(output.resolve()) as file:
            _write_by_name(batches, file, output.name.lower())
    except OSError as error:
        raise StorageError(f"{output} cannot be written: {error.strerror or error}. Check the disk's space.") from None


def _write_by_name(reader: pa.RecordBatchReader, file: IO[bytes], name: str) -> None:
    separator = "\t" if name.endswith((".tsv", ".tsv.gz")) else ","
    if name.endswith(".parquet"):
        _write_parquet(reader, file)
    elif name.endswith(".gz"):
        with gzip.GzipFile(filename="", mode="wb", compresslevel=1, fileobj=file, mtime=0) as packed:
            _write_delimited(reader, packed, separator)
    else:
        _write_delimited(reader, file, separator)


def _write_parquet(reader: pa.RecordBatchReader, file: IO[bytes]) -> None:
    from pyarrow.parquet import ParquetWriter

    with ParquetWriter(file, reader.schema) as writer:
        for batch in reader:
            writer.write_batch(batch)


def _write_delimited(reader: pa.RecordBatchReader, file: IO[bytes] | gzip.GzipFile, separator: str) -> None:
    header = _lines([buffers.from_strings([name]) for name in reader.schema.names], separator)
    for batch in reader:  # the header waits for the first rows, so that an early failure prints nothing
        file.write(header)
        file.write(_lines(batch.columns, separator))
        header = b""
    file.write(header)


def _lines(columns: list[pa.Array], separator: str) -> bytes:
    columns = [_inert(column) for column in columns]
    quotes = any(column.type == pa.string() and buffers.holds(column, _NEEDS_QUOTES) for column in columns)
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="needed" if quotes else "none"
    )
    lines = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.RecordBatch.from_arrays(columns, [""] * len(columns)), lines, options)
    return bytes(lines.getvalue())


def _inert(column: pa.Array) -> pa.Array:
    """The column, with an apostrophe before each cell that a spreadsheet would run."""
    if typed.kind_of(column) != Kind.TEXT:
        return column
    texts = typed.convert(pa.chunked_array([column]), Kind.TEXT).combine_chunks()
    if not buffers.holds(texts, b"=+-@\t\r\xef"):
        return texts
    formulas = buffers.matches(texts, _FORMULA)
    if formulas.any():
        formulas = formulas & ~buffers.matches(texts, _SIGNED_NUMBER)
        texts = pc.if_else(buffers.from_numpy(formulas), pc.binary_replace_slice(texts, 0, 0, "'"), texts)
    return texts
