"""CSV and its relatives. Arrow reads the cells as text; Python's slower reader finds the header and line numbers."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

from hedgerow_common.errors import InputError
from hedgerow_common.runtime.runner import threads
from hedgerow_common.tables.sources.raw import (
    HEADER_WITHIN_ROWS,
    HeaderRow,
    Raw,
    find_header,
    means_unnamed,
    unnamed,
    without_empty_rows,
)
from hedgerow_common.tables.sources.text_file import UNDECODED, Opener, TextFile, open_text
from hedgerow_common.tables.values import buffers

_SEPARATORS = ",;\t|"
_STATED_SEPARATOR = re.compile(r'"?sep=([ -~\t])')
_CELL_BYTES = 4 << 20
_PART_CELLS = 500_000


class _Row(NamedTuple):
    first_line: int  # counted from 1
    last_line: int  # later, if a cell has a line break
    cells: list[str]


class _Block(NamedTuple):
    table: pa.Table  # the wanted columns
    has_line_breaks: bool  # in any cell, wanted or not


def open_delimited(path: Path, encoding: str | None, opener: Opener, id_column: str) -> Raw:
    """The separator, the header and the width of the rows are told from the first lines."""
    csv.field_size_limit(max(csv.field_size_limit(), _CELL_BYTES))
    text = open_text(path, opener, encoding)
    head = list(islice(text.lines(), 2 * HEADER_WITHIN_ROWS))
    separator = _separator(head, id_column)
    rows = _head_rows(head, separator)
    found = _header_among(rows, id_column)
    if not found.size or not "".join(head).strip(_SEPARATORS + ' "\r\n'):
        raise InputError(f"{path} is empty. Export it again.")

    first_line, last_line, header = rows[found.at]
    below = [row.cells for row in rows[found.at + 1 :] if _filled(row.cells)]
    if UNDECODED.search("".join(header)) or "\0" in "".join(header):
        raise text.undecodable(first_line)
    if not found.names_ids and means_unnamed(id_column) and _lacks_first_cell(header, below):
        header = ["", *header]

    spaced = found.names_ids and _has_spaced_quotes(head, separator)
    body = _Body(text, separator, spaced, last_line, _row_width(header, below), len(header))
    note = ""
    if not encoding and not text.encoding.startswith("utf"):
        note = f"read as {text.encoding}"
    return Raw(
        name=str(path),
        header=header[: body.width],
        read=body.read,
        locate=body.locate,
        header_at=f"line {first_line}",
        either_mark=separator != ",",
        note=note,
    )


def _separator(head: list[str], id_column: str) -> str:
    """The one that a first line `sep=` states, or else the one that gives the likeliest header."""
    stated = _STATED_SEPARATOR.match("".join(head[:1]))
    if stated:
        return stated[1]
    return max(_SEPARATORS, key=lambda separator: _header_among(_head_rows(head, separator), id_column).evidence)


def _head_rows(head: list[str], separator: str) -> list[_Row]:
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows = []
    first_line = 1
    with suppress(csv.Error):  # reading the body explains it
        for cells in reader:
            rows.append(_Row(first_line, reader.line_num, cells))
            first_line = reader.line_num + 1
    return rows


def _header_among(rows: list[_Row], id_column: str) -> HeaderRow:
    return find_header([row.cells for row in rows[:HEADER_WITHIN_ROWS]], id_column)


def _lacks_first_cell(header: list[str], below: list[list[str]]) -> bool:
    """R's `write.table` puts no cell above the rows' names."""
    return bool(header[0].strip()) and {len(row) for row in below} == {len(header) + 1}


def _has_spaced_quotes(head: list[str], separator: str) -> bool:
    return any(re.search(rf'{re.escape(separator)} +"[^"]', line) for line in head)


def _row_width(header: list[str], below: list[list[str]]) -> int:
    """Rows may be padded with more separators than the header, or fewer, as long as they agree with each other."""
    last_named = max(position for position, name in enumerate(header, 1) if name.strip())
    widths = Counter(len(row) for row in below if len(row) >= last_named and not _filled(row[len(header) :]))
    return max(widths, key=lambda width: (widths[width], -width), default=len(header))


def _filled(cells: Iterable[str]) -> bool:
    return any(map(str.strip, cells))


@dataclass(frozen=True)
class _Body:
    """The rows below the header. Empty rows do not count."""

    text: TextFile
    separator: str
    spaced: bool  # spaces come before opening quotes, which Arrow would take as part of the cell
    header_lines: int  # the header's own, and those above it
    width: int  # the cells that each row must have
    header_width: int

    def read(self, positions: list[int]) -> Iterator[pa.Table]:
        """Where Arrow stops, Python's reader takes over: it skips a line of spaces, and explains a real fault."""
        if self.spaced:
            yield from self._read_slowly(positions, 0)
            return
        done = 0
        has_line_breaks = False
        with suppress(pa.ArrowInvalid, UnicodeError):
            for block in threads()(self._parse, positions, enumerate(self.text.blocks(self.width))):
                done += block.table.num_rows
                has_line_breaks |= block.has_line_breaks
                yield block.table
            if has_line_breaks:
                self._check_quotes()
            return
        yield from self._read_slowly(positions, done)

    def locate(self, row: int) -> str:
        line, _ = next(islice(self._rows(), row, None))
        return f"line {line}"

    def _parse(self, positions: list[int], numbered: tuple[int, memoryview]) -> _Block:
        """Raises ArrowInvalid for whatever Python's reader should look at."""
        number, content = numbered
        table = self._all_cells(content, skipped_lines=self.header_lines if number == 0 else 0)
        if not table.num_rows:
            return _Block(table.select(positions), has_line_breaks=False)
        columns = [column.chunk(0) for column in table.itercolumns()]
        if not all(buffers.blank(column).all() for column in columns[self.header_width :]):
            raise pa.ArrowInvalid("a cell lies beyond the header")
        last_cell = columns[-1][-1:]
        if buffers.holds(last_cell, b"\r\n") and buffers.matches(last_cell, r"[\r\n]$").any():
            raise pa.ArrowInvalid("the block may end inside quotes")
        wanted = without_empty_rows(table, positions)
        wanted.validate(full=True)
        return _Block(wanted, has_line_breaks=any(buffers.holds(column, b"\r\n") for column in columns))

    def _all_cells(self, content: memoryview, skipped_lines: int) -> pa.Table:
        """As text in one chunk, which is not yet known to be UTF-8."""
        names = [str(position) for position in range(self.width)]
        return pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(content) + 1, skip_rows=skipped_lines, column_names=names
            ),
            pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        ).combine_chunks()

    def _read_slowly(self, positions: list[int], skipped: int) -> Iterator[pa.Table]:
        rows = self._checked_cells(positions, skipped)
        rows_a_part = max(1, _PART_CELLS // len(positions))
        while part := list(islice(rows, rows_a_part)):
            yield unnamed([buffers.from_strings(column) for column in zip(*part, strict=True)])
        self._check_quotes()

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's first line and its cells."""
        lines = islice(self.text.lines(), self.header_lines, None)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=self.spaced)
        line = self.header_lines + 1
        try:
            for row in reader:
                if _filled(row):
                    yield line, row
                line = self.header_lines + reader.line_num + 1
        except csv.Error:
            raise self._open_quote(line) from None

    def _checked_cells(self, positions: list[int], skipped: int) -> Iterator[list[str]]:
        for line, row in islice(self._rows(), skipped, None):
            if len(row) != self.width or _filled(row[self.header_width :]):
                raise self._ragged(line, row)
            cells = [row[position] for position in positions]
            if UNDECODED.search("".join(cells)):
                raise self.text.undecodable(line)
            yield cells

    def _check_quotes(self) -> None:
        """A quote left open swallows the rows below it, and lenient readers do not notice."""
        lines = islice(self.text.lines(), self.header_lines, None)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=self.spaced, strict=True)
        while True:
            start = reader.line_num + 1
            try:
                next(reader)
            except StopIteration:
                return
            except csv.Error:
                if reader.line_num > start:
                    raise self._open_quote(self.header_lines + start) from None

    def _ragged(self, line: int, row: list[str]) -> InputError:
        expected = self.width
        if len(row) == self.width:  # so it has filled the padding beyond the header
            expected = self.header_width
        quote = ""
        if any("\n" in cell for cell in row):
            quote = ", or a quote in it is not closed"
        return InputError(
            f"{self.text.path}, line {line}, column {min(len(row), expected) + 1}: a row should have {expected} cells, "
            f"and this has {len(row)}{quote}. Complete or remove it, and quote any cell that holds {self.separator!r}."
        )

    def _open_quote(self, line: int) -> InputError:
        return InputError(
            f"{self.text.path}, line {line}: a quote opens a cell and is not closed, or the cell is over "
            f'{_CELL_BYTES >> 20} MB. Close it, and write a quote inside a quoted cell as "".'
        )
