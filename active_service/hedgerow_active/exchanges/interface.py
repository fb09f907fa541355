"""What every exchange is asked, and what it gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.joint import JointTable
from hedgerow_active.exchanges.people import Days, People
from hedgerow_active.peers.partners import Calls
from hedgerow_active.peers.questions import Purpose
from hedgerow_active.store.kept_totals import KeptTotals
from hedgerow_active.values.description import Partner
from hedgerow_common.errors import HedgerowError
from hedgerow_common.tables.values.id_rules import IdRule

# Is given some rows, each one's position among some people, and how many those are. It gives their residuals, as
# (scores, people), after a time that does not depend on labels.
ResidualSource = Callable[[NDArray[np.intp], NDArray[np.int32], int], NDArray[np.int8]]


@dataclass(frozen=True)
class Inquiry:
    """All that an exchange learns of a table or request.

    Nothing in it may depend on a label, but the sealed exchange's secrets: `residuals`, and the partners' scores.
    """

    purpose: Purpose
    partners: Sequence[Partner]
    sizes: NDArray[np.int32]  # the number of buckets of our columns, and then of each partner's in turn
    people_by: Callable[[IdRule], People]
    days: Days | None = None  # each row's date, to choose its snapshot
    tolerated: tuple[type[HedgerowError], ...] = ()  # the failures that only leave a partner silent
    # For training.
    last_training_day: str = ""  # if given, `days` are ignored with a partner that has no snapshot for a training row
    matched_only: bool = False  # whether enough people must be held by all partners, and not only by each
    residuals: ResidualSource | None = None  # if a partner's score is still to be fitted
    kept_totals: KeptTotals | None = None


class Exchange(ABC):
    # Whether partners can infer labels from it. Then only the operator may choose it, and a job uses it while the trees
    # grow. Any other is over before they begin.
    reveals_labels: ClassVar[bool]
    # Whether its table's `source` is all the buckets, which boosting, reasons and drift need.
    gives_buckets: ClassVar[bool]
    # Whether it can join each row to the snapshot of its own date.
    joins_by_date: ClassVar[bool]

    @abstractmethod
    def consult(self, inquiry: Inquiry, calls: Calls) -> AbstractContextManager[JointTable]:
        """Align with every partner, and give the table through which trees reach their columns.

        For training, it also confirms after its last question that no grant or person has been withdrawn meanwhile.
        """
