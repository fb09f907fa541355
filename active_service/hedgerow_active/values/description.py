"""What a model says about itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hedgerow_active.values.settings import TrainSettings


@dataclass(frozen=True)
class SnapshotUse:
    id: str
    as_of: str = ""
    rows: int = 0
    tested: int = 0
    held: int = 0


@dataclass(frozen=True)
class Gain:
    metric: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class PartnerValue:
    metric: str
    gain: float
    low: float
    high: float
    being_held: Gain
    columns: Gain


@dataclass(frozen=True)
class PartnerScore:
    """One that is still to be fitted has no points. `exchanges/partner_scores.py` reads the bytes."""

    scores: int
    name: str = ""
    people: int = 0
    points: bytes = b""
    buckets: bytes = b""
    holdout: float = 0.0
    holdout_after: str = ""
    seed: int = 0


@dataclass(frozen=True)
class Partner:
    """A peer's data set, as a model uses it. One that has not yet been described has only its names."""

    peer: str
    data_set: str
    cut_table: str = ""
    id_rule: str = ""
    columns: tuple[int, ...] = ()
    snapshots: tuple[SnapshotUse, ...] = ()
    held: int = 0
    partial: bool = False
    dates_ignored: bool = False
    idle: bool = False
    value: PartnerValue | None = None
    too_old: int = 0
    score: PartnerScore | None = None  # if it is asked by the sealed exchange

    @classmethod
    def named(cls, name: str) -> "Partner":
        peer, data_set = name.split("/")
        return cls(peer, data_set)

    @property
    def name(self) -> str:
        return f"{self.peer}/{self.data_set}"

    @property
    def width(self) -> int:
        """How many of the model's columns are its."""
        if self.score:
            return self.score.scores
        return len(self.columns)


@dataclass(frozen=True)
class ModelColumn:
    name: str
    party: str = ""
    description: str = ""
    kind: str = ""
    size: int = 0
    ordered: bool = False
    epsilon: float | None = None
    importance: float = 0.0
    information_value: float | None = None


@dataclass(frozen=True)
class CutOff:
    score: float
    positives: int
    negatives: int
    positive_weight: float | None = None
    negative_weight: float | None = None


@dataclass(frozen=True)
class Band:
    rows: int
    predicted: float
    actual: float


@dataclass(frozen=True)
class Curves:
    rows: int
    bands: tuple[Band, ...]
    cut_offs: tuple[CutOff, ...] = ()
    confusion: tuple[int, ...] = ()
    residuals: tuple[float, ...] = ()
    weighted_confusion: tuple[float, ...] = ()


@dataclass(frozen=True)
class Pattern:
    partners: tuple[str, ...]
    rows: int
    outcome: tuple[float, ...]
    tested: int = 0
    metrics: Mapping[str, float] = field(default_factory=dict)
    baseline_metrics: Mapping[str, float] = field(default_factory=dict)
    mean_predicted: float | None = None
    mean_actual: float | None = None


@dataclass(frozen=True, kw_only=True)
class Description:
    model: str = ""  # this and `live` are filled in when it is read from the store
    live: bool = False
    created: str = ""
    settings: TrainSettings
    classes: tuple[str, ...]
    party: str
    partners: tuple[Partner, ...]
    columns: tuple[ModelColumn, ...]  # our own, then each partner's in turn
    rows: int
    matched: int
    blank_ids: int = 0
    unlabelled: int = 0
    training_rows: int = 0
    trees: int = 0
    matched_outcome: tuple[float, ...] = ()
    unmatched_outcome: tuple[float, ...] = ()
    metrics: Mapping[str, float] = field(default_factory=dict)
    baseline_metrics: Mapping[str, float] = field(default_factory=dict)
    curves: Curves | None = None
    baseline_curves: Curves | None = None
    gain: Gain | None = None
    importance: Mapping[str, float] = field(default_factory=dict)
    seconds: Mapping[str, float] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    release: str = ""
    patterns: tuple[Pattern, ...] = ()
    table_hash: str = ""

    @property
    def own_columns(self) -> tuple[ModelColumn, ...]:
        theirs = sum(partner.width for partner in self.partners)
        return self.columns[: len(self.columns) - theirs]

    @property
    def is_sealed(self) -> bool:
        """Whether any of its partners is."""
        return any(partner.score for partner in self.partners)

    @property
    def is_format_1(self) -> bool:
        """Then its profile is of matched rows alone, its figures are unweighted, and its partners have no `held`."""
        return not self.table_hash


@dataclass(frozen=True)
class Summary:
    """The part of a description that a list of all versions needs."""

    model: str
    live: bool
    created: str
    rows: int
    matched: int
    metrics: Mapping[str, float]
    partners: tuple[Partner, ...]
