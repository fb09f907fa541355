"""Answering peers. Every answer is made for a `PeerRequest` that was opened here."""

from collections.abc import Iterator
from contextlib import contextmanager

from hedgerow_common import limits
from hedgerow_common.errors import HedgerowError, LimitError
from hedgerow_common.psi.digests import DIGEST_BYTES
from hedgerow_common.runtime.telemetry import ANSWERED, explain, observed
from hedgerow_passive.access.audit import AuditLog
from hedgerow_passive.access.authorisation import Authoriser, Selection
from hedgerow_passive.access.caps import Caps
from hedgerow_passive.access.peer_request import PeerCall, PeerRequest
from hedgerow_passive.access.quota import Quotas
from hedgerow_passive.data_sets.block_list import BlockList
from hedgerow_passive.exchanges.description import Describer, Description
from hedgerow_passive.exchanges.listing import Listing
from hedgerow_passive.store.passive_store import Transaction


class Answering:
    def __init__(
        self,
        authoriser: Authoriser,
        quotas: Quotas,
        caps: Caps,
        audit: AuditLog,
        describer: Describer,
        block_list: BlockList,
        transaction: Transaction,
    ) -> None:
        self._authoriser = authoriser
        self._quotas = quotas
        self._caps = caps
        self._audit = audit
        self._describer = describer
        self._block_list = block_list
        self._transaction = transaction

    @contextmanager
    def request(self, call: PeerCall, quiet: bool = False) -> Iterator[PeerRequest]:
        """Counts, times and logs one request; a quiet one is logged only if it fails.

        Any failure is audited, and leaves as an error that the caller may be shown.
        """
        request = self._new_request(call)
        with observed(call.rpc, call.caller, quiet) as logged:
            try:
                yield request
            except Exception as error:
                explained = explain(error)
                request.record_refusal(explained)
                raise explained from None
            finally:
                logged["request_id"] = request.record.request_id
                logged["data_set"] = request.record.data_set
                logged["ids_tested"] = request.record.ids_tested
                logged["rows_served"] = request.record.rows_served
                logged[ANSWERED] = request.answered

    def record_refusal(self, call: PeerCall, error: HedgerowError) -> None:
        """For a call that was turned away before its first request."""
        self._new_request(call).record_refusal(error)

    def describe(self, request: PeerRequest, selection: Selection) -> Description:
        """This costs no quota, but is recorded."""
        access = request.authorise(selection)
        description = self._describer.describe(access)
        request.spend(access)
        return description

    @contextmanager
    def receiving_rows(self, request: PeerRequest, selection: Selection) -> Iterator[int]:
        """Gives the most bytes that a list which comes in parts may have: no more rows than could be served.

        If it has more because the quota is what ran out, the refusal says so.
        """
        access = request.authorise(selection)
        held = request.snapshot(access, selection).rows
        most_rows = min(held, self._quotas.remaining(access.quota, request.purpose))
        try:
            yield DIGEST_BYTES * most_rows + limits.question_bytes(most_rows)
        except LimitError:
            self._quotas.check(access.quota, request.purpose, most_rows + 1)
            raise

    def list_rows(self, request: PeerRequest, selection: Selection, rows: bytes) -> Listing:
        """This authorises again after `receiving_rows`, since a peer can put off the last part."""
        return Listing(request, selection, rows, self._block_list)

    def _new_request(self, call: PeerCall) -> PeerRequest:
        return PeerRequest(call, self._authoriser, self._quotas, self._caps, self._audit, self._transaction)
