"""What to tell a user when a partner holds so few ids that it looks like a mistake."""

import math
from collections.abc import Iterator

import numpy as np

from hedgerow_active.exchanges.holding import Holding
from hedgerow_active.exchanges.joint import JointTable
from hedgerow_common.errors import InputError
from hedgerow_common.limits import LEAST_SHARED_PEOPLE

_LOW = 0.05  # of the rows. Real partners hold a fifth of a book, or more
_STANDARD_ERRORS = 3
LOOKUPS_ADVICE = "The count resets on Monday (UTC), and the partner's operator can raise `weekly_lookups`."


def low_match_warnings(table: JointTable) -> Iterator[str]:
    for holding in table.holdings:
        if holding.count < _LOW * len(holding.place_of_row):
            yield f"{_held(holding)}. {_causes(holding)}"


def too_old_warnings(table: JointTable) -> Iterator[str]:
    for holding in table.holdings:
        if holding.too_old:
            yield (
                f"{holding.too_old:,} of {len(holding.place_of_row):,} rows have no date, or are older than the first "
                f"snapshot of {holding.partner.name}. They are unmatched."
            )


def capped_warnings(table: JointTable) -> Iterator[str]:
    for holding in table.holdings:
        if holding.partner.score and holding.capped:
            yield (
                f"{holding.partner.name} gave no score for {holding.capped:,} of {len(holding.place_of_row):,} rows, "
                f"whose people's lookups have run out. {LOOKUPS_ADVICE}"
            )


def fallen_match_warnings(table: JointTable, training_rates: list[float]) -> Iterator[str]:
    """For each partner that answered, and holds under half the share of rows that it held in training."""
    for holding, then in zip(table.holdings, training_rates, strict=True):
        has_fallen = holding.rate < then / 2 and is_beyond_chance(holding.rate, len(holding.place_of_row), then)
        if has_fallen and holding.partner.name not in table.outages:
            yield f"{_held(holding)}, against {then:.0%} in training. {_causes(holding)}"


def is_beyond_chance(rate: float, rows: int, usual_rate: float) -> bool:
    return abs(rate - usual_rate) > _STANDARD_ERRORS * math.sqrt(usual_rate * (1 - usual_rate) / rows)


def refuse_too_few(table: JointTable, matched_only: bool) -> None:
    """By the count alone. Whatever followed from so few people's labels would say much about each of them."""
    is_matched = table.is_matched()
    for holding in table.holdings:
        holder = holding.partner.name
        people = np.count_nonzero(np.bincount(holding.people.of_row[holding.place_of_row >= 0]))
        if people >= LEAST_SHARED_PEOPLE and matched_only:
            holder = "every partner"
            people = np.count_nonzero(np.bincount(holding.people.of_row[is_matched]))
        if people < LEAST_SHARED_PEOPLE:
            need = f"A model needs at least {LEAST_SHARED_PEOPLE} people whom {holder} holds, and there are {people}."
            raise InputError(" ".join([*low_match_warnings(table), need]))


def _held(holding: Holding) -> str:
    return f"{holding.count:,} of {len(holding.place_of_row):,} matched at {holding.partner.name}"


def _causes(holding: Holding) -> str:
    causes = [
        "`id` names another column than the partner's",
        "the two sides write ids differently (leading zeros, country codes, letter case, spaces or dashes; the partner "
        "can declare `normalise`)",
    ]
    if holding.too_old:
        causes.append("rows are older than the partner's first snapshot")
    causes.append("or the two tables are about different people")
    return f"Likely causes: {'; '.join(causes)}."
