"""Checks that each peer could be served. The passive party opens no connection, so this looks only at its home."""

from collections.abc import Iterator

from hedgerow_common.rpc.health import Check, grant_ending
from hedgerow_common.storage import locks
from hedgerow_passive.access import grants, quota
from hedgerow_passive.data_sets import catalogue, snapshots
from hedgerow_passive.data_sets.snapshots import LastUpdate
from hedgerow_passive.store.state import State

_EXTEND = "Extend it with `hedgerow peer grant --expires DATE`."


def examine(state: State) -> Iterator[Check]:
    yield from _files(state)
    pinned = state.peers.all()
    if not pinned:
        yield Check("peers", False, "no peers", "Pin an active party with `hedgerow peer add`.")
    for peer in pinned:
        yield from _access(state, peer.name)


def _files(state: State) -> Iterator[Check]:
    with locks.if_free(state.change_lock) as idle:
        if not idle:  # a command is at work, so files come and go
            return
        if snapshots.leftovers(state):
            finding = "an interrupted command left files, which may hold people who were erased"
            yield Check("snapshots", False, finding, "The service deletes them when it starts, and every few seconds.")
        for name in catalogue.names(state):
            for snapshot in catalogue.stored_snapshots(state, catalogue.get(state, name)):
                if not snapshot.is_whole and snapshot.last_update != LastUpdate.REPLACED:
                    dated = f" --as-of {snapshot.as_of}" if snapshot.as_of else ""
                    fix = f"Restore {snapshot.folder}, or run `hedgerow dataset update {name} TABLE{dated}`."
                    yield Check(name, False, f"the files of snapshot {snapshot.id} are lost or damaged", fix)


def _access(state: State, peer: str) -> Iterator[Check]:
    granted = [grant for grant in grants.every(state) if grant.peer == peer]
    if not granted:
        yield Check(peer, False, "no grant", f"Run `hedgerow peer grant {peer} --dataset NAME`.")
    if not quota.of(state, peer).remaining(state, bulk=False):
        yield Check(peer, False, "daily ids used up", "Wait for midnight UTC, or raise --daily-ids.")
    for grant in granted:
        if grant.expired:
            yield Check(peer, False, f"the grant for {grant.data_set} ended on {grant.expires}", _EXTEND)
        else:
            yield Check(peer, True, f"{grant.data_set}: tags {grants.tags_state(state, grant)}")
            yield from grant_ending(peer, grant.data_set, grant.expires or "", _EXTEND)
