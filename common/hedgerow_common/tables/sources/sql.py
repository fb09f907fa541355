"""The result of a SQL query, as text: one column of SQLite may hold values of every type."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import sqlalchemy

from hedgerow_common.errors import InputError
from hedgerow_common.tables.sources.raw import Raw, text_column, unnamed
from hedgerow_common.tables.sources.source import Source

_PART_CELLS = 500_000


@contextmanager
def open_query(source: Source) -> Iterator[Raw]:
    if not source.query:
        raise InputError(f"Say what to read from {source} with `query`, such as 'SELECT * FROM customers'.")
    url = _url(source)
    try:
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        with engine.connect() as connection:  # never committed
            if url.get_backend_name() == "sqlite":  # whose driver runs some statements outside any transaction
                connection.exec_driver_sql("PRAGMA query_only = ON")
            result = connection.execution_options(stream_results=True, no_parameters=True).exec_driver_sql(source.query)
            header = list(result.keys())
            pointed: set[int] = set()

            def read(positions: list[int]) -> Iterator[pa.Table]:
                for rows in result.partitions(max(1, _PART_CELLS // len(header))):
                    columns = list(zip(*rows, strict=True))
                    yield unnamed([text_column(columns[position], position, pointed) for position in positions])

            with result:
                yield Raw(str(source), header, read, pointed=pointed)
    except ImportError as error:
        raise InputError(f"The driver for {source} is not installed. Install {error.name}.") from None
    except sqlalchemy.exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        for secret in filter(
            None, [url.password, *(value for values in url.normalized_query.values() for value in values)]
        ):
            cause = cause.replace(secret, "***")
        raise InputError(f"{source} cannot be read: {cause.rstrip('.')}. Check the URL and `query`.") from None


def _url(source: Source) -> sqlalchemy.URL:
    try:
        url = sqlalchemy.make_url(str(source.location))
    except (sqlalchemy.exc.ArgumentError, ValueError):
        url = None
    # A driver would repeat the end of such a password as the name of a host or database.
    if (
        url is None
        or (url.password and "@" in f"{url.host}{url.database}")
        or re.search(r"\?.*@", str(source.location))
    ):
        raise InputError(
            f"{source} is not a database URL. Write DIALECT://USER:PASSWORD@HOST/DATABASE, with %40 for any other @ "
            "and %3F for a ? in the password."
        )
    on_disk = (
        url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:") and "uri" not in url.query
    )
    if on_disk and not Path(str(url.database)).is_file():  # SQLite would create it
        raise InputError(f"There is no database {url.database}. An absolute path takes four slashes: sqlite:////path.")
    return url
