from dataclasses import fields

import pytest

from hedgerow_active.serving.batch import ScoreSummary
from hedgerow_active.serving.cases import Status
from hedgerow_active.serving.drift import Drift
from hedgerow_active.values.description import Description
from hedgerow_active.values.job import Job, JobState
from hedgerow_active.values.settings import ScoreSettings, TrainSettings
from hedgerow_common.errors import InputError
from hedgerow_common.messages import from_message, to_message
from hedgerow_common.v1 import model_service_pb2 as pb

PAIRS = [
    (pb.Model, Description),
    (pb.TrainSettings, TrainSettings),
    (pb.ScoreSettings, ScoreSettings),
    (pb.ScoreSummary, ScoreSummary),
    (pb.MeasureDriftResponse, Drift),
    (pb.Job, Job),
]


def sample(field):
    if field.type == field.TYPE_BYTES:
        return field.name.encode()
    return {field.CPPTYPE_STRING: field.name, field.CPPTYPE_BOOL: True, field.CPPTYPE_ENUM: 2}.get(
        field.cpp_type, field.number
    )


def filled(message):
    """With a value in every field, at any depth."""
    for field in message.DESCRIPTOR.fields:
        inner = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            inner["key"] = sample(field.message_type.fields_by_name["value"])
        elif field.message_type:
            filled(inner.add() if field.is_repeated else inner)
        elif field.is_repeated:
            inner.append(sample(field))
        else:
            setattr(message, field.name, sample(field))
    return message


@pytest.mark.parametrize(("message_type", "value_type"), PAIRS)
def test_a_value_keeps_every_field_of_its_message(message_type, value_type):
    message = filled(message_type())
    assert to_message(from_message(message, value_type), message_type) == message
    assert {field.name for field in fields(value_type)} == set(message.DESCRIPTOR.fields_by_name)


def test_unset_is_not_zero():
    unset, zero = pb.TrainSettings(), pb.TrainSettings(holdout=0, trees={"seed": 0})
    assert [(read.holdout, read.trees) for read in (from_message(one, TrainSettings) for one in (unset, zero))] == [
        (None, {}),
        (0, {"seed": 0}),
    ]
    assert not to_message(from_message(unset, TrainSettings), pb.TrainSettings).HasField("holdout")


def test_an_enum_from_a_newer_client_is_refused_with_the_choices():
    with pytest.raises(InputError, match="The exchange is root or per-node"):
        from_message(pb.ScoreSettings(exchange=99), ScoreSettings)


@pytest.mark.parametrize(
    ("ours", "theirs", "prefix"), [(Status, pb.Status, "STATUS"), (JobState, pb.JobState, "JOB_STATE")]
)
def test_our_enums_have_the_protos_numbers(ours, theirs, prefix):
    assert {f"{prefix}_{member.name}": member.value for member in ours} == dict(theirs.items()[1:])
