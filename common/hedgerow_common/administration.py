"""What an operator does to a home of either kind. Changes reach the running service at its next request."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

from hedgerow_common.storage.home import Home
from hedgerow_common.storage.peers import Peer, PeerTable
from hedgerow_common.storage.usage import Usage, UsageTable
from hedgerow_common.trust import certificates, identity, pinning

if TYPE_CHECKING:
    from hedgerow_common.checks import Check


class Administration(ABC):
    """Each service's `app/` completes it."""

    def __init__(self, home: Home, peers: PeerTable, usage: UsageTable) -> None:
        self.home = home
        self._peers = peers
        self._usage = usage

    def add_peer(
        self,
        certificate: str | Path,
        address: str | None = None,
        name: str | None = None,
        replace: bool = False,
        fingerprint: str | None = None,
    ) -> Peer:
        authority = certificates.read_authority(Path(certificate))
        return pinning.pin(
            self.home, self._peers, authority, name=name, address=address, replace=replace, expected=fingerprint
        )

    @abstractmethod
    def remove_peer(self, name: str) -> None:
        """With all that is stored for it."""

    def peers(self) -> list[Peer]:
        return self._peers.all()

    def renew(self, replace: bool = False) -> list[Path]:
        return identity.renew(self.home, replace)

    def usage(self, days: int = 31) -> list[Usage]:
        return self._usage.recent(days)

    def doctor(self) -> "list[Check]":
        from hedgerow_common import checks  # gRPC is slow to import, and no other command here needs it

        return [checks.own_certificates(self.home), checks.own_service(self.home), *self._examine()]

    @abstractmethod
    def _examine(self) -> "list[Check]":
        """The checks that are particular to this kind of home."""
