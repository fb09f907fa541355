"""What the passive party's operator does to its home.

Each use case is imported and built when it is asked for, since most need numba and Arrow, which are slow to import,
and commands such as `usage` need neither.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from hedgerow_common.administration import Administration
from hedgerow_common.storage.home import Home, Role
from hedgerow_common.storage.locks import OnWait, silently
from hedgerow_passive.store.audit_table import Record
from hedgerow_passive.store.passive_store import PassiveStore

if TYPE_CHECKING:
    from hedgerow_common.checks import Check
    from hedgerow_passive.app.assembly import Assembly
    from hedgerow_passive.app.forgetting import Forgetting
    from hedgerow_passive.app.granting import Granted, Granting, Terms
    from hedgerow_passive.app.inventory import Inventory
    from hedgerow_passive.app.key_rotation import KeyRotation
    from hedgerow_passive.app.peer_overview import PeerOverview
    from hedgerow_passive.app.preview import Previews
    from hedgerow_passive.app.publishing import Publishing
    from hedgerow_passive.app.sealed_preview import SealedPreviews
    from hedgerow_passive.app.updating import Updating
    from hedgerow_passive.app.withdrawing import Withdrawing


class PassiveAdministration(Administration):
    def __init__(self, home: Home, on_wait: OnWait = silently) -> None:
        self._store = PassiveStore(home.of(Role.PASSIVE), on_wait)
        self._on_wait = on_wait
        super().__init__(home, self._store.peers, self._store.usage)

    @property
    def inventory(self) -> Inventory:
        from hedgerow_passive.app.inventory import Inventory

        parts = self._parts
        return Inventory(
            data_sets=self._store.data_sets,
            cut_tables=parts.cut_tables,
            snapshots=parts.snapshots,
            loader=parts.loader,
            change_lock=parts.change_lock,
            transaction=self._store.transaction,
        )

    @property
    def updating(self) -> Updating:
        from hedgerow_passive.app.updating import Updating

        parts = self._parts
        return Updating(
            data_sets=self._store.data_sets,
            cut_tables=parts.cut_tables,
            snapshots=parts.snapshots,
            loader=parts.loader,
            grant_tags=parts.grant_tags,
            change_lock=parts.change_lock,
            transaction=self._store.transaction,
        )

    @property
    def withdrawing(self) -> Withdrawing:
        from hedgerow_passive.app.withdrawing import Withdrawing

        parts = self._parts
        return Withdrawing(
            self._store.data_sets, parts.snapshots, parts.grant_tags, parts.change_lock, self._store.transaction
        )

    @property
    def publishing(self) -> Publishing:
        from hedgerow_passive.app.publishing import Publishing

        return Publishing(self._store.data_sets, self._parts.cut_tables, self._parts.publication)

    @property
    def previews(self) -> Previews:
        from hedgerow_passive.app.preview import Previews

        parts = self._parts
        return Previews(self._store.data_sets, parts.cut_tables, parts.snapshots, parts.publication, parts.grants)

    @property
    def sealed_previews(self) -> SealedPreviews:
        from hedgerow_passive.app.sealed_preview import SealedPreviews

        parts = self._parts
        return SealedPreviews(
            self._store.data_sets, parts.cut_tables, parts.snapshots, parts.publication, parts.aggregates
        )

    @property
    def forgetting(self) -> Forgetting:
        from hedgerow_passive.app.forgetting import Forgetting

        return Forgetting(self._store.data_sets, self._parts.eraser, self._parts.change_lock)

    @property
    def granting(self) -> Granting:
        from hedgerow_passive.app.granting import Granting

        parts = self._parts
        return Granting(
            peers=self._store.peers,
            data_sets=self._store.data_sets,
            grants=parts.grants,
            quotas=parts.quotas,
            previews=self.previews,
            change_lock=parts.change_lock,
            transaction=self._store.transaction,
        )

    @property
    def key_rotation(self) -> KeyRotation:
        from hedgerow_passive.app.key_rotation import KeyRotation

        parts = self._parts
        return KeyRotation(self._store.peers, parts.grants, parts.grant_tags, parts.change_lock, self.home.settings)

    @property
    def peer_overview(self) -> PeerOverview:
        from hedgerow_passive.app.peer_overview import PeerOverview

        parts = self._parts
        return PeerOverview(self._store.peers, parts.grants, parts.grant_tags, parts.quotas, parts.caps)

    def add_granted_peer(
        self,
        certificate: str | Path,
        terms: Terms,
        name: str | None = None,
        replace: bool = False,
        fingerprint: str | None = None,
    ) -> Granted:
        """`add_peer` and a grant, both or neither."""
        pin = partial(self.add_peer, certificate, name=name, replace=replace, fingerprint=fingerprint)
        return self.granting.pin_and_grant(pin, terms)

    def remove_peer(self, name: str) -> None:
        """With its grants and their tags. Its quota, last terms and audit records stay."""
        from hedgerow_passive.data_sets.change_lock import ChangeLock
        from hedgerow_passive.data_sets.snapshots import Snapshots

        self._store.peers.remove(name)
        snapshots = Snapshots(self.home, self._store.snapshots)  # without the assembly, which would import numba
        ChangeLock(self.home, snapshots, self._store.grants, self._on_wait).sweep_if_free()

    def audit(self, person: str | None, peer: str | None, since: str, last: int | None) -> Iterator[list[Record]]:
        """In pages, oldest first. With `person`, only the requests that disclosed that id's buckets."""
        return self._parts.audit.pages(person, peer, since, last)

    def _examine(self) -> list[Check]:
        from hedgerow_passive.app.doctor import Doctor

        parts = self._parts
        doctor = Doctor(
            peers=self._store.peers,
            data_sets=self._store.data_sets,
            snapshots=parts.snapshots,
            grants=parts.grants,
            grant_tags=parts.grant_tags,
            quotas=parts.quotas,
            change_lock=parts.change_lock,
        )
        return doctor.examine()

    @cached_property
    def _parts(self) -> Assembly:
        from hedgerow_passive.app.assembly import Assembly

        return Assembly(self.home, self._store, self._on_wait)
