"""What one partner has answered about a table or request."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.people import People
from hedgerow_common.storage.arrays import scratch
from hedgerow_common.v1.model_service_pb2 import Partner, SnapshotUse


@dataclass
class Holding:
    partner: Partner
    people: People  # ours, under its id rule
    position: NDArray[np.int32]  # each row's place among the people whom it holds, or -1
    buckets: NDArray[np.uint8]  # (columns, held people); without people until it has been asked about the root
    snapshots: list[SnapshotUse] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=lambda: {"align": 0.0, "exchange": 0.0})

    @classmethod
    def of_nobody(cls, partner: Partner, people: People) -> "Holding":
        position = scratch(people.of_row.shape, np.int32)
        position[:] = -1
        return cls(partner, people, position, np.empty((len(partner.columns), 0), np.uint8))

    @property
    def name(self) -> str:
        return f"{self.partner.peer}/{self.partner.data_set}"

    def blank(self, rows: slice) -> NDArray[np.bool_]:
        return self.people.of_row[rows] < 0
