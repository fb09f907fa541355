"""Which peer may ask about which columns, until when, and under which OPRF key."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from hedgerow_common import clock
from hedgerow_common.errors import InputError, NotFoundError
from hedgerow_common.psi import oprf
from hedgerow_common.sealed.terms import MOST_COLUMNS
from hedgerow_common.storage.peers import PeerTable
from hedgerow_common.tables.values.columns import listed_names, name_key
from hedgerow_passive.data_sets.cut_table import CutTables
from hedgerow_passive.data_sets.disclosure import resolve
from hedgerow_passive.store.data_set_table import DataSet
from hedgerow_passive.store.grant_table import Grant, GrantTable, LastTerms

_NEVER = "never"


class Grants:
    def __init__(self, table: GrantTable, peers: PeerTable, cut_tables: CutTables) -> None:
        self._table = table
        self._peers = peers
        self._cut_tables = cut_tables
        self._cached_numbers = lru_cache(maxsize=256)(self._numbers)

    def find(self, peer: str, data_set: str) -> Grant | None:
        """Even if it has expired."""
        return self._table.find(peer, data_set)

    def of_peer(self, peer: str) -> list[Grant]:
        """With those that have expired."""
        return self._table.of_peer(peer)

    def column_numbers(self, grant: Grant, cut_table: str) -> frozenset[int]:
        """Of the granted columns that this cut table has."""
        return self._cached_numbers(grant.columns, cut_table)

    def grant(
        self, peer: str, data_set: DataSet, columns: Sequence[str] | None, expires: str | None, sealed: bool | None
    ) -> Grant:
        """Make or change a grant. What is not given stays as it last was, even if that grant has been revoked since.

        A peer's first grant of a data set is open, and has every column and no expiry.
        """
        names = self._cut_tables.get(data_set.cut_table).names
        standing = self._table.find(peer, data_set.name)
        grant = standing or self._renewed(self._peers.get(peer).name, data_set.name, names)
        if columns is not None:
            grant = replace(grant, columns=chosen_columns(columns, names))
        if expires == _NEVER:
            grant = replace(grant, expires=None)
        elif expires is not None:
            grant = replace(grant, expires=clock.check_day(expires, "`expires`"))
        elif grant.expired and not standing:
            raise InputError(f"{peer}'s last grant for {data_set.name} ended on {grant.expires}. Give a new `expires`.")
        if not grant.columns:
            raise InputError("Name at least one column with `columns`.")
        if sealed is not None:
            grant = replace(grant, sealed=sealed)
        if grant.sealed:
            check_sealable(grant.columns)
        self._table.put(grant)
        return grant

    def revoke(self, peer: str, data_set: str) -> None:
        if not self._table.remove(peer, data_set):
            raise NotFoundError(f"{peer} has no grant for {data_set}. `hedgerow peer list` shows the grants.")

    def change_key(self, old: Grant, new: Grant) -> None:
        """Serve `old` under the key of `new`, which is from `with_new_key`."""
        self._table.change_key(old.key_id, new.key_id, new.key)

    def _renewed(self, peer: str, data_set: str, names: list[str]) -> Grant:
        """On the last terms that the peer had, with a new key."""
        last = self._table.last_terms(peer, data_set) or LastTerms(expires=None, columns=tuple(names))
        granted = set(map(name_key, last.columns))
        remaining = tuple(name for name in names if name_key(name) in granted)
        return Grant(peer, data_set, last.expires, _new_key_id(), oprf.new_key(), remaining, last.sealed)

    def _numbers(self, columns: tuple[str, ...], cut_table: str) -> frozenset[int]:
        granted = set(map(name_key, columns))
        names = self._cut_tables.get(cut_table).names
        return frozenset(number for number, name in enumerate(names) if name_key(name) in granted)


def with_new_key(grant: Grant) -> Grant:
    """Nothing is stored, so that the new key's tags can be computed first."""
    return replace(grant, key_id=_new_key_id(), key=oprf.new_key())


def _new_key_id() -> str:
    return uuid.uuid4().hex[:16]


def chosen_columns(typed: Sequence[str], names: list[str]) -> tuple[str, ...]:
    if list(typed) == ["all"]:
        return tuple(names)
    return tuple(resolve(listed_names(typed, names), names))


def check_sealable(columns: Sequence[str]) -> None:
    if len(columns) > MOST_COLUMNS:
        raise InputError(f"A sealed grant has at most {MOST_COLUMNS} columns. Choose them with `columns`.")
