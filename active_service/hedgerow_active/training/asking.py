"""The first half of a job: all that it asks its partners. Nothing here reads a label."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from hedgerow_active.exchanges import coverage
from hedgerow_active.exchanges.alignment import Asking, blamed
from hedgerow_active.exchanges.holding import Holding
from hedgerow_active.exchanges.joint import Consultation, Joint, consulting, in_parallel
from hedgerow_active.exchanges.people import People, in_table
from hedgerow_active.peers.descriptions import describe
from hedgerow_active.peers.links import BulkLinks
from hedgerow_active.peers.questions import SPLIT_SETS
from hedgerow_active.peers.retries import Persistence, Progress
from hedgerow_active.store import uploads
from hedgerow_active.store.active_store import State
from hedgerow_active.training import named_columns
from hedgerow_active.training.completion import is_per_node
from hedgerow_active.training.sample import days_of, feature_fields
from hedgerow_common import limits
from hedgerow_common.errors import InputError, LimitError
from hedgerow_common.tables.reader import kind_of, read_table
from hedgerow_common.tables.values.columns import Kind, role_kinds
from hedgerow_common.v1 import model_service_pb2 as pb
from hedgerow_common.v1.split_service_pb2 import DescribeDataSetResponse, Selection


@dataclass(frozen=True)
class Answers:
    outline: pb.Model  # with only the partners, their columns, and the seconds that they took
    joint: Joint

    def save(self, file: IO[bytes]) -> None:
        """For the process that trains."""
        np.save(file, np.frombuffer(self.outline.SerializeToString(), np.uint8))
        np.save(file, self.joint.starts[0])
        for holding in self.joint.holdings:
            for array in (*holding.people, holding.position, holding.buckets):
                np.save(file, array)
        file.flush()

    @classmethod
    def load(cls, file: IO[bytes]) -> "Answers":
        file.seek(0)
        outline = pb.Model.FromString(np.load(file).tobytes())
        own_columns = int(np.load(file))
        holdings = []
        for partner in outline.partners:
            digests, of_row, position, buckets = (np.load(file) for _ in range(4))
            holdings.append(Holding(partner, People(digests, of_row), position, buckets))
        return cls(outline, Joint(holdings, own_columns))


def exchange(state: State, settings: pb.TrainSettings, upload: Path, progress: Progress, request_id: str) -> Answers:
    """The whole of a root exchange. Every stream and connection is closed when this returns."""
    with exchanging(state, settings, upload, progress, request_id) as (outline, joint):
        joint.confirm()
    return Answers(outline, Joint(joint.holdings, joint.starts[0]))


@contextmanager
def exchanging(
    state: State, settings: pb.TrainSettings, upload: Path, progress: Progress, request_id: str
) -> Iterator[tuple[pb.Model, Consultation]]:
    progress("align", 0)
    arrow = uploads.open_table(upload)
    own = [_as_column(field) for field in feature_fields(arrow.schema, settings)]
    table = read_table(arrow, id_column=settings.id_column, kinds=role_kinds(settings.date_column), others=())
    asking = Asking(
        SPLIT_SETS,
        is_per_node(settings.exchange),
        Persistence(progress),
        request_id,
        days=days_of(table.features[settings.date_column]) if settings.date_column else None,
        least_people=limits.LEAST_SHARED_PEOPLE,
    )
    with closing(BulkLinks(state)) as links:
        outline = _outline(links, settings.partners, asking)
        columns = [*own, *outline.columns]
        if len(columns) > limits.MAX_COLUMNS:
            raise LimitError(f"A model may have {limits.MAX_COLUMNS:,} columns in all, and this has {len(columns):,}.")
        # Now, so that a mistyped name costs no quota.
        named_columns.monotone(columns, settings)
        named_columns.check_codes(own, settings)
        sizes = np.array([column.size for column in columns], np.int32)
        with consulting(links, outline.partners, sizes, cache(partial(in_table, table.ids)), asking) as joint:
            coverage.refuse_too_few(joint, dated=asking.days is not None)
            for partner, holding in zip(outline.partners, joint.holdings, strict=True):
                partner.snapshots.extend(holding.snapshots)
            for stage in ("align", "exchange"):
                outline.seconds[stage] = max(holding.seconds[stage] for holding in joint.holdings)
            yield outline, joint


def _as_column(field: pa.Field) -> pb.ModelColumn:
    kind = kind_of(pa.nulls(0, field.type))
    return pb.ModelColumn(name=field.name.strip(), kind=kind, ordered=kind != Kind.TEXT)


def _outline(links: BulkLinks, partners: Sequence[str], asking: Asking) -> pb.Model:
    def ask(partner: str) -> DescribeDataSetResponse:
        peer, data_set = partner.split("/")
        link, selection = links.to(peer), Selection(data_set=data_set, request_id=asking.request_id)
        with blamed(link):
            return asking.patience.attempt(link, lambda: describe(link, selection, asking.patience.seconds()))

    outline = pb.Model()
    for partner, theirs in zip(partners, in_parallel(ask, list(partners)), strict=True):
        peer, data_set = partner.split("/")
        if not theirs.columns:
            raise InputError(f"{partner} shares no column with us. Ask its operator to grant some.")
        numbers = [column.number for column in theirs.columns]
        outline.partners.add(
            peer=peer, data_set=data_set, cut_table=theirs.cut_table, id_rule=theirs.id_rule, columns=numbers
        )
        for column in theirs.columns:
            outline.columns.add(
                name=f"{partner}/{column.name}",
                party=peer,
                description=column.description,
                size=column.size,
                ordered=column.ordered,
                epsilon=column.epsilon or None,
            )
    return outline
