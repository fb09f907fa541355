"""The totals that a partner score gave in training, kept for a week so that training again need not ask for them.

A file is for one score, by its name, and one snapshot. An update or erasure makes a new snapshot, so none is stale.
"""

import hashlib
import time
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow_common.psi.digests import Digests
from hedgerow_common.storage.files import replacing

FORMAT = 1  # part of a file's name, so that one of another format is not found, and its people are asked about again
KEPT_SECONDS = 7 * 24 * 3600


class Kept(NamedTuple):
    people: Digests  # ascending
    totals: NDArray[np.uint16]  # (people, scores)


class KeptTotals:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, score: str, snapshot: str) -> Kept | None:
        """None if there are none, or their file is damaged."""
        try:
            with np.load(self._path(score, snapshot), allow_pickle=False) as arrays:
                return Kept(arrays["people"], arrays["totals"])
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return None

    def put(self, score: str, snapshot: str, kept: Kept) -> None:
        with replacing(self._path(score, snapshot)) as file:
            np.savez(file, people=kept.people, totals=kept.totals)

    def sweep(self) -> None:
        for path in self._folder.glob("*.npz"):
            if time.time() - path.stat().st_mtime > KEPT_SECONDS:
                path.unlink()

    def _path(self, score: str, snapshot: str) -> Path:
        return self._folder / f"{hashlib.sha256(f'{score} {snapshot}'.encode()).hexdigest()[:32]}.{FORMAT}.npz"
