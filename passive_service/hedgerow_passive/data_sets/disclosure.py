"""The operator's choice of how finely each column is disclosed."""

import difflib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hedgerow_common.errors import InputError
from hedgerow_common.limits import MAX_CODES
from hedgerow_common.tables.buckets.cuts import MAX_BUCKETS
from hedgerow_common.tables.values.columns import name_key


@dataclass(frozen=True)
class Disclosure:
    buckets: int = 32
    min_bucket: int = 20
    epsilon: float | None = None
    codes: Sequence[float] = ()  # numbers that get a bucket of their own

    def __post_init__(self) -> None:
        if not 2 <= self.buckets <= MAX_BUCKETS:
            raise InputError(f"`buckets` must be from 2 to {MAX_BUCKETS}.")
        if not 1 <= self.min_bucket < 2**31:
            raise InputError("`min_bucket` must be a count of at least 1.")
        if self.epsilon is not None and not 0 < self.epsilon < math.inf:
            raise InputError("`epsilon` must be a number above 0, or `none`.")
        if len(self.codes) > MAX_CODES:
            raise InputError(f"Give `codes` at most {MAX_CODES:,} times.")


@dataclass(frozen=True)
class Choices:
    """Changes to a Disclosure: for every column, and then for single ones."""

    every: Mapping[str, Any] = field(default_factory=dict)
    single: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def columns_with_codes(self) -> list[str]:
        return [name for name, changes in self.single.items() if "codes" in changes]

    def applied(self, before: Mapping[str, Disclosure]) -> dict[str, Disclosure]:
        after = {name: replace(disclosure, **self.every) for name, disclosure in before.items()}
        for name, changes in zip(resolve(self.single, before), self.single.values(), strict=True):
            after[name] = replace(after[name], **changes)
            if "codes" in changes:  # a column's own add to those of every column
                after[name] = replace(after[name], codes=[*changes["codes"], *self.every.get("codes", ())])
        return after


def resolve(typed: Iterable[str], columns: Iterable[str]) -> list[str]:
    """Column names as the data set spells them."""
    known = {name_key(name): name for name in columns}
    names = []
    for name in typed:
        if name_key(name) not in known:
            message = f"{name!r} is not one of the data set's columns."
            nearest = difflib.get_close_matches(name_key(name), known, n=1, cutoff=0)
            if nearest:
                message += f" The nearest is {known[nearest[0]]!r}."
            raise InputError(message)
        names.append(known[name_key(name)])
    return names
