import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from hedgerow_common.errors import DatabaseError
from hedgerow_common.runtime.telemetry import explain
from hedgerow_passive.store.passive_store import PassiveStore
from hedgerow_passive.store.tables import quotas
from tests.support.parties import World


def test_nobody_can_write_during_a_checkpoint(tmp_path, monkeypatch):
    def watched():
        connection = connect()
        connection.set_trace_callback(lambda _: outcomes.append(can_write()))
        return connection

    def can_write():
        with closing(sqlite3.connect(shop.path / "state/state.db", timeout=0)) as other:
            try:
                return bool(other.execute("BEGIN IMMEDIATE"))
            except sqlite3.OperationalError:
                return False

    shop, outcomes = World(tmp_path).party("passive", "shop"), []
    database = PassiveStore(shop.home).database
    database.run(sa.insert(quotas).values(("a name to look for", 1, 1)))
    connect = database._connect
    monkeypatch.setattr(database, "_connect", watched)
    database.checkpoint()
    assert (outcomes, can_write()) == ([False], True)
    assert b"a name to look for" in (shop.path / "state/state.db").read_bytes()
    assert database.column(sa.text("PRAGMA wal_autocheckpoint")) == [0]


def test_ctrl_c_in_a_statement_rolls_back_and_leaves_the_database_usable(tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    database = PassiveStore(World(tmp_path).party("passive", "shop").home).database
    with pytest.raises(KeyboardInterrupt), database.transaction():
        database.run(sa.insert(quotas).values(("bank", 1, 1)))
        sa.event.listen(database._connection.engine, "do_execute", interrupt, once=True)
        database.all(sa.select(quotas))
    assert database.all(sa.select(quotas)) == []


def test_a_refused_statement_is_logged_by_its_kind_without_its_values(tmp_path, capfd):
    database = PassiveStore(World(tmp_path).party("passive", "shop").home).database
    with pytest.raises(DatabaseError) as refused:
        database.run(sa.insert(quotas).values([("a secret", 1, 1)] * 2))
    explain(refused.value)
    logged = capfd.readouterr().err
    assert "SQLITE_CONSTRAINT" in logged and "secret" not in logged
