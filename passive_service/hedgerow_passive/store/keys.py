"""Keys made from the home's secret: one of its own for each purpose."""

import hmac

from hedgerow_common.storage.home import Home
from hedgerow_common.trust import identity


class Keys:
    def __init__(self, home: Home) -> None:
        self._secret = (home.keys / identity.SECRET).read_bytes()

    def for_records(self) -> bytes:
        """Keys the digests in the audit log, the block list and the count of lookups."""
        return self._derive("records")

    def for_categories(self, column_key: str) -> bytes:
        """Puts a column's categories in a secret order."""
        return self._derive("categories", column_key)

    def for_noise(self, cut_table: str, column: str) -> bytes:
        return self._derive("noise", cut_table, column)

    def _derive(self, *purpose: str) -> bytes:
        return hmac.digest(self._secret, "\0".join(purpose).encode(), "sha256")
