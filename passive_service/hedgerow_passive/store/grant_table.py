"""Grants, and the terms that each one last had, which outlast it."""

import json
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from hedgerow_common import clock
from hedgerow_common.storage.database import Database, Prepared, upsert
from hedgerow_passive.store.tables import cut_tables, grants, last_terms

_ALL = Prepared(sa.select(grants).order_by(grants.c.peer, grants.c.data_set))
_ONE = Prepared(
    sa.select(grants).where(grants.c.peer == sa.bindparam("peer"), grants.c.data_set == sa.bindparam("data_set"))
)


@dataclass(frozen=True)
class Grant:
    peer: str
    data_set: str
    expires: str | None  # the last day on which it holds, in UTC
    key_id: str
    key: bytes  # for the OPRF
    columns: tuple[str, ...]  # by name, so that a column which new cuts add is not granted by accident
    sealed: bool = False  # whether the peer gets only partner scores, and nobody's buckets

    @property
    def expired(self) -> bool:
        return self.expires is not None and self.expires < clock.today()


@dataclass(frozen=True)
class LastTerms:
    expires: str | None
    columns: tuple[str, ...]
    sealed: bool = False


class GrantTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Grant]:
        """By peer and data set, with those that have expired."""
        return [_grant(row) for row in self._database.all(_ALL)]

    def of_peer(self, peer: str) -> list[Grant]:
        return [grant for grant in self.all() if grant.peer == peer]

    def in_force(self) -> list[Grant]:
        return [grant for grant in self.all() if not grant.expired]

    def find(self, peer: str, data_set: str) -> Grant | None:
        row = self._database.one(_ONE, peer=peer, data_set=data_set)
        if row is None:
            return None
        return _grant(row)

    def last_terms(self, peer: str, data_set: str) -> LastTerms | None:
        query = sa.select(last_terms).where(last_terms.c.peer == peer, last_terms.c.data_set == data_set)
        row = self._database.one(query)
        if row is None:
            return None
        return LastTerms(row.expires, tuple(json.loads(row.columns)), row.sealed)

    def keys_in_use(self) -> list[tuple[str, str]]:
        """Each cut table's id, with the id of each key under which its data set is granted."""
        query = sa.select(cut_tables.c.id, grants.c.key_id).where(cut_tables.c.data_set == grants.c.data_set)
        return [(row.id, row.key_id) for row in self._database.all(query)]

    def put(self, grant: Grant) -> None:
        """Make or change a grant, and remember its terms."""
        terms = {
            "peer": grant.peer,
            "data_set": grant.data_set,
            "expires": grant.expires,
            "columns": json.dumps(grant.columns),
            "sealed": grant.sealed,
        }
        self._put(grants, **terms, key_id=grant.key_id, key=grant.key)
        self._put(last_terms, **terms)

    def change_key(self, old_key_id: str, key_id: str, key: bytes) -> None:
        """Changes nothing else, and brings back no grant that was revoked meanwhile."""
        self._database.run(sa.update(grants).where(grants.c.key_id == old_key_id).values(key_id=key_id, key=key))

    def remove(self, peer: str, data_set: str) -> bool:
        """Whether there was such a grant."""
        return self._database.run(sa.delete(grants).where(grants.c.peer == peer, grants.c.data_set == data_set)) > 0

    def _put(self, table: sa.Table, **values: Any) -> None:
        self._database.run(upsert(table).values(values).on_conflict_do_update(table.primary_key, set_=values))


def _grant(row: Any) -> Grant:
    peer, data_set, expires, key_id, key, columns, sealed = row
    return Grant(peer, data_set, expires, key_id, key, tuple(json.loads(columns)), bool(sealed))
