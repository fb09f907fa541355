"""The stored versions of each model, and the order in which they went live."""

import re
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sa

from hedgerow_active.store.tables import models, promotions
from hedgerow_active.values.description import Description, Summary
from hedgerow_common.errors import NotFoundError
from hedgerow_common.messages import from_message, to_message
from hedgerow_common.storage.database import Database, Prepared
from hedgerow_common.v1 import model_service_pb2 as pb

_REFERENCE = re.compile(r"(?P<name>[^@]*)(?:@(?P<number>[0-9]{1,9}))?")
_STORED = sa.select(models.c.name, models.c.version, models.c.file).where(models.c.file.is_not(None))
_LIVE_NUMBER = (
    sa.select(promotions.c.version)
    .where(promotions.c.name == models.c.name)
    .order_by(promotions.c.position.desc())
    .limit(1)
    .scalar_subquery()
)
_IS_LIVE = models.c.version == _LIVE_NUMBER

_NAME = sa.bindparam("name", type_=sa.Text)
_NUMBERED = Prepared(_STORED.where(models.c.name == _NAME, models.c.version == sa.bindparam("number")))
_LAST_PROMOTED = Prepared(
    _STORED.join(promotions, sa.and_(promotions.c.name == models.c.name, promotions.c.version == models.c.version))
    .where(promotions.c.name == _NAME)
    .order_by(promotions.c.position.desc())
    .limit(1)
)


class Version(NamedTuple):
    name: str
    number: int
    file: str

    def __str__(self) -> str:
        return f"{self.name}@{self.number}"


class VersionTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def transaction(self) -> AbstractContextManager[None]:
        return self._database.transaction()

    def add(self, file: str, description: Description) -> Version:
        """As its name's next version, within the caller's transaction. A name's first one goes live at once."""
        name = description.settings.name
        (last,) = self._database.column(sa.select(sa.func.max(models.c.version)).where(models.c.name == name))
        version = Version(name, (last or 0) + 1, file)
        stored = to_message(description, pb.Model).SerializeToString()
        self._database.run(sa.insert(models), name=name, version=version.number, file=file, description=stored)
        if not self.promotions(name):
            self.promote(version)
        return version

    def resolve(self, reference: str) -> Version:
        """From a name such as `credit@3`. A bare name is its live version."""
        parts = _REFERENCE.fullmatch(reference)
        version = None
        if parts and parts["number"]:
            version = self.numbered(parts["name"], int(parts["number"]))
        elif parts:
            version = self.live(parts["name"])
        if version is None:
            raise NotFoundError(f"There is no model {reference[:80]!r}. `hedgerow model list` shows those that exist.")
        return version

    def numbered(self, name: str, number: int) -> Version | None:
        row = self._database.one(_NUMBERED, name=name, number=number)
        return row and Version(*row)

    def live(self, name: str) -> Version | None:
        row = self._database.one(_LAST_PROMOTED, name=name)
        return row and Version(*row)

    def all(self) -> list[Version]:
        return self._versions(_STORED)

    def all_live(self) -> list[Version]:
        return self._versions(_STORED.where(_IS_LIVE))

    def of_name(self, name: str) -> list[Version]:
        return self._versions(_STORED.where(models.c.name == name))

    def described(self, reference: str) -> Description:
        version = self.resolve(reference)
        row = self._database.one(sa.select(models.c.description, _IS_LIVE).where(models.c.file == version.file))
        if row is None:
            raise NotFoundError(f"{version} has been deleted.")
        stored, is_live = row
        return replace(from_message(pb.Model.FromString(stored), Description), model=str(version), live=bool(is_live))

    def summaries(self) -> list[Summary]:
        """Of every stored version, as they all were at one moment."""
        query = _STORED.add_columns(models.c.description, _IS_LIVE).order_by(models.c.name, models.c.version)
        summaries = []
        for *version, stored, is_live in self._database.all(query):
            summary = from_message(pb.Model.FromString(stored), Summary)
            summaries.append(replace(summary, model=str(Version(*version)), live=bool(is_live)))
        return summaries

    def promotions(self, name: str) -> list[int]:
        """The numbers of the versions that have been live, ending with the one that is."""
        query = sa.select(promotions.c.version).where(promotions.c.name == name).order_by(promotions.c.position)
        return self._database.column(query)

    def promote(self, version: Version) -> None:
        self._database.run(sa.insert(promotions), name=version.name, version=version.number)

    def undo_promotions_after(self, version: Version) -> None:
        of_name = promotions.c.name == version.name
        last_time = sa.select(sa.func.max(promotions.c.position)).where(of_name, promotions.c.version == version.number)
        is_later = promotions.c.position > last_time.correlate(None).scalar_subquery()
        self._database.run(sa.delete(promotions).where(of_name, is_later))

    def delete(self, version: Version) -> None:
        """Within the caller's transaction."""
        self._database.run(sa.update(models).where(models.c.file == version.file).values(file=None, description=None))
        self._database.run(
            sa.delete(promotions).where(promotions.c.name == version.name, promotions.c.version == version.number)
        )

    def _versions(self, query: sa.Select[str, int, str]) -> list[Version]:
        return [Version(*row) for row in self._database.all(query.order_by(models.c.name, models.c.version))]
