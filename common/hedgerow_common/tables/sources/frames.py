"""Tables in memory, whose columns have types: Arrow's, polars' and pandas'."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from hedgerow_common.tables.sources.raw import Raw, text_column, unnamed

_IN_MEMORY = "The table"


def open_arrow(table: Any) -> Raw:
    """An Arrow table, or anything that exports an Arrow stream."""
    if not isinstance(table, pa.Table):
        table = pa.RecordBatchReader.from_stream(table).read_all()

    def read(positions: list[int]) -> Iterator[pa.Table]:
        wanted = table.select(positions)
        wanted.validate(full=True)  # Arrow trusts the offsets and UTF-8 of a table that it was sent
        yield wanted

    categories = category_positions(table.schema)
    return Raw(_IN_MEMORY, table.column_names, read, in_memory=True, rows=len(table), categories=categories)


def category_positions(schema: pa.Schema) -> frozenset[int]:
    """The columns that are unordered categories.

    Parquet keeps a category of numbers as plain numbers, and only pandas' own notes say what it was.
    """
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


def open_pandas(frame: Any) -> Raw:
    """Column by column, since one that mixes types stops pandas from exporting any.

    A named index is a column. So is an unnamed one, unless it only counts the rows.
    """
    import pandas

    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels)
    header = list(map(str, frame.columns))
    columns = [series for _, series in frame.items()]
    if frame.index.names == [None] and not isinstance(frame.index, pandas.RangeIndex):
        header.append("")
        columns.append(frame.index.to_series())
    pointed: set[int] = set()

    def read(positions: list[int]) -> Iterator[pa.Table]:
        yield unnamed([_from_series(columns[position], position, pointed) for position in positions])

    categories = frozenset(
        position
        for position, series in enumerate(columns)
        if isinstance(series.dtype, pandas.CategoricalDtype) and not series.dtype.ordered
    )
    return Raw(_IN_MEMORY, header, read, in_memory=True, pointed=pointed, rows=len(frame), categories=categories)


def _from_series(series: Any, position: int, pointed: set[int]) -> pa.Array:
    import pandas

    if isinstance(series.dtype, pandas.SparseDtype):
        series = series.sparse.to_dense()
    cell_type = getattr(series.dtype, "categories", series).dtype
    if not pandas.api.types.is_object_dtype(cell_type) and not isinstance(cell_type, pandas.IntervalDtype):
        return pa.array(series)
    cells = series.astype(object).where(series.notna(), None).tolist()
    return text_column(cells, position, pointed)
