"""Brings a home's database to today's format, with Alembic. Each service keeps its own revisions.

A revision is named by the format that it makes. That number is also SQLite's `user_version`, which is how a command
tells, without importing Alembic, that there is nothing to do, and how an older release knows to refuse the file.
"""

from pathlib import Path

import sqlalchemy as sa
from alembic import command, op
from alembic.config import Config


def upgrade(database: Path, revisions: Path, wanted: int) -> None:
    """In one transaction, so a failure or a kill leaves the old format whole."""
    # The driver's own transactions would leave out changes to tables, so ours is begun by hand.
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(database)),
        poolclass=sa.NullPool,
        connect_args={"isolation_level": None, "timeout": 600},
    )
    sa.event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA wal_autocheckpoint=0"))
    sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"))
    config = Config()
    config.set_main_option("script_location", f"{__name__}:.")
    config.set_main_option("path_separator", "newline")
    config.set_main_option("version_locations", str(revisions).replace("%", "%%"))
    with engine.begin() as connection:
        config.attributes.update(connection=connection, folder=database.parent)
        if stored := connection.exec_driver_sql("PRAGMA user_version").scalar():
            command.stamp(config, str(stored))  # the first release kept no record for Alembic
        command.upgrade(config, str(wanted))
        connection.exec_driver_sql(f"PRAGMA user_version={wanted}")


def create_shared_tables() -> None:
    """The part of format 1 that both services have."""
    op.create_table(
        "peers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("fingerprint", sa.Text, unique=True, nullable=False),
        sa.Column("ca", sa.LargeBinary, nullable=False),
        sa.Column("address", sa.Text),
        sa.Column("daily_ids", sa.Integer),
    )
    op.create_table(
        "usage",
        sa.Column("day", sa.Text, primary_key=True),
        sa.Column("peer", sa.Text, primary_key=True),
        sa.Column("ids_tested", sa.Integer),
        sa.Column("rows_named", sa.Integer),
        sa.Column("rows_served", sa.Integer),
        sqlite_with_rowid=False,
    )
