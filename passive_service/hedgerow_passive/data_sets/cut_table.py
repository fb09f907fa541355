"""The cut table: the passive party's share of every model trained on a data set."""

import hmac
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
from hedgerow_passive.store.data_set_table import DataSetTable
from hedgerow_passive.store.keys import Keys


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


class CutTables:
    def __init__(self, data_sets: DataSetTable, keys: Keys) -> None:
        self._data_sets = data_sets
        self._keys = keys
        self._cached = lru_cache(maxsize=64)(self._read)  # a cut table never changes

    def get(self, cut_table: str) -> CutTable:
        return self._cached(cut_table)

    def make(
        self,
        values_of: Callable[[str], pa.ChunkedArray],
        disclosures: Mapping[str, Disclosure],
        written: Mapping[str, str],
    ) -> CutTable:
        """Cut each column that `disclosures` names. Nothing is stored until `add`."""

        def cut_column(_: None, name: str) -> CutColumn:
            cuts = self._cut(name, values_of(name), disclosures[name])
            return CutColumn(cuts, disclosures[name], written.get(name))

        columns = threads()(cut_column, None, sorted(disclosures, key=name_key))
        return CutTable(uuid.uuid4().hex[:16], tuple(columns))

    def add(self, data_set: str, cut_table: CutTable) -> None:
        """It becomes the one that new models are trained on."""
        self._data_sets.add_cut_table(data_set, cut_table.id, [asdict(column) for column in cut_table.columns])

    def _cut(self, name: str, values: pa.ChunkedArray, disclosure: Disclosure) -> Cuts:
        key = self._keys.for_categories(name_key(name))

        def order(category: str) -> bytes:
            return hmac.digest(key, category.encode(), "sha256")

        cuts = cut(name, kind_of(values), values, disclosure.buckets, disclosure.min_bucket, order, disclosure.codes)
        # A rare value may be one person's, and erasure could not reach it here.
        return replace(cuts, rare=())

    def _read(self, cut_table: str) -> CutTable:
        stored = self._data_sets.cut_columns(cut_table)
        if stored is None:
            raise StaleError("The data set has just changed. Try again.")
        columns = [
            CutColumn(Cuts.from_dict(column["cuts"]), Disclosure(**column["disclosure"]), column["written"])
            for column in stored
        ]
        return CutTable(cut_table, tuple(columns))
