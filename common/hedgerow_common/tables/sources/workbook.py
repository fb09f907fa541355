"""A sheet of an Excel workbook, as text."""

from pathlib import Path
from typing import Literal

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow_common.errors import InputError
from hedgerow_common.tables.sources.raw import HEADER_WITHIN_ROWS, Raw, find_header, unnamed
from hedgerow_common.tables.values import buffers
from hedgerow_common.tables.values.columns import name_key
from hedgerow_common.tables.values.typed import to_text


def open_workbook(path: Path, sheet: str | None, id_column: str) -> Raw:
    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheet, texts = _choose(path, book, sheet, id_column)
        numbers, typed = _load(book, sheet, "float"), _load(book, sheet, "boolean")
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} cannot be read as a workbook ({cause}). Save it as xlsx, with no password.") from None
    _, size, at = find_header(_head(texts), id_column)
    if not size:
        raise InputError(f"Sheet {sheet} of {path} is empty. Choose another with `sheet`.")
    rows = np.flatnonzero(~np.logical_and.reduce([buffers.blank(column) for column in texts]))
    rows = rows[rows > at]
    pointed: set[int] = set()

    def column(position: int) -> pa.Array:
        # The library's text for a number is rounded, and it reads the text 00123 as a number. Only a cell that
        # really is a number or a boolean can be read as a boolean, which tells the two apart.
        is_number = buffers.flags(typed[position].is_valid()) & ~buffers.matches(texts[position], "^(true|false)$")
        exact = to_text(buffers.from_numpy(buffers.floats(numbers[position]), is_number))
        if buffers.holds(exact, b"."):
            pointed.add(position)
        return pc.coalesce(exact, texts[position]).take(buffers.from_numpy(rows))

    return Raw(
        f"{path}, sheet {sheet}",
        _head(texts)[at],
        lambda positions: [unnamed([column(position) for position in positions])],
        lambda row: f"row {rows[row] + 1}",
        f"row {at + 1}",
        pointed=pointed,
    )


def _choose(path: Path, book: fastexcel.ExcelReader, sheet: str | None, id_column: str) -> tuple[str, list[pa.Array]]:
    names = [name for name in book.sheet_names if sheet is None or name_key(name) == name_key(sheet)]
    if not names:
        raise InputError(f"{path} has no sheet {sheet}. Give `sheet` one of: {', '.join(book.sheet_names)}.")
    sheets = {name: _load(book, name, "string") for name in names}
    with_ids = [name for name, texts in sheets.items() if find_header(_head(texts), id_column)[0]]
    if len(with_ids) > 1:
        raise InputError(
            f"{path} has several sheets with a column {id_column}. Give `sheet` one of: {', '.join(with_ids)}."
        )
    name = (with_ids or [name for name in names if sheets[name]] or names)[0]
    return name, sheets[name]


def _load(book: fastexcel.ExcelReader, sheet: str, dtype: Literal["string", "float", "boolean"]) -> list[pa.Array]:
    return list(book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_arrow().columns)


def _head(texts: list[pa.Array]) -> list[list[str]]:
    rows = zip(*(column[:HEADER_WITHIN_ROWS].to_pylist() for column in texts), strict=True)
    return [[cell or "" for cell in row] for row in rows]
