"""What an operator does to a home, on either side. Changes reach the running service at its next request."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hedgerow_active import clients
from hedgerow_active.clients import Issued
from hedgerow_active.state import State as ActiveState
from hedgerow_common import certificates, identity, peers, usage
from hedgerow_common.database import Database
from hedgerow_common.home import Home, Role
from hedgerow_common.locks import OnWait, silently
from hedgerow_common.peers import Peer
from hedgerow_passive.state import State as PassiveState

if TYPE_CHECKING:
    from hedgerow_common.checks import Check


class Administration:
    def __init__(self, home: Home, on_wait: OnWait = silently) -> None:
        self._on_wait = on_wait
        self.home = home

    @cached_property
    def active(self) -> ActiveState:
        return ActiveState(self.home.of(Role.ACTIVE), self._on_wait)

    @cached_property
    def passive(self) -> PassiveState:
        return PassiveState(self.home.of(Role.PASSIVE), self._on_wait)

    @property
    def database(self) -> Database:
        return self.active.database if self.home.is_active else self.passive.database

    def add_peer(
        self,
        certificate: str | Path,
        address: str | None = None,
        name: str | None = None,
        replace: bool = False,
        fingerprint: str | None = None,
    ) -> Peer:
        authority = certificates.read_authority(Path(certificate))
        return peers.pin(
            self.home, self.database, authority, name=name, address=address, replace=replace, expected=fingerprint
        )

    def remove_peer(self, name: str) -> None:
        peers.remove(self.database, name)
        if self.home.is_active:
            from hedgerow_active.partners import tags
            from hedgerow_active.registry import Registry

            tags.sweep(self.active, Registry(self.active).partners())
        else:
            from hedgerow_passive import snapshots

            snapshots.sweep_if_idle(self.passive)

    def peers(self) -> list[Peer]:
        return peers.pinned(self.database)

    def add_client(
        self, name: str, output: str | Path, predict_only: bool | None = None, days: int | None = None
    ) -> Issued:
        """What is not given is as for the name's latest certificate; for a new name, scoring alone for a year."""
        return clients.add(self.active, name, Path(output), predict_only, days)

    def revoke_client(self, name: str) -> None:
        clients.revoke(self.active, name)

    def clients(self) -> list[dict[str, object]]:
        return clients.every(self.active)

    def renew(self, replace: bool = False) -> list[Path]:
        return identity.renew(self.home, replace)

    def usage(self, days: int = 31) -> list[usage.Usage]:
        return usage.recent(self.database, days)

    def doctor(self) -> "list[Check]":
        from hedgerow_common import checks

        own = [checks.own_certificates(self.home), checks.own_service(self.home)]
        if self.home.is_active:
            from hedgerow_active import doctor as active_doctor

            return [*own, *active_doctor.examine(self.active)]
        from hedgerow_passive import doctor as passive_doctor

        return [*own, *passive_doctor.examine(self.passive)]
