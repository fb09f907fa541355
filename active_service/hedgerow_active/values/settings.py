"""What a caller asks of a job, or of a scoring."""

from collections.abc import Mapping
from dataclasses import dataclass, field

USUAL_HOLDOUT = 0.2


@dataclass(frozen=True)
class Code:
    column: str  # or "" for each column of numbers
    value: float


@dataclass(frozen=True)
class TrainSettings:
    name: str
    id_column: str
    label: str
    partners: tuple[str, ...]
    task: str = ""
    positive: str = ""
    algorithm: str = ""
    exchange: str = ""
    trees: Mapping[str, float] = field(default_factory=dict)  # the learner's options, by name
    holdout: float | None = None
    holdout_after: str = ""
    date_column: str = ""
    weight_column: str = ""
    balance: bool = False
    no_baseline: bool = False
    monotone: Mapping[str, int] = field(default_factory=dict)
    codes: tuple[Code, ...] = ()
    written: Mapping[str, str] = field(default_factory=dict)
    matched_only: bool = False
    folds: int | None = None
    dropped: tuple[str, ...] = ()
    reading: Mapping[str, str] = field(default_factory=dict)
    reuse_score: str = ""

    @property
    def holdout_share(self) -> float:
        """Of customers. It is 0 if rows are held out by date."""
        if self.holdout is None and not self.holdout_after:
            return USUAL_HOLDOUT
        return self.holdout or 0.0


@dataclass(frozen=True)
class ScoreSettings:
    model: str
    fallback: bool = False
    reasons: int = 0
    exchange: str = ""
    force: bool = False
    # Of a whole table only.
    id_column: str = ""
    date_column: str = ""
    mark_trained: bool = False
