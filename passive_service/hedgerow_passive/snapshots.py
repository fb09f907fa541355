"""A snapshot's files: its ids' digests in order, and its buckets. No raw id or value is stored."""

import json
import shutil
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.arrays import mapped
from hedgerow_common.digests import Digests
from hedgerow_common.errors import StaleError
from hedgerow_common.files import private_folder, replacing, sync_folder, write_file
from hedgerow_passive.state import State


@dataclass(frozen=True)
class Snapshot:
    id: str
    rows: int
    as_of: str | None
    loaded: str
    folder: Path

    @cached_property
    def digests(self) -> Digests:
        return self._mapped("digests", np.uint64).reshape(-1, 2)

    @cached_property
    def buckets(self) -> NDArray[np.uint8]:
        """(columns, rows), with any noise already applied."""
        return self._mapped("buckets", np.uint8).reshape(-1, self.rows)

    @property
    def exact(self) -> list[bool]:
        """For each column, whether no bucket holds two different values."""
        return list(json.loads((self.folder / "exact.json").read_text()))

    @property
    def summary(self) -> dict[str, object]:
        return {"snapshot": self.id, "rows": self.rows, "as_of": self.as_of, "loaded": self.loaded}

    def _mapped(self, name: str, dtype: type) -> NDArray[Any]:
        try:
            return mapped(self.folder / name, dtype)
        except FileNotFoundError:
            raise StaleError("The snapshot has been replaced.") from None

    def store(self, state: State, data_set: str) -> None:
        values = (self.id, data_set, self.rows, self.as_of, self.loaded)
        state.database.run("INSERT INTO snapshots VALUES (?, ?, ?, ?, ?)", *values)


def write(
    state: State, ids: Digests, columns: Iterable[tuple[NDArray[np.uint8], bool]], as_of: str | None, loaded: str
) -> Snapshot:
    """Write each column's buckets and exactness as they come. Nothing is served until the snapshot is stored."""
    name = uuid.uuid4().hex[:16]
    folder = private_folder(state.snapshot_folder / name)
    with replacing(folder / "digests") as file:
        file.write(ids.data)
    exact = []
    with replacing(folder / "buckets") as file:
        for buckets, is_exact in columns:
            file.write(buckets.data)
            exact.append(is_exact)
    write_file(folder / "exact.json", json.dumps(exact).encode())
    sync_folder(state.snapshot_folder)
    return Snapshot(name, len(ids), as_of, loaded, folder)


def of(state: State, data_set: str) -> list[Snapshot]:
    """Oldest first; an undated snapshot is always the newest."""
    rows = state.database.all(
        "SELECT id, rows, as_of, loaded FROM snapshots WHERE data_set = ? ORDER BY as_of NULLS LAST", data_set
    )
    return [Snapshot(name, count, as_of, loaded, state.snapshot_folder / name) for name, count, as_of, loaded in rows]


def sweep(state: State) -> None:
    """Delete the files of replaced snapshots, unfinished loads and retired keys. Needs `state.changing`."""
    stored = {row[0] for row in state.database.all("SELECT id FROM snapshots")}
    keys = state.database.all("SELECT snapshot, key_id FROM grants JOIN data_sets ON name = data_set")
    wanted = {tuple(row) for row in keys}
    for folder in list(state.snapshot_folder.iterdir()):
        unwanted = [tags for tags in folder.glob("tags-*") if (folder.name, tags.name[5:]) not in wanted]
        for path in unwanted if folder.name in stored else [folder]:
            # Renamed first, so that tags still being computed cannot add a file while it is emptied.
            shutil.rmtree(path.rename(state.snapshot_folder / f"swept-{uuid.uuid4().hex}"))
