"""Who is calling. That is decided by the CA that signed a certificate, never by the name written in it."""

from functools import cache

from hedgerow_common.errors import DeniedError
from hedgerow_common.storage.peers import Peer
from hedgerow_common.trust import identity
from hedgerow_common.trust.certificates import is_current, issued_by, pem
from hedgerow_passive.store.state import State

_OPERATOR = Peer(f"({identity.OPERATOR})", "", b"", None)


def peer(state: State, certificate: bytes) -> Peer:
    for pinned in state.peers.all():
        if issued_by(certificate, pinned.ca):
            check_current(certificate)
            return pinned
    raise DeniedError("The caller is not a peer. The passive party's operator adds one with `hedgerow peer add`.")


def check_current(certificate: bytes) -> None:
    if not is_current(certificate):
        raise DeniedError("The caller's certificate has expired. Run `hedgerow renew` at the active party.")


def peer_or_operator(state: State, certificate: bytes) -> Peer:
    """The operator may connect, for health checks."""
    return _OPERATOR if issued_by(certificate, _internal_authority(state)) else peer(state, certificate)


def trusted(state: State) -> bytes:
    return _internal_authority(state) + b"".join(pinned.ca for pinned in state.peers.all())


@cache
def _internal_authority(state: State) -> bytes:
    return pem(identity.load(state.home, identity.INTERNAL_CA).certificate)
