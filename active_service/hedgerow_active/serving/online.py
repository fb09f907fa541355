"""`Predict`: a few rows' scores, within the caller's deadline."""

from collections.abc import Hashable, Iterable
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from hedgerow_active.exchanges import coverage, people
from hedgerow_active.models.model import Model
from hedgerow_active.peers.partners import Calls, Partners
from hedgerow_active.serving import new_values, scoring
from hedgerow_active.serving.new_values import NewValues
from hedgerow_active.serving.plain_rows import BucketedRows, Row, bucketed
from hedgerow_active.serving.pooling import Pooling
from hedgerow_active.serving.scorer import Scorer
from hedgerow_active.serving.scoring import Scores
from hedgerow_common import limits
from hedgerow_common.errors import InputError, LimitError

_LONGEST_WAIT = 5.0
_SHARE_OF_DEADLINE = 0.8
_TIME_TO_REPLY = 0.03
_FEW_ROWS = 8


class PartnerNews(NamedTuple):
    """How asking the partners went."""

    request_id: str  # under which they were asked. It is another request's, if that one asked for both
    snapshots: dict[str, str]
    silent: dict[str, str]
    outage: str


class Predictions(NamedTuple):
    name: str
    model: Model
    ids: list[str]
    scores: Scores
    new_values: NewValues
    partners: PartnerNews


class _Pooled(NamedTuple):
    """For the rows of several requests, one after another."""

    scores: Scores
    new_values: NewValues  # in partners' columns
    partners: PartnerNews


class Predictor:
    def __init__(self, partners: Partners) -> None:
        self._partners = partners
        self._pooling = Pooling[BucketedRows, _Pooled]()

    def predict(self, scorer: Scorer, rows: Iterable[Row], seconds_left: float | None, request_id: str) -> Predictions:
        seconds = _seconds_for_partners(seconds_left)
        calls = self._partners.live(request_id, seconds)
        ours = bucketed(scorer, _within_limit(rows))

        key = _pooling_key(scorer, len(ours.ids), seconds, request_id)
        pooled, earlier = self._pooling.share(key, ours, partial(_score_together, scorer, calls, request_id))
        start = sum(len(request.ids) for request in earlier)
        our_part = slice(start, start + len(ours.ids))

        new = ours.new_values | {column: flags[our_part] for column, flags in pooled.new_values.items()}
        new_values.count(scorer, new)
        scores = pooled.scores.of(our_part)
        return Predictions(scorer.name, scorer.model, ours.ids, scores, new, pooled.partners)


def _within_limit(rows: Iterable[Row]) -> list[Row]:
    taken = list(islice(rows, limits.MAX_PREDICT_ROWS + 1))
    if len(taken) > limits.MAX_PREDICT_ROWS:
        raise LimitError(f"Predict takes at most {limits.MAX_PREDICT_ROWS:,} rows. Score a table with Score.")
    if not taken:
        raise InputError("Give at least one row.")
    return taken


def _seconds_for_partners(seconds_left: float | None) -> float:
    """Less than the caller has, so that there is time to tell it of an outage."""
    if seconds_left is None:
        return _LONGEST_WAIT
    seconds = max(_SHARE_OF_DEADLINE * seconds_left - _TIME_TO_REPLY, seconds_left / 2)
    return min(seconds, _LONGEST_WAIT)


def _pooling_key(scorer: Scorer, rows: int, seconds: float, request_id: str) -> Hashable:
    """Only small requests that ask alike, with about the same time to spare, share their questions to partners."""
    if rows > _FEW_ROWS:
        return request_id
    return scorer.name, scorer.settings.fallback, scorer.settings.reasons, scorer.exchange, round(seconds, 2)


def _score_together(scorer: Scorer, calls: Calls, request_id: str, requests: list[BucketedRows]) -> _Pooled:
    ids = [one for request in requests for one in request.ids]
    own = np.concatenate([request.buckets for request in requests], axis=1)
    with scorer.consulting(calls, partial(people.in_request, ids)) as table:
        block = scoring.gather(scorer, table, own, 0)
    outage = " ".join([*map(str, table.outages.values()), *coverage.capped_warnings(table)])
    news = PartnerNews(request_id, table.snapshots, table.silent, outage)
    return _Pooled(scoring.score(scorer, block), new_values.of_partners(scorer, table), news)
