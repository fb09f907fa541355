"""What the partners' answers about a row mean for it: its status, and the trees that score it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.holding import State
from hedgerow_active.exchanges.joint import JointTable
from hedgerow_active.models.model import LeftOut
from hedgerow_active.serving.scorer import Scorer

_BITS = 3  # of a state


class Status(IntEnum):
    OK = 1
    UNMATCHED = 2
    UNAVAILABLE = 3
    FALLBACK = 4
    PARTIAL = 5


@dataclass(frozen=True)
class Case:
    status: Status
    left_out: LeftOut | None = None  # of the trees that score it, if any do
    partners: tuple[str, ...] = ()  # whose columns go into the score
    pattern: int = 0  # in which bit p is set if partner p holds the row
    fallback_reason: str = ""


def cases_of(scorer: Scorer, table: JointTable, rows: slice) -> tuple[list[Case], NDArray[np.intp]]:
    """The distinct cases, and each row's."""
    states = table.states(rows)
    if states.shape[1] == 1:  # most requests have one row, and no time for sorting
        return [_case(scorer, states[:, 0].tolist(), table.silent)], np.zeros(1, np.intp)
    codes = (1 << _BITS * np.arange(len(states))) @ states
    _, first_rows, case_of_row = np.unique(codes, return_index=True, return_inverse=True)
    return [_case(scorer, of_row, table.silent) for of_row in states[:, first_rows].T.tolist()], case_of_row


def _case(scorer: Scorer, states: list[int], silent: Mapping[str, str]) -> Case:
    """Silence is never scored as "not held", which is itself a signal."""
    partners = scorer.model.description.partners
    holders = tuple(partner.name for partner, state in zip(partners, states, strict=True) if state == State.HELD)
    pattern = sum(1 << number for number, state in enumerate(states) if state == State.HELD)
    if len(holders) == len(partners):
        return Case(Status.OK, LeftOut(), holders, pattern)
    unusable = [
        number
        for number, state in enumerate(states)
        if state != State.HELD and not (state == State.NOT_HELD and partners[number].partial)
    ]
    if not unusable:
        return Case(Status.PARTIAL, LeftOut(), holders, pattern)

    if scorer.settings.fallback:
        causes = [(partners[number].name, State(states[number])) for number in unusable]
        reason = "; ".join(f"{name}: {_word(state, silent.get(name, ''))}" for name, state in causes)
        if LeftOut(unusable) in scorer.model.variants:
            return Case(Status.FALLBACK, LeftOut(unusable), holders, pattern, reason)
        if scorer.model.all_partners in scorer.model.variants:
            return Case(Status.FALLBACK, scorer.model.all_partners, fallback_reason=reason)
    if all(states[number] in (State.SILENT, State.CAPPED) for number in unusable):
        return Case(Status.UNAVAILABLE)
    return Case(Status.UNMATCHED)


def _word(state: State, reason_of_silence: str) -> str:
    if state == State.SILENT:
        return reason_of_silence
    return state.name
