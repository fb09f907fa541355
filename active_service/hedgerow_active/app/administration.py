"""What the active party's operator does to its home. It is also the Python client's `admin`.

What needs gRPC or the kernels is imported when it is used, so that the other commands start quickly.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from hedgerow_active.app.clients import Clients
from hedgerow_active.store.active_store import ActiveStore
from hedgerow_active.store.client_table import Issued
from hedgerow_common.administration import Administration
from hedgerow_common.storage.home import Home, Role
from hedgerow_common.storage.locks import OnWait, silently

if TYPE_CHECKING:
    from hedgerow_common.checks import Check


class ActiveAdministration(Administration):
    def __init__(self, home: Home, on_wait: OnWait = silently) -> None:
        self._store = ActiveStore(home.of(Role.ACTIVE), on_wait)
        self._clients = Clients(home, self._store.clients)
        super().__init__(home, self._store.peers, self._store.usage)

    def remove_peer(self, name: str) -> None:
        from hedgerow_active.app.partner_access import build_partners, sweep_tags

        self._peers.remove(name)
        sweep_tags(build_partners(self.home, self._store), self._store.versions, self._peers)

    def add_client(
        self, name: str, output: str | Path, predict_only: bool | None = None, days: int | None = None
    ) -> Issued:
        """What is not given is as for the name's latest certificate; for a new name, scoring alone for a year."""
        return self._clients.add(name, Path(output), predict_only, days)

    def revoke_client(self, name: str) -> None:
        self._clients.revoke(name)

    def clients(self) -> list[dict[str, object]]:
        shown = ("name", "predict_only", "expires", "revoked")
        return [{field: getattr(issued, field) for field in shown} for issued in self._clients.all()]

    def _examine(self) -> "list[Check]":
        from hedgerow_active.app.checkup import Checkup
        from hedgerow_active.app.partner_access import build_partners

        partners = build_partners(self.home, self._store)
        return list(Checkup(partners, self._peers, self._store.versions, self._store.model_folder).checks())
