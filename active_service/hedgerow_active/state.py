"""What the active party stores."""

from pathlib import Path

from hedgerow_active.tally import Tally
from hedgerow_common.database import Database
from hedgerow_common.home import Home
from hedgerow_common.locks import OnWait, silently

FORMAT = 2


class State:
    def __init__(self, home: Home, on_wait: OnWait = silently) -> None:
        self.home = home
        self.database = Database(home, Path(__file__).with_name("migrations"), FORMAT, on_wait)
        self.tally = Tally(self.database)
        self.model_folder = home.folder("models")
        self.upload_folder = home.folder("uploads")
        self.tag_folder = home.folder("tags")
