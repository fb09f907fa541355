"""The database's tables in today's format. `migrations/` makes them, and a test checks that the two agree."""

import sqlalchemy as sa

from hedgerow_common.storage.shared_tables import with_shared_tables

FORMAT = 2

metadata = with_shared_tables()

# A deleted version keeps its row, without file or description, so that its number is never used again.
models = sa.Table(
    "models",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("file", sa.Text),
    sa.Column("description", sa.LargeBinary),  # a Model message
)

# A name's last promotion is its live version.
promotions = sa.Table(
    "promotions",
    metadata,
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("id", sa.Text, unique=True, nullable=False),
    sa.Column("state", sa.Integer, nullable=False),
    sa.Column("job", sa.LargeBinary, nullable=False),  # a Job message
    sa.Column("settings", sa.LargeBinary, nullable=False),  # a TrainSettings message
    sa.Column("request_id", sa.Text, unique=True),
    sa.Column("content_digest", sa.LargeBinary),
)

clients = sa.Table(
    "clients",
    metadata,
    sa.Column("serial", sa.Text, primary_key=True),  # of the certificate, in hexadecimal
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("predict_only", sa.Integer, nullable=False),
    sa.Column("expires", sa.Text, nullable=False),
    sa.Column("revoked", sa.Text),
    sa.Column("days", sa.Integer),
)
