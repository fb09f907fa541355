"""The peers' own environments: making them, and running a program in one."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.speed.memory import Peaks
from benchmarks.speed.peers import messages
from benchmarks.speed.peers.messages import Answer, Request
from benchmarks.speed.report import Accuracy, Figure
from hedgerow_common.errors import InputError
from hedgerow_common.runtime.runner import cores

ROOT = Path(__file__).parents[2]
NOT_INSTALLED = "not installed; use --install"
_FOLDER = ROOT / "benchmarks" / ".peers"
_LONGEST_SECONDS = 1_200


class NotRunError(Exception):
    """Why a peer has no figure."""


@dataclass(frozen=True)
class Outcome:
    answer: Answer
    until_ready: float  # seconds from starting the program to having read its table
    peak: int

    def figure(self, name: str, seconds: float, accuracy: Accuracy | None = None, note: str = "") -> Figure:
        name, peaks = f"{name} {self.answer.version}", {"peer": self.peak}
        return Figure(name, seconds, accuracy=accuracy, sent=self.answer.sent, peaks=peaks, note=note)


@dataclass(frozen=True)
class Environment:
    """`program` is a module of `peers`, and `listens` says that it opens ports."""

    program: str
    python: str
    packages: tuple[str, ...]
    listens: bool = True

    @property
    def _path(self) -> Path:
        return _FOLDER / self.program

    @property
    def is_installed(self) -> bool:
        note = self._path / "installed"
        return note.exists() and tuple(note.read_text().split()) == self.packages

    def install(self) -> None:
        if self.is_installed:
            return
        setting = f"BENCH_PYTHON_{self.python.replace('.', '_')}"
        python = shutil.which(os.environ.get(setting, f"python{self.python}"))
        if not python or subprocess.run([python, "-m", "venv", self._path]).returncode:
            raise InputError(f"{self.program} needs Python {self.python}. Put it on PATH, or name it in {setting}.")
        if subprocess.run([self._path / "bin/python", "-m", "pip", "install", "--quiet", *self.packages]).returncode:
            raise InputError(f"pip could not install {self.program}. Its own message is above.")
        (self._path / "installed").write_text(" ".join(self.packages))

    def run(self, request: Request) -> Outcome:
        if not self.is_installed:
            raise NotRunError(NOT_INSTALLED)
        isolation = _loopback_only() if self.listens else []
        command = [*isolation, str(self._path / "bin/python"), "-m", f"benchmarks.speed.peers.{self.program}"]
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
            messages.write(replace(request, threads=cores()), Path(folder, messages.REQUEST))
            environment = {**os.environ, "PYTHONPATH": str(ROOT), "TMPDIR": folder}
            started = time.time()
            process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log, process_group=0)
            try:
                with Peaks(peer=[process.pid]) as peaks, suppress(subprocess.TimeoutExpired):
                    process.wait(_LONGEST_SECONDS)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            if process.wait():
                log.seek(0)
                raise RuntimeError(f"{self.program} ended with {process.returncode}:\n{log.read()[-4_000:]}")
            answer = Answer(**json.loads(Path(folder, messages.ANSWER).read_text()))
        return Outcome(answer, answer.ready - started, peaks.bytes["peer"])


def _loopback_only() -> list[str]:
    """What to put before a command to run it in a network namespace of its own."""
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    prefix = [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        raise NotRunError("it needs a network namespace, from `unshare` and `ip`")
    return prefix


_ONEDAL = ("scikit-learn-intelex", "packaging")  # it imports the second without requiring it
POOLED = Environment("pooled", "3.12", (*_ONEDAL, "scikit-learn", "xgboost-cpu", "lightgbm", "ydf", "pyarrow"), False)
XGBOOST_VERTICAL = Environment("xgboost_vertical", "3.12", ("xgboost==3.3.0", "pyarrow"))  # 3.4 has no vertical mode
SECURE_BOOST = Environment("secure_boost", "3.10", ("secretflow-lite==1.13.0b0",))
RR22 = Environment("rr22", "3.10", ("spu==0.9.5", "numpy<2"))
ALL = (POOLED, XGBOOST_VERTICAL, SECURE_BOOST, RR22)
