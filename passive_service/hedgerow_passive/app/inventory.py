"""Adding, listing and removing data sets."""

from hedgerow_common.errors import ConflictError
from hedgerow_common.names import check_name
from hedgerow_common.tables.sources.source import TableLike
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_passive.app.load_report import Loaded
from hedgerow_passive.data_sets.change_lock import ChangeLock
from hedgerow_passive.data_sets.cut_table import CutTables
from hedgerow_passive.data_sets.dating import checked_day
from hedgerow_passive.data_sets.disclosure import Choices
from hedgerow_passive.data_sets.loading import Cutting, Loader, Progress
from hedgerow_passive.data_sets.snapshots import Snapshots
from hedgerow_passive.store.data_set_table import DataSetTable
from hedgerow_passive.store.passive_store import Transaction
from hedgerow_passive.store.snapshot_table import LastUpdate

__all__ = ["Choices", "Cutting", "Inventory"]  # with the values that a caller builds


class Inventory:
    def __init__(
        self,
        data_sets: DataSetTable,
        cut_tables: CutTables,
        snapshots: Snapshots,
        loader: Loader,
        change_lock: ChangeLock,
        transaction: Transaction,
    ) -> None:
        self._data_sets = data_sets
        self._cut_tables = cut_tables
        self._snapshots = snapshots
        self._loader = loader
        self._change_lock = change_lock
        self._transaction = transaction

    def add(
        self,
        name: str,
        source: TableLike,
        id_column: str,
        id_rule: IdRule,
        cutting: Cutting,
        as_of: str | None,
        progress: Progress,
    ) -> Loaded:
        """Load a table and fix its cut table. A load that fails at any point leaves nothing behind."""
        as_of = checked_day(as_of)
        with self._change_lock.held():
            if check_name(name, "data set") in self._data_sets.names():
                raise ConflictError(f"{name} already exists. Load new rows with `hedgerow dataset update`.")
            load = self._loader.read_first(name, source, id_column, id_rule, cutting)
            cuts = self._loader.cut(load, cutting)
            written = self._loader.write(load, cuts, as_of, progress)
            with self._transaction():
                self._data_sets.add(name, load.table.id_column, id_rule)
                self._cut_tables.add(name, cuts)
                self._snapshots.add(written, LastUpdate.NOTHING)
            return Loaded.of(load, written.snapshot, current=True)

    def served(self) -> list[dict[str, object]]:
        """A summary of each snapshot that is served. The last of each data set is its current one."""
        return [
            {"data_set": name, **snapshot.summary}
            for name in self._data_sets.names()
            for cut_table in self._data_sets.get(name).cut_tables
            for snapshot in self._snapshots.served(cut_table)
        ]

    def remove(self, name: str) -> None:
        """Delete its snapshots, cut tables and grants. Its block list and audit records stay."""
        with self._change_lock.held():
            self._data_sets.remove(name)
