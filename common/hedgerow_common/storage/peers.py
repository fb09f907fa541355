"""The organisations whose CA this home has pinned."""

from dataclasses import dataclass

import sqlalchemy as sa

from hedgerow_common.errors import NotFoundError
from hedgerow_common.storage.database import Database, Prepared, upsert
from hedgerow_common.storage.shared_tables import peers

_ALL = Prepared(sa.select(peers).order_by(peers.c.name))
_NAMED = Prepared(sa.select(peers).where(peers.c.name == sa.bindparam("name")))


@dataclass(frozen=True)
class Peer:
    name: str
    fingerprint: str
    ca: bytes
    address: str | None  # at the active party


class PeerTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Peer]:
        return [Peer(*row) for row in self._database.all(_ALL)]

    def get(self, name: str) -> Peer:
        row = self._database.one(_NAMED, name=name)
        if row is None:
            known = ", ".join(peer.name for peer in self.all()) or "none"
            raise NotFoundError(f"There is no peer {name} (peers: {known}). Add it with `hedgerow peer add`.")
        return Peer(*row)

    def put(self, peer: Peer) -> None:
        """A known peer is changed in place, so that its grants stay."""
        values = vars(peer)
        self._database.run(upsert(peers).values(values).on_conflict_do_update([peers.c.name], set_=values))

    def remove(self, name: str) -> None:
        self._database.run(sa.delete(peers).where(peers.c.name == self.get(name).name))
