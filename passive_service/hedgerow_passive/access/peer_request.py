"""One request from a peer: authorised afresh, charged before it is answered, and audited whatever becomes of it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hedgerow_common import clock
from hedgerow_common.errors import ConflictError, DeniedError, HedgerowError, StaleError, StorageError
from hedgerow_common.psi.digests import Digests
from hedgerow_passive.access.audit import AuditLog
from hedgerow_passive.access.authorisation import Access, Authoriser, Selection
from hedgerow_passive.access.callers import check_current
from hedgerow_passive.access.caps import Caps
from hedgerow_passive.access.quota import Purpose, Quotas
from hedgerow_passive.data_sets.snapshots import Snapshot
from hedgerow_passive.store.audit_table import Record
from hedgerow_passive.store.passive_store import Transaction

_BULK_CALLS = ("Intersect", "GetSplitSets", "FitScore")  # which live scoring never makes
_SEALED_CALLS = ("DescribeDataSet", "GetTags", "Evaluate", "Intersect", "FitScore", "LookUpScores")
_REQUEST_ID = re.compile("[0-9a-f]{16}")
_NOTHING_SELECTED = Selection()

Piece = TypeVar("Piece")


@dataclass(frozen=True)
class PeerCall:
    """Who has called which RPC. A call that is a stream carries many requests."""

    rpc: str
    caller: str
    certificate: bytes


class PeerRequest:
    def __init__(
        self,
        call: PeerCall,
        authoriser: Authoriser,
        quotas: Quotas,
        caps: Caps,
        audit: AuditLog,
        transaction: Transaction,
    ) -> None:
        self._certificate = call.certificate
        self._authoriser = authoriser
        self._quotas = quotas
        self._caps = caps
        self._audit = audit
        self._transaction = transaction
        self.record = Record(clock.now(), call.caller, call.rpc)
        self.answered = False  # whether the last piece of the answer is on its way
        self.purpose = Purpose.BULK if call.rpc in _BULK_CALLS else Purpose.LIVE
        self._record_number: int | None = None
        # What was last authorised, and the data set's count of erasures then.
        self._selection = _NOTHING_SELECTED
        self._erasures = 0

    def authorise(self, selection: Selection) -> Access:
        """Refuses unless the caller's certificate and grant cover the selection at this moment.

        Only what is known to be a name or an id of ours is recorded, never a peer's own text.
        """
        if _REQUEST_ID.fullmatch(selection.request_id):
            self.record.request_id = selection.request_id
        if selection.bulk:
            self.purpose = Purpose.BULK
        check_current(self._certificate)
        try:
            access = self._authoriser.access(self._certificate, selection)
        except (DeniedError, ConflictError, StorageError):
            is_ours = self._authoriser.is_data_set(selection.data_set)
            self.record.data_set = selection.data_set if is_ours else ""
            raise
        self.record.data_set = access.data_set.name
        access.check(selection)
        if access.grant.sealed and self.record.rpc not in _SEALED_CALLS:
            raise DeniedError(
                f"{access.grant.peer}'s grant for {access.data_set.name} is sealed, so nobody's buckets are given. "
                "Train a model with `exchange=sealed`, for which an older Hedgerow must be upgraded."
            )
        self._selection = selection
        self._erasures = access.data_set.erasures
        return access

    def granted_data_sets(self) -> list[str]:
        """This costs no quota, but is recorded."""
        granted = self._authoriser.granted(self._certificate)
        self._audit.write(self.record)
        return granted

    def snapshot(self, access: Access, selection: Selection) -> Snapshot:
        """The selected one, if it is still served."""
        wanted = selection.snapshot or access.current.id
        if wanted not in access.snapshots:
            raise StaleError(f"That snapshot of {access.data_set.name} has been replaced.")
        self.record.snapshot = wanted
        return access.snapshots[wanted]

    def record_columns(self, selection: Selection) -> None:
        self.record.columns = self._audit.column_names(selection.cut_table, selection.columns)

    def spend(self, access: Access, *, tested: int = 0, named: int = 0, served: Digests | None = None) -> int:
        """Charge the quota and write the audit record, together and before anything is sent.

        `served` has the people whose buckets will leave. Gives the record's number.
        """
        with self._transaction():
            number = self._charge_and_record(access, tested, named, served)
        self._record_number = number
        return number

    def check_fits(self, access: Access, people: int, count: int) -> None:
        """Refuses what `spend_on_fits` would."""
        self._quotas.check(access.quota, self.purpose, people)
        self._caps.check_fits(access.quota, access.data_set.name, count)

    def spend_on_fits(self, access: Access, people: Digests, count: int) -> None:
        """As `spend`, for the people who go into a fit's sums."""
        with self._transaction():
            self._caps.charge_fits(access.quota, access.data_set.name, count)
            number = self._charge_and_record(access, 0, len(people), people, count)
        self._record_number = number

    def spend_on_lookups(self, access: Access, people: Digests, count: int) -> NDArray[np.bool_]:
        """As `spend`. Gives whether each person had so many lookups left, and so may be answered for."""
        with self._transaction():
            self._quotas.check(access.quota, self.purpose, len(people))
            is_served = self._caps.charge_lookups(access.quota, access.data_set.name, people, count)
            number = self._charge_and_record(access, 0, len(people), people.compress(is_served, axis=0), count)
        self._record_number = number
        return is_served

    def _charge_and_record(
        self, access: Access, tested: int, named: int, served: Digests | None, scores: int = 0
    ) -> int:
        served_count = 0 if served is None else len(served)
        self._quotas.charge(access.quota, self.purpose, tested=tested, named=named, served=served_count)
        self.record.ids_tested = tested
        self.record.rows_named = named
        self.record.rows_served = served_count
        self.record.scores = scores
        number = self._audit.write(self.record)
        if served is not None:
            self._audit.write_disclosure(number, access.data_set.id_rule, served)
        return number

    def count_in(self, record_number: int) -> None:
        """For a further question, which is counted in the record of the request that listed its rows."""
        self._audit.count_question(record_number)

    def confirming(self, pieces: Iterable[Piece], count: int) -> Iterator[Piece]:
        """The pieces of a long answer, each authorised afresh.

        A peer could otherwise collect them after a revocation or an erasure.
        """
        erasures_at_start = self._erasures
        for piece in self.sending(pieces, count):
            if self.authorise(self._selection).data_set.erasures != erasures_at_start:
                raise StaleError("People have been erased since this answer began.")
            yield piece

    def sending(self, pieces: Iterable[Piece], count: int) -> Iterator[Piece]:
        """Notes when the last of so many is on its way, after which a caller that hangs up has abandoned nothing."""
        for number, piece in enumerate(pieces, 1):
            self.answered = number == count
            yield piece

    def record_refusal(self, error: HedgerowError) -> None:
        """A request that was charged keeps its one record. A free one's may be shared, so it gets another."""
        self.record.outcome = error.reason
        if self._record_number is None or self.record.is_free:
            self._audit.write(self.record)
        else:
            self._audit.set_outcome(self._record_number, error.reason)
