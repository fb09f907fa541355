import json
import sqlite3
import tracemalloc
from contextlib import closing, redirect_stdout

from hedgerow.cli import app
from tests.support.parties import World


def test_the_audit_is_printed_in_bounded_memory(tmp_path):
    shop, count = World(tmp_path).party("passive", "shop"), 30_000
    shop.run("usage")  # which makes the database
    with closing(sqlite3.connect(shop.path / "state/state.db", isolation_level=None)) as database:
        database.execute(
            """WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
               INSERT INTO audit SELECT n, '2027-01-01T00:00:00Z', 'bank', 'Evaluate', '', 'customers', '',
               '["a", "b"]', n, 0, 0, 'OK', 1, NULL, 0 FROM numbers""",
            [count],
        )
    assert [record["ids_tested"] for record in shop.json("audit", "--last", 2)] == [count - 1, count]
    with (tmp_path / "audit.json").open("w") as file, redirect_stdout(file):
        tracemalloc.start()
        app(["audit", "--since", "2027-01-01", "--json", "--home", str(shop.path)], standalone_mode=False)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    printed = json.loads((tmp_path / "audit.json").read_text())
    assert [record["ids_tested"] for record in printed] == list(range(1, count + 1))
    assert peak < 15 << 20
