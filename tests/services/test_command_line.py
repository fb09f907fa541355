"""The commands as a user runs them, each in a process of its own."""

import csv
import json
import os
import pty
import re
import signal
import subprocess
import sys

import psutil
import pyarrow.parquet as pq
import pytest

from tests.support.market import fresh_name
from tests.support.parties import HEDGEROW, eventually
from tests.support.tables import replaced


@pytest.fixture
def interruptible():
    """A process started from a background job would otherwise inherit that Ctrl-C is ignored.

    `preexec_fn` would do that with a fork, which gRPC's threads do not always survive.
    """
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def train_arguments(market, name, *options):
    return [
        "train",
        market.file(market.loans, "csv"),
        "--id",
        "id",
        "--label",
        "bad",
        "--with",
        "shop/customers",
        "--name",
        name,
        *options,
    ]


def test_train_and_predict(market, tmp_path):
    name = fresh_name()
    trained = market.bank.shell(*train_arguments(market, name, "--trees", 5, "--json"))
    result = json.loads(trained.stdout)
    assert (result["model"], result["rows"], result["settings"]["positive"]) == (f"{name}@1", len(market.loans), "yes")
    assert result["matched"] > 0
    assert {"auc", "ks"} <= set(result["metrics"])
    assert 0 < result["partners"][0]["value"]["low"] < result["partners"][0]["value"]["gain"]
    assert {"align", "exchange", "grow"} <= set(result["seconds"])
    assert "income  number" in trained.stderr

    ids = ["=1+1", "+8613800000001", "00123", *market.loans["id"].to_pylist()[3:]]
    file = market.file(replaced(market.loans, id=ids))
    header, *rows = csv.reader(market.bank.shell("predict", name, file).stdout.splitlines())
    assert header == ["id", "prediction", "score", "status", "model", "new_values", "partners", "fallback_reason"]
    assert [row[0] for row in rows] == ["'=1+1", *ids[1:]]
    assert rows[1][3:] == ["partial", f"{name}@1", "", "", ""]
    market.bank.run("predict", name, file, "--output", tmp_path / "scores.parquet")
    assert pq.read_table(tmp_path / "scores.parquet")["score"].to_pylist() == [
        float(row[2]) if row[2] else None for row in rows
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "absent", "x.csv"], "There is no model 'absent'"),
        (["dataset", "list"], "This is for the passive party"),
        (["peer", "add", "absent.pem"], "No such file or directory: absent.pem"),
        (["train", "absent.csv", "--id", "i", "--label", "l", "--with", "shop/customers", "--name", "n"], "absent.csv"),
    ],
)
def test_a_failure_is_a_message_without_a_traceback(market, arguments, message):
    failed = market.bank.shell(*arguments)
    assert (failed.returncode, failed.stdout, failed.stderr.count("\n")) == (1, "", 1)
    assert failed.stderr.startswith("Error: ")
    assert message in failed.stderr


def test_the_home_can_come_from_the_environment(market):
    environment = {**os.environ, "HEDGEROW_HOME": str(market.shop.path)}
    assert json.loads(subprocess.check_output([*HEDGEROW, "status", "--json"], env=environment))["name"] == "shop"


@pytest.mark.parametrize(
    ("arguments", "allowed"), [(["--help"], set()), (["status"], {"grpc"}), (["model", "list"], {"grpc"})]
)
def test_light_commands_import_nothing_heavy(market, arguments, allowed):
    command = [sys.executable, "-X", "importtime", "-m", "hedgerow", *arguments]
    ran = subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, "HEDGEROW_HOME": str(market.bank.path)}, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert imported & {"grpc", "numpy", "numba", "pyarrow", "duckdb", "sklearn", "pandas"} == allowed


def test_a_terminal_shows_the_time_remaining_and_ctrl_c_cancels_the_job(market, interruptible):
    ours, theirs = pty.openpty()
    arguments = train_arguments(market, fresh_name(), "--trees", 10_000, "--home", market.bank.path)
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "120", "NO_COLOR": "1"}
    with subprocess.Popen([*HEDGEROW, *map(str, arguments)], stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        while not re.search(rb"Growing trees .*\d+%.* elapsed, \D*\d:\d\d:\d\d.* left", shown):
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
    os.close(ours)
    assert process.returncode == 130
    assert market.bank.json("job", "list")[0]["state"] == "cancelled"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_demo_stops_everything_it_started(tmp_path, interruptible, how):
    with subprocess.Popen(
        [*HEDGEROW, "demo"],
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, "TMPDIR": str(tmp_path)},
    ) as demo:
        next(line for line in demo.stdout if line.startswith("bank is ready"))
        started = psutil.Process(demo.pid).children(recursive=True)
        demo.send_signal(how)
        demo.stdout.read()
    assert demo.returncode == 130
    assert len(started) >= 3
    assert eventually(lambda: all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in started), 10)
    assert not list(tmp_path.glob("hedgerow-demo-*"))
