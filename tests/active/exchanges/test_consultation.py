from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest

from hedgerow_active.exchanges import EXCHANGES, people
from hedgerow_active.exchanges.interface import Inquiry
from hedgerow_active.peers.questions import Purpose
from hedgerow_active.values.description import Partner
from hedgerow_common.errors import DatabaseError, HedgerowError, StorageError


@pytest.mark.parametrize("exchange", EXCHANGES.values(), ids=EXCHANGES)
def test_a_partners_failure_is_an_outage_and_our_own_is_not(exchange):
    partner = Partner("shop", "customers", id_rule="exact", columns=(0,))
    inquiry = Inquiry(
        Purpose.SCORING, [partner], np.array([9]), partial(people.in_request, ["a"]), tolerated=(HedgerowError,)
    )
    with exchange.consult(inquiry, Mock(to=Mock(side_effect=StorageError("theirs")))) as table:
        assert table.silent == {"shop/customers": "STORAGE"}
    with pytest.raises(DatabaseError), exchange.consult(inquiry, Mock(to=Mock(side_effect=DatabaseError("ours")))):
        pass
