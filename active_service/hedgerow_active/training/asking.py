"""The first half of a job: all that it asks its partners. Of our table it reads only the header, ids and dates.

What the sealed exchange needs of labels is handed in, as a `Sealing`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from hedgerow_active.exchanges import exchange_named, people
from hedgerow_active.exchanges.interface import Inquiry
from hedgerow_active.exchanges.joint import JointTable, laxest_rule
from hedgerow_active.peers.descriptions import SharedColumn
from hedgerow_active.peers.partners import Calls, in_parallel
from hedgerow_active.peers.questions import Purpose
from hedgerow_active.store import uploads
from hedgerow_active.store.kept_totals import KeptTotals
from hedgerow_active.training import named_columns
from hedgerow_active.training.answers import Answers, Outline
from hedgerow_active.training.sealing import PartnerAndColumns, Sealing
from hedgerow_active.values.description import ModelColumn, Partner
from hedgerow_active.values.settings import TrainSettings
from hedgerow_common import limits
from hedgerow_common.errors import InputError, LimitError
from hedgerow_common.tables.reader import kind_of, read_table
from hedgerow_common.tables.values.columns import Kind, role_kinds


@contextmanager
def asking(
    settings: TrainSettings, upload: Path, calls: Calls, sealing: Sealing, kept_totals: KeptTotals
) -> Iterator[Answers]:
    arrow = uploads.open_table(upload)
    own_columns = [_own_column(field) for field in named_columns.feature_fields(arrow.schema, settings)]
    roster = read_table(arrow, id_column=settings.id_column, kinds=role_kinds(settings.date_column), others=())
    exchange = exchange_named(settings.exchange)
    days = None
    if settings.date_column and exchange.joins_by_date:
        days = people.days_of(roster.features[settings.date_column])

    partners, their_columns = _describe_partners(settings, calls, sealing)
    columns = [*own_columns, *their_columns]
    if len(columns) > limits.MAX_COLUMNS:
        raise LimitError(f"A model may have {limits.MAX_COLUMNS:,} columns in all, and this has {len(columns):,}.")
    # Before the alignment, so that a mistyped name costs no quota.
    named_columns.monotone(columns, settings)
    named_columns.check_codes(own_columns, settings)

    sizes = np.array([column.size for column in columns], np.int32)
    people_by = cache(partial(people.in_table, roster.ids))
    inquiry = Inquiry(
        Purpose.TRAINING,
        partners,
        sizes,
        people_by=people_by,
        days=days,
        last_training_day=settings.holdout_after,
        matched_only=settings.matched_only,
        residuals=sealing.residuals(people_by(laxest_rule(partners))),
        kept_totals=kept_totals,
    )
    with exchange.consult(inquiry, calls) as table:
        yield Answers(_outline(table, their_columns), table)


def _own_column(field: pa.Field) -> ModelColumn:
    kind = kind_of(pa.nulls(0, field.type))
    return ModelColumn(field.name.strip(), kind=kind, ordered=kind != Kind.TEXT)


def _describe_partners(
    settings: TrainSettings, calls: Calls, sealing: Sealing
) -> tuple[list[Partner], list[ModelColumn]]:
    def describe(name: str) -> PartnerAndColumns:
        partner = Partner.named(name)
        return sealing.reused(partner) or _described(partner, calls, sealing)

    described = in_parallel(describe, settings.partners)
    return [one.partner for one in described], [column for one in described for column in one.columns]


def _described(partner: Partner, calls: Calls, sealing: Sealing) -> PartnerAndColumns:
    """Every granted column is taken, since a choice among them could depend on labels."""
    described = calls.to(partner).describe()
    if not described.columns:
        raise InputError(f"{partner.name} shares no column with us. Ask its operator to grant some.")
    numbers = tuple(column.number for column in described.columns)
    partner = replace(partner, cut_table=described.cut_table, id_rule=described.id_rule, columns=numbers)
    if described.sealed:
        return sealing.to_fit(partner)
    return PartnerAndColumns(partner, [_their_column(partner, column) for column in described.columns])


def _their_column(partner: Partner, shared: SharedColumn) -> ModelColumn:
    return ModelColumn(
        name=f"{partner.name}/{shared.name}",
        party=partner.peer,
        description=shared.description,
        size=shared.size,
        ordered=shared.ordered,
        epsilon=shared.epsilon or None,
    )


def _outline(table: JointTable, their_columns: list[ModelColumn]) -> Outline:
    partners = tuple(
        replace(holding.partner, snapshots=holding.snapshots, held=holding.count, too_old=holding.too_old)
        for holding in table.holdings
    )
    seconds = {stage: max(holding.seconds[stage] for holding in table.holdings) for stage in ("align", "exchange")}
    return Outline(partners, tuple(their_columns), seconds)
