"""Checks that each peer could be served. The passive party opens no connection, so this looks only at its home."""

from collections.abc import Iterator

from hedgerow_common import peers
from hedgerow_common.checks import Check
from hedgerow_passive import grants, quota
from hedgerow_passive.state import State


def examine(state: State) -> Iterator[Check]:
    pinned = peers.pinned(state.database)
    if not pinned:
        yield Check("peers", False, "no peers", "Pin an active party with `hedgerow peer add`.")
    for peer in pinned:
        granted = [grant for grant in grants.every(state) if grant.peer == peer.name]
        if not granted:
            yield Check(peer.name, False, "no grant", f"Run `hedgerow peer grant {peer.name} --dataset NAME`.")
        if not quota.remaining(state, peer):
            yield Check(peer.name, False, "daily ids used up", "Wait for midnight UTC, or raise --daily-ids.")
        for grant in granted:
            if grant.expired:
                fix = "Extend it with `hedgerow peer grant --expires DATE`."
                yield Check(peer.name, False, f"the grant for {grant.data_set} ended on {grant.expires}", fix)
            else:
                yield Check(peer.name, True, f"{grant.data_set}: tags {grants.tags_state(state, grant)}")
