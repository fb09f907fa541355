"""One request from a peer: authorised afresh, charged before it is answered, and audited whatever becomes of it."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

from hedgerow_common import clock, usage
from hedgerow_common.digests import Digests
from hedgerow_common.errors import ConflictError, DeniedError, HedgerowError, NotFoundError, ProtocolError, StaleError
from hedgerow_common.peers import Peer
from hedgerow_common.rpc.gate import Call
from hedgerow_common.telemetry import explain, observed
from hedgerow_common.v1.split_service_pb2 import Selection
from hedgerow_passive import audit, callers, cut_table, data_sets, grants, quota, snapshots
from hedgerow_passive.data_sets import DataSet
from hedgerow_passive.grants import Grant
from hedgerow_passive.snapshots import Snapshot
from hedgerow_passive.state import State

_REQUEST_ID = re.compile("[0-9a-f]{16}")


@dataclass(frozen=True)
class Access:
    peer: Peer
    grant: Grant
    data_set: DataSet


class Request:
    def __init__(self, state: State, call: Call) -> None:
        self.state = state
        self.record = audit.Record(clock.now(), call.caller_name, call.rpc)
        self._certificate = call.certificate
        self._stored: int | None = None

    def authorise(self, selection: Selection) -> Access:
        """Only what is known to be a name or an id of ours is recorded, never a peer's own text."""
        if _REQUEST_ID.fullmatch(selection.request_id):
            self.record.request_id = selection.request_id
        peer = callers.peer(self.state, self._certificate)
        grant = grants.find(self.state, peer.name, selection.data_set)
        if grant is None:
            if selection.data_set in data_sets.names(self.state):
                self.record.data_set = selection.data_set
            granted = ", ".join(g.data_set for g in grants.every(self.state) if g.peer == peer.name) or "none"
            raise DeniedError(
                f"{peer.name} has no grant for that data set (granted: {granted}). The passive party's operator "
                "makes one with `hedgerow peer grant`."
            )
        self.record.data_set = grant.data_set
        if grant.expired:
            raise DeniedError(f"{peer.name}'s grant for {grant.data_set} ended on {grant.expires}. Ask for a new one.")
        try:
            data_set = data_sets.get(self.state, grant.data_set)
        except NotFoundError:  # whose message is for the operator
            raise DeniedError(f"{grant.data_set} has been removed.") from None
        if selection.cut_table not in ("", data_set.cut_table):
            raise ConflictError(f"The cut table of {data_set.name} that this needs is gone. Train the model again.")
        if selection.columns and not selection.cut_table:
            raise ProtocolError("Column numbers mean nothing without their cut table.")
        if not grant.numbers(self.state, data_set.cut_table).issuperset(selection.columns):
            raise DeniedError(f"{peer.name}'s grant for {data_set.name} lacks a column that this needs.")
        return Access(peer, grant, data_set)

    def snapshot(self, access: Access, selection: Selection) -> Snapshot:
        wanted = selection.snapshot or access.data_set.snapshot
        if not self.state.database.one(
            "SELECT 1 FROM snapshots WHERE id = ? AND data_set = ?", wanted, selection.data_set
        ):
            raise StaleError(f"That snapshot of {access.data_set.name} has been replaced.")
        self.record.snapshot = wanted
        return open_snapshot(self.state, selection.data_set, wanted)

    def confirm(self, access: Access, selection: Selection) -> None:
        """Before each piece of a long answer, which a peer could otherwise collect after a revocation or an erasure."""
        if self.authorise(selection).data_set.erasures != access.data_set.erasures:
            raise StaleError("People have been erased since this answer began.")

    def spend(self, access: Access, *, tested: int = 0, named: int = 0, served: Digests | None = None) -> int:
        """Charge the quota and write the audit record, together and before anything is sent."""
        database, count = self.state.database, 0 if served is None else len(served)
        with database.transaction():
            quota.check(self.state, access.peer, tested + named)
            if tested or named:
                usage.count(database, access.peer.name, ids_tested=tested, rows_named=named, rows_served=count)
            self.record.ids_tested, self.record.rows_named, self.record.rows_served = tested, named, count
            stored = audit.write(self.state, self.record)
            if served is not None:
                audit.write_disclosure(self.state, stored, access.data_set.id_rule, served)
        self._stored = stored
        return stored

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


@lru_cache(maxsize=64)
def open_snapshot(state: State, data_set: str, snapshot: str) -> Snapshot:
    """Kept, so that its files stay mapped between requests."""
    for stored in snapshots.of(state, data_set):
        if stored.id == snapshot:
            return stored
    raise StaleError(f"That snapshot of {data_set} has been replaced.")


@lru_cache(maxsize=64)
def _column_names(state: State, cut_table_id: str, numbers: tuple[int, ...]) -> str:
    names = cut_table.load(state, cut_table_id).names
    return json.dumps([names[number] for number in numbers])
