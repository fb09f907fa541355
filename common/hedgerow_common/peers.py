"""The organisations whose CA this home has pinned."""

from dataclasses import dataclass

from cryptography import x509

from hedgerow_common import certificates, identity
from hedgerow_common.database import Database
from hedgerow_common.errors import ConflictError, InputError, NotFoundError
from hedgerow_common.home import Home
from hedgerow_common.names import check_name, split_address


@dataclass(frozen=True)
class Peer:
    name: str
    fingerprint: str
    ca: bytes
    address: str | None  # at the active party


def pin(
    home: Home,
    database: Database,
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
    fingerprint = certificates.fingerprint(authority)
    if expected is not None and not certificates.has_fingerprint(authority, expected):
        raise InputError(
            "The certificate does not have that fingerprint, so nothing was pinned. Check all 16 groups with the "
            "peer's operator; if they are right, the file is not theirs."
        )
    if authority in [identity.load(home, own).certificate for own in (identity.ORGANISATION_CA, identity.INTERNAL_CA)]:
        raise InputError("That is this home's own certificate. Give the one that the other organisation sent.")
    if address:
        split_address(address)
    same_ca = next((peer.name for peer in pinned(database) if peer.fingerprint == fingerprint), None)
    name = check_name(name or same_ca or certificates.name_of(authority), "peer")
    if same_ca not in (None, name):
        raise ConflictError(f"That certificate is already pinned as {same_ca}.")
    if name == home.settings.name:
        raise ConflictError(f"This organisation is also called {name}. Give the peer another name with --name.")
    known = any(peer.name == name for peer in pinned(database))
    if known and not same_ca and not (replace and expected):
        raise ConflictError(
            f"{name} is pinned with another certificate, whose place and grants this one would take. If it has a new "
            "CA, ask its operator for the fingerprint, and give --replace with --fingerprint. If this is another "
            "organisation, give it another --name."
        )
    if home.is_active and not known and not address:
        raise InputError("Say where the peer listens, with --address HOST:PORT.")
    database.run(
        """INSERT INTO peers VALUES (?1, ?2, ?3, ?4) ON CONFLICT (name) DO UPDATE
           SET fingerprint = ?2, ca = ?3, address = coalesce(?4, address)""",
        *(name, fingerprint, certificates.pem(authority), address),
    )
    return get(database, name)


def pinned(database: Database) -> list[Peer]:
    return [Peer(*row) for row in database.all("SELECT * FROM peers ORDER BY name")]


def get(database: Database, name: str) -> Peer:
    row = database.one("SELECT * FROM peers WHERE name = ?", name)
    if row is None:
        known = ", ".join(peer.name for peer in pinned(database)) or "none"
        raise NotFoundError(f"There is no peer {name} (peers: {known}). Add it with `hedgerow peer add`.")
    return Peer(*row)


def remove(database: Database, name: str) -> None:
    database.run("DELETE FROM peers WHERE name = ?", get(database, name).name)
