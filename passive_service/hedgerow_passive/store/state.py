"""What the passive party stores, apart from the snapshots' own files."""

import hmac
from functools import cached_property
from pathlib import Path

from hedgerow_common.storage.database import Database
from hedgerow_common.storage.home import Home
from hedgerow_common.storage.locks import OnWait, silently
from hedgerow_common.storage.peers import PeerTable
from hedgerow_common.storage.usage import UsageTable
from hedgerow_common.trust import identity

FORMAT = 2


class State:
    def __init__(self, home: Home, on_wait: OnWait = silently) -> None:
        self.on_wait = on_wait
        self.home = home
        self.database = Database(home, Path(__file__).with_name("migrations"), FORMAT, on_wait)
        self.peers = PeerTable(self.database)
        self.usage = UsageTable(self.database)
        self.snapshot_folder = home.folder("snapshots")
        # Held while snapshots or keys change, so that an erasure cannot be undone by an update that began before it.
        self.change_lock = home.state / "data-sets.lock"
        self._secret = (home.keys / identity.SECRET).read_bytes()

    def key(self, *purpose: str) -> bytes:
        """A key of its own for each purpose."""
        return hmac.digest(self._secret, "\0".join(purpose).encode(), "sha256")

    @cached_property
    def record_key(self) -> bytes:
        """Keys the digests in the audit log and the block list."""
        return self.key("records")
