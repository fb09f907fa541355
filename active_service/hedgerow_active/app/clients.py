"""The certificates of the organisation's own applications."""

from pathlib import Path

from hedgerow_active.app.callers import Caller, Rights
from hedgerow_active.store.client_table import ClientTable, Issued
from hedgerow_common.errors import ConflictError, DeniedError, InputError, NotFoundError
from hedgerow_common.names import check_name
from hedgerow_common.storage.files import write_file
from hedgerow_common.storage.home import Home
from hedgerow_common.trust import certificates, identity

_MOST_DAYS = 3650


class Clients:
    def __init__(self, home: Home, table: ClientTable) -> None:
        self._home = home
        self._table = table

    def add(self, name: str, folder: Path, predict_only: bool | None, days: int | None) -> Issued:
        """Adding a name again gives it a second certificate, so that an application can renew without a gap.

        What is not given is as for its latest one. After a revocation it may only score.
        """
        latest = self._table.latest(name)
        if predict_only is None:
            predict_only = latest is None or latest.predict_only or latest.revoked is not None
        if days is None and latest:
            days = latest.days
        if days is None:
            days = identity.LEAF_DAYS
        if not 1 <= days <= _MOST_DAYS:
            raise InputError(f"`days` must be from 1 to {_MOST_DAYS}.")
        if (folder / "key.pem").exists():
            raise ConflictError(f"{folder} already holds a key. Choose another folder with `output`.")

        authority = identity.load(self._home, identity.INTERNAL_CA)
        pair = certificates.issue(authority, check_name(name, "client"), "application", days)
        expires = pair.certificate.not_valid_after_utc.date().isoformat()
        issued = Issued(f"{pair.certificate.serial_number:x}", name, predict_only, expires, days=days)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._table.add(issued)
        write_file(folder / "ca.pem", certificates.pem(authority.certificate), 0o644)
        write_file(folder / "cert.pem", certificates.pem(pair.certificate), 0o644)
        write_file(folder / "key.pem", pair.key_pem)
        return issued

    def all(self) -> list[Issued]:
        return self._table.all()

    def revoke(self, name: str) -> None:
        if not self._table.revoke(name):
            raise NotFoundError(f"There is no client {name}. `hedgerow client list` shows them.")

    def identify(self, certificate: bytes) -> Caller:
        """TLS has already checked that the internal CA signed it, so what is written in it is our own word."""
        if not certificates.is_current(certificate):
            raise DeniedError("This certificate has expired. Make a new one with `hedgerow client add`.")
        parsed = certificates.parse(certificate)
        issued = self._table.find(f"{parsed.serial_number:x}")
        if issued is None and certificates.unit_of(parsed) == identity.OPERATOR:
            return Caller(f"({identity.OPERATOR})", Rights.OPERATE)
        if issued is None or issued.revoked:
            raise DeniedError("This certificate has been revoked. Make a new one with `hedgerow client add`.")
        if issued.predict_only:
            return Caller(issued.name, Rights.PREDICT)
        return Caller(issued.name, Rights.MANAGE)
