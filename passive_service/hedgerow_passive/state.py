"""What the passive party stores, apart from the snapshots' own files."""

import hmac
from functools import cached_property

from filelock import FileLock

from hedgerow_common import identity
from hedgerow_common.database import Database
from hedgerow_common.home import Home

_SCHEMA = """
CREATE TABLE data_sets (name TEXT PRIMARY KEY, id_column TEXT NOT NULL, id_rule TEXT NOT NULL,
                        cut_table TEXT NOT NULL, snapshot TEXT NOT NULL, erasures INTEGER NOT NULL DEFAULT 0);
CREATE TABLE cut_tables (data_set TEXT PRIMARY KEY REFERENCES data_sets ON DELETE CASCADE, id TEXT NOT NULL,
                         columns TEXT NOT NULL);
CREATE TABLE published (data_set TEXT REFERENCES data_sets ON DELETE CASCADE, column_key TEXT, name TEXT,
                        description TEXT, PRIMARY KEY (data_set, column_key));
CREATE TABLE snapshots (id TEXT PRIMARY KEY, data_set TEXT NOT NULL REFERENCES data_sets ON DELETE CASCADE,
                        rows INTEGER NOT NULL, as_of TEXT, loaded TEXT NOT NULL);
CREATE TABLE grants (peer TEXT REFERENCES peers ON DELETE CASCADE, data_set TEXT REFERENCES data_sets ON DELETE CASCADE,
                     expires TEXT, key_id TEXT NOT NULL, key BLOB NOT NULL, columns TEXT NOT NULL,
                     PRIMARY KEY (peer, data_set));
CREATE TABLE blocked (data_set TEXT, id_rule TEXT, keyed_digest BLOB, PRIMARY KEY (data_set, id_rule, keyed_digest));
CREATE TABLE audit (id INTEGER PRIMARY KEY, time TEXT, peer TEXT, rpc TEXT, request_id TEXT, data_set TEXT,
                    snapshot TEXT, columns TEXT, ids_tested INTEGER, rows_named INTEGER, rows_served INTEGER,
                    outcome TEXT, requests INTEGER, folded TEXT);
CREATE UNIQUE INDEX folds ON audit (folded) WHERE folded NOT NULL;
CREATE TABLE disclosures (record INTEGER NOT NULL, id_rule TEXT NOT NULL, keyed_digests BLOB NOT NULL);
"""


class State:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.database = Database(home, _SCHEMA)
        self.snapshot_folder = home.folder("snapshots")
        # Held while snapshots or keys change, so that an erasure cannot be undone by an update that began before it.
        self.changing = FileLock(home.state / "data-sets.lock", mode=0o600)
        self._secret = (home.keys / identity.SECRET).read_bytes()

    def key(self, *purpose: str) -> bytes:
        """A key of its own for each purpose."""
        return hmac.digest(self._secret, "\0".join(purpose).encode(), "sha256")

    @cached_property
    def record_key(self) -> bytes:
        """Keys the digests in the audit log and the block list."""
        return self.key("records")
