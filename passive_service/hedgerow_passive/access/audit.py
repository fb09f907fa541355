"""The durable record of every request, and of whose buckets or scores left."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from hedgerow_common.psi import digests
from hedgerow_common.psi.digests import Digests
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.tables.values.ids import digest_id
from hedgerow_passive.data_sets.cut_table import CutTables
from hedgerow_passive.store.audit_table import AuditTable, Record
from hedgerow_passive.store.keys import Keys

_DIGESTS_A_BLOB = 65_536
_FREE_RECORDS_A_MINUTE = 120


class AuditLog:
    def __init__(self, table: AuditTable, cut_tables: CutTables, keys: Keys) -> None:
        self._table = table
        self._cut_tables = cut_tables
        self._key = keys.for_records()
        self._cached_names = lru_cache(maxsize=64)(self._names)
        # For each of the last two minutes, how many records that cost no quota each peer has caused.
        self._free_records_in: Callable[[str], Counter[str]] = lru_cache(maxsize=2)(lambda minute: Counter())

    def write(self, record: Record) -> int:
        """Gives the record's number."""
        return self._table.add(record, self._fold(record))

    def write_disclosure(self, number: int, id_rule: IdRule, people: Digests) -> None:
        """Note whose buckets a record's request is given."""
        for start in range(0, len(people), _DIGESTS_A_BLOB):
            keyed = digests.keyed(self._key, people[start : start + _DIGESTS_A_BLOB])
            self._table.add_disclosure(number, id_rule, keyed.tobytes())

    def count_question(self, number: int) -> None:
        """A further question about the rows that a record's request listed."""
        self._table.count_request(number)

    def set_outcome(self, number: int, outcome: str) -> None:
        self._table.set_outcome(number, outcome)

    def column_names(self, cut_table: str, columns: Sequence[int]) -> str:
        """In the form that a record keeps them in."""
        return self._cached_names(cut_table, tuple(columns))

    def pages(self, person: str | None, peer: str | None, since: str, last: int | None) -> Iterator[list[Record]]:
        """Oldest first. With `person`, only the requests that disclosed that id's buckets."""
        numbers = None
        if person is not None:
            numbers = self._table.disclosing(self._keyed_digests(person))
        return self._table.pages(numbers, peer, since, last)

    def _fold(self, record: Record) -> str | None:
        """Requests that cost no quota could fill the disk, so a flood of them is counted in one record of each kind."""
        if not record.is_free:
            return None
        minute = record.time[:16]
        written = self._free_records_in(minute)
        written[record.peer] += 1
        if written[record.peer] <= _FREE_RECORDS_A_MINUTE:
            return None
        return " ".join([minute, record.peer, record.rpc, record.data_set, record.outcome])

    def _names(self, cut_table: str, columns: tuple[int, ...]) -> str:
        names = self._cut_tables.get(cut_table).names
        return json.dumps([names[number] for number in columns])

    def _keyed_digests(self, person: str) -> dict[IdRule, bytes]:
        keyed = {}
        for rule in IdRule:
            digest = digest_id(person, rule)
            if digest:
                keyed[rule] = digests.keyed(self._key, digests.from_bytes(digest)).tobytes()
        return keyed
