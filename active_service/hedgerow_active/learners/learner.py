"""What every learner is asked, and what it gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees.ensemble import Ensemble
from hedgerow_active.learners.trees.inputs import Columns, Target
from hedgerow_active.values.sources import Source
from hedgerow_common.runtime.runner import Runner


@dataclass(frozen=True)
class Problem:
    source: Source
    columns: Columns
    target: Target
    monotone: NDArray[np.int8]  # for each column, 1 or -1 if it may only raise or only lower the score, and else 0
    customer_of_row: NDArray[np.int32]  # negative for a blank id


class Learner(ABC):
    # A dataclass of the options that it takes, with their defaults. Each is a field of TreeSettings in the proto.
    settings_type: ClassVar[type[Any]]
    # Whether its source must be all the buckets. If not, it can also grow by asking questions.
    needs_buckets: ClassVar[bool]
    takes_monotone: ClassVar[bool]

    @abstractmethod
    def fit(
        self, problem: Problem, options: Mapping[str, Any], run: Runner, progress: Callable[[float], None]
    ) -> Ensemble:
        """The same problem and options give the same trees, whatever the runner. `progress` is told the share done."""
