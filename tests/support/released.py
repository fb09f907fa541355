"""The released Hedgerow, taken from this repository's history and run with this environment's libraries."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.support.parties import HEDGEROW, Party

FORMAT_1 = "a34ddea"
PACKAGES = ["hedgerow", "common", "active_service", "passive_service"]


def unpack(commit, folder):
    """Gives the environment in which Python imports that commit's code."""
    if not (folder / "hedgerow").exists():
        archive = subprocess.run(
            ["git", "archive", commit, *PACKAGES], cwd=Path(__file__).parents[2], capture_output=True
        )
        if archive.returncode and not os.environ.get("CI"):
            pytest.skip(f"needs a clone that has commit {commit}")
        archive.check_returncode()
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
    paths = [folder, *(folder / name for name in PACKAGES[1:])]
    return {"PYTHONPATH": os.pathsep.join(map(str, paths)), "PYTHONSAFEPATH": "1"}


class ReleasedParty(Party):
    """Its commands and its service are the release's."""

    def __init__(self, path, environment):
        super().__init__(path)
        self.environment = environment

    def run(self, *arguments):
        command = [*HEDGEROW, *map(str, arguments), "--home", str(self.path)]
        ran = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **self.environment})
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    def start(self, *arguments, **options):
        super().start(*arguments, env=self.environment, **options)
