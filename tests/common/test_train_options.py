import pytest

from hedgerow_active.learners import LEARNERS
from hedgerow_active.learners.trees.inputs import MAX_DEPTH
from hedgerow_common.errors import InputError
from hedgerow_common.train_options import TRAIN_OPTIONS, check_options
from hedgerow_common.v1 import model_service_pb2 as pb

NAN = float("nan")
OPTIONS = {option.keyword: option for option in TRAIN_OPTIONS}
REFUSED = {
    "trees": [0, 10_001, 2.5],
    "max_depth": [0, MAX_DEPTH + 1],
    "min_leaf": [0, 2**32 - 1],
    "min_gain": [-1, 1, NAN],
    "row_fraction": [0, 1.1, NAN],
    "tree_columns": [0, 2],
    "node_columns": [0, 2],
    "seed": [-1, 2**64],
    "learning_rate": [0, 2, NAN],
    "early_stopping": [-1],
    "holdout": [-0.1, 1, NAN],
}


@pytest.mark.parametrize("keyword", REFUSED)
def test_a_bad_value_is_refused_by_its_keyword(keyword):
    for value in REFUSED[keyword]:
        with pytest.raises(InputError, match=f"`{keyword}` must .* not {value}"):
            OPTIONS[keyword].set_in(pb.TrainSettings(), value)


def test_the_service_checks_a_message_that_no_client_has():
    check_options(pb.TrainSettings(trees={"max_depth": MAX_DEPTH}))
    with pytest.raises(InputError, match="`max_depth` must"):
        check_options(pb.TrainSettings(trees={"max_depth": MAX_DEPTH + 1}))
    with pytest.raises(InputError, match="`task` is binary, multiclass or regression"):
        check_options(pb.TrainSettings(task="ranking"))


def test_a_zero_that_was_given_is_not_unset():
    settings = pb.TrainSettings()
    assert OPTIONS["holdout"].value_in(settings) is None
    OPTIONS["holdout"].set_in(settings, 0)
    assert OPTIONS["holdout"].value_in(settings) == 0


@pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)
def test_a_learners_options_are_declared_and_its_defaults_allowed(learner):
    for keyword, default in vars(learner.settings_type()).items():
        option = OPTIONS[keyword]
        if default is not None:
            option.check(default)
