"""What the partners have answered for a job, and how that passes from the process that asks to the one that trains."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO

import numpy as np

from hedgerow_active.exchanges.holding import Holding
from hedgerow_active.exchanges.joint import JointTable
from hedgerow_active.exchanges.people import People
from hedgerow_active.values.description import ModelColumn, Partner


@dataclass(frozen=True)
class Outline:
    """The partners' part of a model's description."""

    partners: tuple[Partner, ...]
    columns: tuple[ModelColumn, ...]
    seconds: Mapping[str, float]


@dataclass(frozen=True)
class Answers:
    outline: Outline
    table: JointTable

    def save_table(self, file: IO[bytes]) -> None:
        np.save(file, self.table.layout.own)
        for holding in self.table.holdings:
            for array in (holding.people.digests, holding.people.of_row, holding.place_of_row, holding.buckets):
                np.save(file, array)
        file.flush()

    @classmethod
    def load(cls, outline: Outline, file: IO[bytes]) -> "Answers":
        file.seek(0)
        own_columns = int(np.load(file))
        holdings = []
        for partner in outline.partners:
            digests, person_of_row, place_of_row, buckets = (np.load(file) for _ in range(4))
            holdings.append(Holding(partner, People(digests, person_of_row), place_of_row, buckets))
        return cls(outline, JointTable(holdings, own_columns, outages={}))
