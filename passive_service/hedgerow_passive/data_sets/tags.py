"""A snapshot's OPRF tags under one grant's key."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from hedgerow_common.psi import digests, oprf
from hedgerow_common.psi.digests import Digests
from hedgerow_common.runtime.runner import Runner
from hedgerow_common.storage.arrays import mapped
from hedgerow_common.storage.files import private_folder, replacing
from hedgerow_passive.data_sets.snapshots import Snapshot

_BLOCK = 65_536  # the work that a restart can lose
_TASK = 2_048
_VERSIONS_KEPT = 8


def tag_folder(snapshot: Snapshot, key_id: str) -> Path:
    return snapshot.folder / f"tags-{key_id}"


def tag_folders(snapshot_folder: Path) -> list[Path]:
    """Under every key."""
    return list(snapshot_folder.glob("tags-*"))


class TagChange(NamedTuple):
    """From an earlier version to a later one. It is kept as masks, so that no erased person's tag outlives them."""

    kept: NDArray[np.bool_]  # for each of the earlier version's sorted tags, whether it remains
    new: NDArray[np.bool_]  # for each of the later one's, whether it is new

    def then(self, later: "TagChange") -> "TagChange":
        """This change and the one that follows it, as one."""
        kept = self.kept.copy()
        kept[self.kept] = later.kept[~self.new]
        new = later.new.copy()
        new[~later.new] = self.new[later.kept]
        return TagChange(kept, new)


@dataclass(frozen=True)
class Tags:
    snapshot: Snapshot
    key_id: str
    key: bytes

    @property
    def version(self) -> str:
        return f"{self.key_id}-{self.snapshot.id}"

    @property
    def _folder(self) -> Path:
        return tag_folder(self.snapshot, self.key_id)

    @property
    def _by_row(self) -> Path:
        """Grows as tags are computed, in the order of the snapshot's rows."""
        return self._folder / "by-row"

    @cached_property
    def _sorted_file(self) -> Path:
        """Appears last. Every live prediction looks for it, and a path takes longer to build than to look up."""
        return self._folder / "sorted"

    @property
    def ready(self) -> bool:
        return self._sorted_file.exists()

    @property
    def computed(self) -> int:
        if not self._by_row.exists():
            return 0
        return self._by_row.stat().st_size // digests.DIGEST_BYTES

    @property
    def state(self) -> str:
        if self.ready:
            return "ready"
        return f"{self.computed / self.snapshot.rows:.0%} computed"

    def sorted(self) -> Digests:
        """(rows, 2), ascending. Only once they are ready."""
        return mapped(self._sorted_file, np.uint64).reshape(-1, 2)

    def change_since(self, version: str) -> TagChange | None:
        """None if that version is unknown or too old."""
        for path in self._changes():
            if path.suffixes[0] == f".{version}":
                return _read_change(path)
        return None

    def _changes(self) -> list[Path]:
        """Named AGE.VERSION.npz, so newest first."""
        return sorted(self._folder.glob("*.npz"))

    def compute(self, run: Runner, progress: Callable[[float], None], previous: "Tags | None" = None) -> None:
        """Carry on from where the last attempt stopped. Ids that `previous` has tagged cost no OPRF work."""
        private_folder(self._folder)
        # The service computes tags in the background, and a rollback may want the same ones.
        with FileLock(self._folder / "lock", mode=0o600):
            if not self.ready:
                self._compute(run, progress, previous)

    def _compute(self, run: Runner, progress: Callable[[float], None], previous: "Tags | None") -> None:
        ids = self.snapshot.digests
        known_ids = known_tags = ids[:0]
        if previous:
            known_tags = previous._finished()
            known_ids = previous.snapshot.digests[: len(known_tags)]
        self._by_row.touch(mode=0o600)
        with self._by_row.open("ab") as file:
            done = len(self._finished())
            file.truncate(done * digests.DIGEST_BYTES)
            for start in range(done, len(ids), _BLOCK):
                block = ids[start : start + _BLOCK]
                found = digests.find(known_ids, block)
                tags = np.empty_like(block)
                tags[found >= 0] = known_tags[found[found >= 0]]
                new = np.flatnonzero(found < 0)
                tasks = [new[first : first + _TASK] for first in range(0, len(new), _TASK)]
                results = run(oprf.tags, self.key, (block[rows] for rows in tasks))
                for rows, computed in zip(tasks, results, strict=True):
                    tags[rows] = computed
                    progress((start + int(rows[-1])) / len(ids))
                file.write(tags.data)
                file.flush()
                os.fsync(file.fileno())
        self._publish(previous)
        progress(1)

    def _finished(self) -> Digests:
        """The tags of the first rows, without a last block that a crash may have torn."""
        count = self.snapshot.rows
        if not self.ready:
            count = max(self.computed - 1, 0) // _BLOCK * _BLOCK
        if count == 0:
            return np.empty((0, 2), np.uint64)
        return np.asarray(np.memmap(self._by_row, np.uint64, "r", shape=(count, 2)))

    def _publish(self, previous: "Tags | None") -> None:
        by_row = mapped(self._by_row, np.uint64).reshape(-1, 2)
        ordered = by_row[digests.order(by_row)]
        if previous and previous.ready:
            self._record_changes(previous, ordered)
        with replacing(self._sorted_file) as file:
            file.write(ordered.data)

    def _record_changes(self, previous: "Tags", ordered: Digests) -> None:
        """Since the previous version, and since each that it has a change from."""
        before = previous.sorted()
        found = digests.find(before, ordered)
        kept = np.zeros(len(before), np.bool_)
        kept[found[found >= 0]] = True
        latest = TagChange(kept, new=found < 0)
        _write_change(self._folder / f"0.{previous.version}.npz", latest)
        for age, path in enumerate(previous._changes()[: _VERSIONS_KEPT - 1], 1):
            _write_change(self._folder / f"{age}{path.suffixes[0]}.npz", _read_change(path).then(latest))


def _read_change(path: Path) -> TagChange:
    with np.load(path) as stored:
        return TagChange(stored["kept"], stored["new"])


def _write_change(path: Path, change: TagChange) -> None:
    with replacing(path) as file:
        np.savez_compressed(file, kept=change.kept, new=change.new)
