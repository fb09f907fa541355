"""A Parquet file, or the files below a folder in order of name. A folder named `column=value` adds a column."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
from pyarrow.parquet import ParquetFile, read_metadata, read_schema

from hedgerow_common.errors import InputError
from hedgerow_common.runtime.runner import thread_count
from hedgerow_common.tables.sources.frames import category_positions
from hedgerow_common.tables.sources.raw import Raw, unnamed
from hedgerow_common.tables.values import buffers
from hedgerow_common.tables.values.columns import name_key

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class _File:
    path: Path
    schema: pa.Schema
    partitions: dict[str, str]  # the columns that its folders' names give, each with its one value

    @property
    def names(self) -> list[str]:
        stored: list[str] = self.schema.names
        return stored + [name for name in self.partitions if name not in stored]

    def read(self, names: list[str]) -> Iterator[pa.Table]:
        """These columns in parts, however this file spells them."""
        spellings = {name_key(name): name for name in self.names}
        wanted = [spellings[name_key(name)] for name in names]
        with ParquetFile(self.path, pre_buffer=False) as parquet:
            stored = set(parquet.schema_arrow.names)
            for batch in parquet.iter_batches(columns=[name for name in wanted if name in stored]):
                yield unnamed([batch[name] if name in stored else self._partition(name, len(batch)) for name in wanted])

    def _partition(self, name: str, rows: int) -> pa.Array:
        if self.partitions[name] == _NO_PARTITION:
            return pa.nulls(rows, pa.string())
        return pa.repeat(buffers.from_strings([self.partitions[name]])[0], rows)


def open_parquet(path: Path) -> Raw:
    """Every file must have the same columns, in any order."""
    files = _files(path)
    first = files[0]
    header = first.names
    for file in files:
        odd = set(map(name_key, file.names)) ^ set(map(name_key, header))
        if odd:
            raise InputError(
                f"Only one of {first.path} and {file.path} has a column {min(odd)}. Export them again together."
            )

    def read(positions: list[int]) -> Iterator[pa.Table]:
        # Columns are decoded on Arrow's own pool, which nothing else here uses. A smaller one is the caller's choice.
        pa.set_cpu_count(min(pa.cpu_count(), thread_count()))
        for file in files:
            yield from file.read([header[position] for position in positions])

    rows = sum(read_metadata(file.path).num_rows for file in files)
    return Raw(str(path), header, read, rows=rows, categories=category_positions(first.schema))


def _files(path: Path) -> list[_File]:
    if not path.is_dir():
        return [_File(path, _schema(path), {})]
    files = []
    for file in sorted(path.rglob("*")):
        below = file.relative_to(path)
        is_hidden = any(name.startswith((".", "_")) for name in below.parts)
        if file.is_file() and file.stat().st_size and not is_hidden:
            partitions = dict(unquote(name).split("=", 1) for name in below.parent.parts if "=" in name)
            files.append(_File(file, _schema(file), partitions))
    if not files:
        raise InputError(f"{path} is a folder with no Parquet files. Give a file, or a folder of Parquet files.")
    return files


def _schema(file: Path) -> pa.Schema:
    try:
        return read_schema(file)
    except pa.ArrowInvalid:
        raise InputError(f"{file} is not a whole Parquet file. Export it again, or move it away.") from None
