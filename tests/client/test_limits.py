import pytest

from hedgerow_common import limits
from hedgerow_common.errors import LimitError
from tests.support.parties import World
from tests.support.tables import generate


def test_too_many_rows_are_refused_before_any_is_sent(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ACTIVE_ROWS", 100)
    with (
        World(tmp_path).party("active", "bank").client() as client,
        pytest.raises(LimitError, match="at most 100 rows"),
    ):
        client.submit(generate().bank, id="id", label="bad", partners=["shop/customers"], name="credit")
