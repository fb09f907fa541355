"""Loading a new table into a data set. What is served stays untouched until one transaction swaps it."""

from dataclasses import dataclass, replace
from functools import partial

from hedgerow_common.errors import ConflictError, InputError
from hedgerow_common.tables.sources.source import TableLike
from hedgerow_passive.access.grant_tags import GrantTags
from hedgerow_passive.app.load_report import Loaded
from hedgerow_passive.data_sets import drift
from hedgerow_passive.data_sets.change_lock import ChangeLock
from hedgerow_passive.data_sets.cut_table import CutTable, CutTables
from hedgerow_passive.data_sets.dating import Dating, checked_day
from hedgerow_passive.data_sets.load import Load
from hedgerow_passive.data_sets.loading import Cutting, Loader, Progress
from hedgerow_passive.data_sets.snapshots import Snapshots, Written
from hedgerow_passive.data_sets.turnover import Turnover
from hedgerow_passive.store.data_set_table import DataSet, DataSetTable
from hedgerow_passive.store.passive_store import Transaction
from hedgerow_passive.store.snapshot_table import LastUpdate

_MOST_FINDINGS = 12


@dataclass(frozen=True)
class _Update:
    """What the operator asked for."""

    data_set: DataSet
    source: TableLike
    dating: Dating
    new_cuts: Cutting | None
    force: bool
    progress: Progress

    @property
    def vouches_for_columns(self) -> bool:
        """Whether the operator has said that the columns mean what they did."""
        return self.force and not self.new_cuts


@dataclass(frozen=True)
class _Candidate:
    """The table as it was written under one cut table, and how it differs from the nearest snapshot."""

    load: Load
    cuts: CutTable
    written: Written
    turnover: Turnover | None  # None if that snapshot has lost its files
    findings: list[str]


