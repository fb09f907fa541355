"""Data sets with one cut table each, grants, the block list and the audit."""

import sqlalchemy as sa
from alembic import op

from hedgerow_common.storage.migrations import create_shared_tables

revision = "1"
down_revision = None


def upgrade() -> None:
    create_shared_tables()
    _data_sets()
    _access()


def _of_data_set() -> sa.ForeignKey:
    return sa.ForeignKey("data_sets.name", ondelete="CASCADE")


def _data_sets() -> None:
    op.create_table(
        "data_sets",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("id_column", sa.Text, nullable=False),
        sa.Column("id_rule", sa.Text, nullable=False),
        sa.Column("cut_table", sa.Text, nullable=False),
        sa.Column("snapshot", sa.Text, nullable=False),
        sa.Column("erasures", sa.Integer, nullable=False, server_default="0"),
    )
    op.create_table(
        "cut_tables",
        sa.Column("data_set", sa.Text, _of_data_set(), primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("columns", sa.Text, nullable=False),
    )
    op.create_table(
        "published",
        sa.Column("data_set", sa.Text, _of_data_set(), primary_key=True),
        sa.Column("column_key", sa.Text, primary_key=True),
        sa.Column("name", sa.Text),
        sa.Column("description", sa.Text),
    )
    op.create_table(
        "snapshots",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("data_set", sa.Text, _of_data_set(), nullable=False),
        sa.Column("rows", sa.Integer, nullable=False),
        sa.Column("as_of", sa.Text),
        sa.Column("loaded", sa.Text, nullable=False),
    )


def _access() -> None:
    op.create_table(
        "grants",
        sa.Column("peer", sa.Text, sa.ForeignKey("peers.name", ondelete="CASCADE"), primary_key=True),
        sa.Column("data_set", sa.Text, _of_data_set(), primary_key=True),
        sa.Column("expires", sa.Text),
        sa.Column("key_id", sa.Text, nullable=False),
        sa.Column("key", sa.LargeBinary, nullable=False),
        sa.Column("columns", sa.Text, nullable=False),
    )
    op.create_table(
        "blocked",
        sa.Column("data_set", sa.Text, primary_key=True),
        sa.Column("id_rule", sa.Text, primary_key=True),
        sa.Column("keyed_digest", sa.LargeBinary, primary_key=True),
    )
    op.create_table(
        "audit",
        sa.Column("id", sa.Integer, primary_key=True),
        *(
            sa.Column(name, sa.Text)
            for name in ("time", "peer", "rpc", "request_id", "data_set", "snapshot", "columns")
        ),
        *(sa.Column(name, sa.Integer) for name in ("ids_tested", "rows_named", "rows_served")),
        sa.Column("outcome", sa.Text),
        sa.Column("requests", sa.Integer),
        sa.Column("folded", sa.Text),
    )
    op.create_index("folds", "audit", ["folded"], unique=True, sqlite_where=sa.text("folded NOT NULL"))
    op.create_table(
        "disclosures",
        sa.Column("record", sa.Integer, nullable=False),
        sa.Column("id_rule", sa.Text, nullable=False),
        sa.Column("keyed_digests", sa.LargeBinary, nullable=False),
    )
