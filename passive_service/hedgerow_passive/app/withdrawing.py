"""Ceasing to serve part of a data set: undoing its last update, or retiring an older cut table."""

from dataclasses import dataclass
from functools import partial

from hedgerow_common.errors import ConflictError, NotFoundError
from hedgerow_passive.access.grant_tags import GrantTags
from hedgerow_passive.data_sets.change_lock import ChangeLock
from hedgerow_passive.data_sets.loading import Progress
from hedgerow_passive.data_sets.snapshots import Snapshot, Snapshots
from hedgerow_passive.store.data_set_table import DataSet, DataSetTable
from hedgerow_passive.store.passive_store import Transaction
from hedgerow_passive.store.snapshot_table import LastUpdate


@dataclass(frozen=True)
class RolledBack:
    data_set: str
    snapshot: str  # the current one, after the rollback
    rows: int
    dropped_cut_table: str | None  # if the update had made one


class Withdrawing:
    def __init__(
        self,
        data_sets: DataSetTable,
        snapshots: Snapshots,
        grant_tags: GrantTags,
        change_lock: ChangeLock,
        transaction: Transaction,
    ) -> None:
        self._data_sets = data_sets
        self._snapshots = snapshots
        self._grant_tags = grant_tags
        self._change_lock = change_lock
        self._transaction = transaction

    def roll_back(self, name: str, progress: Progress) -> RolledBack:
        """Undo the last update, in one transaction. People who were erased since then stay erased."""
        with self._change_lock.held():
            data_set = self._data_sets.get(name)
            stored = self._snapshots.of_data_set(data_set)
            restored = self._current_after_rollback(data_set)
            dropped = {snapshot.cut_table for snapshot in stored if snapshot.last_update == LastUpdate.RECUT}
            if not restored or not any(snapshot.is_new for snapshot in stored):
                raise ConflictError(
                    f"{name} has no update to undo: only the last one is kept. Load a table with "
                    "`hedgerow dataset update`."
                )
            if sum(snapshot.is_whole for snapshot in restored) < len(data_set.cut_tables) - len(dropped):
                raise ConflictError(f"A snapshot that {name} would return to is lost. Load the earlier table again.")
            self._grant_tags.compute_ahead(data_set, restored, partial(progress, "tags"))
            with self._transaction():
                for snapshot in stored:
                    if snapshot.is_new:
                        self._snapshots.remove(snapshot)
                    else:
                        self._snapshots.mark(snapshot, LastUpdate.NOTHING)
                for cut_table in dropped:
                    self._data_sets.remove_cut_table(cut_table)
        current = restored[-1]
        return RolledBack(name, current.id, current.rows, min(dropped, default=None))

    def retire(self, name: str, chosen: str | None) -> list[str]:
        """Stop serving one older cut table, or all of them, and delete their snapshots. Gives those that went."""
        with self._change_lock.held():
            older = self._data_sets.get(name).older_cut_tables
            retired = [cut_table for cut_table in older if chosen in (None, cut_table)]
            if not retired:
                raise NotFoundError(
                    f"{name} has no such older cut table (older ones: {', '.join(older) or 'none'}). The latest is "
                    "never retired: make another with `hedgerow dataset update` and `new_cuts`."
                )
            with self._transaction():
                for cut_table in retired:
                    self._data_sets.remove_cut_table(cut_table)
        return retired

    def _current_after_rollback(self, data_set: DataSet) -> list[Snapshot]:
        """For each cut table that would have one."""
        current = []
        for cut_table in data_set.cut_tables:
            current += self._snapshots.after_rollback(cut_table)[-1:]
        return current
