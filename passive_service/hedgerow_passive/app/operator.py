"""What the passive party's operator does to its home."""

from typing import TYPE_CHECKING

from hedgerow_common.administration import Administration
from hedgerow_common.storage.home import Home, Role
from hedgerow_common.storage.locks import OnWait, silently
from hedgerow_passive.store.state import State

if TYPE_CHECKING:
    from hedgerow_common.rpc.health import Check


class PassiveAdministration(Administration):
    def __init__(self, home: Home, on_wait: OnWait = silently) -> None:
        self.state = State(home.of(Role.PASSIVE), on_wait)
        super().__init__(home, self.state.peers, self.state.usage)

    def remove_peer(self, name: str) -> None:
        from hedgerow_passive.data_sets import snapshots

        self._peers.remove(name)
        snapshots.sweep_if_idle(self.state)

    def _examine(self) -> "list[Check]":
        from hedgerow_passive.app import doctor

        return list(doctor.examine(self.state))
