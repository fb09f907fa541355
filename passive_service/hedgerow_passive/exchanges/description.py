"""What a peer is told about a data set that it has been granted."""

from dataclasses import dataclass

from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_passive.access.authorisation import Access
from hedgerow_passive.data_sets.cut_table import CutColumn, CutTables
from hedgerow_passive.data_sets.merging import merged_size
from hedgerow_passive.data_sets.publication import Publication
from hedgerow_passive.store.grant_table import Grant


@dataclass(frozen=True)
class DescribedSnapshot:
    id: str
    rows: int
    as_of: str | None


@dataclass(frozen=True)
class DescribedColumn:
    number: int
    name: str  # as published
    description: str
    size: int  # its buckets, with the one for missing values
    ordered: bool
    epsilon: float | None


@dataclass(frozen=True)
class Description:
    cut_table: str
    id_rule: IdRule
    snapshots: list[DescribedSnapshot]  # oldest first
    columns: list[DescribedColumn]
    tags_version: str | None  # None until the current snapshot's tags are ready
    erasures: int
    grant_ends: str | None
    sealed: bool
    weekly_lookups: int


class Describer:
    def __init__(self, cut_tables: CutTables, publication: Publication) -> None:
        self._cut_tables = cut_tables
        self._publication = publication

    def describe(self, access: Access) -> Description:
        """Only the granted columns, and of those no threshold, category or unpublished name."""
        return Description(
            cut_table=access.cut_table,
            id_rule=access.data_set.id_rule,
            snapshots=[DescribedSnapshot(one.id, one.rows, one.as_of) for one in access.snapshots.values()],
            columns=self._columns(access),
            tags_version=access.tags.version if access.tags.ready else None,
            erasures=access.data_set.erasures,
            grant_ends=access.grant.expires,
            sealed=access.grant.sealed,
            weekly_lookups=access.quota.weekly_lookups,
        )

    def _columns(self, access: Access) -> list[DescribedColumn]:
        columns = self._cut_tables.get(access.cut_table).columns
        published = self._publication.columns(access.data_set.name, access.cut_table)
        return [
            DescribedColumn(
                number=number,
                name=published[number].name,
                description=published[number].description,
                size=_size(columns[number], access.grant),
                ordered=columns[number].cuts.ordered,
                epsilon=columns[number].disclosure.epsilon,
            )
            for number in sorted(access.columns)
        ]


def _size(column: CutColumn, grant: Grant) -> int:
    if grant.sealed:
        return merged_size(column.cuts.size)
    return column.cuts.size
