"""Sources whose columns have types: Parquet, and tables in memory."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from hedgerow_common.errors import InputError
from hedgerow_common.tables.sources.raw import Raw, text_column, unnamed
from hedgerow_common.tables.values import buffers
from hedgerow_common.tables.values.columns import name_key

_IN_MEMORY = "The table"
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def open_arrow(source: Any) -> Raw:
    table = source if isinstance(source, pa.Table) else pa.RecordBatchReader.from_stream(source).read_all()

    def read(positions: list[int]) -> Iterator[pa.Table]:
        wanted = table.select(positions)
        wanted.validate(full=True)  # Arrow trusts the offsets and UTF-8 of a table that it was sent
        yield wanted

    return Raw(
        _IN_MEMORY, table.column_names, read, in_memory=True, rows=len(table), categories=_categories(table.schema)
    )


def open_pandas(frame: Any) -> Raw:
    """Column by column, since one that mixes types stops pandas from exporting any.

    A named index is a column. So is an unnamed one, unless it only counts the rows.
    """
    import pandas

    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    header = list(map(str, frame.columns))
    columns = [series for _, series in frame.items()]
    if frame.index.names == [None] and not isinstance(frame.index, pandas.RangeIndex):
        header.append("")
        columns.append(frame.index.to_series())
    pointed: set[int] = set()

    def column(position: int) -> pa.Array:
        series = columns[position]
        if isinstance(series.dtype, pandas.SparseDtype):
            series = series.sparse.to_dense()
        labels = getattr(series.dtype, "categories", series).dtype
        if not pandas.api.types.is_object_dtype(labels) and not isinstance(labels, pandas.IntervalDtype):
            return pa.array(series)
        return text_column(series.astype(object).where(series.notna(), None).tolist(), position, pointed)

    categories = frozenset(
        position
        for position, series in enumerate(columns)
        if isinstance(series.dtype, pandas.CategoricalDtype) and not series.dtype.ordered
    )
    return Raw(
        _IN_MEMORY,
        header,
        lambda positions: [unnamed(list(map(column, positions)))],
        in_memory=True,
        pointed=pointed,
        rows=len(frame),
        categories=categories,
    )


def _categories(schema: pa.Schema) -> frozenset[int]:
    """Parquet keeps a category of numbers as plain numbers, and only pandas' own notes say what it was."""
    noted = {
        column["field_name"]
        for column in (schema.pandas_metadata or {}).get("columns", [])
        if column["pandas_type"] == "categorical" and not column["metadata"]["ordered"]
    }
    return frozenset(
        position
        for position, field in enumerate(schema)
        if field.name in noted or (pa.types.is_dictionary(field.type) and not field.type.ordered)
    )


def open_parquet(path: Path) -> Raw:
    """A file, or the files below a folder in order of name. A folder named `column=value` adds a column."""
    from urllib.parse import unquote

    from pyarrow.parquet import ParquetFile, read_metadata, read_schema

    below = (file.relative_to(path) for file in path.rglob("*") if file.is_file() and file.stat().st_size)
    parts = sorted(file for file in below if not any(name.startswith((".", "_")) for name in file.parts))
    if path.is_dir() and not parts:
        raise InputError(f"{path} is a folder with no Parquet files. Give a file, or a folder of Parquet files.")
    files = {
        path / part: dict(unquote(name).split("=", 1) for name in part.parent.parts if "=" in name)
        for part in parts or [Path()]
    }
    names = {}
    for file, folders in files.items():
        try:
            own = read_schema(file).names
        except pa.ArrowInvalid:
            raise InputError(f"{file} is not a whole Parquet file. Export it again, or move it away.") from None
        names[file] = own + [name for name in folders if name not in own]
    first, header = next(iter(names.items()))
    for file, own in names.items():
        if odd := set(map(name_key, own)) ^ set(map(name_key, header)):
            raise InputError(f"Only one of {first} and {file} has a column {min(odd)}. Export them again together.")

    def read(positions: list[int]) -> Iterator[pa.Table]:
        for file, folders in files.items():
            spelled = {name_key(name): name for name in names[file]}
            wanted = [spelled[name_key(header[position])] for position in positions]
            with ParquetFile(file, pre_buffer=False) as parquet:
                stored = set(parquet.schema_arrow.names)
                for batch in parquet.iter_batches(columns=[name for name in wanted if name in stored]):
                    yield unnamed(
                        [batch[name] if name in stored else _repeat(folders[name], len(batch)) for name in wanted]
                    )

    rows = sum(read_metadata(file).num_rows for file in files)
    return Raw(str(path), header, read, rows=rows, categories=_categories(read_schema(first)))


def _repeat(value: str, rows: int) -> pa.Array:
    return pa.repeat(buffers.from_strings([None if value == _NO_PARTITION else value])[0], rows)
