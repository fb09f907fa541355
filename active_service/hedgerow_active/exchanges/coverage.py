"""What to tell a user when few ids matched."""

import numpy as np

from hedgerow_active.exchanges.joint import Joint
from hedgerow_common.errors import InputError
from hedgerow_common.limits import LEAST_SHARED_PEOPLE

_LOW = 0.5


def low_match(joint: Joint, matched: int, rows: int, dated: bool) -> list[str]:
    if matched >= _LOW * rows:
        return []
    held = ", ".join(f"{one.name} holds {int((one.position >= 0).sum()):,}" for one in joint.holdings)
    causes = [
        "--id names another column than the partner's",
        "the two sides write ids differently (leading zeros, country codes, letter case, spaces or dashes; the partner "
        "can declare --normalise)",
        *(["rows are older than the partner's first snapshot"] if dated else []),
        "or the two tables are about different people",
    ]
    return [f"{matched:,} of {rows:,} matched ({held}). Likely causes: {'; '.join(causes)}."]


def refuse_too_few(joint: Joint, dated: bool) -> None:
    """By the count alone. Whatever followed from so few people's labels would say much about each of them."""
    matched = ~joint.refused(slice(None))
    people = min(np.count_nonzero(np.bincount(one.people.of_row[matched])) for one in joint.holdings)
    if people < LEAST_SHARED_PEOPLE:
        causes = low_match(joint, int(matched.sum()), len(matched), dated)
        need = f"A model needs at least {LEAST_SHARED_PEOPLE} people whom every partner holds, and there are {people}."
        raise InputError(" ".join([*causes, need]))
