"""A certificate's lifetime is kept, so that its renewal is no longer. Only a passive party has quotas."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("clients", sa.Column("days", sa.Integer))
    op.drop_column("peers", "daily_ids")
