"""Trusting another organisation, by pinning its CA."""

from cryptography import x509

from hedgerow_common.errors import ConflictError, InputError
from hedgerow_common.names import check_name, split_address
from hedgerow_common.storage.home import Home
from hedgerow_common.storage.peers import Peer, PeerTable
from hedgerow_common.trust import certificates, identity


def pin(
    home: Home,
    peers: PeerTable,
    authority: x509.Certificate,
    *,
    name: str | None = None,
    address: str | None = None,
    replace: bool = False,
    expected: str | None = None,
) -> Peer:
    """Add a peer, or change one; a setting that is not given stays as it was.

    `expected` is the fingerprint that the peer's operator gave by another way than the file.
    """
    _check_authority(home, authority, expected)
    if address:
        split_address(address)
    fingerprint = certificates.fingerprint(authority)
    pinned = {peer.name: peer for peer in peers.all()}
    pinned_as = next((peer.name for peer in pinned.values() if peer.fingerprint == fingerprint), None)
    name = check_name(name or pinned_as or certificates.name_of(authority), "peer")
    if pinned_as not in (None, name):
        raise ConflictError(f"That certificate is already pinned as {pinned_as}.")
    if name == home.settings.name:
        raise ConflictError(f"This organisation is also called {name}. Give the peer another name with `name`.")

    known = pinned.get(name)
    if known and not pinned_as and not (replace and expected):
        raise ConflictError(
            f"{name} is pinned with another certificate, whose place and grants this one would take. If it has a new "
            "CA, ask its operator for the fingerprint, and give `replace` with `fingerprint`. If this is another "
            "organisation, give it another `name`."
        )
    if known and not address:
        address = known.address
    if home.is_active and not address:
        raise InputError("Say where the peer listens, with `address=HOST:PORT`.")
    peer = Peer(name, fingerprint, certificates.pem(authority), address)
    peers.put(peer)
    return peer


def _check_authority(home: Home, authority: x509.Certificate, expected: str | None) -> None:
    if expected is not None and not certificates.has_fingerprint(authority, expected):
        raise InputError(
            "The certificate does not have that fingerprint, so nothing was pinned. Check all 16 groups with the "
            "peer's operator; if they are right, the file is not theirs."
        )
    for own in (identity.ORGANISATION_CA, identity.INTERNAL_CA):
        if authority == identity.load(home, own).certificate:
            raise InputError("That is this home's own certificate. Give the one that the other organisation sent.")
