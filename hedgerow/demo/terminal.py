"""Runs real `hedgerow` commands in a folder, showing each as a user would type it."""

import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from hedgerow_common.errors import HedgerowError

_HEDGEROW = [sys.executable, "-P", "-m", "hedgerow"]
_STOP_SECONDS = 5


class Terminal:
    """Whatever it starts is stopped when `cleanup` closes."""

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self.folder = folder
        self._cleanup = cleanup

    def run(self, command: str) -> None:
        print(f"\n$ hedgerow {command}", flush=True)
        process = subprocess.Popen([*_HEDGEROW, *shlex.split(command)], cwd=self.folder)
        self._cleanup.callback(_stop, process)
        if process.wait():
            logs = "".join(log.read_text()[-1000:] for log in self.folder.glob("*.log"))
            raise HedgerowError(f"The demo stopped, because that command failed. The services' logs end:\n{logs}")

    def serve(self, home: str) -> None:
        print(f"\n$ hedgerow serve --home {home} 2> {home}.log &", flush=True)
        with (self.folder / f"{home}.log").open("w") as log:
            process = subprocess.Popen([*_HEDGEROW, "serve", "--home", home], cwd=self.folder, stderr=log)
        self._cleanup.callback(_stop, process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    try:
        process.terminate()
        process.wait(_STOP_SECONDS)
    except (subprocess.TimeoutExpired, KeyboardInterrupt):
        process.kill()
        process.wait()


def free_ports(count: int) -> list[int]:
    with ExitStack() as sockets:
        return [sockets.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
