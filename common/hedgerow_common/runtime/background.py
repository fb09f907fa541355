"""A child process for heavy work. It gives way to the service's requests, and never outlives the service."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection, wait

from hedgerow_common.runtime.runner import limit_threads
from hedgerow_common.storage.home import Home

Work = Callable[[Home, Connection], int]


class Background:
    def __init__(self, work: Work, home: Home, niceness: int = 5) -> None:
        context = multiprocessing.get_context("spawn")  # gRPC does not survive a fork
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_main, args=(work, home, theirs, niceness), daemon=True)
        self._process.start()
        theirs.close()

    @property
    def exit_code(self) -> int | None:
        return self._process.exitcode

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def _main(work: Work, home: Home, pipe: Connection, niceness: int) -> None:
    # Signals to the whole process group are for the service, which decides when this process ends.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    os.nice(niceness)
    limit_threads(home.settings.threads)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    sys.exit(work(home, pipe))


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)
