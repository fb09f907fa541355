"""What the active party stores."""

from hedgerow_active.tally import Tally
from hedgerow_common.database import Database
from hedgerow_common.home import Home

_SCHEMA = """
CREATE TABLE models (name TEXT, version INTEGER, file TEXT, description BLOB, PRIMARY KEY (name, version));
CREATE TABLE promotions (position INTEGER PRIMARY KEY, name TEXT NOT NULL, version INTEGER NOT NULL);
CREATE TABLE jobs (position INTEGER PRIMARY KEY, id TEXT UNIQUE NOT NULL, state INTEGER NOT NULL, job BLOB NOT NULL,
                   settings BLOB NOT NULL, request_id TEXT UNIQUE, content_digest BLOB);
CREATE TABLE clients (serial TEXT PRIMARY KEY, name TEXT NOT NULL, predict_only INTEGER NOT NULL,
                      expires TEXT NOT NULL, revoked TEXT);
"""


class State:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.database = Database(home, _SCHEMA)
        self.tally = Tally(self.database)
        self.model_folder = home.folder("models")
        self.upload_folder = home.folder("uploads")
        self.tag_folder = home.folder("tags")
