"""One command at a time changes snapshots or keys, and whoever holds the lock deletes the files that nothing needs.

Without the lock, an erasure could be undone by an update that began before it.
"""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from hedgerow_common.storage import locks
from hedgerow_common.storage.home import Home
from hedgerow_passive.data_sets.snapshots import Snapshots
from hedgerow_passive.data_sets.tags import tag_folder, tag_folders
from hedgerow_passive.store.grant_table import GrantTable


class ChangeLock:
    def __init__(self, home: Home, snapshots: Snapshots, grants: GrantTable, on_wait: locks.OnWait) -> None:
        self._path = home.state / "data-sets.lock"
        self._snapshots = snapshots
        self._grants = grants
        self._on_wait = on_wait

    @contextmanager
    def held(self) -> Iterator[None]:
        """Waits for its turn. However the change ends, files that are not wanted are deleted."""
        with locks.holding(self._path, self._on_wait, "another command that is changing a data set"):
            try:
                self._sweep()
                yield
            finally:
                self._sweep()

    def if_free(self) -> AbstractContextManager[bool]:
        """Whether no command is at work, in which case none can start meanwhile. It deletes nothing."""
        return locks.if_free(self._path)

    def sweep_if_free(self) -> None:
        """Finish what a killed command left, unless a command is at work, which will do so itself."""
        if self.leftovers():
            with self.if_free() as free:
                if free:
                    self._sweep()

    def leftovers(self) -> list[Path]:
        """The folders of dropped snapshots, unfinished loads, and tags whose key or grant is gone."""
        # Listed first: a grant needs no lock, and tags that it causes after this must not be taken for leftovers.
        tags_in = {folder: tag_folders(folder) for folder in self._snapshots.folder.iterdir()}
        stored = self._snapshots.ids()
        wanted_tags = self._wanted_tags()
        found = []
        for folder, tags in tags_in.items():
            if folder.name in stored:
                found += [one for one in tags if one not in wanted_tags]
            else:
                found.append(folder)
        return found

    def _wanted_tags(self) -> set[Path]:
        wanted = set()
        for cut_table, key_id in self._grants.keys_in_use():
            current = self._snapshots.served(cut_table)[-1:]
            # With its tags kept, a rollback takes no OPRF work.
            restorable = self._snapshots.after_rollback(cut_table)[-1:]
            wanted |= {tag_folder(snapshot, key_id) for snapshot in current + restorable}
        return wanted

    def _sweep(self) -> None:
        for path in self.leftovers():
            # Renamed first, so that tags still being computed cannot add a file while it is emptied.
            swept = path.rename(self._snapshots.folder / f"swept-{uuid.uuid4().hex}")
            shutil.rmtree(swept)
