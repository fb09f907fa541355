"""The cut table: the passive party's share of every model trained on a data set."""

import hmac
import json
import uuid
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import lru_cache

import pyarrow as pa

from hedgerow_common.errors import StaleError
from hedgerow_common.runtime.runner import threads
from hedgerow_common.tables.buckets.cuts import Cuts, cut
from hedgerow_common.tables.reader import kind_of
from hedgerow_common.tables.values.columns import Kind, name_key
from hedgerow_passive.data_sets.disclosure import Disclosure
from hedgerow_passive.store.state import State


@dataclass(frozen=True)
class CutColumn:
    cuts: Cuts
    disclosure: Disclosure
    written: str | None  # its decimal mark or date order, in the table that it was cut from


@dataclass(frozen=True)
class CutTable:
    """A column's number is its position. Columns are in name order, so that a file's own order changes nothing."""

    id: str
    columns: tuple[CutColumn, ...]

    @property
    def names(self) -> list[str]:
        return [column.cuts.name for column in self.columns]

    @property
    def kinds(self) -> dict[str, Kind]:
        return {column.cuts.name: column.cuts.kind for column in self.columns}

    @property
    def written(self) -> dict[str, str]:
        return {column.cuts.name: column.written for column in self.columns if column.written}

    def store(self, state: State, data_set: str) -> None:
        columns = json.dumps([asdict(column) for column in self.columns])
        state.database.run("INSERT INTO cut_tables VALUES (NULL, ?, ?, ?)", self.id, data_set, columns)


def make(
    state: State,
    values_of: Callable[[str], pa.ChunkedArray],
    disclosures: Mapping[str, Disclosure],
    written: Mapping[str, str],
) -> CutTable:
    def cut_column(_: None, name: str) -> CutColumn:
        values, disclosure, key = values_of(name), disclosures[name], state.key("categories", name_key(name))

        def order(category: str) -> bytes:
            return hmac.digest(key, category.encode(), "sha256")

        cuts = cut(name, kind_of(values), values, disclosure.buckets, disclosure.min_bucket, order, disclosure.codes)
        # A rare value may be one person's, and erasure could not reach it here.
        return CutColumn(replace(cuts, rare=()), disclosure, written.get(name))

    columns = threads()(cut_column, None, sorted(disclosures, key=name_key))
    return CutTable(uuid.uuid4().hex[:16], tuple(columns))


@lru_cache(maxsize=64)
def load(state: State, cut_table: str) -> CutTable:
    row = state.database.one("SELECT columns FROM cut_tables WHERE id = ?", cut_table)
    if row is None:
        raise StaleError("The data set has just changed. Try again.")
    columns = (
        CutColumn(Cuts.from_dict(c["cuts"]), Disclosure(**c["disclosure"]), c["written"]) for c in json.loads(row[0])
    )
    return CutTable(cut_table, tuple(columns))


def delete(state: State, cut_table: str) -> None:
    """With its snapshots."""
    state.database.run("DELETE FROM cut_tables WHERE id = ?", cut_table)
