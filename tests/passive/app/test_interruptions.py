"""Commands that are killed, or have to wait."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pyarrow as pa
import pytest
from filelock import FileLock

from hedgerow_common.errors import InputError
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.tables.values.ids import digest_id
from hedgerow_passive.store.passive_store import PassiveStore
from tests.support.parties import HEDGEROW, World, eventually
from tests.support.tables import generate

TABLE = generate(400).shop


PERSON = TABLE["id"][0].as_py()


@pytest.fixture
def world(tmp_path):
    with World(tmp_path) as made:
        yield made


@pytest.fixture
def shop(world):
    return world.partner(world.party("active", "bank"), "shop", TABLE)


def killed_at(function, party, *arguments):
    """Runs a command that is killed as it first calls the function."""
    script = (
        f"import os, {function.rpartition('.')[0]}; from hedgerow.cli import main\n"
        f"{function} = lambda *_, **__: os.kill(os.getpid(), 9)\nmain()"
    )
    assert subprocess.run([sys.executable, "-c", script, *map(str, arguments), "--home", party.path]).returncode == -9


def files_with(party, person):
    wanted = digest_id(person, IdRule.EXACT)
    return [path for path in party.path.glob("state/snapshots/*/*") if path.is_file() and wanted in path.read_bytes()]


def faults(party):
    return [check["finding"] for check in party.json("doctor") if check["subject"] == "snapshots"]


def test_an_erasure_that_is_killed_after_its_commit_is_finished_by_the_service(shop):
    killed_at("shutil.rmtree", shop, "dataset", "forget", "customers", PERSON)
    assert files_with(shop, PERSON)
    assert "people who were erased" in faults(shop)[0]
    shop.start()
    assert (files_with(shop, PERSON), faults(shop)) == ([], [])

    other = TABLE["id"][1].as_py()
    killed_at("shutil.rmtree", shop, "dataset", "forget", "customers", other)
    assert eventually(lambda: not list(shop.path.glob("state/snapshots/swept-*")), 15)
    assert not files_with(shop, other)


def test_a_killed_load_is_undone_by_the_next_command(world, shop):
    before = set(shop.path.glob("state/snapshots/*"))
    killed_at(
        "hedgerow_passive.access.grant_tags.runner_for",
        shop,
        "dataset",
        "update",
        "customers",
        world.folder / "shop.parquet",
    )
    assert set(shop.path.glob("state/snapshots/*")) > before
    shop.run("dataset", "forget", "customers", "stranger")
    assert set(shop.path.glob("state/snapshots/*")) == before


def test_forgetting_everywhere_and_finding_nobody(world, shop):
    file = world.file("other.parquet", TABLE[:100].rename_columns({"id": "phone"}))
    shop.run("dataset", "add", "other", file, "--id", "phone", "--columns", "all")
    assert shop.json("dataset", "forget", "--all", PERSON, TABLE["id"][200].as_py()) == {
        "held": 3,
        "data_sets": {"customers": {"held": 2, "blocked": 2}, "other": {"held": 1, "blocked": 2}},
    }
    assert (shop.exit_code, files_with(shop, PERSON)) == (0, [])
    assert "Nobody was found" in shop.run("dataset", "forget", "customers", PERSON)
    assert shop.exit_code == 3

    requests = world.file("requests.csv", TABLE[1:3].select(["id"]))
    with pytest.raises(InputError, match="no column 'phone'"):
        shop.run("dataset", "forget", "--all", "--file", requests)
    assert shop.json("dataset", "forget", "--all", "--file", requests, "--column", "id")["held"] == 4


def test_a_large_erasure_writes_few_rows_while_requests_wait(world, shop):
    ids = pa.table({"id": [f"p{number}" for number in range(100_000)], "x": [1] * 100_000})
    shop.run("dataset", "forget", "customers", "--file", file := world.file("many.parquet", ids))
    shop.run("dataset", "forget", "customers", "--file", file)
    entries = PassiveStore(shop.home).blocked.entries("customers", IdRule.EXACT)
    assert (len(entries), sum(map(len, entries))) == (2, 1_600_000)


@pytest.mark.parametrize("held", ["data set", "database"])
def test_a_command_says_what_it_waits_for(shop, held):
    lock = FileLock(shop.path / "state/data-sets.lock")
    with closing(sqlite3.connect(shop.path / "state/state.db", isolation_level=None)) as database:
        lock.acquire() if held == "data set" else database.execute("BEGIN IMMEDIATE")
        command = [*HEDGEROW, "dataset", "forget", "customers", PERSON, "--home", shop.path]
        waiting = subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        said = waiting.stderr.readline()
    lock.release()
    assert said.startswith("Waiting for another") and held in said
    assert waiting.communicate()[0].startswith("Erased 1 people")
