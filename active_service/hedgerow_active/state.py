"""What the active party stores."""

from pathlib import Path

from hedgerow_active.tally import Tally
from hedgerow_common.database import Database
from hedgerow_common.home import Home

FORMAT = 1


class State:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.database = Database(home, Path(__file__).with_name("migrations"), FORMAT)
        self.tally = Tally(self.database)
        self.model_folder = home.folder("models")
        self.upload_folder = home.folder("uploads")
        self.tag_folder = home.folder("tags")
