"""The sealed exchange: a partner gives one score for each person, fitted to our labels, in place of their buckets.

A partner that has no score is asked as under `root`. `docs/sealed.md` gives the protocol.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges import partner_scores, score_fitting
from hedgerow_active.exchanges.alignment import Match
from hedgerow_active.exchanges.consultation import Contact, Opening
from hedgerow_active.exchanges.coverage import LOOKUPS_ADVICE
from hedgerow_active.exchanges.holding import Holding, State
from hedgerow_active.exchanges.interface import Inquiry
from hedgerow_active.exchanges.root import RootExchange, with_buckets
from hedgerow_active.peers.partners import Calls
from hedgerow_active.peers.remote_data_set import RemoteDataSet
from hedgerow_active.peers.sealed_calls import LookedUp
from hedgerow_active.store.kept_totals import Kept, KeptTotals
from hedgerow_active.values.description import PartnerScore
from hedgerow_common.errors import QuotaError
from hedgerow_common.psi import digests


class SealedExchange(RootExchange):
    def _opening(self, inquiry: Inquiry, calls: Calls) -> Opening:
        for partner in inquiry.partners:
            if partner.score:
                calls.to(partner).expect_lookups()
        return _Asking(inquiry).opening


class _Asking:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._fitted: dict[str, PartnerScore] = {}  # by partner, so that starting again spends no second fit

    def opening(self, contact: Contact, holding: Holding) -> Holding:
        score = self._fitted.get(holding.partner.name, holding.partner.score)
        if score is None:
            return with_buckets(contact, holding)
        if not score.points and self._inquiry.residuals:
            score = score_fitting.fitted(contact, score, self._inquiry.residuals)
            self._fitted[holding.partner.name] = score

        answers = [self._look_up(contact.data_set, match, score) for match in contact.alignment.matches]
        totals = np.concatenate([answer.totals for answer in answers])
        if 2 * len(totals) < contact.alignment.places and not contact.data_set.is_live:
            raise QuotaError(f"Most of these people's lookups at {holding.partner.name} have run out. {LOOKUPS_ADVICE}")
        if not score.buckets:
            score = replace(score, buckets=partner_scores.percentile_buckets(totals))
        if len(totals) < contact.alignment.places:
            holding = _without_capped(holding, answers)
        partner = replace(holding.partner, score=score)
        return replace(holding, partner=partner, buckets=partner_scores.buckets_of(score, totals))

    def _look_up(self, data_set: RemoteDataSet, match: Match, score: PartnerScore) -> LookedUp:
        if not len(match.people):
            return LookedUp(np.empty(0, np.bool_), np.empty((0, score.scores), np.uint16))
        if self._inquiry.kept_totals:
            return _kept_or_looked_up(data_set, match, score, self._inquiry.kept_totals)
        return data_set.totals(match.use.id, match.people, partner_scores.points_of(score))


def _kept_or_looked_up(data_set: RemoteDataSet, match: Match, score: PartnerScore, store: KeptTotals) -> LookedUp:
    """Only those people are looked up whom an earlier job with the same score and snapshot did not."""
    totals = np.zeros((len(match.people), score.scores), np.uint16)
    is_known = np.zeros(len(match.people), np.bool_)
    if kept := store.get(score.name, match.use.id):
        positions = digests.find(kept.people, match.people)
        is_known = positions >= 0
        totals[is_known] = kept.totals[positions[is_known]]
    if is_known.all():
        return LookedUp(is_known, totals)

    asked = np.flatnonzero(~is_known)
    answer = data_set.totals(match.use.id, match.people[asked], partner_scores.points_of(score))
    totals[asked[answer.is_answered]] = answer.totals
    is_known[asked[answer.is_answered]] = True
    store.put(score.name, match.use.id, Kept(match.people[is_known], totals[is_known]))
    return LookedUp(is_known, totals[is_known])


def _without_capped(holding: Holding, answers: list[LookedUp]) -> Holding:
    """They give up their places, and the others close ranks."""
    is_answered = np.concatenate([answer.is_answered for answer in answers])
    new_place: NDArray[np.int32] = np.where(is_answered, is_answered.cumsum() - 1, State.CAPPED).astype(np.int32)
    places = holding.place_of_row
    snapshots = [replace(use, held=len(answer.totals)) for use, answer in zip(holding.snapshots, answers, strict=True)]
    return replace(
        holding, place_of_row=np.where(places < 0, places, new_place[places.clip(0)]), snapshots=tuple(snapshots)
    )
