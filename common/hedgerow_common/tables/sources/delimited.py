"""CSV and its relatives. Arrow reads the cells as text; Python's slower reader finds the header and line numbers."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from hedgerow_common.errors import InputError
from hedgerow_common.runtime.runner import threads
from hedgerow_common.tables.sources.raw import (
    HEADER_WITHIN_ROWS,
    Raw,
    find_header,
    means_unnamed,
    unnamed,
    without_empty_rows,
)
from hedgerow_common.tables.sources.text_file import UNDECODED, Opener, TextFile, open_text
from hedgerow_common.tables.values import buffers

_SEPARATORS = ",;\t|"
_CELL_BYTES = 4 << 20
_PART_CELLS = 500_000


def open_delimited(path: Path, encoding: str | None, opener: Opener, id_column: str) -> Raw:
    csv.field_size_limit(max(csv.field_size_limit(), _CELL_BYTES))
    text = open_text(path, opener, encoding)
    head = list(islice(text.lines(), 2 * HEADER_WITHIN_ROWS))
    stated = re.match(r'"?sep=([ -~\t])', head[0]) if head else None
    separator = stated[1] if stated else max(_SEPARATORS, key=lambda one: _header(head, one, id_column)[:2])
    named, size, at = _header(head, separator, id_column)
    if not size or not "".join(head).strip(_SEPARATORS + ' "\r\n'):
        raise InputError(f"{path} is empty. Export it again.")
    rows = _head_rows(head, separator)
    first_line, last_line, header = rows[at]
    if UNDECODED.search("".join(header)) or "\0" in "".join(header):
        raise text.undecodable(first_line)
    if not named and means_unnamed(id_column) and _lacks_first_cell(header, [row for _, _, row in rows[at + 1 :]]):
        header = ["", *header]

    # Rows may be padded with more separators than the header, or fewer, as long as they agree with each other.
    names = max(position for position, name in enumerate(header, 1) if name.strip())
    widths = Counter(len(row) for _, _, row in rows[at + 1 :] if _filled(row) and not _filled(row[len(header) :]))
    width = max(
        (width for width in widths if width >= names), key=lambda width: (widths[width], -width), default=len(header)
    )
    spaced = named and any(re.search(rf'{re.escape(separator)} +"[^"]', line) for line in head)
    body = _Body(text, separator, spaced, last_line, width, len(header))
    guessed = f"read as {text.encoding}" if not encoding and not text.encoding.startswith("utf") else ""
    return Raw(
        str(path),
        header[:width],
        body.read,
        body.locate,
        f"line {first_line}",
        either_mark=separator != ",",
        note=guessed,
    )


def _filled(cells: Iterable[str]) -> bool:
    return any(map(str.strip, cells))


def _lacks_first_cell(header: list[str], below: list[list[str]]) -> bool:
    """R's `write.table` puts no cell above the rows' names."""
    return bool(header[0].strip()) and {len(row) for row in below if _filled(row)} == {len(header) + 1}


def _head_rows(head: list[str], separator: str) -> list[tuple[int, int, list[str]]]:
    """Each row's first line, last line and cells."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows: list[tuple[int, int, list[str]]] = []
    with suppress(csv.Error):  # reading the body explains it
        for row in reader:
            rows.append((rows[-1][1] + 1 if rows else 1, reader.line_num, row))
    return rows


def _header(head: list[str], separator: str, id_column: str) -> tuple[bool, int, int]:
    return find_header([row for _, _, row in _head_rows(head, separator)[:HEADER_WITHIN_ROWS]], id_column)


@dataclass(frozen=True)
class _Body:
    """The rows below the header. Empty rows do not count."""

    text: TextFile
    separator: str
    spaced: bool  # spaces come before opening quotes, which Arrow would take as part of the cell
    header_lines: int
    width: int
    header_width: int

    def read(self, positions: list[int]) -> Iterator[pa.Table]:
        """Where Arrow stops, Python's reader takes over: it skips a line of spaces, and explains a real fault."""
        done, line_breaks, finished = 0, False, False
        if not self.spaced:
            with suppress(pa.ArrowInvalid, UnicodeError):
                for part, broken in threads()(self._parse, positions, enumerate(self.text.blocks(self.width))):
                    done, line_breaks = done + part.num_rows, line_breaks or broken
                    yield part
                finished = True
        if not finished:
            rows = self._checked_cells(positions, done)
            while part := list(islice(rows, max(1, _PART_CELLS // len(positions)))):
                yield unnamed([buffers.from_strings(column) for column in zip(*part, strict=True)])
        if line_breaks or not finished:
            self._check_quotes()

    def locate(self, row: int) -> str:
        return f"line {next(islice(self._rows(), row, None))[0]}"

    def _parse(self, positions: list[int], numbered: tuple[int, memoryview]) -> tuple[pa.Table, bool]:
        """A block's wanted columns, and whether any cell has a line break."""
        number, block = numbered
        names = [str(position) for position in range(self.width)]
        skipped = 0 if number else self.header_lines
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(block) + 1, skip_rows=skipped, column_names=names
            ),
            pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        ).combine_chunks()
        if not table.num_rows:
            return table.select(positions), False
        cells = [column.chunk(0) for column in table.itercolumns()]
        if not all(buffers.blank(column).all() for column in cells[self.header_width :]):
            raise pa.ArrowInvalid("a cell lies beyond the header")
        if buffers.holds(cells[-1][-1:], b"\r\n") and buffers.matches(cells[-1][-1:], r"[\r\n]$").any():
            raise pa.ArrowInvalid("the block may end inside quotes")
        wanted = without_empty_rows(table, positions)
        wanted.validate(full=True)
        return wanted, any(buffers.holds(column, b"\r\n") for column in cells)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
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
        expected = self.width if len(row) != self.width else self.header_width
        quote = ", or a quote in it is not closed" if any("\n" in cell for cell in row) else ""
        return InputError(
            f"{self.text.path}, line {line}, column {min(len(row), expected) + 1}: a row should have {expected} cells, "
            f"and this has {len(row)}{quote}. Complete or remove it, and quote any cell that holds {self.separator!r}."
        )

    def _open_quote(self, line: int) -> InputError:
        return InputError(
            f"{self.text.path}, line {line}: a quote opens a cell and is not closed, or the cell is over "
            f'{_CELL_BYTES >> 20} MB. Close it, and write a quote inside a quoted cell as "".'
        )
