"""A sheet of an Excel workbook, as text."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hedgerow_common.errors import InputError
from hedgerow_common.tables.sources.raw import HEADER_WITHIN_ROWS, Raw, find_header, unnamed
from hedgerow_common.tables.values import buffers
from hedgerow_common.tables.values.columns import name_key
from hedgerow_common.tables.values.typed import to_text


@dataclass(frozen=True)
class _Sheet:
    """Every column, loaded as each of three types. A cell that does not fit the type is null."""

    name: str
    texts: list[pa.Array]
    numbers: list[pa.Array]
    booleans: list[pa.Array]

    def exact_numbers(self, position: int) -> pa.Array:
        """As text, and null for a cell that is no number.

        The library's text for a number is rounded, and it reads the text 00123 as a number. Only a cell that really
        is a number or a boolean can be read as a boolean, which tells the two apart.
        """
        is_typed = buffers.flags(self.booleans[position].is_valid())
        is_boolean = buffers.matches(self.texts[position], "^(true|false)$")
        return to_text(buffers.from_numpy(buffers.floats(self.numbers[position]), is_typed & ~is_boolean))

    def filled_rows(self) -> NDArray[np.intp]:
        is_empty = np.logical_and.reduce([buffers.blank(column) for column in self.texts])
        return np.flatnonzero(~is_empty)


def open_workbook(path: Path, sheet_name: str | None, id_column: str) -> Raw:
    """The sheet that is named, or else the one that has the id column."""
    sheet = _open_sheet(path, sheet_name, id_column)
    head = _head(sheet.texts)
    header = find_header(head, id_column)
    if not header.size:
        raise InputError(f"Sheet {sheet.name} of {path} is empty. Choose another with `sheet`.")
    rows = sheet.filled_rows()
    rows = rows[rows > header.at]
    pointed: set[int] = set()

    def column(position: int) -> pa.Array:
        numbers = sheet.exact_numbers(position)
        if buffers.holds(numbers, b"."):
            pointed.add(position)
        return pc.coalesce(numbers, sheet.texts[position]).take(buffers.from_numpy(rows))

    return Raw(
        name=f"{path}, sheet {sheet.name}",
        header=head[header.at],
        read=lambda positions: [unnamed([column(position) for position in positions])],
        locate=lambda row: f"row {rows[row] + 1}",
        header_at=f"row {header.at + 1}",
        pointed=pointed,
    )


def _open_sheet(path: Path, wanted: str | None, id_column: str) -> _Sheet:
    try:
        book = fastexcel.read_excel(path.read_bytes())
        name, texts = _choose(path, book, wanted, id_column)
        return _Sheet(name, texts, _load(book, name, "float"), _load(book, name, "boolean"))
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} cannot be read as a workbook ({cause}). Save it as xlsx, with no password.") from None


def _choose(path: Path, book: fastexcel.ExcelReader, wanted: str | None, id_column: str) -> tuple[str, list[pa.Array]]:
    """A sheet's name, and its columns as text."""
    names = [name for name in book.sheet_names if wanted is None or name_key(name) == name_key(wanted)]
    if not names:
        raise InputError(f"{path} has no sheet {wanted}. Give `sheet` one of: {', '.join(book.sheet_names)}.")
    sheets = {name: _load(book, name, "string") for name in names}
    with_ids = [name for name, texts in sheets.items() if find_header(_head(texts), id_column).names_ids]
    if len(with_ids) > 1:
        raise InputError(
            f"{path} has several sheets with a column {id_column}. Give `sheet` one of: {', '.join(with_ids)}."
        )
    with_cells = [name for name in names if sheets[name]]
    name = (with_ids or with_cells or names)[0]
    return name, sheets[name]


def _load(book: fastexcel.ExcelReader, sheet: str, dtype: Literal["string", "float", "boolean"]) -> list[pa.Array]:
    return list(book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_arrow().columns)


def _head(texts: list[pa.Array]) -> list[list[str]]:
    rows = zip(*(column[:HEADER_WITHIN_ROWS].to_pylist() for column in texts), strict=True)
    return [[cell or "" for cell in row] for row in rows]
