"""One request from a peer: authorised afresh, charged before it is answered, and audited whatever becomes of it."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from hedgerow_common import clock
from hedgerow_common.errors import (
    ConflictError,
    DeniedError,
    HedgerowError,
    NotFoundError,
    ProtocolError,
    StaleError,
    StorageError,
)
from hedgerow_common.psi.digests import Digests
from hedgerow_common.rpc.gate import Call
from hedgerow_common.runtime.telemetry import ANSWERED, explain, observed
from hedgerow_common.storage.peers import Peer
from hedgerow_common.v1.split_service_pb2 import Selection
from hedgerow_passive.access import audit, callers, grants, quota
from hedgerow_passive.access.grants import Grant
from hedgerow_passive.access.quota import Quota
from hedgerow_passive.data_sets import catalogue, cut_table, snapshots
from hedgerow_passive.data_sets.catalogue import DataSet
from hedgerow_passive.data_sets.snapshots import Snapshot
from hedgerow_passive.store.state import State

_BULK_CALLS = ("Intersect", "GetSplitSets")  # which live scoring never makes
_REQUEST_ID = re.compile("[0-9a-f]{16}")
Piece = TypeVar("Piece")


@dataclass(frozen=True)
class Access:
    peer: Peer
    quota: Quota
    grant: Grant
    data_set: DataSet
    cut_table: str  # the one that was asked for
    snapshots: dict[str, Snapshot]  # that cut table's, by id, oldest first

    @property
    def current(self) -> Snapshot:
        return next(reversed(self.snapshots.values()))


class Request:
    def __init__(self, state: State, call: Call) -> None:
        self.state = state
        self.record = audit.Record(clock.now(), call.caller_name, call.rpc)
        self._certificate = call.certificate
        self._stored: int | None = None
        self.is_bulk = call.rpc in _BULK_CALLS
        self.answered = False

    def authorise(self, selection: Selection) -> Access:
        """Only what is known to be a name or an id of ours is recorded, never a peer's own text."""
        if _REQUEST_ID.fullmatch(selection.request_id):
            self.record.request_id = selection.request_id
        self.is_bulk |= selection.bulk
        callers.check_current(self._certificate)
        try:
            version = self.state.database.version()
            access = _access(self.state, version, self._certificate, selection.data_set, selection.cut_table)
        except (DeniedError, ConflictError, StorageError):
            self.record.data_set = selection.data_set if selection.data_set in catalogue.names(self.state) else ""
            raise
        peer, grant, data_set = access.peer, access.grant, access.data_set
        self.record.data_set = data_set.name
        if grant.expired:
            raise DeniedError(f"{peer.name}'s grant for {data_set.name} ended on {grant.expires}. Ask for a new one.")
        if selection.columns and not selection.cut_table:
            raise ProtocolError("Column numbers mean nothing without their cut table.")
        if not grant.numbers(self.state, access.cut_table).issuperset(selection.columns):
            raise DeniedError(f"{peer.name}'s grant for {data_set.name} lacks a column that this needs.")
        return access

    def snapshot(self, access: Access, selection: Selection) -> Snapshot:
        wanted = selection.snapshot or access.current.id
        if wanted not in access.snapshots:
            raise StaleError(f"That snapshot of {access.data_set.name} has been replaced.")
        self.record.snapshot = wanted
        return access.snapshots[wanted]

    def confirm(self, access: Access, selection: Selection) -> None:
        """Before each piece of a long answer, which a peer could otherwise collect after a revocation or an erasure."""
        if self.authorise(selection).data_set.erasures != access.data_set.erasures:
            raise StaleError("People have been erased since this answer began.")

    def spend(self, access: Access, *, tested: int = 0, named: int = 0, served: Digests | None = None) -> int:
        """Charge the quota and write the audit record, together and before anything is sent."""
        database, count = self.state.database, 0 if served is None else len(served)
        with database.transaction():
            access.quota.check(self.state, tested + named, self.is_bulk)
            if tested or named:
                self.state.usage.add(access.peer.name, ids_tested=tested, rows_named=named, rows_served=count)
            self.record.ids_tested, self.record.rows_named, self.record.rows_served = tested, named, count
            stored = audit.write(self.state, self.record)
            if served is not None:
                audit.write_disclosure(self.state, stored, access.data_set.id_rule, served)
        self._stored = stored
        return stored

    def sending(self, pieces: Iterable[Piece], count: int) -> Iterator[Piece]:
        """Notes when the last of so many is on its way, after which a caller that hangs up has abandoned nothing."""
        for number, piece in enumerate(pieces, 1):
            self.answered = number == count
            yield piece

    def name_columns(self, selection: Selection) -> None:
        self.record.columns = _column_names(self.state, selection.cut_table, tuple(selection.columns))

    def refused(self, error: HedgerowError) -> None:
        self.record.outcome = error.reason
        if self._stored is None or not (self.record.ids_tested or self.record.rows_named):
            audit.write(self.state, self.record)
        else:
            audit.set_outcome(self.state, self._stored, error.reason)


@contextmanager
def request(state: State, call: Call, quiet: bool = False) -> Iterator[Request]:
    """A quiet one is logged only if it fails."""
    current = Request(state, call)
    with observed(call.rpc, call.caller_name, quiet) as logged:
        try:
            yield current
        except Exception as error:
            explained = explain(error)
            current.refused(explained)
            raise explained from None
        finally:
            record = current.record
            logged.update(request_id=record.request_id, data_set=record.data_set)
            logged.update(ids_tested=record.ids_tested, rows_served=record.rows_served)
            logged[ANSWERED] = current.answered


@lru_cache(maxsize=256)
def _access(state: State, version: int, certificate: bytes, name: str, cut_table_id: str) -> Access:
    """As of this version of the database."""
    peer = callers.peer(state, certificate)
    grant = grants.find(state, peer.name, name)
    with suppress(NotFoundError):  # removed just now; and that message is for the operator
        if grant:
            return _under_cut_table(state, peer, grant, catalogue.get(state, name), cut_table_id)
    granted = ", ".join(other.data_set for other in grants.every(state) if other.peer == peer.name) or "none"
    raise DeniedError(
        f"{peer.name} has no grant for that data set (granted: {granted}). The passive party's operator makes one "
        "with `hedgerow peer grant`."
    )


def _under_cut_table(state: State, peer: Peer, grant: Grant, data_set: DataSet, wanted: str) -> Access:
    wanted = wanted or data_set.cut_table
    if wanted not in data_set.cut_tables:
        raise ConflictError(f"The cut table of {data_set.name} that this needs is gone. Train the model again.")
    served = snapshots.served(state, wanted)
    if not served:
        raise StaleError(f"{data_set.name} has just changed.")
    if not served[-1].is_whole:
        if served != snapshots.served(state, wanted):
            raise StaleError(f"{data_set.name} has just changed.")
        raise StorageError(f"The files of {data_set.name} are lost or damaged. Its operator must load it again.")
    return Access(
        peer, quota.of(state, peer.name), grant, data_set, wanted, {snapshot.id: snapshot for snapshot in served}
    )


def close_snapshots() -> None:
    """Lets go of the mapped files of erased and replaced snapshots. Opening the others again costs little."""
    _access.cache_clear()


@lru_cache(maxsize=64)
def _column_names(state: State, cut_table_id: str, numbers: tuple[int, ...]) -> str:
    names = cut_table.load(state, cut_table_id).names
    return json.dumps([names[number] for number in numbers])
