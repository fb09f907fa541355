"""The columns that trees see: our own, then each partner's in turn, then a *held column* for each partial partner.

A person whom a partner lacks has "missing" in all its columns. The held column is what tells the two apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from hedgerow_active.values.description import Description, ModelColumn, Partner

# A held column's buckets. The first, 0, is for a row about which the partner gave no answer.
NOT_HELD_BUCKET = 1
HELD_BUCKET = 2


@dataclass(frozen=True)
class PartnerColumns:
    granted: range
    held: int | None

    @property
    def all(self) -> frozenset[int]:
        if self.held is None:
            return frozenset(self.granted)
        return frozenset([*self.granted, self.held])


class Layout:
    def __init__(self, own: int, partners: Sequence[Partner]) -> None:
        self.own = own
        self.first_held = own + sum(partner.width for partner in partners)
        self.count = self.first_held
        self.partners: list[PartnerColumns] = []
        start = own
        for partner in partners:
            held = None
            if partner.partial:
                held = self.count
                self.count += 1
            self.partners.append(PartnerColumns(range(start, start + partner.width), held))
            start += partner.width

    @classmethod
    def of(cls, description: Description) -> "Layout":
        return cls(len(description.own_columns), description.partners)


def columns_by_partner(description: Description) -> list[tuple[Partner, tuple[ModelColumn, ...]]]:
    granted = [columns.granted for columns in Layout.of(description).partners]
    return [
        (partner, description.columns[numbers.start : numbers.stop])
        for partner, numbers in zip(description.partners, granted, strict=True)
    ]


def tree_columns(description: Description) -> tuple[ModelColumn, ...]:
    partial = [partner for partner in description.partners if partner.partial]
    held = [ModelColumn(f"{partner.name}/(held)", size=HELD_BUCKET + 1, ordered=True) for partner in partial]
    return (*description.columns, *held)
