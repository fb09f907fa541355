"""The tables that both services have, in today's format."""

import sqlalchemy as sa

metadata = sa.MetaData()

peers = sa.Table(
    "peers",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("fingerprint", sa.Text, unique=True, nullable=False),
    sa.Column("ca", sa.LargeBinary, nullable=False),
    sa.Column("address", sa.Text),
)

usage = sa.Table(
    "usage",
    metadata,
    sa.Column("day", sa.Text, primary_key=True),
    sa.Column("peer", sa.Text, primary_key=True),
    sa.Column("ids_tested", sa.Integer),
    sa.Column("rows_named", sa.Integer),
    sa.Column("rows_served", sa.Integer),
)


def with_shared_tables() -> sa.MetaData:
    """For a service to add its own tables to."""
    copy = sa.MetaData()
    for table in metadata.sorted_tables:
        table.to_metadata(copy)
    return copy
