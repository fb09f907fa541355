"""`Predict`: plain values in and out, within the caller's deadline."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from google.protobuf.struct_pb2 import Value
from numpy.typing import NDArray

from hedgerow_active.exchanges import people
from hedgerow_active.exchanges.alignment import Asking
from hedgerow_active.peers.links import Links
from hedgerow_active.peers.questions import BRANCHES
from hedgerow_active.peers.retries import Deadline
from hedgerow_active.serving import new_values, scoring
from hedgerow_active.serving.new_values import NewValues
from hedgerow_active.serving.pooling import Pooling
from hedgerow_active.serving.scoring import Scorer, Scores
from hedgerow_common import limits
from hedgerow_common.errors import InputError, LimitError
from hedgerow_common.tables.buckets.novelty import Novelty
from hedgerow_common.tables.values.cells import check_id, read_cell
from hedgerow_common.tables.values.columns import name_key
from hedgerow_common.v1 import model_service_pb2 as pb

_LONGEST_WAIT = 5.0
_SHARE_OF_DEADLINE = 0.8
_TIME_TO_REPLY = 0.03
_FEW_ROWS = 8


class _Rows(NamedTuple):
    ids: list[str]
    own: NDArray[np.uint8]


class _Answer(NamedTuple):
    request_id: str
    snapshots: dict[str, str]
    outage: str
    silent: dict[str, str]
    scores: Scores
    new_values: NewValues  # in partners' columns


class Predictor:
    def __init__(self, links: Links) -> None:
        self._links, self._pooling = links, Pooling[_Rows, _Answer]()

    def predict(
        self, scorer: Scorer, rows: Sequence[pb.Row], seconds_left: float | None, request_id: str
    ) -> tuple[pb.PredictResponse, str]:
        """The response, and the request id under which partners were asked, which is another's if they shared."""
        if len(rows) > limits.MAX_PREDICT_ROWS:
            raise LimitError(f"Predict takes at most {limits.MAX_PREDICT_ROWS:,} rows. Score a table with Score.")
        if not rows:
            raise InputError("Give at least one row.")
        left = np.inf if seconds_left is None else seconds_left
        seconds = min(_LONGEST_WAIT, max(_SHARE_OF_DEADLINE * left - _TIME_TO_REPLY, left / 2))
        asking = Asking(BRANCHES, scorer.per_node, Deadline(seconds), request_id, online=True)
        own, new = _own_buckets(scorer, rows)
        ours = _Rows([row.id for row in rows], own)
        # Only small requests that ask alike, with about the same time to spare, share their questions to partners.
        alike = scorer.name, scorer.fallback, scorer.reasons, scorer.per_node, round(seconds, 2)
        key = alike if len(rows) <= _FEW_ROWS else request_id
        answer, before = self._pooling.share(key, ours, partial(self._answer, scorer, asking))
        start = sum(len(earlier.ids) for earlier in before)
        response = pb.PredictResponse(
            model=scorer.name, snapshots=answer.snapshots, outage=answer.outage, silent=answer.silent
        )
        our_part = slice(start, start + len(rows))
        _add_predictions(response, scorer, ours.ids, answer.scores.of(our_part))
        new |= {column: flags[our_part] for column, flags in answer.new_values.items()}
        new_values.count(scorer, new)
        for column, flags in new.items():
            for row in np.flatnonzero(flags):
                response.predictions[row].new_values.append(column)
        return response, answer.request_id

    def _answer(self, scorer: Scorer, asking: Asking, requests: list[_Rows]) -> _Answer:
        ids, own = (
            [one for rows in requests for one in rows.ids],
            np.concatenate([rows.own for rows in requests], axis=1),
        )
        with scorer.consulting(self._links, partial(people.in_request, ids), asking) as joint:
            block = scoring.gather(scorer, joint, own, 0, online=True)
        outage = " ".join(map(str, joint.outages.values()))
        scores = scoring.score(scorer, block)
        return _Answer(
            asking.request_id, joint.snapshots, outage, joint.silent, scores, new_values.of_partners(scorer, joint)
        )


def check_size(response: pb.PredictResponse, wanted: int) -> None:
    """The caller's gRPC would drop a larger reply, with no word of what to do."""
    most = min(wanted or limits.USUAL_MESSAGE_BYTES, limits.MAX_PREDICT_BYTES)
    size = response.ByteSize()
    if size > most:
        raise LimitError(
            f"The reply would take {size:,} bytes, and may take {most:,}. Send at most "
            f"{max(int(0.9 * len(response.predictions) * most / size), 1):,} rows at a time, ask for fewer reasons, or "
            f"set `max_reply_bytes`, up to {limits.MAX_PREDICT_BYTES:,}."
        )


def _own_buckets(scorer: Scorer, rows: Sequence[pb.Row]) -> tuple[NDArray[np.uint8], NewValues]:
    """The buckets are (own columns, rows)."""
    columns = [Novelty(cuts) for cuts in scorer.model.cuts]
    buckets = bytearray()
    new: NewValues = defaultdict(lambda: np.zeros(len(rows), np.bool_))
    for number, row in enumerate(rows):
        try:
            check_id(row.id)
            for column, value in zip(columns, _cells(scorer, row), strict=True):
                bucket, is_new = column.place(value)
                buckets.append(bucket)
                if is_new:
                    new[column.cuts.name][number] = True
        except InputError as error:
            raise InputError(f"Row {number + 1}: {error}") from None
    if new:
        new_values.refuse_mismatches(scorer, columns)
    return np.frombuffer(buckets, np.uint8).reshape(len(rows), -1).T, new


def _cells(scorer: Scorer, row: pb.Row) -> Iterator[float | str | bool | None]:
    """The row's value for each of the model's own columns."""
    fields = row.features.fields
    written = scorer.model.written
    by_key = None
    for cuts in scorer.model.cuts:
        value = fields.get(cuts.name)
        if value is None:
            by_key = by_key or {name_key(name): fields[name] for name in fields}
            value = by_key.get(name_key(cuts.name))
        if value is None:
            raise InputError(f"{scorer.name} needs the column {cuts.name!r}. Send null for a missing value.")
        yield read_cell(_plain(value, cuts.name), cuts.kind, cuts.name, written.get(cuts.name))


def _plain(value: Value, column: str) -> float | str | bool | None:
    match value.WhichOneof("kind"):
        case "number_value":
            return value.number_value
        case "string_value":
            return value.string_value
        case "bool_value":
            return value.bool_value
        case "null_value":
            return None
    raise InputError(f"{column!r} must be a number, text, true, false or null.")


def _add_predictions(response: pb.PredictResponse, scorer: Scorer, ids: Sequence[str], scores: Scores) -> None:
    description = scorer.model.description
    classes = description.classes
    columns = zip(ids, scores.status.tolist(), scores.values.tolist(), scores.chosen_class().tolist(), strict=True)
    for row, (identifier, status, values, chosen) in enumerate(columns):
        prediction = response.predictions.add(id=identifier, status=status)
        if status not in (pb.STATUS_OK, pb.STATUS_FALLBACK):
            continue
        if classes:
            prediction.prediction.string_value, prediction.score = classes[chosen], max(values)
        else:
            prediction.prediction.number_value = values[0]
        if len(classes) > 2:
            prediction.scores.update(zip(classes, values, strict=True))
        if scorer.reasons:
            prediction.base = scores.base[row]
            for column, amount in zip(scores.reason_columns[row], scores.reason_amounts[row], strict=True):
                if column >= 0:
                    prediction.reasons.add(column=description.columns[column].name, contribution=amount)
