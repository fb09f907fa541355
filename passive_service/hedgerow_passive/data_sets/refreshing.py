"""Changing what a data set serves: an update, its rollback, and retiring an older cut table.

Each leaves what was serving untouched until one transaction swaps it.
"""

from dataclasses import dataclass, replace

from hedgerow_common.errors import ConflictError, InputError, NotFoundError
from hedgerow_common.runtime.cluster import runner_for
from hedgerow_common.tables.reader import read_table
from hedgerow_common.tables.sources.source import TableLike
from hedgerow_passive.access import grants
from hedgerow_passive.data_sets import catalogue, cut_table, loading, movement, snapshots
from hedgerow_passive.data_sets.catalogue import DataSet
from hedgerow_passive.data_sets.cut_table import CutTable
from hedgerow_passive.data_sets.loading import Cutting, Load, Loaded, Progress
from hedgerow_passive.data_sets.movement import People
from hedgerow_passive.data_sets.snapshots import LastUpdate, Snapshot, Written
from hedgerow_passive.store.state import State

_MOST_FINDINGS = 12


@dataclass(frozen=True)
class RolledBack:
    data_set: str
    snapshot: str  # the current one, from now on
    rows: int
    dropped_cut_table: str | None  # if the update had made one


def update(
    state: State,
    name: str,
    source: TableLike,
    as_of: str | None,
    new_cuts: Cutting | None,
    force: bool,
    progress: Progress,
) -> Loaded:
    """Load a table under each cut table that is served. Unless forced, it must resemble the snapshot before it."""
    as_of = loading.checked_day(as_of)
    with snapshots.changing(state):
        return _Update(state, catalogue.get(state, name), source, as_of, progress).run(new_cuts, force)


class _Update:
    def __init__(
        self, state: State, data_set: DataSet, source: TableLike, as_of: str | None, progress: Progress
    ) -> None:
        self._state = state
        self._data_set = data_set
        self._source = source
        self._as_of = as_of
        self._progress = progress
        latest = snapshots.served(state, data_set.cut_table)[-1]
        # An undated snapshot stands for the day it was loaded, so adding history never displaces today's rows.
        self._is_current = as_of is None or as_of >= (latest.as_of or latest.loaded[:10])

    def run(self, new_cuts: Cutting | None, force: bool) -> Loaded:
        state, data_set = self._state, self._data_set
        cuts = cut_table.load(state, data_set.cut_table)
        if new_cuts and self._replaced(cuts.id) != snapshots.served(state, cuts.id):
            raise ConflictError(
                f"New cuts would lose the other snapshots of {data_set.name}. Add the table under another name, or "
                "remove the data set and load each snapshot again."
            )
        load = self._load_to_cut(new_cuts, cuts) if new_cuts else self._load(cuts)
        people = self._people(load, cuts.id)
        findings = list(people.findings(self._precedes(people.old))) if people else []
        if new_cuts:
            cuts = load.cut(new_cuts, cuts)
        written = load.write(cuts, self._as_of)
        if people and not new_cuts:
            findings += self._column_findings(people, cuts, written)
        if findings and not force:
            raise _refusal(load, findings)
        load.warnings += findings + _more_in_other(load)

        older = [one for one in data_set.cut_tables if one != cuts.id]
        is_real = force and not new_cuts  # the operator has said that the columns mean what they did
        additions = [copy for one in older if (copy := self._under_older(cut_table.load(state, one), load, is_real))]
        additions.append(written)
        if self._is_current:
            _compute_tags(state, data_set, [added.snapshot for added in additions], self._progress)
        with state.database.transaction():
            if new_cuts:
                cuts.store(state, data_set.name)
            self._swap_in(additions)
        report = replace(load.report(written.snapshot, self._is_current), older_cut_tables=older)
        if not people:
            return replace(report, warnings=[*report.warnings, "The snapshot to compare it with has lost its files."])
        return replace(report, joined=len(load.ids) - people.kept, left=people.old.rows - people.kept)

    def _load(self, cuts: CutTable) -> Load:
        data_set = self._data_set
        table = read_table(
            self._source, id_column=data_set.id_column, kinds=cuts.kinds, others=(), written=cuts.written
        )
        return Load(self._state, data_set.name, data_set.id_rule, table, self._progress)

    def _load_to_cut(self, cutting: Cutting, earlier: CutTable) -> Load:
        table = loading.read_to_cut(self._source, self._data_set.id_column, cutting, earlier)
        return Load(self._state, self._data_set.name, self._data_set.id_rule, table, self._progress)

    def _replaced(self, cut_table_id: str) -> list[Snapshot]:
        served = snapshots.served(self._state, cut_table_id)
        return [old for old in served if old.as_of == self._as_of or (self._is_current and old.as_of is None)]

    def _people(self, load: Load, cut_table_id: str) -> People | None:
        """Beside the latest snapshot that is not after the table, or else the earliest; None if its files are lost."""
        served = snapshots.served(self._state, cut_table_id)
        nearest = next((old for old in reversed(served) if not self._precedes(old)), served[0])
        return People(load, nearest) if nearest.is_whole else None

    def _precedes(self, snapshot: Snapshot) -> bool:
        return not self._is_current and (snapshot.as_of is None or str(self._as_of) < snapshot.as_of)

    def _column_findings(self, people: People, cuts: CutTable, written: Written) -> list[str]:
        before = snapshots.counts(self._state, people.old)
        return list(movement.column_findings(people, cuts, before, written.counts, self._precedes(people.old)))

    def _under_older(self, cuts: CutTable, main: Load, is_real: bool) -> Written | None:
        """New cuts are often made because a column has changed, and its new values would mislead the old models.

        Those then go on with the buckets that they had, for the people who remain.
        """
        try:
            load = self._load(cuts)
            written = load.write(cuts, self._as_of)
            people = self._people(load, cuts.id)
            findings = []
            if people and (people.old.is_carried or not is_real):
                findings = self._column_findings(people, cuts, written)
        except InputError as error:
            findings = [str(error)]
        if not findings:
            return written
        main.warnings.append(
            f"The table does not fit the older cut table {cuts.id}, whose models go on with the buckets that they "
            f"had, and gain no people. {findings[0]}"
        )
        people = self._people(main, cuts.id)
        if not self._is_current or not people or not people.kept:
            return None
        copy = snapshots.write_subset(self._state, people.old, people.stays)
        return replace(copy, snapshot=replace(copy.snapshot, as_of=self._as_of, is_carried=True))

    def _swap_in(self, additions: list[Written]) -> None:
        """Only the last update can be undone, so what the one before it replaced goes now."""
        state = self._state
        for one in self._data_set.cut_tables:
            for old in snapshots.stored(state, one):
                if old.last_update == LastUpdate.REPLACED:
                    snapshots.delete(state, old)
                else:
                    snapshots.mark(state, old, LastUpdate.NOTHING)
        for added in additions:
            for old in self._replaced(added.snapshot.cut_table):
                if old.is_whole:
                    snapshots.mark(state, old, LastUpdate.REPLACED)
                else:
                    snapshots.delete(state, old)
            is_recut = added.snapshot.cut_table not in self._data_set.cut_tables
            added.store(state, LastUpdate.RECUT if is_recut else LastUpdate.ADDED)


