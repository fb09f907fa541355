"""Each peer, with its quota and grants."""

from collections.abc import Sequence
from dataclasses import dataclass

from hedgerow_common.storage.peers import Peer, PeerTable
from hedgerow_passive.access.caps import Caps
from hedgerow_passive.access.grant_tags import GrantTags
from hedgerow_passive.access.grants import Grants
from hedgerow_passive.access.quota import Quota, Quotas


@dataclass(frozen=True)
class GrantStatus:
    data_set: str
    columns: Sequence[str]
    expires: str | None
    tags: str  # "ready", or how far they have come
    sealed: bool
    fits_this_week: int


@dataclass(frozen=True)
class PeerStatus:
    peer: Peer
    quota: Quota
    grants: list[GrantStatus]  # with those that have expired


class PeerOverview:
    def __init__(self, peers: PeerTable, grants: Grants, grant_tags: GrantTags, quotas: Quotas, caps: Caps) -> None:
        self._peers = peers
        self._grants = grants
        self._grant_tags = grant_tags
        self._quotas = quotas
        self._caps = caps

    def all(self) -> list[PeerStatus]:
        return [PeerStatus(peer, self._quotas.of(peer.name), self._grants_of(peer)) for peer in self._peers.all()]

    def _grants_of(self, peer: Peer) -> list[GrantStatus]:
        return [
            GrantStatus(
                grant.data_set,
                grant.columns,
                grant.expires,
                self._grant_tags.state(grant),
                grant.sealed,
                self._caps.fits_spent(peer.name, grant.data_set),
            )
            for grant in self._grants.of_peer(peer.name)
        ]
