"""Options that several commands share."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from hedgerow.cli.output import progress_bars, remark
from hedgerow_common.errors import InputError
from hedgerow_common.messages import enum_words
from hedgerow_common.runtime.runner import limit_threads
from hedgerow_common.storage.home import Home
from hedgerow_common.train_options import TRAIN_OPTIONS
from hedgerow_common.v1 import model_service_pb2 as pb

if TYPE_CHECKING:
    from hedgerow.client import Client
    from hedgerow_active.app.administration import ActiveAdministration
    from hedgerow_common.administration import Administration
    from hedgerow_passive.app.operator import PassiveAdministration

_EXCHANGES = tuple(filter(None, enum_words(pb.Exchange.DESCRIPTOR).values()))

HomePath = Annotated[Path, Option("--home", envvar="HEDGEROW_HOME", help="The organisation's home folder.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
ModelName = Annotated[
    str, Argument(metavar="MODEL", help="A name for its live version, or a version such as credit@2.")
]
Exchange = Annotated[
    Literal[_EXCHANGES],  # type: ignore[valid-type]
    Option(
        help="root: one request that does not depend on labels. per-node: one for each level, which does. sealed: "
        "fit a score with each partner whose grant is sealed; scoring then needs no flag."
    ),
]
_DATE = next(option for option in TRAIN_OPTIONS if option.keyword == "date")  # which scoring has too
Date = Annotated[str | None, Option(metavar=_DATE.metavar, help=_DATE.help)]

File = Annotated[
    str, Argument(metavar="TABLE", help="A CSV, TSV, Parquet or xlsx file, or a SQLAlchemy URL with --query.")
]
Encoding = Annotated[str | None, Option(help="The file's encoding, such as gbk or cp1252.")]
Sheet = Annotated[str | None, Option(help="The xlsx sheet.")]
Query = Annotated[str | None, Option(help="The SQL query.")]
Decimal = Annotated[Literal[".", ","] | None, Option(help="The decimal mark, where numbers leave it open.")]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, Option(help="Day or month first, where dates leave it open.")]
Drop = Annotated[list[str] | None, Option(metavar="COLUMNS", help="Leave these out. Commas, or repeat.")]
Categorical = Annotated[list[str] | None, Option(metavar="COLUMNS", help="Read these as text. Commas, or repeat.")]
Codes = Annotated[
    list[str] | None,
    Option("--code", metavar="[COLUMN=]NUMBER", help="A code such as -999, which gets a bucket of its own. Repeats."),
]


def codes_by_column(typed: list[str] | None) -> dict[str, list[float]]:
    """Those for every column are under the name ""."""
    codes: dict[str, list[float]] = {}
    for text in typed or []:
        column, _, number = text.rpartition("=")
        try:
            codes.setdefault(column, []).append(float(number))
        except ValueError:
            raise InputError(f"--code takes one number, or COLUMN=NUMBER; not {text!r}.") from None
    return codes


def listed(values: list[str] | None) -> list[str]:
    """Names given with commas or by repeating an option. One that holds a comma is written in double quotes."""
    return [name.strip() for row in csv.reader(values or [], skipinitialspace=True) for name in row if name.strip()]


def open_home(path: Path) -> Home:
    """A command works within the home's `threads`, as its service does."""
    home = Home.open(path)
    limit_threads(home.settings.threads)
    return home


def administration(home: Path) -> "Administration":
    """For the commands that both parties have."""
    if Home.open(home).is_active:
        return active_administration(home)
    return passive_administration(home)


def active_administration(home: Path) -> "ActiveAdministration":
    from hedgerow_active.app.administration import ActiveAdministration

    return ActiveAdministration(open_home(home), _say_waiting)


def passive_administration(home: Path) -> "PassiveAdministration":
    from hedgerow_passive.app.operator import PassiveAdministration

    return PassiveAdministration(open_home(home), _say_waiting)


def _say_waiting(what: str) -> None:
    remark(f"Waiting for {what}…")


@contextmanager
def connected(home: Path, **callbacks: Any) -> "Iterator[Client]":
    from hedgerow.client import Client

    open_home(home)
    with progress_bars() as progress, Client(home, progress=progress, **callbacks) as client:
        yield client
