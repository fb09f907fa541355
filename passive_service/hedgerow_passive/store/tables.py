"""The passive party's tables, in today's format. A change here needs a migration, and a new `FORMAT`."""

import sqlalchemy as sa

from hedgerow_common.storage.shared_tables import with_shared_tables

FORMAT = 2

metadata = with_shared_tables()

data_sets = sa.Table(
    "data_sets",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("id_column", sa.Text, nullable=False),
    sa.Column("id_rule", sa.Text, nullable=False),
    sa.Column("erasures", sa.Integer, nullable=False, server_default="0"),
)

cut_tables = sa.Table(
    "cut_tables",
    metadata,
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("id", sa.Text, unique=True, nullable=False),
    sa.Column("data_set", sa.Text, sa.ForeignKey("data_sets.name", ondelete="CASCADE"), nullable=False),
    sa.Column("columns", sa.Text, nullable=False),  # JSON: each column's cuts and settings
)

snapshots = sa.Table(
    "snapshots",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("cut_table", sa.Text, sa.ForeignKey("cut_tables.id", ondelete="CASCADE"), nullable=False),
    sa.Column("rows", sa.Integer, nullable=False),
    sa.Column("as_of", sa.Text),
    sa.Column("loaded", sa.Text, nullable=False),
    sa.Column("last_update", sa.Text, nullable=False),
    sa.Column("is_carried", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("counts", sa.Text, nullable=False),  # JSON: for each column, each bucket's rows before noise
)

published = sa.Table(
    "published",
    metadata,
    sa.Column("data_set", sa.Text, sa.ForeignKey("data_sets.name", ondelete="CASCADE"), primary_key=True),
    sa.Column("column_key", sa.Text, primary_key=True),
    sa.Column("name", sa.Text),
    sa.Column("description", sa.Text),
)

grants = sa.Table(
    "grants",
    metadata,
    sa.Column("peer", sa.Text, sa.ForeignKey("peers.name", ondelete="CASCADE"), primary_key=True),
    sa.Column("data_set", sa.Text, sa.ForeignKey("data_sets.name", ondelete="CASCADE"), primary_key=True),
    sa.Column("expires", sa.Text),
    sa.Column("key_id", sa.Text, nullable=False),
    sa.Column("key", sa.LargeBinary, nullable=False),
    sa.Column("columns", sa.Text, nullable=False),  # a JSON list of names
    sa.Column("sealed", sa.Boolean, nullable=False, server_default=sa.false()),
)

merged_buckets = sa.Table(
    "merged_buckets",
    metadata,
    sa.Column("cut_table", sa.Text, sa.ForeignKey("cut_tables.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("buckets", sa.Text, nullable=False),  # JSON: for each column, each bucket's merged bucket
)

pair_counts = sa.Table(
    "pair_counts",
    metadata,
    sa.Column("cut_table", sa.Text, sa.ForeignKey("cut_tables.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("first", sa.Integer, primary_key=True),
    sa.Column("second", sa.Integer, primary_key=True),
    sa.Column("counts", sa.LargeBinary, nullable=False),  # 16 by 16 little-endian int32, with noise
)

# The tables below have no foreign keys, since their rows outlast the peers and data sets that they name.

last_terms = sa.Table(
    "last_terms",
    metadata,
    sa.Column("peer", sa.Text, primary_key=True),
    sa.Column("data_set", sa.Text, primary_key=True),
    sa.Column("expires", sa.Text),
    sa.Column("columns", sa.Text, nullable=False),
    sa.Column("sealed", sa.Boolean, nullable=False, server_default=sa.false()),
)

quotas = sa.Table(
    "quotas",
    metadata,
    sa.Column("peer", sa.Text, primary_key=True),
    sa.Column("daily_ids", sa.Integer),
    sa.Column("live_ids", sa.Integer),
    sa.Column("weekly_fits", sa.Integer),
    sa.Column("weekly_lookups", sa.Integer),
)

fits = sa.Table(
    "fits",
    metadata,
    sa.Column("peer", sa.Text, primary_key=True),
    sa.Column("data_set", sa.Text, primary_key=True),
    sa.Column("week", sa.Text, primary_key=True),  # its Monday
    sa.Column("count", sa.Integer, nullable=False),
)

lookups = sa.Table(
    "lookups",
    metadata,
    sa.Column("peer", sa.Text, primary_key=True),
    sa.Column("data_set", sa.Text, primary_key=True),
    sa.Column("shelf", sa.Integer, primary_key=True),
    sa.Column("week", sa.Text, nullable=False),  # the last in which anyone on the shelf was looked up
    sa.Column("marks", sa.LargeBinary, nullable=False),  # little-endian uint64, ascending: keyed digests
    sa.Column("counts", sa.LargeBinary, nullable=False),  # little-endian uint32
)

blocked = sa.Table(
    "blocked",
    metadata,
    sa.Column("data_set", sa.Text, primary_key=True),
    sa.Column("id_rule", sa.Text, primary_key=True),
    sa.Column("keyed_digests", sa.LargeBinary, primary_key=True),
)

audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("time", sa.Text),
    sa.Column("peer", sa.Text),
    sa.Column("rpc", sa.Text),
    sa.Column("request_id", sa.Text),
    sa.Column("data_set", sa.Text),
    sa.Column("snapshot", sa.Text),
    sa.Column("columns", sa.Text),
    sa.Column("ids_tested", sa.Integer),
    sa.Column("rows_named", sa.Integer),
    sa.Column("rows_served", sa.Integer),
    sa.Column("outcome", sa.Text),
    sa.Column("requests", sa.Integer),
    sa.Column("folded", sa.Text),  # set on a record that counts a flood of like requests
    sa.Column("scores", sa.Integer, server_default="0"),
)
sa.Index("folds", audit.c.folded, unique=True, sqlite_where=audit.c.folded.is_not(None))

disclosures = sa.Table(
    "disclosures",
    metadata,
    sa.Column("record", sa.Integer, nullable=False),
    sa.Column("id_rule", sa.Text, nullable=False),
    sa.Column("keyed_digests", sa.LargeBinary, nullable=False),
)
