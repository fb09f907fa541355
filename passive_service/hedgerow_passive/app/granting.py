"""Making, changing and revoking peers' grants and quotas."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hedgerow_common.storage.peers import Peer, PeerTable
from hedgerow_passive.access.grants import Grants
from hedgerow_passive.access.quota import Quota, Quotas
from hedgerow_passive.app.preview import Previews
from hedgerow_passive.app.sealed_preview import sealed_consequences
from hedgerow_passive.data_sets.change_lock import ChangeLock
from hedgerow_passive.store.data_set_table import DataSetTable
from hedgerow_passive.store.grant_table import Grant
from hedgerow_passive.store.passive_store import Transaction
from hedgerow_passive.store.quota_table import QuotaSettings


@dataclass(frozen=True)
class Terms:
    """What is None stays as it was, also after a revocation."""

    data_sets: Sequence[str] = ()
    columns: Sequence[str] | None = None  # names, or ["all"]
    expires: str | None = None  # a day, or "never"
    daily_ids: int | None = None
    live_ids: int | None = None
    sealed: bool | None = None
    weekly_fits: int | None = None
    weekly_lookups: int | None = None


@dataclass(frozen=True)
class GrantMade:
    data_set: str
    columns: Sequence[str]
    expires: str | None
    sealed: bool
    consequences: str  # what the peer will be able to work out


@dataclass(frozen=True)
class Granted:
    peer: Peer
    grants: list[GrantMade]
    quota: Quota


class Granting:
    def __init__(
        self,
        peers: PeerTable,
        data_sets: DataSetTable,
        grants: Grants,
        quotas: Quotas,
        previews: Previews,
        change_lock: ChangeLock,
        transaction: Transaction,
    ) -> None:
        self._peers = peers
        self._data_sets = data_sets
        self._grants = grants
        self._quotas = quotas
        self._previews = previews
        self._change_lock = change_lock
        self._transaction = transaction

    def grant(self, peer: str, terms: Terms) -> Granted:
        """All of the terms, or none."""
        with self._transaction():
            return self._grant(peer, terms)

    def pin_and_grant(self, pin: Callable[[], Peer], terms: Terms) -> Granted:
        """If the terms are refused, the peer is not pinned either."""
        with self._transaction():
            return self._grant(pin().name, terms)

    def revoke(self, peer: str, data_set: str) -> None:
        """The grant's tags are deleted with it."""
        self._grants.revoke(peer, data_set)
        self._change_lock.sweep_if_free()

    def _grant(self, name: str, terms: Terms) -> Granted:
        grants = [
            self._grants.grant(name, self._data_sets.get(data_set), terms.columns, terms.expires, terms.sealed)
            for data_set in terms.data_sets
        ]
        peer = self._peers.get(name)
        settings = QuotaSettings(terms.daily_ids, terms.live_ids, terms.weekly_fits, terms.weekly_lookups)
        quota = self._quotas.change(peer.name, settings)
        made = [
            GrantMade(grant.data_set, grant.columns, grant.expires, grant.sealed, self._consequences(grant, quota))
            for grant in grants
        ]
        return Granted(peer, made, quota)

    def _consequences(self, grant: Grant, quota: Quota) -> str:
        if grant.sealed:
            return sealed_consequences(grant, quota)
        return self._previews.of_grant(grant)
