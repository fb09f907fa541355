"""A text file, as lines or as blocks of rows, whatever its encoding and compression."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pyarrow as pa

from hedgerow_common.errors import InputError

_LEGACY_ENCODINGS = ["gb18030", "cp1252"]
_SAMPLE_BYTES = 1 << 20
_BLOCK_BYTES = 4 << 20
UNDECODED = re.compile("[\udc80-\udcff]")
_LINES_BACK = 100

Opener = Callable[[], IO[bytes]]  # gives the text's bytes from the start, unpacked


@dataclass(frozen=True)
class TextFile:
    path: Path
    open: Opener
    encoding: str

    def lines(self) -> Iterator[str]:
        """With their line ends. A byte that cannot be decoded comes out as a match for `UNDECODED`."""
        encoding = self.encoding
        if encoding == "utf-8":
            encoding = "utf-8-sig"  # which drops a byte order mark
        count = 0
        with io.TextIOWrapper(self.open(), encoding, "surrogateescape", newline="") as file:
            try:
                for line in file:
                    count += 1
                    yield line
            except UnicodeError:
                raise self.undecodable(count + 1) from None

    def blocks(self, columns: int) -> Iterator[memoryview]:
        """UTF-8 in pieces that can be parsed side by side. Each ends at a line end, outside quotes if it can tell."""
        size = max(_BLOCK_BYTES, 4096 * columns)
        rest = b""
        with pa.input_stream(self.open()) as file:
            stream = file
            if self.encoding != "utf-8":
                stream = pa.transcoding_input_stream(file, self.encoding, "utf-8")
            while more := stream.read(size):
                content = rest + more
                end = _row_end(content)
                rest = content[end:]
                if len(rest) > size:
                    raise pa.ArrowInvalid("a row is longer than a block")
                if end:
                    yield memoryview(content)[:end]
        if rest:
            yield memoryview(rest)

    def undecodable(self, line: int) -> InputError:
        return InputError(
            f"{self.path}, line {line}: this is not {self.encoding} text. "
            "Say how the file is encoded with `encoding`, such as gbk, cp1252 or utf-16."
        )


def open_text(path: Path, opener: Opener, encoding: str | None) -> TextFile:
    if encoding:
        return TextFile(path, opener, _known(encoding))
    return TextFile(path, opener, _guess_encoding(opener))


def _known(encoding: str) -> str:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except LookupError:
        raise InputError(f"`encoding={encoding}` is not known. Try utf-8, utf-16, gbk or cp1252.") from None


def _guess_encoding(opener: Opener) -> str:
    """UTF-8 unless it cannot be and only one other is plausible: a wrong guess would quietly unmatch ids."""
    with opener() as stream:
        sample = stream.read(_SAMPLE_BYTES)
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if len(sample) == _SAMPLE_BYTES:
        sample = sample[: max(map(sample.rfind, b"\r\n"))]
    if not UNDECODED.search(sample.decode(errors="surrogateescape")):
        return "utf-8"
    from charset_normalizer import from_bytes

    plausible = from_bytes(sample, cp_isolation=_LEGACY_ENCODINGS)
    if len(plausible) == 1:
        return plausible[0].encoding
    return "utf-8"


def _row_end(content: bytes) -> int:
    """After the last line end that follows an even number of quotes, or failing that after the last of all."""
    line_end = b"\n" if b"\n" in content else b"\r"
    last = content.rfind(line_end) + 1
    if b'"' not in content:  # far quicker than counting
        return last
    end = last
    quotes = content.count(b'"', 0, end)
    for _ in range(_LINES_BACK):
        if quotes % 2 == 0:
            return end or last
        start = content.rfind(line_end, 0, end - 1) + 1
        quotes -= content.count(b'"', start, end)
        end = start
    return last
