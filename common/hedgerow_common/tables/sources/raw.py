"""A table as its source holds it: a header, and cells that have not yet been given a meaning."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hedgerow_common.tables.values import buffers
from hedgerow_common.tables.values.cells import as_text
from hedgerow_common.tables.values.columns import name_key

HEADER_WITHIN_ROWS = 200
UNNAMED_ID = "column 1"
_NEARLY_FULLEST = 0.6
# A column with no name, as pandas calls it after reading a CSV file and in a Parquet file.
_NO_NAME = re.compile(r"|unnamed: \d+|__index_level_\d+__")


def by_row(row: int) -> str:
    return f"row {row + 1}"


@dataclass(frozen=True)
class Raw:
    name: str
    header: list[str]
    read: Callable[[list[int]], Iterable[pa.Table]]  # the columns at these positions, in parts
    locate: Callable[[int], str] = by_row  # where its owner finds a row, such as "line 7"
    header_at: str = "header"
    in_memory: bool = False
    either_mark: bool = False  # laid out as it is where the comma is the decimal mark, so 1.234 is in doubt
    # Columns of text in which the source's own fractions are written with a point. Complete once they are read.
    pointed: set[int] = field(default_factory=set)
    note: str = ""
    rows: int = 0  # if the source knows before it is read
    categories: frozenset[int] = frozenset()  # columns that the source marks as unordered categories


def is_unnamed(name: str) -> bool:
    return bool(_NO_NAME.fullmatch(name_key(name)))


def means_unnamed(id_column: str) -> bool:
    """Whether an id column so named, if the table has none of that name, is its first column without one."""
    return name_key(id_column) in ("", UNNAMED_ID, "unnamed: 0", "__index_level_0__")


class HeaderRow(NamedTuple):
    """Which row is the header, and the evidence for that."""

    names_ids: bool
    size: int  # its filled cells; 0 if no row has any
    at: int

    @property
    def evidence(self) -> tuple[bool, int]:
        """Greater for the likelier of two headers."""
        return self.names_ids, self.size


_NO_HEADER = HeaderRow(names_ids=False, size=0, at=0)


def find_header(rows: Sequence[Sequence[str]], id_column: str) -> HeaderRow:
    """The fullest row that names the id column, or else the first that is full enough. Titles may come before it."""
    key = name_key(id_column)
    naming = [HeaderRow(True, _size(row), at) for at, row in enumerate(rows) if _has_name(row, key)]
    if naming:
        return max(naming, key=lambda header: header.size)
    sizes = list(map(_size, rows))
    if means_unnamed(id_column):
        return _header_over_unnamed(sizes)
    # Without the id's name, a row that is nearly the fullest will do: the header may leave a column unnamed.
    least = _NEARLY_FULLEST * max(sizes, default=0)
    for at, size in enumerate(sizes):
        if size >= least:
            return HeaderRow(False, size, at)
    return _NO_HEADER


def _header_over_unnamed(sizes: list[int]) -> HeaderRow:
    """The first row that names every column but the first. Some of R's files leave out even that empty cell."""
    fullest = max(sizes, default=0)
    for at, size in enumerate(sizes):
        if size >= max(fullest - 1, 1):
            return HeaderRow(False, fullest, at)
    return _NO_HEADER


def _has_name(row: Sequence[str], key: str) -> bool:
    # One search of the whole row rules out most rows, for less than a key for each cell.
    return bool(key) and key in name_key(" ".join(row)) and key in map(name_key, row)


def _size(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def without_empty_rows(table: pa.Table, positions: list[int]) -> pa.Table:
    """These columns of a table of text in one chunk, without the rows in which every column is blank."""
    empty = np.flatnonzero(buffers.blank(table.column(positions[0]).chunk(0)))
    for column in table.itercolumns():
        if not len(empty):
            return table.select(positions)
        cells = column.chunk(0).take(buffers.from_numpy(empty))
        empty = empty[buffers.matches(cells, r"^[\s\pZ]*$")]  # unlike `blank`, this bears bytes that are not UTF-8
    keep = np.ones(table.num_rows, np.bool_)
    keep[empty] = False
    return table.select(positions).filter(buffers.from_numpy(keep))


def unnamed(columns: Sequence[pa.Array | pa.ChunkedArray]) -> pa.Table:
    return pa.Table.from_arrays(list(columns), [str(position) for position in range(len(columns))])


def text_column(values: Sequence[object], position: int, pointed: set[int]) -> pa.Array:
    """Cells of any types as text. `position` joins `pointed` if that wrote a fraction with a point."""
    texts = list(map(as_text, values))
    if position not in pointed and any(
        isinstance(value, float | Decimal | timedelta) and text and "." in text
        for value, text in zip(values, texts, strict=True)
    ):
        pointed.add(position)
    return buffers.from_strings(texts)
