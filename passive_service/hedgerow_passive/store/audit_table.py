"""Audit records, and the people whose buckets or scores each one disclosed."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import sqlalchemy as sa

from hedgerow_common.storage.database import Database, Prepared, upsert
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_passive.store.tables import audit, disclosures

_RECORDS_A_PAGE = 5_000


@dataclass
class Record:
    """It is filled in as its request goes along."""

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
    scores: int = 0  # of a sealed request: the fits that it spent, or each served person's lookups
    outcome: str = "OK"
    requests: int = 1  # with the further questions about a list of rows, or the repeats that were folded in

    @property
    def is_free(self) -> bool:
        """Whether it cost no quota."""
        return not self.ids_tested and not self.rows_named

    def as_dict(self) -> dict[str, Any]:
        return {**vars(self), "columns": json.loads(self.columns)}


_FIELDS = [field.name for field in fields(Record)]
_ONE_MORE_REQUEST = {"requests": audit.c.requests + 1}
_ADD = Prepared(
    upsert(audit)
    .values({name: sa.bindparam(name) for name in [*_FIELDS, "folded"]})
    .on_conflict_do_update([audit.c.folded], index_where=audit.c.folded.is_not(None), set_=_ONE_MORE_REQUEST)
    .returning(audit.c.id)
)
_UPDATE_ONE = sa.update(audit).where(audit.c.id == sa.bindparam("number"))
_COUNT_REQUEST = Prepared(_UPDATE_ONE.values(_ONE_MORE_REQUEST))
_SET_OUTCOME = Prepared(_UPDATE_ONE.values(outcome=sa.bindparam("outcome")))
_ADD_DISCLOSURE = Prepared(sa.insert(disclosures))


class AuditTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, record: Record, fold: str | None) -> int:
        """Gives the record's number. Records with the same `fold` are all counted in the first of them."""
        rows = self._database.all(_ADD, **vars(record), folded=fold)
        return int(rows[0][0])

    def count_request(self, number: int) -> None:
        self._database.run(_COUNT_REQUEST, number=number)

    def set_outcome(self, number: int, outcome: str) -> None:
        self._database.run(_SET_OUTCOME, number=number, outcome=outcome)

    def add_disclosure(self, number: int, id_rule: IdRule, keyed_digests: bytes) -> None:
        self._database.run(_ADD_DISCLOSURE, record=number, id_rule=id_rule, keyed_digests=keyed_digests)

    def disclosing(self, keyed_digests: Mapping[IdRule, bytes]) -> list[int]:
        """The numbers of the records that disclosed one person, given by their keyed digest under each id rule."""
        matches = [
            sa.and_(disclosures.c.id_rule == rule, sa.func.instr(disclosures.c.keyed_digests, digest) > 0)
            for rule, digest in keyed_digests.items()
        ]
        return self._database.column(sa.select(disclosures.c.record).where(sa.or_(sa.false(), *matches)))

    def pages(
        self, numbers: Sequence[int] | None, peer: str | None, since: str, last: int | None
    ) -> Iterator[list[Record]]:
        """The `last` records that fit, oldest first. None sets no condition. Those added meanwhile are left out."""
        conditions = [audit.c.time >= since]
        if peer is not None:
            conditions.append(audit.c.peer == peer)
        if numbers is not None:
            # As one value, since a statement may have only so many.
            listed = sa.func.json_each(json.dumps(numbers)).table_valued("value")
            conditions.append(audit.c.id.in_(sa.select(listed.c.value)))

        newest = sa.select(audit.c.id).where(*conditions).order_by(audit.c.id.desc()).limit(last).subquery()
        first, end = self._database.all(sa.select(sa.func.min(newest.c.id), sa.func.max(newest.c.id)))[0]
        page = (
            sa.select(audit.c.id, *(audit.c[name] for name in _FIELDS))
            .where(audit.c.id.between(sa.bindparam("first"), sa.bindparam("end")), *conditions)
            .order_by(audit.c.id)
            .limit(_RECORDS_A_PAGE)
        )
        while rows := self._database.all(page, first=first, end=end):
            yield [Record(*row[1:]) for row in rows]
            first = rows[-1].id + 1
