"""`Predict`'s messages, by hand: every microsecond of theirs counts."""

from collections.abc import Iterator

import numpy as np
from google.protobuf.struct_pb2 import Value

from hedgerow_active.serving.online import Predictions
from hedgerow_active.serving.plain_rows import Row
from hedgerow_active.values.settings import ScoreSettings
from hedgerow_common import limits
from hedgerow_common.errors import LimitError
from hedgerow_common.messages import enum_word
from hedgerow_common.v1 import model_service_pb2 as pb

_SCORED = (pb.STATUS_OK, pb.STATUS_PARTIAL, pb.STATUS_FALLBACK)


def settings_of(asked: pb.PredictRequest) -> ScoreSettings:
    exchange = enum_word(pb.Exchange.DESCRIPTOR, asked.exchange)
    return ScoreSettings(asked.model, asked.fallback, asked.reasons, exchange, asked.force)


def rows_of(asked: pb.PredictRequest) -> Iterator[Row]:
    for row in asked.rows:
        fields = row.features.fields
        yield Row(row.id, {name: _plain(fields[name]) for name in fields})


def _plain(value: Value) -> object:
    match value.WhichOneof("kind"):
        case "number_value":
            return value.number_value
        case "string_value":
            return value.string_value
        case "bool_value":
            return value.bool_value
        case "null_value":
            return None
    return NotImplemented  # a list or a struct, which is no cell


def response_of(predictions: Predictions, max_reply_bytes: int) -> pb.PredictResponse:
    partners = predictions.partners
    response = pb.PredictResponse(
        model=predictions.name, snapshots=partners.snapshots, outage=partners.outage, silent=partners.silent
    )
    _add_scores(response, predictions)
    if predictions.scores.reason_columns.size:
        _add_reasons(response, predictions)
    for column, is_new in predictions.new_values.items():
        for row in np.flatnonzero(is_new):
            response.predictions[row].new_values.append(column)
    _check_size(response, max_reply_bytes)
    return response


def _add_scores(response: pb.PredictResponse, predictions: Predictions) -> None:
    classes = predictions.model.description.classes
    scores = predictions.scores
    cases = [scores.cases[number] for number in scores.case_of_row.tolist()]
    rows = zip(predictions.ids, cases, scores.values.tolist(), scores.chosen_class().tolist(), strict=True)
    for identifier, case, values, chosen in rows:
        prediction = response.predictions.add(id=identifier, status=case.status, partners=case.partners)
        if case.status not in _SCORED:
            continue
        if case.fallback_reason:
            prediction.fallback_reason = case.fallback_reason
        if classes:
            prediction.prediction.string_value = classes[chosen]
            prediction.score = max(values)
        else:
            prediction.prediction.number_value = values[0]
        if len(classes) > 2:
            prediction.scores.update(zip(classes, values, strict=True))


def _add_reasons(response: pb.PredictResponse, predictions: Predictions) -> None:
    names = predictions.model.reason_names
    scores = predictions.scores
    for row, prediction in enumerate(response.predictions):
        if prediction.status not in _SCORED:
            continue
        prediction.base = scores.base[row]
        for column, amount in zip(scores.reason_columns[row], scores.reason_amounts[row], strict=True):
            if column >= 0:
                prediction.reasons.add(column=names[column], contribution=amount)


def _check_size(response: pb.PredictResponse, max_reply_bytes: int) -> None:
    """The caller's gRPC would drop a larger reply, with no word of what to do."""
    most = min(max_reply_bytes or limits.USUAL_MESSAGE_BYTES, limits.MAX_PREDICT_BYTES)
    size = response.ByteSize()
    if size > most:
        fitting_rows = max(int(0.9 * len(response.predictions) * most / size), 1)
        raise LimitError(
            f"The reply would take {size:,} bytes, and may take {most:,}. Send at most {fitting_rows:,} rows at a "
            f"time, ask for fewer reasons, or set `max_reply_bytes`, up to {limits.MAX_PREDICT_BYTES:,}."
        )
