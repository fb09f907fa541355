"""Managing models: immutable versions, of which one for each name is live."""

import threading
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from hedgerow_active.app.callers import Request
from hedgerow_active.app.partner_access import CHECK_SECONDS, check_partners, sweep_tags
from hedgerow_active.app.registry import Registry
from hedgerow_active.models import model
from hedgerow_active.peers.partners import Partners
from hedgerow_active.store import uploads
from hedgerow_active.store.version_table import Version, VersionTable
from hedgerow_active.values.description import Description, Summary
from hedgerow_common import limits
from hedgerow_common.errors import ConflictError, HedgerowError
from hedgerow_common.names import check_name
from hedgerow_common.storage.files import file_pieces
from hedgerow_common.storage.peers import PeerTable


class Versions:
    def __init__(
        self, table: VersionTable, registry: Registry, partners: Partners, peers: PeerTable, upload_folder: Path
    ) -> None:
        self._table = table
        self._registry = registry
        self._partners = partners
        self._peers = peers
        self._upload_folder = upload_folder
        self._changing = threading.Lock()

    def summaries(self) -> list[Summary]:
        return self._table.summaries()

    def describe(self, reference: str) -> Description:
        return self._table.described(reference)

    def promote(self, request: Request, reference: str) -> Version:
        if "@" not in reference:
            raise ConflictError(f"Say which version to promote, such as {reference}@2.")
        with self._changing:
            version = self._registry.resolve(reference)
            self._prepare_to_go_live(request, version)
            if self._table.live(version.name) != version:
                self._table.promote(version)
        return version

    def roll_back(self, request: Request, name: str) -> Version:
        with self._changing:
            live = self._registry.resolve(check_name(name, "model"))
            earlier = [number for number in self._table.promotions(name) if number != live.number]
            if not earlier:
                raise ConflictError(f"No stored version was live before {live}. Promote the one that you want.")
            version = self._registry.resolve(f"{name}@{earlier[-1]}")
            self._prepare_to_go_live(request, version)
            self._table.undo_promotions_after(version)
        return version

    def delete(self, request: Request, reference: str) -> list[Version]:
        """One version, or with a bare name all of them."""
        with self._changing:
            with self._table.transaction():
                versions = self._to_delete(reference)
                for version in versions:
                    self._table.delete(version)
            for version in versions:
                self._registry.delete_file(version)
        request.logged["model"] = ", ".join(map(str, versions))
        sweep_tags(self._partners, self._table, self._peers)
        return versions

    def export_file(self, request: Request, reference: str) -> Iterator[bytes]:
        version = self._registry.resolve(reference)
        request.logged["model"] = str(version)
        path = self._registry.path(version.file)
        model.load(path, str(version))  # a damaged backup is found out too late
        with path.open("rb") as file:
            yield from file_pieces(file)

    def import_file(self, request: Request, pieces: Iterable[bytes], name: str) -> Version:
        """As the next version of `name` or, without one, of the name that it was trained under."""
        with uploads.temporary(self._upload_folder, uploads.at_most(limits.MAX_MODEL_BYTES, pieces)) as path:
            imported = model.load(path, "the import")
        settings = imported.description.settings
        settings = replace(settings, name=check_name(name or settings.name, "model"))
        description = replace(imported.description, settings=settings)
        file = uuid.uuid4().hex
        replace(imported, description=description).save(self._registry.path(file))
        with self._table.transaction():
            version = self._table.add(file, description)
        request.logged["model"] = str(version)
        return version

    def _to_delete(self, reference: str) -> list[Version]:
        named = self._registry.resolve(reference)
        stored = self._table.of_name(named.name)
        if "@" not in reference:
            return stored
        if len(stored) > 1 and named == self._table.live(named.name):
            raise ConflictError(f"{named} is live. Promote another version first.")
        return [named]

    def _prepare_to_go_live(self, request: Request, version: Version) -> None:
        """Fails unless it could score. Its first callers then wait neither for its file nor for tags."""
        request.logged["model"] = str(version)
        partners = self._registry.load(version).description.partners
        calls = self._partners.live(request.id, CHECK_SECONDS)
        try:
            descriptions = check_partners(calls, partners)
        except HedgerowError as error:
            raise type(error)(f"{version} cannot go live. {error}") from None
        for partner, described in zip(partners, descriptions, strict=True):
            if described.tags_version:
                calls.to(partner).fetch_tags_ahead(described.tags_version)
