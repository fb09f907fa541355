"""The rows that a stream has listed, which are charged once and may then be asked about many times.

Every answer is computed from these rows' buckets, so no sequence of questions reveals more than the root's answer.
"""

from hedgerow_common import limits
from hedgerow_common.errors import LimitError
from hedgerow_common.tables.buckets import nodes
from hedgerow_passive.access.peer_request import PeerRequest
from hedgerow_passive.exchanges.listing import Listing


class RowList:
    """Making one charges and records the request. `buckets` is then (selected columns, listed rows)."""

    def __init__(self, request: PeerRequest, listing: Listing) -> None:
        self.listing = listing
        found = listing.rows_in(request, listing.snapshot, listing.people)
        self._record_number = request.spend(listing.access, named=len(found), served=listing.people)
        self.buckets = nodes.root(listing.snapshot.buckets, found, listing.columns)
        self._questions = 0

    @property
    def question_bytes(self) -> int:
        """The most that a question about these rows may have."""
        return limits.question_bytes(len(self.listing.people))

    def admit_question(self, request: PeerRequest) -> None:
        """Authorise and record a further question."""
        self.listing.confirm(request)
        self._questions += 1
        if self._questions > limits.MAX_QUESTIONS + len(self.listing.people):
            raise LimitError(f"One list of rows allows {limits.MAX_QUESTIONS:,} questions, and one more for each row.")
        request.count_in(self._record_number)
