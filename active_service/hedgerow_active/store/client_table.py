"""The certificates that were issued to applications."""

from dataclasses import dataclass

import sqlalchemy as sa

from hedgerow_active.store.tables import clients
from hedgerow_common import clock
from hedgerow_common.storage.database import Database, Prepared

_BY_SERIAL = Prepared(sa.select(clients).where(clients.c.serial == sa.bindparam("serial")))


@dataclass(frozen=True)
class Issued:
    serial: str
    name: str
    predict_only: bool
    expires: str
    revoked: str | None = None  # when
    days: int | None = None  # its lifetime, which format 1 did not keep


class ClientTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, issued: Issued) -> None:
        self._database.run(sa.insert(clients), **vars(issued))

    def find(self, serial: str) -> Issued | None:
        row = self._database.one(_BY_SERIAL, serial=serial)
        return row and _issued(*row)

    def latest(self, name: str) -> Issued | None:
        newest_first = sa.column("rowid", sa.Integer).desc()
        row = self._database.one(sa.select(clients).where(clients.c.name == name).order_by(newest_first).limit(1))
        return row and _issued(*row)

    def all(self) -> list[Issued]:
        rows = self._database.all(sa.select(clients).order_by(clients.c.name, clients.c.expires))
        return [_issued(*row) for row in rows]

    def revoke(self, name: str) -> int:
        """Gives the number of certificates that the name has. One that was already revoked keeps its time."""
        first_time = sa.func.coalesce(clients.c.revoked, clock.now())
        return self._database.run(sa.update(clients).where(clients.c.name == name).values(revoked=first_time))


def _issued(serial: str, name: str, predict_only: int, expires: str, revoked: str | None, days: int | None) -> Issued:
    return Issued(serial, name, bool(predict_only), expires, revoked, days)
