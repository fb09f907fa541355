"""The result of a SQL query, as text: one column of SQLite may hold values of every type."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import sqlalchemy

from hedgerow_common.errors import InputError
from hedgerow_common.tables.sources.raw import Raw, text_column, unnamed
from hedgerow_common.tables.sources.source import Source

_PART_CELLS = 500_000


@contextmanager
def open_query(source: Source) -> Iterator[Raw]:
    """Nothing is committed, and no refusal shows a password."""
    if not source.query:
        raise InputError(f"Say what to read from {source} with `query`, such as 'SELECT * FROM customers'.")
    url = _url(source)
    _check_file_exists(url)
    try:
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        with engine.connect() as connection:
            if url.get_backend_name() == "sqlite":  # whose driver runs some statements outside any transaction
                connection.exec_driver_sql("PRAGMA query_only = ON")
            streaming = connection.execution_options(stream_results=True, no_parameters=True)
            with streaming.exec_driver_sql(source.query) as result:
                yield _raw(str(source), result)
    except ImportError as error:
        raise InputError(f"The driver for {source} is not installed. Install {error.name}.") from None
    except sqlalchemy.exc.SQLAlchemyError as error:
        raise InputError(f"{source} cannot be read: {_cause(error, url)}. Check the URL and `query`.") from None


def _raw(name: str, result: sqlalchemy.Result[Any]) -> Raw:
    header = list(result.keys())
    pointed: set[int] = set()

    def read(positions: list[int]) -> Iterator[pa.Table]:
        for rows in result.partitions(max(1, _PART_CELLS // len(header))):
            columns = list(zip(*rows, strict=True))
            yield unnamed([text_column(columns[position], position, pointed) for position in positions])

    return Raw(name, header, read, pointed=pointed)


def _cause(error: Exception, url: sqlalchemy.URL) -> str:
    """The driver's first line, without the URL's password or parameters."""
    cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
    for secret in (url.password, *chain.from_iterable(url.normalized_query.values())):
        if secret:
            cause = cause.replace(secret, "***")
    return cause.rstrip(".")


def _url(source: Source) -> sqlalchemy.URL:
    text = str(source.location)
    with suppress(sqlalchemy.exc.ArgumentError, ValueError):
        url = sqlalchemy.make_url(text)
        # A driver would repeat the end of such a password as the name of a host or database.
        is_cut_short = (url.password and "@" in f"{url.host}{url.database}") or re.search(r"\?.*@", text)
        if not is_cut_short:
            return url
    raise InputError(
        f"{source} is not a database URL. Write DIALECT://USER:PASSWORD@HOST/DATABASE, with %40 for any other @ "
        "and %3F for a ? in the password."
    )


def _check_file_exists(url: sqlalchemy.URL) -> None:
    """SQLite would create it."""
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:") or "uri" in url.query:
        return
    if not Path(str(url.database)).is_file():
        raise InputError(f"There is no database {url.database}. An absolute path takes four slashes: sqlite:////path.")
