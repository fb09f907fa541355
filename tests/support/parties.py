"""Organisations for tests and benchmarks: real service processes on localhost, set up through the command line."""

import contextlib
import dataclasses
import io
import json
import os
import signal
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from hedgerow import Client
from hedgerow.cli import app
from hedgerow.demo.terminal import free_ports
from hedgerow_common import checks
from hedgerow_common.runtime.runner import threads
from hedgerow_common.storage.home import Home
from hedgerow_common.tables.writer import write_table
from hedgerow_passive.app.assembly import Assembly
from hedgerow_passive.store.passive_store import PassiveStore

HEDGEROW = [sys.executable, "-m", "hedgerow"]


def eventually(condition, seconds=60, pause=0.05):
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, "the condition never held"
        time.sleep(pause)
    return result


def open_in(process, folder):
    """The files that a process has open in a folder, whether or not they have a name."""
    found = set()
    for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            found.add(descriptor.readlink())
    return {path for path in found if path.parent == folder}


class Party:
    def __init__(self, path):
        self.path, self.process, self.log_file = path, None, path.with_suffix(".log")

    @property
    def home(self):
        return Home.open(self.path)

    @property
    def name(self):
        return self.home.settings.name

    @property
    def address(self):
        return self.home.settings.listen

    def run(self, *arguments):
        """A command, in this process because that is quicker. Returns what it printed, and raises its error."""
        with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.redirect_stderr(io.StringIO()):
            self.exit_code = app([*map(str, arguments), "--home", str(self.path)], standalone_mode=False) or 0
        return printed.getvalue()

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def shell(self, *arguments, **options):
        """A command in a process of its own, as a user would run it."""
        command = [*HEDGEROW, *map(str, arguments), "--home", str(self.path)]
        return subprocess.run(command, capture_output=True, text=True, **options)

    def client(self):
        return Client(self.path)

    def configure(self, **settings):
        home = self.home
        Home(home.path, dataclasses.replace(home.settings, **settings)).save()

    def start(self, *arguments, wait=True, env=None, **options):
        with self.log_file.open("a") as log:
            command = [*HEDGEROW, "serve", "--home", str(self.path), *map(str, arguments)]
            self.process = subprocess.Popen(command, stderr=log, env={**os.environ, **(env or {})}, **options)
        if wait:
            self.wait()

    def wait(self):
        def ready():
            assert self.process.poll() is None, self.log_file.read_text()
            return checks.own_service(self.home, 0.5).ok

        eventually(ready, 240)

    def compute_tags(self):
        """In this process, before the service starts, which spares it a process of its own for them."""
        tags = Assembly(self.home, PassiveStore(self.home)).grant_tags
        while missing := tags.next_missing():
            tags.compute_missing(missing, threads(), lambda done: None)

    def wait_for_tags(self, seconds=120):
        eventually(lambda: all(row["tags"] in ("ready", None) for row in self.json("peer", "list")), seconds, 0.3)

    def stop(self, how=signal.SIGKILL):
        if self.process:
            self.process.send_signal(how)
            code, self.process = self.process.wait(), None
            return code
        return None

    @property
    def metrics(self):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.json("status")["metrics"]) as page:
            return page.read().decode()

    @property
    def log(self):
        return [json.loads(line) for line in self.log_file.read_text().splitlines()]


class World(contextlib.ExitStack):
    """Makes parties in a folder, and kills their services when it closes."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.parties = Path(folder), []
        self.folder.mkdir(parents=True, exist_ok=True)

    def adopt(self, path):
        party = Party(path)
        self.parties.append(party)
        self.callback(party.stop)
        return party

    def party(self, role, name, folder=None):
        party = self.adopt(self.folder / (folder or name))
        party.run("init", role, "--name", name, "--listen", f"127.0.0.1:{free_ports(1)[0]}")
        return party

    def file(self, name, table):
        """An Arrow table as CSV or Parquet, by its extension."""
        write_table(table, self.folder / name)
        return self.folder / name

    def partner(self, active, name, table, *options, data_set="customers", id_column="id", daily_ids=None):
        """A passive party that has granted `active` all of a table, which is an Arrow table or a file."""
        passive = self.party("passive", name)
        file = table if isinstance(table, Path) else self.file(f"{name}.parquet", table)
        passive.run("dataset", "add", data_set, file, "--id", id_column, "--columns", "all", *options)
        link(active, passive, "--dataset", data_set, *(["--daily-ids", daily_ids] if daily_ids else []))
        return passive

    def start(self, tags=True):
        stopped = [party for party in self.parties if not party.process]
        for party in stopped:
            party.start(wait=False)
        for party in stopped:
            party.wait()
            if tags and not party.home.is_active:
                party.wait_for_tags()


def link(active, passive, *grant):
    passive.run("peer", "add", active.home.public_certificate, *grant)
    active.run("peer", "add", passive.home.public_certificate, "--address", passive.address)
