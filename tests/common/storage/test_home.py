import sqlite3
from contextlib import closing

import pytest

from hedgerow_common.errors import InputError, StorageError
from tests.support.parties import World


@pytest.fixture
def shop(tmp_path):
    return World(tmp_path).party("passive", "shop")


def edit(party, old, new):
    file = party.path / "hedgerow.toml"
    file.write_text(file.read_text().replace(old, new))


def test_a_newer_home_or_database_is_refused(shop):
    shop.run("usage")
    with closing(sqlite3.connect(shop.path / "state/state.db")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (2,)
        database.execute("PRAGMA user_version=3")
    with pytest.raises(StorageError, match=r"state\.db has format 3; upgrade"):
        shop.run("usage")
    edit(shop, "format = 1", "format = 2\nnew_setting = 1")
    with pytest.raises(StorageError, match="home has format 2; upgrade"):
        shop.run("usage")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("threads = 0", "thread = 2", "thread"),
        ("threads = 0", 'threads = "2"', "threads"),
        ("threads = 0", "threads = -1", "threads"),
        ('"127.0.0.1:0"', "9100", "metrics"),
        ('"127.0.0.1:0"', '"9100"', "HOST:PORT"),
        ('"passive"', '"host"', "host"),
        ("hostnames = []", "hostnames = [", "hedgerow.toml"),
    ],
)
def test_a_mistyped_setting_is_named(shop, old, new, message):
    edit(shop, old, new)
    with pytest.raises(InputError, match=message):
        shop.run("usage")


def test_settings_and_certificates_survive_a_windows_editor(shop, tmp_path):
    bank = World(tmp_path).party("active", "bank")
    for file in (shop.path / "hedgerow.toml", bank.home.public_certificate):
        file.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert shop.run("peer", "add", bank.home.public_certificate).startswith("Pinned bank.")
