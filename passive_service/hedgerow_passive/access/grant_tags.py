"""The tags that grants need: each has its own key, and so its own tags of every current snapshot."""

from collections.abc import Callable
from dataclasses import dataclass

from hedgerow_common.runtime.cluster import runner_for
from hedgerow_common.runtime.runner import Runner, threads
from hedgerow_common.storage.home import Settings
from hedgerow_passive.data_sets.snapshots import Snapshot, Snapshots
from hedgerow_passive.data_sets.tags import Tags
from hedgerow_passive.store.data_set_table import DataSet, DataSetTable
from hedgerow_passive.store.grant_table import Grant, GrantTable


def tags_of(grant: Grant, snapshot: Snapshot) -> Tags:
    return Tags(snapshot, grant.key_id, grant.key)


@dataclass(frozen=True)
class MissingTags:
    grant: Grant
    tags: Tags


class GrantTags:
    def __init__(self, grants: GrantTable, data_sets: DataSetTable, snapshots: Snapshots, settings: Settings) -> None:
        self._grants = grants
        self._data_sets = data_sets
        self._snapshots = snapshots
        self._settings = settings

    def current(self, grant: Grant) -> list[Tags]:
        """For each cut table that is served."""
        cut_tables = self._data_sets.get(grant.data_set).cut_tables
        return [tags_of(grant, snapshot) for one in cut_tables for snapshot in self._snapshots.served(one)[-1:]]

    def state(self, grant: Grant) -> str:
        """That of the first tags which are not ready, if there are any."""
        return next((tags.state for tags in self.current(grant) if not tags.ready), "ready")

    def next_missing(self) -> MissingTags | None:
        """Of the tags that grants in force lack and that can be computed, those of the smallest snapshot."""
        missing = [
            MissingTags(grant, tags)
            for grant in self._grants.in_force()
            for tags in self.current(grant)
            if not tags.ready and tags.snapshot.is_whole
        ]
        return min(missing, key=lambda one: one.tags.snapshot.rows, default=None)

    def compute_missing(self, missing: MissingTags, run: Runner, progress: Callable[[float], None]) -> None:
        """People whom the grant has tagged under another cut table cost no OPRF work."""
        ready = (tags for tags in self.current(missing.grant) if tags.ready and tags.snapshot.is_whole)
        missing.tags.compute(run, progress, next(ready, None))

    def compute_current(self, grant: Grant, run: Runner, progress: Callable[[float], None]) -> None:
        previous = None
        for tags in self.current(grant):
            tags.compute(run, progress, previous)
            previous = tags

    def compute_ahead(self, data_set: DataSet, coming: list[Snapshot], progress: Callable[[float], None]) -> None:
        """For snapshots that are about to be current, so that no request has to wait for their tags."""
        with runner_for(self._settings) as run:
            for grant in self._in_force(data_set.name):
                for number, snapshot in enumerate(coming):
                    previous = self._previous(data_set, snapshot, coming[:number])
                    if snapshot == previous:  # it is current already, and the service sees to its tags
                        continue
                    known = tags_of(grant, previous) if previous.is_whole else None
                    tags_of(grant, snapshot).compute(run, progress, known)

    def carry_over(self, data_set: str, old: Snapshot, subset: Snapshot) -> None:
        """Give a copy with fewer people the tags that the old snapshot has ready. That takes no OPRF work."""
        for grant in self._in_force(data_set):
            known = tags_of(grant, old)
            if known.ready:
                tags_of(grant, subset).compute(threads(), lambda _: None, known)

    def _in_force(self, data_set: str) -> list[Grant]:
        return [grant for grant in self._grants.in_force() if grant.data_set == data_set]

    def _previous(self, data_set: DataSet, snapshot: Snapshot, just_tagged: list[Snapshot]) -> Snapshot:
        """A new cut table has no earlier snapshot, but the same people were just tagged under an older one."""
        earlier = (
            self._snapshots.served(snapshot.cut_table) or just_tagged or self._snapshots.served(data_set.cut_table)
        )
        return earlier[-1]
