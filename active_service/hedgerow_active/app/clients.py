"""The organisation's own callers: its operator, and the applications that were given a certificate."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from hedgerow_active.store.active_store import State
from hedgerow_common import clock
from hedgerow_common.errors import ConflictError, DeniedError, InputError, NotFoundError
from hedgerow_common.names import check_name
from hedgerow_common.storage.files import write_file
from hedgerow_common.trust import certificates, identity


class Rights(IntEnum):
    PREDICT = 1
    MANAGE = 2
    OPERATE = 3


@dataclass(frozen=True)
class Caller:
    name: str
    rights: Rights

    def require(self, rights: Rights) -> None:
        if self.rights >= rights:
            return
        if rights == Rights.OPERATE:
            raise DeniedError(
                "The per-node exchange shows partners something of the labels: only the operator may use it."
            )
        raise DeniedError(f"{self.name}'s certificate is limited to predicting. `client add --manage` gives more.")


@dataclass(frozen=True)
class Issued:
    predict_only: bool
    expires: str


def add(state: State, name: str, folder: Path, predict_only: bool | None, days: int | None) -> Issued:
    """Adding a name again gives it a second certificate, so that an application can renew without a gap.

    What is not given is as for its latest one. After a revocation it may only score.
    """
    latest = state.database.one("SELECT * FROM clients WHERE name = ? ORDER BY rowid DESC LIMIT 1", name)
    if predict_only is None:
        predict_only = latest is None or bool(latest["predict_only"] or latest["revoked"])
    if days is None:
        days = latest["days"] if latest and latest["days"] else identity.LEAF_DAYS
    if not 1 <= days <= 3650:
        raise InputError("--days must be from 1 to 3650.")
    if (folder / "key.pem").exists():
        raise ConflictError(f"{folder} already holds a key. Choose another folder with --output.")
    authority = identity.load(state.home, identity.INTERNAL_CA)
    pair = certificates.issue(authority, check_name(name, "client"), "application", days)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    serial, expires = pair.certificate.serial_number, pair.certificate.not_valid_after_utc.date()
    state.database.run(
        "INSERT INTO clients VALUES (?, ?, ?, ?, NULL, ?)", f"{serial:x}", name, predict_only, str(expires), days
    )
    write_file(folder / "ca.pem", certificates.pem(authority.certificate), 0o644)
    write_file(folder / "cert.pem", certificates.pem(pair.certificate), 0o644)
    write_file(folder / "key.pem", pair.key_pem)
    return Issued(predict_only, str(expires))


def every(state: State) -> list[dict[str, object]]:
    rows = state.database.all("SELECT name, predict_only, expires, revoked FROM clients ORDER BY name, expires")
    return [{**row, "predict_only": bool(row["predict_only"])} for row in rows]


def revoke(state: State, name: str) -> None:
    statement = "UPDATE clients SET revoked = coalesce(revoked, ?) WHERE name = ?"
    if not state.database.run(statement, clock.now(), name):
        raise NotFoundError(f"There is no client {name}. `hedgerow client list` shows them.")


def identify(state: State, certificate: bytes) -> Caller:
    """TLS has already checked that the internal CA signed it, so what is written in it is our own word."""
    if not certificates.is_current(certificate):
        raise DeniedError("This certificate has expired. Make a new one with `hedgerow client add`.")
    parsed = certificates.parse(certificate)
    client = state.database.one("SELECT * FROM clients WHERE serial = ?", f"{parsed.serial_number:x}")
    if client is None and certificates.unit_of(parsed) == identity.OPERATOR:
        return Caller(f"({identity.OPERATOR})", Rights.OPERATE)
    if client is None or client["revoked"]:
        raise DeniedError("This certificate has been revoked. Make a new one with `hedgerow client add`.")
    return Caller(client["name"], Rights.PREDICT if client["predict_only"] else Rights.MANAGE)
