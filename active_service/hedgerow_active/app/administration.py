"""What the active party's operator does to its home."""

from pathlib import Path
from typing import TYPE_CHECKING

from hedgerow_active.app import clients
from hedgerow_active.app.clients import Issued
from hedgerow_active.store.active_store import State
from hedgerow_common.administration import Administration
from hedgerow_common.storage.home import Home, Role
from hedgerow_common.storage.locks import OnWait, silently

if TYPE_CHECKING:
    from hedgerow_common.rpc.health import Check


class ActiveAdministration(Administration):
    def __init__(self, home: Home, on_wait: OnWait = silently) -> None:
        self._state = State(home.of(Role.ACTIVE), on_wait)
        super().__init__(home, self._state.peers, self._state.usage)

    def remove_peer(self, name: str) -> None:
        from hedgerow_active.app.versions import Registry
        from hedgerow_active.peers import tag_cache

        self._peers.remove(name)
        tag_cache.sweep(self._state, Registry(self._state).partners())

    def add_client(
        self, name: str, output: str | Path, predict_only: bool | None = None, days: int | None = None
    ) -> Issued:
        return clients.add(self._state, name, Path(output), predict_only, days)

    def revoke_client(self, name: str) -> None:
        clients.revoke(self._state, name)

    def clients(self) -> list[dict[str, object]]:
        return clients.every(self._state)

    def _examine(self) -> "list[Check]":
        from hedgerow_active.app import checkup

        return list(checkup.examine(self._state))
