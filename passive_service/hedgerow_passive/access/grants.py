"""Which peer may ask about which columns, until when, and under which OPRF key."""

import json
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from hedgerow_common import clock
from hedgerow_common.errors import InputError, NotFoundError
from hedgerow_common.psi import oprf
from hedgerow_common.runtime.cluster import runner_for
from hedgerow_common.tables.values.columns import listed_names, name_key
from hedgerow_passive.data_sets import catalogue, cut_table, snapshots
from hedgerow_passive.data_sets.disclosure import resolve
from hedgerow_passive.data_sets.snapshots import Snapshot
from hedgerow_passive.data_sets.tags import Tags
from hedgerow_passive.store.state import State

NEVER = "never"


@dataclass(frozen=True)
class Grant:
    peer: str
    data_set: str
    expires: str | None  # the last day on which it holds, in UTC
    key_id: str
    key: bytes
    columns: str  # a JSON list, so that a column which new cuts add is not granted by accident

    @property
    def expired(self) -> bool:
        return self.expires is not None and self.expires < clock.today()

    @property
    def column_names(self) -> list[str]:
        return list(json.loads(self.columns))

    def tags(self, snapshot: Snapshot) -> Tags:
        return Tags(snapshot, self.key_id, self.key)

    def numbers(self, state: State, cut_table_id: str) -> frozenset[int]:
        return _numbers(state, cut_table_id, self.columns)


@lru_cache(maxsize=256)
def _numbers(state: State, cut_table_id: str, columns: str) -> frozenset[int]:
    granted = set(map(name_key, json.loads(columns)))
    names = cut_table.load(state, cut_table_id).names
    return frozenset(number for number, name in enumerate(names) if name_key(name) in granted)


def grant(state: State, peer: str, data_set: str, columns: Sequence[str] | None, expires: str | None) -> Grant:
    """Make or change a grant. What is not given stays as it last was, even if that grant has been revoked since.

    A peer's first grant of a data set has every column and no expiry.
    """
    names = catalogue.column_names(state, data_set)
    standing = find(state, peer, data_set)
    changed = standing or _renewed(state, state.peers.get(peer).name, data_set, names)
    if columns is not None:
        chosen = names if list(columns) == ["all"] else resolve(listed_names(columns, names), names)
        changed = replace(changed, columns=json.dumps(chosen))
    if expires is not None:
        changed = replace(changed, expires=None if expires == NEVER else clock.check_day(expires, "--expires"))
    elif changed.expired and not standing:
        raise InputError(f"{peer}'s last grant for {data_set} ended on {changed.expires}. Give a new --expires.")
    if changed.columns == "[]":
        raise InputError("Name at least one column with --columns.")
    state.database.run("REPLACE INTO grants VALUES (?, ?, ?, ?, ?, ?)", *vars(changed).values())
    state.database.run("REPLACE INTO last_terms VALUES (?, ?, ?, ?)", peer, data_set, changed.expires, changed.columns)
    return changed


def _renewed(state: State, peer: str, data_set: str, names: list[str]) -> Grant:
    """On the last terms that the peer had, with a new key."""
    last = state.database.one("SELECT expires, columns FROM last_terms WHERE peer = ? AND data_set = ?", peer, data_set)
    expires, columns = last or (None, json.dumps(names))
    granted = set(map(name_key, json.loads(columns)))
    remaining = [name for name in names if name_key(name) in granted]
    return Grant(peer, data_set, expires, *_new_key(), json.dumps(remaining))


def _new_key() -> tuple[str, bytes]:
    return uuid.uuid4().hex[:16], oprf.new_key()


def find(state: State, peer: str, data_set: str) -> Grant | None:
    row = state.database.one("SELECT * FROM grants WHERE peer = ? AND data_set = ?", peer, data_set)
    return Grant(*row) if row else None


def every(state: State) -> list[Grant]:
    return [Grant(*row) for row in state.database.all("SELECT * FROM grants ORDER BY peer, data_set")]


def in_force(state: State, data_set: str) -> list[Grant]:
    return [grant for grant in every(state) if grant.data_set == data_set and not grant.expired]


def current_tags(state: State, grant: Grant) -> list[Tags]:
    """For each cut table that is served."""
    cut_tables = catalogue.get(state, grant.data_set).cut_tables
    return [grant.tags(snapshot) for one in cut_tables for snapshot in snapshots.served(state, one)[-1:]]


def tags_state(state: State, grant: Grant) -> str:
    return next((tags.state for tags in current_tags(state, grant) if not tags.ready), "ready")


def revoke(state: State, peer: str, data_set: str) -> None:
    if not state.database.run("DELETE FROM grants WHERE peer = ? AND data_set = ?", peer, data_set):
        raise NotFoundError(f"{peer} has no grant for {data_set}. `hedgerow peer list` shows the grants.")
    snapshots.sweep_if_idle(state)


def rotate_keys(state: State, peer: str, progress: Callable[[float], None]) -> list[str]:
    """Give each of a peer's grants a new OPRF key. The old one serves until the new tags are ready."""
    state.peers.get(peer)
    with snapshots.changing(state), runner_for(state.home.settings) as run:
        rotated = [grant for grant in every(state) if grant.peer == peer]
        for old in rotated:
            key_id, key = _new_key()
            previous = None
            for tags in current_tags(state, replace(old, key_id=key_id, key=key)):
                tags.compute(run, progress, previous)
                previous = tags
            state.database.run("UPDATE grants SET key_id = ?, key = ? WHERE key_id = ?", key_id, key, old.key_id)
    return [grant.data_set for grant in rotated]
