"""From a name such as `credit` or `credit@3` to a model in memory."""

from pathlib import Path

from hedgerow_active.models.cache import ModelCache
from hedgerow_active.models.model import Model
from hedgerow_active.store.version_table import Version, VersionTable
from hedgerow_common.errors import StorageError
from hedgerow_common.runtime.telemetry import log

_IDLE_SECONDS = 60


class Registry:
    def __init__(self, table: VersionTable, folder: Path, cache: ModelCache) -> None:
        self._table = table
        self._folder = folder
        self._cache = cache

    def path(self, file: str) -> Path:
        return self._folder / file

    def resolve(self, reference: str) -> Version:
        return self._table.resolve(reference)

    def load(self, version: Version) -> Model:
        return self._cache.get(self.path(version.file), str(version))

    def load_live(self) -> None:
        """Before the service is ready, so that no caller waits. A damaged file is refused when it is asked for."""
        room = self._cache.most_bytes
        for version in self._table.all_live():
            try:
                size = self.path(version.file).stat().st_size
                if size <= room:
                    self.load(version)
                    room -= size
            except (OSError, StorageError):
                log.error("a live model cannot be loaded", model=str(version))

    def unload_idle(self) -> None:
        """Versions that are not live, once they have gone unused for a while."""
        self._cache.drop_unused(_IDLE_SECONDS, {self.path(version.file) for version in self._table.all_live()})

    def delete_file(self, version: Version) -> None:
        self.path(version.file).unlink(missing_ok=True)
        self._cache.drop(self.path(version.file))

    def sweep(self) -> None:
        """At start-up, delete what a crash left half stored."""
        stored = {version.file for version in self._table.all()}
        for path in self._folder.iterdir():
            if path.name not in stored:
                path.unlink()
