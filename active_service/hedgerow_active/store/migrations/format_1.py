"""Models, their promotions, jobs and applications' certificates."""

import sqlalchemy as sa
from alembic import op

from hedgerow_common.storage.migrations import create_shared_tables

revision = "1"
down_revision = None


def upgrade() -> None:
    create_shared_tables()
    op.create_table(
        "models",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("file", sa.Text),
        sa.Column("description", sa.LargeBinary),
    )
    op.create_table(
        "promotions",
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, unique=True, nullable=False),
        sa.Column("state", sa.Integer, nullable=False),
        sa.Column("job", sa.LargeBinary, nullable=False),
        sa.Column("settings", sa.LargeBinary, nullable=False),
        sa.Column("request_id", sa.Text, unique=True),
        sa.Column("content_digest", sa.LargeBinary),
    )
    op.create_table(
        "clients",
        sa.Column("serial", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("predict_only", sa.Integer, nullable=False),
        sa.Column("expires", sa.Text, nullable=False),
        sa.Column("revoked", sa.Text),
    )
