# mypy: disable-error-code="import-untyped"
"""Peak resident memory of whole process trees, sampled from outside."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import Self

import psutil

_SAMPLE_SECONDS = 0.025
_SAMPLES_A_SEARCH = 20  # finding children reads every process's entry, which is too slow for each sample


class Peaks:
    """For each named group of process ids, the most that they and their descendants held at once."""

    def __init__(self, **groups: Sequence[int]) -> None:
        self.bytes = dict.fromkeys(groups, 0)
        self._groups, self._done = groups, threading.Event()
        self._thread = threading.Thread(target=self._sample, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _sample(self) -> None:
        for sample in count():
            if sample % _SAMPLES_A_SEARCH == 0:
                trees = {name: _with_descendants(ids) for name, ids in self._groups.items()}
            for name, processes in trees.items():
                self.bytes[name] = max(self.bytes[name], sum(map(_resident, processes)))
            if self._done.wait(_SAMPLE_SECONDS):
                return


def _with_descendants(ids: Sequence[int]) -> list[psutil.Process]:
    processes = []
    for process_id in ids:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(process_id)
            processes += [process, *process.children(recursive=True)]
    return processes


def _resident(process: psutil.Process) -> int:
    try:
        return int(process.memory_info().rss)
    except psutil.NoSuchProcess:
        return 0
