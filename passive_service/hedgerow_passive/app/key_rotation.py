"""Replacing a peer's OPRF keys, so that the lookups it has kept say nothing about later snapshots."""

from functools import partial

from hedgerow_common.runtime.cluster import runner_for
from hedgerow_common.storage.home import Settings
from hedgerow_common.storage.peers import PeerTable
from hedgerow_passive.access.grant_tags import GrantTags
from hedgerow_passive.access.grants import Grants, with_new_key
from hedgerow_passive.data_sets.change_lock import ChangeLock
from hedgerow_passive.data_sets.loading import Progress


class KeyRotation:
    def __init__(
        self, peers: PeerTable, grants: Grants, grant_tags: GrantTags, change_lock: ChangeLock, settings: Settings
    ) -> None:
        self._peers = peers
        self._grants = grants
        self._grant_tags = grant_tags
        self._change_lock = change_lock
        self._settings = settings

    def rotate(self, name: str, progress: Progress) -> list[str]:
        """Give each of a peer's grants a new key, and name their data sets. The old key serves until tags are ready."""
        peer = self._peers.get(name)
        with self._change_lock.held(), runner_for(self._settings) as run:
            grants = self._grants.of_peer(peer.name)
            for old in grants:
                new = with_new_key(old)
                self._grant_tags.compute_current(new, run, partial(progress, "tags"))
                self._grants.change_key(old, new)
        return [grant.data_set for grant in grants]
