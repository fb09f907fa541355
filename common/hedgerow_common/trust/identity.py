"""A home's own keys.

Peers pin the organisation's CA, which signs the one certificate that faces them. Operators and applications get
theirs from an internal CA that no peer pins, so neither kind of certificate opens the other's door.
"""

import secrets
from collections.abc import Sequence
from pathlib import Path

from hedgerow_common import clock
from hedgerow_common.errors import ConflictError
from hedgerow_common.names import split_address
from hedgerow_common.storage.files import private_folder, write_file
from hedgerow_common.storage.home import SETTINGS, Home, Settings
from hedgerow_common.trust.certificates import KeyPair, days_left, issue, issued_by, new_authority, parse, pem, unit_of

LEAF_DAYS = 365
RENEW_WITHIN_DAYS = 90
OPERATOR = "operator"

ORGANISATION_CA = "ca.pem"
INTERNAL_CA = "internal-ca.pem"
SERVER = "server.pem"
PEER_CLIENT = "peer-client.pem"
OPERATOR_CLIENT = "operator.pem"
SECRET = "secret"
_UNITS = {SERVER: "service", PEER_CLIENT: "peer", OPERATOR_CLIENT: OPERATOR}


def create_home(path: Path, settings: Settings) -> Home:
    """A new home with its own keys. No key is ever overwritten, and the settings come last."""
    if (path / SETTINGS).exists():
        raise ConflictError(f"{path} is already a home. Choose another folder with `home`.")
    path.mkdir(parents=True, exist_ok=True)
    home = Home(path.resolve(), settings)
    if (home.keys / SECRET).exists():
        raise ConflictError(f"{path} has keys but no {SETTINGS}. Restore that file, or choose another folder.")
    in_the_way = list(home.keys.glob("*"))
    if home.public_certificate.exists():
        in_the_way.append(home.public_certificate)
    if in_the_way:
        raise ConflictError(f"{in_the_way[0]} would be overwritten, since a new home makes its own keys. Move it away.")
    private_folder(home.keys)
    private_folder(home.state)
    authority = new_authority(settings.name)
    authority.save(home.keys / ORGANISATION_CA)
    new_authority(settings.name).save(home.keys / INTERNAL_CA)
    write_file(home.public_certificate, pem(authority.certificate), 0o644)
    renew(home)
    write_file(home.keys / SECRET, secrets.token_bytes(32))
    home.save()
    return home


def load(home: Home, file: str) -> KeyPair:
    return KeyPair.load(home.keys / file)


def server_authority(home: Home) -> KeyPair:
    """An active party's service answers its own applications, and a passive party's answers peers."""
    if home.is_active:
        return load(home, INTERNAL_CA)
    return load(home, ORGANISATION_CA)


def leaves(home: Home) -> list[str]:
    """The files of the certificates that the home's CAs sign."""
    if home.is_active:
        return [SERVER, OPERATOR_CLIENT, PEER_CLIENT]
    return [SERVER, OPERATOR_CLIENT]


def _authority_of(home: Home, leaf: str) -> KeyPair:
    if leaf == SERVER:
        return server_authority(home)
    if leaf == PEER_CLIENT:
        return load(home, ORGANISATION_CA)
    return load(home, INTERNAL_CA)


def foreign_leaves(home: Home) -> list[str]:
    """The files in which someone has put a certificate that this home would not have issued."""
    foreign = []
    for leaf in leaves(home):
        try:
            certificate = parse((home.keys / leaf).read_bytes())
        except (FileNotFoundError, ValueError):  # lost or damaged, which renewing mends
            continue
        signed = issued_by(pem(certificate), pem(_authority_of(home, leaf).certificate))
        if not signed or unit_of(certificate) != _UNITS[leaf]:
            foreign.append(leaf)
    return foreign


def renew(home: Home, replace: bool = False) -> list[Path]:
    """Issue new leaf certificates. Peers pin only the CA, so they need not be told.

    One that the home did not issue is replaced only if asked, and is kept. This gives where.
    """
    foreign = [home.keys / leaf for leaf in foreign_leaves(home)]
    if foreign and not replace:
        raise ConflictError(
            f"{foreign[0]} holds a certificate that this home did not issue. Renew it where it came from, or run "
            "`hedgerow renew` with `replace`, which keeps a copy."
        )
    copies = [_keep_copy(path) for path in foreign]
    _issue(home, leaves(home))
    return copies


def renew_if_due(home: Home) -> list[str]:
    """Gives the files that are due and are left alone, since the home did not issue them."""
    due = [leaf for leaf in leaves(home) if days_left(load(home, leaf).certificate) < RENEW_WITHIN_DAYS]
    if not due:
        return []
    foreign = foreign_leaves(home)
    _issue(home, [leaf for leaf in due if leaf not in foreign])
    return [leaf for leaf in due if leaf in foreign]


def _keep_copy(path: Path) -> Path:
    moment = clock.now().replace(":", "")
    copy = path.with_name(f"{path.stem}.until-{moment}.pem")
    write_file(copy, path.read_bytes())
    return copy


def _issue(home: Home, chosen: Sequence[str]) -> None:
    for leaf in chosen:
        pair = issue(_authority_of(home, leaf), home.settings.name, _UNITS[leaf], LEAF_DAYS, _hostnames(home, leaf))
        pair.save(home.keys / leaf)


def _hostnames(home: Home, leaf: str) -> list[str]:
    if leaf != SERVER:
        return []
    hostnames = ["localhost", "127.0.0.1", "::1"]
    if home.is_active:
        own_host, _ = split_address(home.own_address)
        hostnames += [own_host, home.settings.name, *home.settings.hostnames]
    return list(dict.fromkeys(hostnames))
