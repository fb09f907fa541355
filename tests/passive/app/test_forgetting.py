from unittest.mock import MagicMock

import pytest

from hedgerow_common.errors import DatabaseError, StorageError
from hedgerow_passive.app.forgetting import Forgetting


def test_a_damaged_snapshot_does_not_stop_the_start_but_a_failed_removal_of_placeholders_does():
    parts = MagicMock()
    parts.names.return_value = ["first", "second"]
    forgetting = Forgetting(parts, parts, parts)
    parts.holds_any.side_effect = [StorageError("damaged"), True]
    forgetting.drop_placeholders()
    assert parts.drop.call_count == 1
    parts.holds_any.side_effect = None
    parts.drop.side_effect = DatabaseError("full")
    with pytest.raises(DatabaseError):
        forgetting.drop_placeholders()
