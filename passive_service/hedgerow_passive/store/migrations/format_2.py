"""A data set may have several cut tables, each with its own snapshots, and its last update can be undone.

The terms of a grant and a quota outlast a revocation, and the block list is kept in pieces of many people.
A grant may be sealed.
"""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import context, op
from numpy.typing import NDArray

from hedgerow_common.storage.arrays import mapped
from hedgerow_common.tables.buckets.cuts import with_counts

revision = "2"
down_revision = "1"


def upgrade() -> None:
    _cut_tables_and_snapshots()
    _lasting_terms()
    _sealed_grants()
    op.alter_column("blocked", "keyed_digest", new_column_name="keyed_digests")


def _lasting_terms() -> None:
    op.create_table(
        "quotas",
        sa.Column("peer", sa.Text, primary_key=True),
        sa.Column("daily_ids", sa.Integer),
        sa.Column("live_ids", sa.Integer),
    )
    op.execute("INSERT INTO quotas SELECT name, daily_ids, NULL FROM peers")
    op.drop_column("peers", "daily_ids")
    op.create_table(
        "last_terms",
        sa.Column("peer", sa.Text, primary_key=True),
        sa.Column("data_set", sa.Text, primary_key=True),
        sa.Column("expires", sa.Text),
        sa.Column("columns", sa.Text, nullable=False),
    )
    op.execute("INSERT INTO last_terms SELECT peer, data_set, expires, columns FROM grants")


def _sealed_grants() -> None:
    for table in ("grants", "last_terms"):
        op.add_column(table, sa.Column("sealed", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("quotas", sa.Column("weekly_fits", sa.Integer))
    op.add_column("quotas", sa.Column("weekly_lookups", sa.Integer))
    op.add_column("audit", sa.Column("scores", sa.Integer, server_default="0"))
    op.create_table(
        "merged_buckets",
        sa.Column("cut_table", sa.Text, sa.ForeignKey("cut_tables.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("buckets", sa.Text, nullable=False),
    )
    op.create_table(
        "pair_counts",
        sa.Column("cut_table", sa.Text, sa.ForeignKey("cut_tables.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("first", sa.Integer, primary_key=True),
        sa.Column("second", sa.Integer, primary_key=True),
        sa.Column("counts", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "fits",
        sa.Column("peer", sa.Text, primary_key=True),
        sa.Column("data_set", sa.Text, primary_key=True),
        sa.Column("week", sa.Text, primary_key=True),
        sa.Column("count", sa.Integer, nullable=False),
    )
    op.create_table(
        "lookups",
        sa.Column("peer", sa.Text, primary_key=True),
        sa.Column("data_set", sa.Text, primary_key=True),
        sa.Column("shelf", sa.Integer, primary_key=True),
        sa.Column("week", sa.Text, nullable=False),
        sa.Column("marks", sa.LargeBinary, nullable=False),
        sa.Column("counts", sa.LargeBinary, nullable=False),
    )


def _cut_tables_and_snapshots() -> None:
    connection = op.get_bind()
    old_cut_tables = connection.execute(sa.text("SELECT data_set, id, columns FROM cut_tables")).all()
    old_snapshots = connection.execute(sa.text("SELECT id, data_set, rows, as_of, loaded FROM snapshots")).all()
    op.drop_table("cut_tables")
    op.drop_table("snapshots")
    op.drop_column("data_sets", "cut_table")
    op.drop_column("data_sets", "snapshot")
    cut_tables = op.create_table(
        "cut_tables",
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, unique=True, nullable=False),
        sa.Column("data_set", sa.Text, sa.ForeignKey("data_sets.name", ondelete="CASCADE"), nullable=False),
        sa.Column("columns", sa.Text, nullable=False),
    )
    snapshots = op.create_table(
        "snapshots",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("cut_table", sa.Text, sa.ForeignKey("cut_tables.id", ondelete="CASCADE"), nullable=False),
        sa.Column("rows", sa.Integer, nullable=False),
        sa.Column("as_of", sa.Text),
        sa.Column("loaded", sa.Text, nullable=False),
        sa.Column("last_update", sa.Text, nullable=False),
        sa.Column("is_carried", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("counts", sa.Text, nullable=False),
    )
    folder = context.config.attributes["folder"] / "snapshots"
    for data_set, cut_table, stored in old_cut_tables:
        columns = json.loads(stored)
        totals = [np.zeros(_size(column), np.int64) for column in columns]
        for snapshot in (old for old in old_snapshots if old.data_set == data_set):
            counts = _counts(folder / snapshot.id / "buckets", snapshot.rows, columns)
            totals = [total + more for total, more in zip(totals, counts, strict=True)]
            row = {name: getattr(snapshot, name) for name in ("id", "rows", "as_of", "loaded")}
            true_counts = json.dumps(list(map(_before_noise, columns, counts)))
            op.bulk_insert(snapshots, [{**row, "cut_table": cut_table, "last_update": "", "counts": true_counts}])
        for column, total in zip(columns, totals, strict=True):
            column.update(cuts=with_counts(column["cuts"], total, of_all_rows=True), written=None)
            column["disclosure"]["codes"] = []
        op.bulk_insert(cut_tables, [{"id": cut_table, "data_set": data_set, "columns": json.dumps(columns)}])


def _size(column: dict[str, Any]) -> int:
    return len(column["cuts"]["edges"]) + len(column["cuts"]["categories"]) + 2


def _counts(file: Path, rows: int, columns: list[dict[str, Any]]) -> list[NDArray[np.int64]]:
    """Each bucket's rows. A lost file counts as one row in each, so that the home opens and can be repaired."""
    if not file.exists() or file.stat().st_size != rows * len(columns):
        return [np.ones(_size(column), np.int64) for column in columns]
    buckets = mapped(file, np.uint8).reshape(-1, rows)
    return [np.bincount(row, minlength=_size(column)) for row, column in zip(buckets, columns, strict=True)]


def _before_noise(column: dict[str, Any], counts: NDArray[np.int64]) -> list[int]:
    """The usual estimate under randomised response, since only noisy buckets were stored."""
    odds = math.exp(-(column["disclosure"]["epsilon"] or math.inf))
    kept = 1 / (1 + (len(counts) - 1) * odds)
    estimate = (counts - counts.sum() * kept * odds) / (kept * (1 - odds))
    return [round(count) for count in estimate.clip(0).tolist()]
