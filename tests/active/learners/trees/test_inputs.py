import pytest

from hedgerow_active.learners.trees.inputs import BoostingSettings, ForestSettings
from hedgerow_common.errors import InputError

NAN = float("nan")
SHARED = {
    "trees": [0, 10_001, 2.5],
    "max_depth": [0, 65],
    "min_leaf": [0, 2**32 - 1],
    "min_gain": [-1, 1, NAN],
    "row_fraction": [0, 1.1, NAN],
    "tree_columns": [0, 2],
    "node_columns": [0, 2],
    "seed": [-1, 2**64],
}
BOOSTING = {"learning_rate": [0, 2, NAN], "early_stopping": [-1]}


@pytest.mark.parametrize(("kind", "refused"), [(ForestSettings, SHARED), (BoostingSettings, SHARED | BOOSTING)])
def test_a_bad_setting_is_refused_by_its_option(kind, refused):
    for name, values in refused.items():
        for value in values:
            with pytest.raises(InputError, match=f"--{name.replace('_', '-')} must .* not {value}"):
                kind(**{name: value})
