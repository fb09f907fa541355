"""Stored models: immutable versions, of which one for each name is live."""

import re
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from hedgerow_active.models.cache import ModelCache
from hedgerow_active.models.model import Model
from hedgerow_active.store.active_store import State
from hedgerow_common.errors import ConflictError, NotFoundError, StorageError
from hedgerow_common.names import check_name
from hedgerow_common.runtime.telemetry import log
from hedgerow_common.v1 import model_service_pb2 as pb

_IDLE_SECONDS = 60
_ALL_LIVE = "(SELECT name, version, max(position) AS live FROM promotions GROUP BY name)"
_LIVE = "(SELECT version FROM promotions WHERE name = ?1 ORDER BY position DESC LIMIT 1)"


class Version(NamedTuple):
    name: str
    number: int
    file: str

    def __str__(self) -> str:
        return f"{self.name}@{self.number}"


class Registry:
    """A deleted version keeps its row, without a file, so that its number is never used again."""

    def __init__(self, state: State) -> None:
        self._database, self._folder = state.database, state.model_folder
        self._cache = ModelCache(state.home.settings.model_memory_mb << 20)
        self._changing = threading.Lock()

    def path(self, file: str) -> Path:
        return self._folder / file

    def sweep(self) -> None:
        """At start-up, delete what a crash left half stored."""
        stored = {row[0] for row in self._database.all("SELECT file FROM models")}
        for path in self._folder.iterdir():
            if path.name not in stored:
                path.unlink()

    def add(self, file: str, description: pb.Model) -> Version:
        """Within the caller's transaction. A name's first version goes live at once."""
        name = check_name(description.settings.name, "model")
        number = self._database.all("SELECT coalesce(max(version), 0) + 1 FROM models WHERE name = ?", name)[0][0]
        self._database.run(
            "INSERT INTO models VALUES (?, ?, ?, ?)", name, number, file, description.SerializeToString()
        )
        if not self._promotions(name):
            self._database.run("INSERT INTO promotions VALUES (NULL, ?, ?)", name, number)
        return Version(name, number, file)

    def resolve(self, reference: str) -> Version:
        match = re.fullmatch(r"([^@]*)(?:@([0-9]{1,9}))?", reference)
        row = match and self._database.one(
            f"SELECT name, version, file FROM models WHERE name = ?1 AND version = coalesce(?2, {_LIVE})",
            *(match[1], match[2] and int(match[2])),
        )
        if not row or not row["file"]:
            raise NotFoundError(f"There is no model {reference[:80]!r}. `hedgerow model list` shows those that exist.")
        return Version(*row)

    def load(self, version: Version) -> Model:
        return self._cache.get(self.path(version.file), str(version))

    def load_live(self) -> None:
        """Before the service is ready, so that no caller waits. A damaged file is refused when it is asked for."""
        room = self._cache.most_bytes
        for version in self._live():
            try:
                size = self.path(version.file).stat().st_size
                if size <= room:
                    self.load(version)
                    room -= size
            except (OSError, StorageError):
                log.error("a live model cannot be loaded", model=str(version))

    def unload_idle(self) -> None:
        """Versions that are not live, once they have gone unused for a while."""
        self._cache.drop_unused(_IDLE_SECONDS, {self.path(version.file) for version in self._live()})

    def _live(self) -> list[Version]:
        rows = self._database.all(f"SELECT name, version, file FROM models JOIN {_ALL_LIVE} USING (name, version)")
        return [Version(*row) for row in rows]

    def descriptions(self) -> Iterator[pb.Model]:
        """Of every stored version, as they all were at one moment."""
        rows = self._database.all(
            f"""SELECT name, version, description, live FROM models LEFT JOIN {_ALL_LIVE} USING (name, version)
                WHERE file NOT NULL ORDER BY name, version"""
        )
        for name, number, stored, live in rows:
            description = pb.Model.FromString(stored)
            description.model = f"{name}@{number}"
            description.live = live is not None
            yield description

    def partners(self) -> Iterator[pb.Partner]:
        """Those of every stored version."""
        return (partner for description in self.descriptions() for partner in description.partners)

    def describe(self, version: Version) -> pb.Model:
        stored = self._database.all("SELECT description FROM models WHERE file = ?", version.file)
        if not stored:
            raise NotFoundError(f"{version} has been deleted.")
        description = pb.Model.FromString(stored[0][0])
        description.model, description.live = str(version), self._promotions(version.name)[-1:] == [version.number]
        return description

    def versions(self, name: str) -> list[Version]:
        query = "SELECT name, version, file FROM models WHERE file NOT NULL AND name = ? ORDER BY version"
        return [Version(*row) for row in self._database.all(query, name)]

    def promote(self, reference: str, check: Callable[[Version, Model], None]) -> Version:
        if "@" not in reference:
            raise ConflictError(f"Say which version to promote, such as {reference}@2.")
        with self._changing:
            version = self.resolve(reference)
            check(version, self.load(version))
            if self._promotions(version.name)[-1:] != [version.number]:
                self._database.run("INSERT INTO promotions VALUES (NULL, ?, ?)", version.name, version.number)
        return version

    def roll_back(self, name: str, check: Callable[[Version, Model], None]) -> Version:
        with self._changing:
            live = self.resolve(check_name(name, "model"))
            earlier = [number for number in self._promotions(name) if number != live.number]
            if not earlier:
                raise ConflictError(f"No stored version was live before {live}. Promote the one that you want.")
            version = self.resolve(f"{name}@{earlier[-1]}")
            check(version, self.load(version))
            self._database.run(
                """DELETE FROM promotions WHERE name = ?1
                   AND position > (SELECT max(position) FROM promotions WHERE name = ?1 AND version = ?2)""",
                *(name, version.number),
            )
        return version

    def delete(self, reference: str) -> list[Version]:
        with self._changing:
            with self._database.transaction():
                named = self.resolve(reference)
                stored = self.versions(named.name)
                doomed = [named] if "@" in reference else stored
                if doomed != stored and named == self.resolve(named.name):
                    raise ConflictError(f"{named} is live. Promote another version first.")
                for version in doomed:
                    self._database.run("UPDATE models SET file = NULL, description = NULL WHERE file = ?", version.file)
                    self._database.run("DELETE FROM promotions WHERE name = ? AND version = ?", *version[:2])
            for version in doomed:
                self.path(version.file).unlink(missing_ok=True)
                self._cache.drop(self.path(version.file))
        return doomed

    def _promotions(self, name: str) -> list[int]:
        return [
            row[0]
            for row in self._database.all("SELECT version FROM promotions WHERE name = ? ORDER BY position", name)
        ]
