"""Where the parts of the lower layers are built, each once, and handed to one another."""

from hedgerow_common.storage.home import Home
from hedgerow_common.storage.locks import OnWait, silently
from hedgerow_passive.access.audit import AuditLog
from hedgerow_passive.access.caps import Caps
from hedgerow_passive.access.erasure import Eraser
from hedgerow_passive.access.grant_tags import GrantTags
from hedgerow_passive.access.grants import Grants
from hedgerow_passive.access.quota import Quotas
from hedgerow_passive.data_sets.aggregates import Aggregates
from hedgerow_passive.data_sets.block_list import BlockList
from hedgerow_passive.data_sets.change_lock import ChangeLock
from hedgerow_passive.data_sets.cut_table import CutTables
from hedgerow_passive.data_sets.loading import Loader
from hedgerow_passive.data_sets.publication import Publication
from hedgerow_passive.data_sets.snapshots import Snapshots
from hedgerow_passive.store.keys import Keys
from hedgerow_passive.store.passive_store import PassiveStore


class Assembly:
    """Only what builds a process sees this. A use case is handed the parts that it needs, never the assembly."""

    def __init__(self, home: Home, store: PassiveStore, on_wait: OnWait = silently) -> None:
        keys = Keys(home)

        self.cut_tables = CutTables(store.data_sets, keys)
        self.snapshots = Snapshots(home, store.snapshots)
        self.change_lock = ChangeLock(home, self.snapshots, store.grants, on_wait)
        self.publication = Publication(store.published, self.cut_tables, store.transaction)
        self.block_list = BlockList(store.blocked, keys)
        self.aggregates = Aggregates(store.aggregates, self.cut_tables, self.snapshots)
        self.loader = Loader(self.cut_tables, self.snapshots, self.block_list, keys)

        self.grants = Grants(store.grants, store.peers, self.cut_tables)
        self.grant_tags = GrantTags(store.grants, store.data_sets, self.snapshots, home.settings)
        self.quotas = Quotas(store.quotas, store.usage)
        self.caps = Caps(store.caps, keys)
        self.audit = AuditLog(store.audit, self.cut_tables, keys)
        self.eraser = Eraser(store.data_sets, self.snapshots, self.grant_tags, self.block_list, store.transaction)
