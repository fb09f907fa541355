"""What the operator is told of a table that was loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hedgerow_passive.data_sets.load import Load
from hedgerow_passive.data_sets.snapshots import Snapshot


@dataclass(frozen=True)
class Loaded:
    data_set: str
    cut_table: str
    snapshot: str
    current: bool
    rows: int
    blank_ids: int
    forgotten: int
    columns: list[dict[str, str]]
    withheld: Mapping[str, str]
    warnings: list[str]
    joined: int | None = None  # after an update: people who are new, and who have gone
    left: int | None = None
    older_cut_tables: Sequence[str] = ()

    @classmethod
    def of(cls, load: Load, snapshot: Snapshot, current: bool) -> "Loaded":
        return cls(
            data_set=load.data_set,
            cut_table=snapshot.cut_table,
            snapshot=snapshot.id,
            current=current,
            rows=snapshot.rows,
            blank_ids=load.blank_ids,
            forgotten=load.forgotten,
            columns=[line for line in load.table.reading() if line["column"] not in load.withheld],
            withheld=load.withheld,
            warnings=load.warnings,
        )
