"""The durable record of every request, and of whose buckets left."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from hedgerow_common.psi import digests
from hedgerow_common.psi.digests import Digests
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.tables.values.ids import digest_id
from hedgerow_passive.store.state import State

_DIGESTS_A_BLOB = 65_536
_FREE_RECORDS_A_MINUTE = 120
_RECORDS_A_PAGE = 5_000


@dataclass
class Record:
    time: str
    peer: str
    rpc: str
    request_id: str = ""
    data_set: str = ""
    snapshot: str = ""
    columns: str = "[]"  # a JSON list of names
    ids_tested: int = 0
    rows_named: int = 0
    rows_served: int = 0
    outcome: str = "OK"
    requests: int = 1  # with the further questions about a list of rows, or the repeats that were folded in

    def as_dict(self) -> dict[str, Any]:
        return {**vars(self), "columns": json.loads(self.columns)}


def write(state: State, record: Record) -> int:
    """Requests that cost no quota could fill the disk, so a flood of them is counted in one record for each kind."""
    folded = None
    if not record.ids_tested and not record.rows_named:
        written = _written_in(minute := record.time[:16])
        written[record.peer] += 1
        if written[record.peer] > _FREE_RECORDS_A_MINUTE:
            folded = " ".join([minute, record.peer, record.rpc, record.data_set, record.outcome])
    statement = """INSERT INTO audit VALUES (NULL, ?,?,?,?,?,?,?,?,?,?,?,?, ?)
                   ON CONFLICT (folded) WHERE folded NOT NULL DO UPDATE SET requests = requests + 1 RETURNING id"""
    return int(state.database.all(statement, *vars(record).values(), folded)[0][0])


@lru_cache(maxsize=2)
def _written_in(minute: str) -> Counter[str]:
    return Counter()


def count_question(state: State, record: int) -> None:
    state.database.run("UPDATE audit SET requests = requests + 1 WHERE id = ?", record)


def write_disclosure(state: State, record: int, id_rule: IdRule, people: Digests) -> None:
    for start in range(0, len(people), _DIGESTS_A_BLOB):
        keyed = digests.keyed(state.record_key, people[start : start + _DIGESTS_A_BLOB])
        state.database.run("INSERT INTO disclosures VALUES (?, ?, ?)", record, id_rule, keyed.tobytes())


def set_outcome(state: State, record: int, outcome: str) -> None:
    state.database.run("UPDATE audit SET outcome = ? WHERE id = ?", outcome, record)


def records(state: State, person: str | None, peer: str | None, since: str, last: int | None) -> Iterator[list[Record]]:
    """In pages, oldest first. With `person`, only the requests that disclosed that id's buckets."""
    condition = "time >= ? AND peer = coalesce(?, peer)"
    values: list[object] = [since, peer]
    if person is not None:
        condition += " AND id IN (SELECT value FROM json_each(?))"
        values.append(json.dumps(_disclosing(state, person)))
    newest = f"SELECT id FROM audit WHERE {condition} ORDER BY id DESC LIMIT ?"
    first, end = state.database.all(f"SELECT min(id), max(id) FROM ({newest})", *values, last or -1)[0]
    page = f"SELECT * FROM audit WHERE id BETWEEN ? AND ? AND {condition} ORDER BY id LIMIT {_RECORDS_A_PAGE}"
    while rows := state.database.all(page, first, end, *values):
        yield [Record(*row[1:-1]) for row in rows]
        first = rows[-1]["id"] + 1


def _disclosing(state: State, person: str) -> list[int]:
    """The numbers of the records."""
    query = "SELECT record FROM disclosures WHERE 0"
    values: list[object] = []
    for rule in IdRule:
        if digest := digest_id(person, rule):
            query += " OR (id_rule = ? AND instr(keyed_digests, ?))"
            values += [rule, digests.keyed(state.record_key, digests.from_bytes(digest)).tobytes()]
    return [row[0] for row in state.database.all(query, *values)]