class Updating:
    def __init__(
        self,
        data_sets: DataSetTable,
        cut_tables: CutTables,
        snapshots: Snapshots,
        loader: Loader,
        grant_tags: GrantTags,
        change_lock: ChangeLock,
        transaction: Transaction,
    ) -> None:
        self._data_sets = data_sets
        self._cut_tables = cut_tables
        self._snapshots = snapshots
        self._loader = loader
        self._grant_tags = grant_tags
        self._change_lock = change_lock
        self._transaction = transaction

    def update(
        self, name: str, source: TableLike, as_of: str | None, new_cuts: Cutting | None, force: bool, progress: Progress
    ) -> Loaded:
        """Load a table under each cut table that is served. Unless forced, it must resemble the snapshot before it."""
        as_of = checked_day(as_of)
        with self._change_lock.held():
            data_set = self._data_sets.get(name)
            current = self._snapshots.served(data_set.cut_table)[-1]
            return self._run(_Update(data_set, source, Dating.beside(current, as_of), new_cuts, force, progress))

    def _run(self, update: _Update) -> Loaded:
        data_set = update.data_set
        latest = self._cut_tables.get(data_set.cut_table)
        if update.new_cuts:
            main = self._under_new_cuts(update, update.new_cuts, latest)
        else:
            main = self._under_latest(update, latest)
        if main.findings and not update.force:
            raise _refusal(main)
        main.load.warnings += main.findings + drift.more_in_other(main.load)

        older = [cut_table for cut_table in data_set.cut_tables if cut_table != main.cuts.id]
        under_older = [self._under_older(update, self._cut_tables.get(cut_table), main.load) for cut_table in older]
        additions = [written for written in [*under_older, main.written] if written is not None]
        if update.dating.is_current:
            coming = [written.snapshot for written in additions]
            self._grant_tags.compute_ahead(data_set, coming, partial(update.progress, "tags"))
        with self._transaction():
            if update.new_cuts:
                self._cut_tables.add(data_set.name, main.cuts)
            self._settle_last_update(data_set)
            for written in additions:
                self._swap_in(update, written)
        return _report(main, update.dating, older)

    def _under_latest(self, update: _Update, cuts: CutTable) -> _Candidate:
        load = self._loader.read_under(update.data_set, update.source, cuts)
        turnover = self._turnover(update, load, cuts)
        written = self._loader.write(load, cuts, update.dating.as_of, update.progress)
        findings = []
        if turnover:
            findings = [*turnover.findings(), *self._drift(turnover, cuts, written)]
        return _Candidate(load, cuts, written, turnover, findings)

    def _under_new_cuts(self, update: _Update, cutting: Cutting, latest: CutTable) -> _Candidate:
        """Buckets under two cut tables cannot be compared, so only the people are."""
        if not all(map(update.dating.replaces, self._snapshots.served(latest.id))):
            raise ConflictError(
                f"New cuts would lose the other snapshots of {update.data_set.name}. Add the table under another "
                "name, or remove the data set and load each snapshot again."
            )
        load = self._loader.read_to_recut(update.data_set, update.source, cutting, latest)
        turnover = self._turnover(update, load, latest)
        cuts = self._loader.cut(load, cutting, latest.columns)
        written = self._loader.write(load, cuts, update.dating.as_of, update.progress)
        findings = []
        if turnover:
            findings = list(turnover.findings())
        return _Candidate(load, cuts, written, turnover, findings)

    def _under_older(self, update: _Update, cuts: CutTable, main: Load) -> Written | None:
        """New cuts are often made because a column has changed, and its new values would mislead the old models.

        Those then go on with the buckets that they had, for the people who remain, and `main` gets a warning.
        """
        try:
            load = self._loader.read_under(update.data_set, update.source, cuts)
            written = self._loader.write(load, cuts, update.dating.as_of, update.progress)
            turnover = self._turnover(update, load, cuts)
            findings = []
            if turnover and (turnover.old.is_carried or not update.vouches_for_columns):
                findings = self._drift(turnover, cuts, written)
        except InputError as error:
            findings = [str(error)]
        if not findings:
            return written
        main.warnings.append(
            f"The table does not fit the older cut table {cuts.id}, whose models go on with the buckets that they "
            f"had, and gain no people. {findings[0]}"
        )
        return self._carried(update, cuts, main)

    def _carried(self, update: _Update, cuts: CutTable, main: Load) -> Written | None:
        """The current snapshot's buckets, for those of its people who are in the table."""
        turnover = self._turnover(update, main, cuts)
        if not update.dating.is_current or not turnover or not turnover.kept:
            return None
        copy = self._snapshots.write_subset(turnover.old, turnover.stays)
        return Written(replace(copy.snapshot, as_of=update.dating.as_of, is_carried=True), copy.counts)

    def _turnover(self, update: _Update, load: Load, cuts: CutTable) -> Turnover | None:
        nearest = update.dating.nearest(self._snapshots.served(cuts.id))
        if not nearest.is_whole:
            return None
        return Turnover(load, nearest, update.dating)

    def _drift(self, turnover: Turnover, cuts: CutTable, written: Written) -> list[str]:
        return list(drift.findings(turnover, cuts, self._snapshots.counts(turnover.old), written.counts))

    def _settle_last_update(self, data_set: DataSet) -> None:
        """Only the last update can be undone, so what the one before it replaced goes."""
        for old in self._snapshots.of_data_set(data_set):
            if old.is_replaced:
                self._snapshots.remove(old)
            else:
                self._snapshots.mark(old, LastUpdate.NOTHING)

    def _swap_in(self, update: _Update, written: Written) -> None:
        """What it replaces is kept for a rollback, unless its files are lost."""
        cut_table = written.snapshot.cut_table
        for old in filter(update.dating.replaces, self._snapshots.served(cut_table)):
            if old.is_whole:
                self._snapshots.mark(old, LastUpdate.REPLACED)
            else:
                self._snapshots.remove(old)
        if cut_table in update.data_set.cut_tables:
            self._snapshots.add(written, LastUpdate.ADDED)
        else:
            self._snapshots.add(written, LastUpdate.RECUT)


def _refusal(candidate: _Candidate) -> InputError:
    load = candidate.load
    lines = candidate.findings[:_MOST_FINDINGS]
    if len(candidate.findings) > _MOST_FINDINGS:
        lines.append(f"And {len(candidate.findings) - _MOST_FINDINGS:,} more.")
    return InputError(
        f"{load.table.name} is too unlike what {load.data_set} holds, so nothing was changed.\n"
        + "".join(f"  {line}\n" for line in lines)
        + "Correct the table. If the change is real, give `force`; or for a column's new unit or meaning, `new_cuts`."
    )


def _report(main: _Candidate, dating: Dating, older_cut_tables: list[str]) -> Loaded:
    report = Loaded.of(main.load, main.written.snapshot, dating.is_current)
    report = replace(report, older_cut_tables=older_cut_tables)
    if main.turnover is None:
        return replace(report, warnings=[*report.warnings, "The snapshot to compare it with has lost its files."])
    return replace(report, joined=main.turnover.joined, left=main.turnover.left)
