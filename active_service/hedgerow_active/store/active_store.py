"""Opens an active party's home. Only `app/` holds the whole store, and hands each use case the parts that it needs."""

from pathlib import Path

from hedgerow_active.store.client_table import ClientTable
from hedgerow_active.store.job_table import JobTable
from hedgerow_active.store.kept_totals import KeptTotals
from hedgerow_active.store.tables import FORMAT
from hedgerow_active.store.version_table import VersionTable
from hedgerow_common.storage.database import Database
from hedgerow_common.storage.home import Home
from hedgerow_common.storage.locks import OnWait, silently
from hedgerow_common.storage.peers import PeerTable
from hedgerow_common.storage.usage import UsageTable


class ActiveStore:
    def __init__(self, home: Home, on_wait: OnWait = silently) -> None:
        self.database = Database(home, Path(__file__).with_name("migrations"), FORMAT, on_wait)
        self.peers = PeerTable(self.database)
        self.usage = UsageTable(self.database)
        self.clients = ClientTable(self.database)
        self.jobs = JobTable(self.database)
        self.versions = VersionTable(self.database)
        self.model_folder = home.folder("models")
        self.upload_folder = home.folder("uploads")
        self.tag_folder = home.folder("tags")
        self.kept_totals = KeptTotals(home.folder("totals"))