def _refusal(load: Load, findings: list[str]) -> InputError:
    lines = findings[:_MOST_FINDINGS]
    if len(findings) > _MOST_FINDINGS:
        lines.append(f"And {len(findings) - _MOST_FINDINGS:,} more.")
    return InputError(
        f"{load.table.name} is too unlike what {load.name} holds, so nothing was changed.\n"
        + "".join(f"  {line}\n" for line in lines)
        + "Correct the table. If the change is real, give --force; or for a column's new unit or meaning, --new-cuts."
    )


def _more_in_other(load: Load) -> list[str]:
    """Only the frequent categories are stored, so new values show as more rows in "other" than there were."""
    return [
        f'Column {name} has {column.new:,} values outside its categories, which go to "other": '
        f"{column.new / column.filled:.1%}, against {column.cuts.other_share:.1%} when it was cut."
        for name, column in load.novelty.items()
        if column.cuts.categories and column.new > 2 * column.cuts.other_share * column.filled
    ]


def _compute_tags(state: State, data_set: DataSet, wanted: list[Snapshot], progress: Progress) -> None:
    """For snapshots that are about to be current, so that no request has to wait for their tags."""
    with runner_for(state.home.settings) as run:
        for grant in grants.in_force(state, data_set.name):
            for number, snapshot in enumerate(wanted):
                # A new cut table has no earlier snapshot, but the same people were just tagged under an older one.
                before = snapshots.served(state, snapshot.cut_table) or wanted[:number]
                previous = before[-1] if before else snapshots.served(state, data_set.cut_table)[-1]
                known = grant.tags(previous) if previous.is_whole else None
                if snapshot != previous:  # or it is current already, and the service sees to its tags
                    grant.tags(snapshot).compute(run, lambda done: progress("tags", done), known)


def roll_back(state: State, name: str, progress: Progress) -> RolledBack:
    """Undo the last update. People who were erased since then stay erased."""
    with snapshots.changing(state):
        data_set = catalogue.get(state, name)
        stored = catalogue.stored_snapshots(state, data_set)
        restored = [snapshot for one in data_set.cut_tables for snapshot in snapshots.after_rollback(state, one)[-1:]]
        dropped = {snapshot.cut_table for snapshot in stored if snapshot.last_update == LastUpdate.RECUT}
        if not restored or not any(snapshot.is_new for snapshot in stored):
            raise ConflictError(
                f"{name} has no update to undo: only the last one is kept. Load a table with `hedgerow dataset update`."
            )
        if sum(snapshot.is_whole for snapshot in restored) < len(data_set.cut_tables) - len(dropped):
            raise ConflictError(f"A snapshot that {name} would return to is lost. Load the earlier table again.")
        _compute_tags(state, data_set, restored, progress)
        with state.database.transaction():
            for snapshot in stored:
                if snapshot.is_new:
                    snapshots.delete(state, snapshot)
                else:
                    snapshots.mark(state, snapshot, LastUpdate.NOTHING)
            for one in dropped:
                cut_table.delete(state, one)
    return RolledBack(name, restored[-1].id, restored[-1].rows, min(dropped, default=None))


def retire(state: State, name: str, chosen: str | None) -> list[str]:
    """Stop serving one older cut table, or all of them, and delete their snapshots."""
    with snapshots.changing(state):
        older = list(catalogue.get(state, name).cut_tables[:-1])
        if not older or chosen not in (None, *older):
            raise NotFoundError(
                f"{name} has no such older cut table (older ones: {', '.join(older) or 'none'}). The latest is never "
                "retired: make another with `hedgerow dataset update --new-cuts`."
            )
        retired = [chosen] if chosen else older
        with state.database.transaction():
            for one in retired:
                cut_table.delete(state, one)
    return retired
