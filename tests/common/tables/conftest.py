import pytest

from hedgerow_common.tables.reader import read_table
from hedgerow_common.tables.sources.source import Source

SOURCE_OPTIONS = ("encoding", "sheet", "query", "decimal", "date_order")


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as t.csv and read it, with `id` as its id column."""

    def read(content, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        source = Source(path, **{name: options.pop(name) for name in SOURCE_OPTIONS if name in options})
        return read_table(source, **{"id_column": "id", **options})

    return read
