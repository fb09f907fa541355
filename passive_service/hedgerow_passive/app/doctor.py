"""Checks that each peer could be served. The passive party opens no connection, so this looks only at its home."""

from collections.abc import Iterator

from hedgerow_common.checks import Check, grant_ending
from hedgerow_common.storage.peers import PeerTable
from hedgerow_passive.access.grant_tags import GrantTags
from hedgerow_passive.access.grants import Grants
from hedgerow_passive.access.quota import Purpose, Quotas
from hedgerow_passive.data_sets.change_lock import ChangeLock
from hedgerow_passive.data_sets.snapshots import Snapshot, Snapshots
from hedgerow_passive.store.data_set_table import DataSetTable

_EXTEND = "Extend it with `hedgerow peer grant` and `expires=DATE`."


class Doctor:
    def __init__(
        self,
        peers: PeerTable,
        data_sets: DataSetTable,
        snapshots: Snapshots,
        grants: Grants,
        grant_tags: GrantTags,
        quotas: Quotas,
        change_lock: ChangeLock,
    ) -> None:
        self._peers = peers
        self._data_sets = data_sets
        self._snapshots = snapshots
        self._grants = grants
        self._grant_tags = grant_tags
        self._quotas = quotas
        self._change_lock = change_lock

    def examine(self) -> list[Check]:
        """It changes nothing."""
        checks = list(self._files())
        peers = self._peers.all()
        if not peers:
            checks.append(Check("peers", False, "no peers", "Pin an active party with `hedgerow peer add`."))
        for peer in peers:
            checks += self._access(peer.name)
        return checks

    def _files(self) -> Iterator[Check]:
        with self._change_lock.if_free() as free:
            if not free:  # a command is at work, so files come and go
                return
            if self._change_lock.leftovers():
                finding = "an interrupted command left files, which may hold people who were erased"
                fix = "The service deletes them when it starts, and every few seconds."
                yield Check("snapshots", False, finding, fix)
            for name in self._data_sets.names():
                for snapshot in self._snapshots.of_data_set(self._data_sets.get(name)):
                    if not snapshot.is_whole and not snapshot.is_replaced:
                        yield _damaged(name, snapshot)

    def _access(self, peer: str) -> Iterator[Check]:
        grants = self._grants.of_peer(peer)
        if not grants:
            yield Check(peer, False, "no grant", f"Run `hedgerow peer grant {peer}` with `dataset=NAME`.")
        if not self._quotas.remaining(self._quotas.of(peer), Purpose.LIVE):
            yield Check(peer, False, "daily ids used up", "Wait for midnight UTC, or raise `daily_ids`.")
        for grant in grants:
            if grant.expired:
                yield Check(peer, False, f"the grant for {grant.data_set} ended on {grant.expires}", _EXTEND)
            else:
                yield Check(peer, True, f"{grant.data_set}: tags {self._grant_tags.state(grant)}")
                yield from grant_ending(peer, grant.data_set, grant.expires or "", _EXTEND)


def _damaged(data_set: str, snapshot: Snapshot) -> Check:
    reload = f"`hedgerow dataset update {data_set} TABLE`"
    if snapshot.as_of:
        reload += f" with `as_of={snapshot.as_of}`"
    finding = f"the files of snapshot {snapshot.id} are lost or damaged"
    return Check(data_set, False, finding, f"Restore {snapshot.folder}, or run {reload}.")
