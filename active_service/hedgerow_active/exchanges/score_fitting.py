"""Fitting one partner's score: whom to fit it on, their residuals, the partner's aggregates, and then the points.

`alignment.py` says what rows and places are.
"""

import uuid
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges import raking
from hedgerow_active.exchanges.alignment import Alignment
from hedgerow_active.exchanges.consultation import Contact
from hedgerow_active.exchanges.interface import ResidualSource
from hedgerow_active.exchanges.pacing import paced
from hedgerow_active.exchanges.people import NOBODY
from hedgerow_active.exchanges.points import PointFitter
from hedgerow_active.peers.sealed_calls import Aggregates, FitQuestion
from hedgerow_active.values.description import Partner, PartnerScore
from hedgerow_common.errors import InputError, ProtocolError, QuotaError
from hedgerow_common.psi import digests
from hedgerow_common.psi.digests import Digests
from hedgerow_common.sealed.terms import BUCKETS, LEAST_PEOPLE, MOST_PEOPLE

# For each score's points: so long, and so long for the square and for the cube of the number of buckets.
_SECONDS = 0.1
_SECONDS_A_SQUARE = 1e-6
_SECONDS_A_CUBE = 2e-9


class _Chosen(NamedTuple):
    people: Digests
    places: NDArray[np.intp]  # of each, in the first snapshot that holds them
    most_snapshots: int  # in which any one person is to be looked up


def fitted(contact: Contact, wanted: PartnerScore, residuals_of: ResidualSource) -> PartnerScore:
    aligned = contact.alignment
    chosen = _choose(aligned)
    partner = contact.data_set.partner
    described = contact.data_set.describe()
    _check_worth_a_fit(partner, chosen, wanted.scores, described.weekly_lookups)
    columns = [column for column in described.columns if column.number in partner.columns]
    if len(columns) < len(partner.columns):
        raise ProtocolError(f"{partner.peer} broke the protocol. It no longer describes a granted column.")
    sizes = np.array([min(column.size, BUCKETS) for column in columns], np.int32)
    ordered = np.array([column.ordered for column in columns])

    rows, person_of_row = _rows_of(chosen, aligned)
    residuals = residuals_of(rows, person_of_row, len(chosen.people))
    snapshots = [match.use.id for match in aligned.matches]
    question = FitQuestion(chosen.people, snapshots, _snapshot_of_each(chosen, aligned), sizes, residuals)
    points = _points(contact.data_set.aggregates(question), question, ordered)
    # Kept totals go by this name. If they went by the points, two fits that came out alike would skip a lookup.
    return replace(wanted, name=uuid.uuid4().hex, people=len(chosen.people), points=points)


def _choose(aligned: Alignment) -> _Chosen:
    """The first by digest, which is a fair sample. Each goes in once, so that nobody counts twice in a sum."""
    people, person_of_place = digests.unique(np.concatenate([match.people for match in aligned.matches]))
    _, first_places, snapshots = np.unique(person_of_place, return_index=True, return_counts=True)
    return _Chosen(people[:MOST_PEOPLE], first_places[:MOST_PEOPLE], int(snapshots.max()))


def _rows_of(chosen: _Chosen, aligned: Alignment) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """Our rows that are joined to a chosen place, and each one's position in `chosen.people`."""
    person_of_place = np.full(aligned.places, NOBODY, np.int32)
    person_of_place[chosen.places] = np.arange(len(chosen.places))
    held_rows = np.flatnonzero(aligned.place_of_row >= 0)
    person_of_row = person_of_place[aligned.place_of_row[held_rows]]
    is_chosen = person_of_row != NOBODY
    return held_rows[is_chosen], person_of_row[is_chosen]


def _snapshot_of_each(chosen: _Chosen, aligned: Alignment) -> NDArray[np.intp]:
    """As a position in `aligned.matches`, whose places come one snapshot after another."""
    ends = np.cumsum([len(match.people) for match in aligned.matches])
    return ends.searchsorted(chosen.places, "right")


def _check_worth_a_fit(partner: Partner, chosen: _Chosen, scores: int, weekly_lookups: int) -> None:
    if len(chosen.people) < LEAST_PEOPLE:
        raise InputError(
            f"A partner score needs at least {LEAST_PEOPLE:,} people whom {partner.name} holds, and there are "
            f"{len(chosen.people):,}."
        )
    if scores * chosen.most_snapshots > weekly_lookups:
        raise QuotaError(
            f"This needs {scores * chosen.most_snapshots:,} lookups of some people, one for each score in each of "
            f"their snapshots, and {partner.name} allows {weekly_lookups:,} a week. Its operator can raise "
            "`weekly_lookups`."
        )


def _points(aggregates: Aggregates, question: FitQuestion, ordered: NDArray[np.bool_]) -> bytes:
    covariance = raking.covariance(aggregates.counts, aggregates.pairs, question.sizes, len(question.people))
    buckets = len(covariance)
    seconds = len(question.residuals) * (_SECONDS + _SECONDS_A_SQUARE * buckets**2 + _SECONDS_A_CUBE * buckets**3)
    fitter = PointFitter(covariance, question.sizes, ordered)
    with paced(seconds):
        points = list(map(fitter.points, aggregates.sums, question.residuals))
    return np.array(points, "<u2").tobytes()
