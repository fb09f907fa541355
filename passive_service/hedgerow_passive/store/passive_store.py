"""Opens a passive home's database, with an object for each of its subjects."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from hedgerow_common.storage.database import Database
from hedgerow_common.storage.home import Home
from hedgerow_common.storage.locks import OnWait, silently
from hedgerow_common.storage.peers import PeerTable
from hedgerow_common.storage.usage import UsageTable
from hedgerow_passive.store.aggregate_table import AggregateTable
from hedgerow_passive.store.audit_table import AuditTable
from hedgerow_passive.store.blocked_table import BlockedTable
from hedgerow_passive.store.cap_table import CapTable
from hedgerow_passive.store.data_set_table import DataSetTable
from hedgerow_passive.store.grant_table import GrantTable
from hedgerow_passive.store.published_table import PublishedTable
from hedgerow_passive.store.quota_table import QuotaTable
from hedgerow_passive.store.snapshot_table import SnapshotTable
from hedgerow_passive.store.tables import FORMAT

Transaction = Callable[[], AbstractContextManager[None]]


class PassiveStore:
    """The layers above are handed the tables that they need, and `transaction` if they change several at once."""

    def __init__(self, home: Home, on_wait: OnWait = silently) -> None:
        self.database = Database(home, Path(__file__).with_name("migrations"), FORMAT, on_wait)
        self.peers = PeerTable(self.database)
        self.usage = UsageTable(self.database)
        self.data_sets = DataSetTable(self.database)
        self.snapshots = SnapshotTable(self.database)
        self.published = PublishedTable(self.database)
        self.blocked = BlockedTable(self.database)
        self.grants = GrantTable(self.database)
        self.quotas = QuotaTable(self.database)
        self.caps = CapTable(self.database)
        self.aggregates = AggregateTable(self.database)
        self.audit = AuditTable(self.database)

    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing, across all the tables. One does not nest in another."""
        return self.database.transaction()

    def version(self) -> int:
        """Changes whenever another process commits, as each of the operator's commands does."""
        return self.database.version()
