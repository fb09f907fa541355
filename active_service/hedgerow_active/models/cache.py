"""The models that are held in memory."""

import threading
import time
from collections import OrderedDict
from collections.abc import Container
from concurrent.futures import Future
from pathlib import Path

from hedgerow_active.models import model
from hedgerow_active.models.model import Model


class ModelCache:
    """Each file is loaded once, however many ask at the same time. Past `most_bytes`, the longest unused go."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self._lock = threading.Lock()
        self._models: OrderedDict[Path, Future[Model]] = OrderedDict()
        self._bytes: dict[Path, int] = {}  # of those that are loaded
        self._used: dict[Path, float] = {}

    def get(self, path: Path, name: str) -> Model:
        with self._lock:
            is_first = path not in self._models
            if is_first:
                self._models[path] = Future()
            self._models.move_to_end(path)
            self._used[path] = time.monotonic()
            loading = self._models[path]
        if is_first:
            try:
                loaded = model.load(path, name)
                self._make_room(path, path.stat().st_size)
                loading.set_result(loaded)
            except Exception as error:
                self.drop(path)
                loading.set_exception(error)
        return loading.result()

    def drop(self, path: Path) -> None:
        with self._lock:
            self._drop(path)

    def drop_unused(self, seconds: float, kept: Container[Path]) -> None:
        with self._lock:
            for path in list(self._bytes):
                if path not in kept and time.monotonic() - self._used[path] > seconds:
                    self._drop(path)

    def _drop(self, path: Path) -> None:
        for record in (self._models, self._bytes, self._used):
            record.pop(path, None)

    def _make_room(self, path: Path, size: int) -> None:
        """The newcomer stays, even if it alone is past the limit."""
        with self._lock:
            if path in self._models:
                self._bytes[path] = size
            for other in [one for one in self._models if one in self._bytes and one != path]:
                if sum(self._bytes.values()) <= self.most_bytes:
                    break
                self._drop(other)
