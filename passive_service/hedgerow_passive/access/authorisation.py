"""What a certificate gives access to."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from hedgerow_common.errors import ConflictError, DeniedError, NotFoundError, ProtocolError, StaleError, StorageError
from hedgerow_passive.access.callers import Callers
from hedgerow_passive.access.grant_tags import tags_of
from hedgerow_passive.access.grants import Grants
from hedgerow_passive.access.quota import Quota, Quotas
from hedgerow_passive.data_sets.snapshots import Snapshot, Snapshots
from hedgerow_passive.data_sets.tags import Tags
from hedgerow_passive.store.data_set_table import DataSet, DataSetTable
from hedgerow_passive.store.grant_table import Grant


@dataclass(frozen=True)
class Selection:
    """What a peer asks about, in its own words: nothing here has been checked."""

    data_set: str = ""
    cut_table: str = ""  # empty for the latest
    snapshot: str = ""  # empty for the current one
    columns: Sequence[int] = ()
    request_id: str = ""
    bulk: bool = False


@dataclass(frozen=True)
class Access:
    """One peer's view of one data set, under one cut table."""

    grant: Grant
    quota: Quota
    data_set: DataSet
    cut_table: str
    columns: frozenset[int]  # the granted ones
    snapshots: dict[str, Snapshot]  # those that are served, by id, oldest first
    tags: Tags  # the current snapshot's, which may not be ready

    @property
    def current(self) -> Snapshot:
        return next(reversed(self.snapshots.values()))

    def check(self, selection: Selection) -> None:
        """Refuses it unless the grant holds today, and has every column that is selected."""
        grant = self.grant
        if grant.expired:
            raise DeniedError(f"{grant.peer}'s grant for {grant.data_set} ended on {grant.expires}. Ask for a new one.")
        if selection.columns and not selection.cut_table:
            raise ProtocolError("Column numbers mean nothing without their cut table.")
        if not self.columns.issuperset(selection.columns):
            raise DeniedError(f"{grant.peer}'s grant for {grant.data_set} lacks a column that this needs.")


class Authoriser:
    """Only the operator's commands change access, so it is cached under the store's `version`, which each one moves."""

    def __init__(
        self,
        callers: Callers,
        grants: Grants,
        quotas: Quotas,
        data_sets: DataSetTable,
        snapshots: Snapshots,
        version: Callable[[], int],
    ) -> None:
        self._callers = callers
        self._grants = grants
        self._quotas = quotas
        self._data_sets = data_sets
        self._snapshots = snapshots
        self._version = version
        self._cached = lru_cache(maxsize=256)(self._look_up)

    def access(self, certificate: bytes, selection: Selection) -> Access:
        """As the database has it at this moment. What time alone can end is left to `PeerRequest.authorise`."""
        return self._cached(self._version(), certificate, selection.data_set, selection.cut_table)

    def granted(self, certificate: bytes) -> list[str]:
        """The data sets for which this caller has a grant in force."""
        peer = self._callers.peer(certificate)
        return [grant.data_set for grant in self._grants.of_peer(peer.name) if not grant.expired]

    def is_data_set(self, name: str) -> bool:
        return name in self._data_sets.names()

    def close_snapshots(self) -> None:
        """Lets go of the mapped files of erased and replaced snapshots. Opening the others again costs little."""
        self._cached.cache_clear()

    def _look_up(self, version: int, certificate: bytes, data_set: str, cut_table: str) -> Access:
        """`version` is only there to be part of the cache's key."""
        peer = self._callers.peer(certificate)
        grant = self._grants.find(peer.name, data_set)
        if grant:
            with suppress(NotFoundError):  # removed this moment; and that message is for the operator
                return self._under_cut_table(grant, self._data_sets.get(data_set), cut_table)
        granted = ", ".join(other.data_set for other in self._grants.of_peer(peer.name)) or "none"
        raise DeniedError(
            f"{peer.name} has no grant for that data set (granted: {granted}). The passive party's operator makes one "
            "with `hedgerow peer grant`."
        )

    def _under_cut_table(self, grant: Grant, data_set: DataSet, wanted: str) -> Access:
        cut_table = wanted or data_set.cut_table
        if cut_table not in data_set.cut_tables:
            raise ConflictError(f"The cut table of {data_set.name} that this needs is gone. Train the model again.")
        served = self._snapshots.served(cut_table)
        if not served:
            raise StaleError(f"{data_set.name} has just changed.")
        if not served[-1].is_whole:
            if served != self._snapshots.served(cut_table):
                raise StaleError(f"{data_set.name} has just changed.")
            raise StorageError(f"The files of {data_set.name} are lost or damaged. Its operator must load it again.")
        return Access(
            grant=grant,
            quota=self._quotas.of(grant.peer),
            data_set=data_set,
            cut_table=cut_table,
            columns=self._grants.column_numbers(grant, cut_table),
            snapshots={snapshot.id: snapshot for snapshot in served},
            tags=tags_of(grant, served[-1]),
        )
