"""What to tell a user when few ids matched."""

import numpy as np

from hedgerow_active.exchanges.joint import JointTable
from hedgerow_active.exchanges.people import Days
from hedgerow_common.errors import InputError
from hedgerow_common.limits import LEAST_SHARED_PEOPLE

_LOW = 0.5


def low_match_warnings(table: JointTable, days: Days | None) -> list[str]:
    is_matched = ~table.is_unmatched()
    matched = np.count_nonzero(is_matched)
    if matched >= _LOW * len(is_matched):
        return []
    held = ", ".join(
        f"{holding.partner.name} holds {np.count_nonzero(holding.place_of_row >= 0):,}" for holding in table.holdings
    )
    causes = [
        "`id` names another column than the partner's",
        "the two sides write ids differently (leading zeros, country codes, letter case, spaces or dashes; the partner "
        "can declare `normalise`)",
    ]
    if days is not None:
        causes.append("rows are older than the partner's first snapshot")
    causes.append("or the two tables are about different people")
    return [f"{matched:,} of {len(is_matched):,} matched ({held}). Likely causes: {'; '.join(causes)}."]


def refuse_too_few(table: JointTable, days: Days | None) -> None:
    """By the count alone. Whatever followed from so few people's labels would say much about each of them."""
    is_matched = ~table.is_unmatched()
    people = min(np.count_nonzero(np.bincount(holding.people.of_row[is_matched])) for holding in table.holdings)
    if people < LEAST_SHARED_PEOPLE:
        need = f"A model needs at least {LEAST_SHARED_PEOPLE} people whom every partner holds, and there are {people}."
        raise InputError(" ".join([*low_match_warnings(table, days), need]))
