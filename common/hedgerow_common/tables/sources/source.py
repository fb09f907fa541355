"""Where a table is, and how its owner says that it is written."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

_URL = re.compile(r"[A-Za-z][\w+]+://")
_PLACE = re.compile(r"(\[[^]]*\]|[^:/]*)(:[0-9]{1,5})?(/.*)?")


@dataclass(frozen=True, repr=False)
class Source:
    """A file, a Parquet folder or a SQLAlchemy URL. An option left as None is told from the content."""

    location: str | Path
    encoding: str | None = None
    sheet: str | None = None
    query: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None

    @property
    def is_url(self) -> bool:
        return bool(_URL.match(str(self.location)))

    def __str__(self) -> str:
        """A URL is shown without its user and its parameters, since a password may be in either."""
        if not self.is_url:
            return re.sub(r"^(\w[\w+]+:/)[^/]*:.*@", r"\1", str(self.location))  # a URL that Path() has shortened
        scheme, rest = str(self.location).split("://", 1)
        user, _, place = rest.rpartition("@")
        place = place.partition("?")[0]
        # Either could be a password: what follows a "?" and then an "@", or a port that is not a number.
        unclear = "?" in user or (not scheme.startswith("sqlite") and not _PLACE.fullmatch(place))
        if unclear:
            return f"{scheme}://..."
        return f"{scheme}://{place}"

    def __repr__(self) -> str:
        return f"Source({str(self)!r})"


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


TableLike = Source | str | Path | ArrowStream
