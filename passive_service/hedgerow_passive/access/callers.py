"""Who is calling. That is decided by the CA that signed a certificate, never by the name written in it."""

from functools import cached_property

from hedgerow_common.errors import DeniedError
from hedgerow_common.storage.home import Home
from hedgerow_common.storage.peers import Peer, PeerTable
from hedgerow_common.trust import identity
from hedgerow_common.trust.certificates import is_current, issued_by, pem

_OPERATOR = Peer(f"({identity.OPERATOR})", "", b"", None)


def check_current(certificate: bytes) -> None:
    if not is_current(certificate):
        raise DeniedError("The caller's certificate has expired. Run `hedgerow renew` at the active party.")


class Callers:
    def __init__(self, home: Home, peers: PeerTable) -> None:
        self._home = home
        self._peers = peers

    def peer(self, certificate: bytes) -> Peer:
        """Refuses a certificate that no pinned CA signed, or that has expired."""
        for pinned in self._peers.all():
            if issued_by(certificate, pinned.ca):
                check_current(certificate)
                return pinned
        raise DeniedError("The caller is not a peer. The passive party's operator adds one with `hedgerow peer add`.")

    def peer_or_operator(self, certificate: bytes) -> Peer:
        """The operator may connect, for health checks."""
        if issued_by(certificate, self._internal_authority):
            return _OPERATOR
        return self.peer(certificate)

    def trusted_authorities(self) -> bytes:
        """As PEM: our own, and every peer's."""
        return self._internal_authority + b"".join(pinned.ca for pinned in self._peers.all())

    @cached_property
    def _internal_authority(self) -> bytes:
        return pem(identity.load(self._home, identity.INTERNAL_CA).certificate)
