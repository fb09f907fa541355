"""What the active party stores."""

from pathlib import Path

from hedgerow_active.store.usage_buffer import Tally
from hedgerow_common.storage.database import Database
from hedgerow_common.storage.home import Home
from hedgerow_common.storage.locks import OnWait, silently
from hedgerow_common.storage.peers import PeerTable
from hedgerow_common.storage.usage import UsageTable

FORMAT = 2


class State:
    def __init__(self, home: Home, on_wait: OnWait = silently) -> None:
        self.home = home
        self.database = Database(home, Path(__file__).with_name("migrations"), FORMAT, on_wait)
        self.peers = PeerTable(self.database)
        self.usage = UsageTable(self.database)
        self.tally = Tally(self.database)
        self.model_folder = home.folder("models")
        self.upload_folder = home.folder("uploads")
        self.tag_folder = home.folder("tags")
