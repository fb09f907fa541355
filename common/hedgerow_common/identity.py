"""A home's own keys.

Peers pin the organisation's CA, which signs the one certificate that faces them. Operators and applications get
theirs from an internal CA that no peer pins, so neither kind of certificate opens the other's door.
"""

import secrets
from pathlib import Path

from hedgerow_common.certificates import KeyPair, days_left, issue, new_authority, pem
from hedgerow_common.errors import ConflictError
from hedgerow_common.files import private_folder, write_file
from hedgerow_common.home import SETTINGS, Home, Settings
from hedgerow_common.names import split_address

LEAF_DAYS = 365
RENEW_WITHIN_DAYS = 90
OPERATOR = "operator"

ORGANISATION_CA = "ca.pem"
INTERNAL_CA = "internal-ca.pem"
SERVER = "server.pem"
PEER_CLIENT = "peer-client.pem"
OPERATOR_CLIENT = "operator.pem"
SECRET = "secret"


def create_home(path: Path, settings: Settings) -> Home:
    if (path / SETTINGS).exists():
        raise ConflictError(f"{path} is already a home. Choose another folder with --home.")
    path.mkdir(parents=True, exist_ok=True)
    home = Home(path.resolve(), settings)
    if (home.keys / SECRET).exists():
        raise ConflictError(f"{path} has keys but no {SETTINGS}. Restore that file, or choose another folder.")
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
    return load(home, INTERNAL_CA if home.is_active else ORGANISATION_CA)


def leaves(home: Home) -> list[str]:
    return [SERVER, OPERATOR_CLIENT, PEER_CLIENT] if home.is_active else [SERVER, OPERATOR_CLIENT]


def renew(home: Home) -> None:
    """Issue new leaf certificates. Peers pin only the CA, so they need not be told."""
    name = home.settings.name
    hostnames = ["localhost", "127.0.0.1", "::1"]
    if home.is_active:
        hostnames += [split_address(home.own_address)[0], name, *home.settings.hostnames]
        issue(load(home, ORGANISATION_CA), name, "peer", LEAF_DAYS).save(home.keys / PEER_CLIENT)
    issue(server_authority(home), name, "service", LEAF_DAYS, list(dict.fromkeys(hostnames))).save(home.keys / SERVER)
    issue(load(home, INTERNAL_CA), name, OPERATOR, LEAF_DAYS).save(home.keys / OPERATOR_CLIENT)


def renew_if_due(home: Home) -> None:
    if any(days_left(load(home, leaf).certificate) < RENEW_WITHIN_DAYS for leaf in leaves(home)):
        renew(home)
