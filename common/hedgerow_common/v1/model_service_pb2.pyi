from google.protobuf import descriptor_pb2 as _descriptor_pb2
from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Exchange(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EXCHANGE_UNSPECIFIED: _ClassVar[Exchange]
    EXCHANGE_ROOT: _ClassVar[Exchange]
    EXCHANGE_PER_NODE: _ClassVar[Exchange]
    EXCHANGE_SEALED: _ClassVar[Exchange]

class Status(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STATUS_UNSPECIFIED: _ClassVar[Status]
    STATUS_OK: _ClassVar[Status]
    STATUS_UNMATCHED: _ClassVar[Status]
    STATUS_UNAVAILABLE: _ClassVar[Status]
    STATUS_FALLBACK: _ClassVar[Status]
    STATUS_PARTIAL: _ClassVar[Status]

class JobState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    JOB_STATE_UNSPECIFIED: _ClassVar[JobState]
    JOB_STATE_QUEUED: _ClassVar[JobState]
    JOB_STATE_RUNNING: _ClassVar[JobState]
    JOB_STATE_SUCCEEDED: _ClassVar[JobState]
    JOB_STATE_FAILED: _ClassVar[JobState]
    JOB_STATE_CANCELLED: _ClassVar[JobState]
    JOB_STATE_INTERRUPTED: _ClassVar[JobState]
EXCHANGE_UNSPECIFIED: Exchange
EXCHANGE_ROOT: Exchange
EXCHANGE_PER_NODE: Exchange
EXCHANGE_SEALED: Exchange
STATUS_UNSPECIFIED: Status
STATUS_OK: Status
STATUS_UNMATCHED: Status
STATUS_UNAVAILABLE: Status
STATUS_FALLBACK: Status
STATUS_PARTIAL: Status
JOB_STATE_UNSPECIFIED: JobState
JOB_STATE_QUEUED: JobState
JOB_STATE_RUNNING: JobState
JOB_STATE_SUCCEEDED: JobState
JOB_STATE_FAILED: JobState
JOB_STATE_CANCELLED: JobState
JOB_STATE_INTERRUPTED: JobState
TRAIN_OPTION_FIELD_NUMBER: _ClassVar[int]
train_option: _descriptor.FieldDescriptor

class PredictRequest(_message.Message):
    __slots__ = ("model", "rows", "fallback", "reasons", "exchange", "force", "max_reply_bytes")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    FALLBACK_FIELD_NUMBER: _ClassVar[int]
    REASONS_FIELD_NUMBER: _ClassVar[int]
    EXCHANGE_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    MAX_REPLY_BYTES_FIELD_NUMBER: _ClassVar[int]
    model: str
    rows: _containers.RepeatedCompositeFieldContainer[Row]
    fallback: bool
    reasons: int
    exchange: Exchange
    force: bool
    max_reply_bytes: int
    def __init__(self, model: _Optional[str] = ..., rows: _Optional[_Iterable[_Union[Row, _Mapping]]] = ..., fallback: _Optional[bool] = ..., reasons: _Optional[int] = ..., exchange: _Optional[_Union[Exchange, str]] = ..., force: _Optional[bool] = ..., max_reply_bytes: _Optional[int] = ...) -> None: ...

class Row(_message.Message):
    __slots__ = ("id", "features")
    ID_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    id: str
    features: _struct_pb2.Struct
    def __init__(self, id: _Optional[str] = ..., features: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ...) -> None: ...

class PredictResponse(_message.Message):
    __slots__ = ("model", "predictions", "snapshots", "outage", "silent")
    class SnapshotsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class SilentEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    MODEL_FIELD_NUMBER: _ClassVar[int]
    PREDICTIONS_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOTS_FIELD_NUMBER: _ClassVar[int]
    OUTAGE_FIELD_NUMBER: _ClassVar[int]
    SILENT_FIELD_NUMBER: _ClassVar[int]
    model: str
    predictions: _containers.RepeatedCompositeFieldContainer[Prediction]
    snapshots: _containers.ScalarMap[str, str]
    outage: str
    silent: _containers.ScalarMap[str, str]
    def __init__(self, model: _Optional[str] = ..., predictions: _Optional[_Iterable[_Union[Prediction, _Mapping]]] = ..., snapshots: _Optional[_Mapping[str, str]] = ..., outage: _Optional[str] = ..., silent: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Prediction(_message.Message):
    __slots__ = ("id", "status", "prediction", "score", "scores", "reasons", "base", "new_values", "partners", "fallback_reason")
    class ScoresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    PREDICTION_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    REASONS_FIELD_NUMBER: _ClassVar[int]
    BASE_FIELD_NUMBER: _ClassVar[int]
    NEW_VALUES_FIELD_NUMBER: _ClassVar[int]
    PARTNERS_FIELD_NUMBER: _ClassVar[int]
    FALLBACK_REASON_FIELD_NUMBER: _ClassVar[int]
    id: str
    status: Status
    prediction: _struct_pb2.Value
    score: float
    scores: _containers.ScalarMap[str, float]
    reasons: _containers.RepeatedCompositeFieldContainer[Reason]
    base: float
    new_values: _containers.RepeatedScalarFieldContainer[str]
    partners: _containers.RepeatedScalarFieldContainer[str]
    fallback_reason: str
    def __init__(self, id: _Optional[str] = ..., status: _Optional[_Union[Status, str]] = ..., prediction: _Optional[_Union[_struct_pb2.Value, _Mapping]] = ..., score: _Optional[float] = ..., scores: _Optional[_Mapping[str, float]] = ..., reasons: _Optional[_Iterable[_Union[Reason, _Mapping]]] = ..., base: _Optional[float] = ..., new_values: _Optional[_Iterable[str]] = ..., partners: _Optional[_Iterable[str]] = ..., fallback_reason: _Optional[str] = ...) -> None: ...

class Reason(_message.Message):
    __slots__ = ("column", "contribution")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    CONTRIBUTION_FIELD_NUMBER: _ClassVar[int]
    column: str
    contribution: float
    def __init__(self, column: _Optional[str] = ..., contribution: _Optional[float] = ...) -> None: ...

class ScoreSettings(_message.Message):
    __slots__ = ("model", "id_column", "fallback", "reasons", "exchange", "date_column", "force", "mark_trained")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ID_COLUMN_FIELD_NUMBER: _ClassVar[int]
    FALLBACK_FIELD_NUMBER: _ClassVar[int]
    REASONS_FIELD_NUMBER: _ClassVar[int]
    EXCHANGE_FIELD_NUMBER: _ClassVar[int]
    DATE_COLUMN_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    MARK_TRAINED_FIELD_NUMBER: _ClassVar[int]
    model: str
    id_column: str
    fallback: bool
    reasons: int
    exchange: Exchange
    date_column: str
    force: bool
    mark_trained: bool
    def __init__(self, model: _Optional[str] = ..., id_column: _Optional[str] = ..., fallback: _Optional[bool] = ..., reasons: _Optional[int] = ..., exchange: _Optional[_Union[Exchange, str]] = ..., date_column: _Optional[str] = ..., force: _Optional[bool] = ..., mark_trained: _Optional[bool] = ...) -> None: ...

class ScoreRequest(_message.Message):
    __slots__ = ("settings", "table")
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    settings: ScoreSettings
    table: bytes
    def __init__(self, settings: _Optional[_Union[ScoreSettings, _Mapping]] = ..., table: _Optional[bytes] = ...) -> None: ...

class ScoreResponse(_message.Message):
    __slots__ = ("progress", "table", "summary")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    table: bytes
    summary: ScoreSummary
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., table: _Optional[bytes] = ..., summary: _Optional[_Union[ScoreSummary, _Mapping]] = ...) -> None: ...

class ScoreSummary(_message.Message):
    __slots__ = ("model", "rows", "matched", "snapshots", "warnings", "new_values", "silent", "statuses")
    class SnapshotsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class NewValuesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class SilentEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class StatusesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    MATCHED_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOTS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    NEW_VALUES_FIELD_NUMBER: _ClassVar[int]
    SILENT_FIELD_NUMBER: _ClassVar[int]
    STATUSES_FIELD_NUMBER: _ClassVar[int]
    model: str
    rows: int
    matched: int
    snapshots: _containers.ScalarMap[str, str]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    new_values: _containers.ScalarMap[str, int]
    silent: _containers.ScalarMap[str, str]
    statuses: _containers.ScalarMap[str, int]
    def __init__(self, model: _Optional[str] = ..., rows: _Optional[int] = ..., matched: _Optional[int] = ..., snapshots: _Optional[_Mapping[str, str]] = ..., warnings: _Optional[_Iterable[str]] = ..., new_values: _Optional[_Mapping[str, int]] = ..., silent: _Optional[_Mapping[str, str]] = ..., statuses: _Optional[_Mapping[str, int]] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("stage", "done")
    STAGE_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    stage: str
    done: float
    def __init__(self, stage: _Optional[str] = ..., done: _Optional[float] = ...) -> None: ...

class MeasureDriftRequest(_message.Message):
    __slots__ = ("settings", "table")
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    settings: ScoreSettings
    table: bytes
    def __init__(self, settings: _Optional[_Union[ScoreSettings, _Mapping]] = ..., table: _Optional[bytes] = ...) -> None: ...

class MeasureDriftResponse(_message.Message):
    __slots__ = ("model", "rows", "match_rate", "training_match_rate", "match_psi", "score_psi", "columns", "scored", "partners")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    MATCH_RATE_FIELD_NUMBER: _ClassVar[int]
    TRAINING_MATCH_RATE_FIELD_NUMBER: _ClassVar[int]
    MATCH_PSI_FIELD_NUMBER: _ClassVar[int]
    SCORE_PSI_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    SCORED_FIELD_NUMBER: _ClassVar[int]
    PARTNERS_FIELD_NUMBER: _ClassVar[int]
    model: str
    rows: int
    match_rate: float
    training_match_rate: float
    match_psi: float
    score_psi: float
    columns: _containers.RepeatedCompositeFieldContainer[ColumnDrift]
    scored: int
    partners: _containers.RepeatedCompositeFieldContainer[CoverageDrift]
    def __init__(self, model: _Optional[str] = ..., rows: _Optional[int] = ..., match_rate: _Optional[float] = ..., training_match_rate: _Optional[float] = ..., match_psi: _Optional[float] = ..., score_psi: _Optional[float] = ..., columns: _Optional[_Iterable[_Union[ColumnDrift, _Mapping]]] = ..., scored: _Optional[int] = ..., partners: _Optional[_Iterable[_Union[CoverageDrift, _Mapping]]] = ...) -> None: ...

class CoverageDrift(_message.Message):
    __slots__ = ("partner", "rate", "training_rate", "change")
    PARTNER_FIELD_NUMBER: _ClassVar[int]
    RATE_FIELD_NUMBER: _ClassVar[int]
    TRAINING_RATE_FIELD_NUMBER: _ClassVar[int]
    CHANGE_FIELD_NUMBER: _ClassVar[int]
    partner: str
    rate: float
    training_rate: float
    change: float
    def __init__(self, partner: _Optional[str] = ..., rate: _Optional[float] = ..., training_rate: _Optional[float] = ..., change: _Optional[float] = ...) -> None: ...

class ColumnDrift(_message.Message):
    __slots__ = ("column", "psi")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    PSI_FIELD_NUMBER: _ClassVar[int]
    column: str
    psi: float
    def __init__(self, column: _Optional[str] = ..., psi: _Optional[float] = ...) -> None: ...

class TrainOption(_message.Message):
    __slots__ = ("help", "keyword", "metavar", "choices", "least", "above", "most", "below")
    HELP_FIELD_NUMBER: _ClassVar[int]
    KEYWORD_FIELD_NUMBER: _ClassVar[int]
    METAVAR_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    LEAST_FIELD_NUMBER: _ClassVar[int]
    ABOVE_FIELD_NUMBER: _ClassVar[int]
    MOST_FIELD_NUMBER: _ClassVar[int]
    BELOW_FIELD_NUMBER: _ClassVar[int]
    help: str
    keyword: str
    metavar: str
    choices: _containers.RepeatedScalarFieldContainer[str]
    least: float
    above: float
    most: float
    below: float
    def __init__(self, help: _Optional[str] = ..., keyword: _Optional[str] = ..., metavar: _Optional[str] = ..., choices: _Optional[_Iterable[str]] = ..., least: _Optional[float] = ..., above: _Optional[float] = ..., most: _Optional[float] = ..., below: _Optional[float] = ...) -> None: ...

class TrainSettings(_message.Message):
    __slots__ = ("name", "id_column", "label", "partners", "task", "positive", "algorithm", "exchange", "trees", "holdout", "holdout_after", "date_column", "weight_column", "balance", "no_baseline", "monotone", "codes", "written", "matched_only", "folds", "dropped", "reading", "reuse_score")
    class MonotoneEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class WrittenEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class ReadingEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    ID_COLUMN_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    PARTNERS_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    POSITIVE_FIELD_NUMBER: _ClassVar[int]
    ALGORITHM_FIELD_NUMBER: _ClassVar[int]
    EXCHANGE_FIELD_NUMBER: _ClassVar[int]
    TREES_FIELD_NUMBER: _ClassVar[int]
    HOLDOUT_FIELD_NUMBER: _ClassVar[int]
    HOLDOUT_AFTER_FIELD_NUMBER: _ClassVar[int]
    DATE_COLUMN_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_COLUMN_FIELD_NUMBER: _ClassVar[int]
    BALANCE_FIELD_NUMBER: _ClassVar[int]
    NO_BASELINE_FIELD_NUMBER: _ClassVar[int]
    MONOTONE_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    WRITTEN_FIELD_NUMBER: _ClassVar[int]
    MATCHED_ONLY_FIELD_NUMBER: _ClassVar[int]
    FOLDS_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    READING_FIELD_NUMBER: _ClassVar[int]
    REUSE_SCORE_FIELD_NUMBER: _ClassVar[int]
    name: str
    id_column: str
    label: str
    partners: _containers.RepeatedScalarFieldContainer[str]
    task: str
    positive: str
    algorithm: str
    exchange: Exchange
    trees: TreeSettings
    holdout: float
    holdout_after: str
    date_column: str
    weight_column: str
    balance: bool
    no_baseline: bool
    monotone: _containers.ScalarMap[str, int]
    codes: _containers.RepeatedCompositeFieldContainer[Code]
    written: _containers.ScalarMap[str, str]
    matched_only: bool
    folds: int
    dropped: _containers.RepeatedScalarFieldContainer[str]
    reading: _containers.ScalarMap[str, str]
    reuse_score: str
    def __init__(self, name: _Optional[str] = ..., id_column: _Optional[str] = ..., label: _Optional[str] = ..., partners: _Optional[_Iterable[str]] = ..., task: _Optional[str] = ..., positive: _Optional[str] = ..., algorithm: _Optional[str] = ..., exchange: _Optional[_Union[Exchange, str]] = ..., trees: _Optional[_Union[TreeSettings, _Mapping]] = ..., holdout: _Optional[float] = ..., holdout_after: _Optional[str] = ..., date_column: _Optional[str] = ..., weight_column: _Optional[str] = ..., balance: _Optional[bool] = ..., no_baseline: _Optional[bool] = ..., monotone: _Optional[_Mapping[str, int]] = ..., codes: _Optional[_Iterable[_Union[Code, _Mapping]]] = ..., written: _Optional[_Mapping[str, str]] = ..., matched_only: _Optional[bool] = ..., folds: _Optional[int] = ..., dropped: _Optional[_Iterable[str]] = ..., reading: _Optional[_Mapping[str, str]] = ..., reuse_score: _Optional[str] = ...) -> None: ...

class Code(_message.Message):
    __slots__ = ("column", "value")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    column: str
    value: float
    def __init__(self, column: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...

class TreeSettings(_message.Message):
    __slots__ = ("trees", "max_depth", "min_leaf", "min_gain", "row_fraction", "tree_columns", "node_columns", "seed", "learning_rate", "early_stopping")
    TREES_FIELD_NUMBER: _ClassVar[int]
    MAX_DEPTH_FIELD_NUMBER: _ClassVar[int]
    MIN_LEAF_FIELD_NUMBER: _ClassVar[int]
    MIN_GAIN_FIELD_NUMBER: _ClassVar[int]
    ROW_FRACTION_FIELD_NUMBER: _ClassVar[int]
    TREE_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    NODE_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    EARLY_STOPPING_FIELD_NUMBER: _ClassVar[int]
    trees: int
    max_depth: int
    min_leaf: int
    min_gain: float
    row_fraction: float
    tree_columns: float
    node_columns: float
    seed: int
    learning_rate: float
    early_stopping: int
    def __init__(self, trees: _Optional[int] = ..., max_depth: _Optional[int] = ..., min_leaf: _Optional[int] = ..., min_gain: _Optional[float] = ..., row_fraction: _Optional[float] = ..., tree_columns: _Optional[float] = ..., node_columns: _Optional[float] = ..., seed: _Optional[int] = ..., learning_rate: _Optional[float] = ..., early_stopping: _Optional[int] = ...) -> None: ...

class TrainRequest(_message.Message):
    __slots__ = ("settings", "request_id", "table")
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    settings: TrainSettings
    request_id: str
    table: bytes
    def __init__(self, settings: _Optional[_Union[TrainSettings, _Mapping]] = ..., request_id: _Optional[str] = ..., table: _Optional[bytes] = ...) -> None: ...

class TrainResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: Job
    def __init__(self, job: _Optional[_Union[Job, _Mapping]] = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ("id", "name", "state", "created", "progress", "model", "error", "reason")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    CREATED_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    state: JobState
    created: str
    progress: Progress
    model: str
    error: str
    reason: str
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., state: _Optional[_Union[JobState, str]] = ..., created: _Optional[str] = ..., progress: _Optional[_Union[Progress, _Mapping]] = ..., model: _Optional[str] = ..., error: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...

class WatchJobRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class WatchJobResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: Job
    def __init__(self, job: _Optional[_Union[Job, _Mapping]] = ...) -> None: ...

class ListJobsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListJobsResponse(_message.Message):
    __slots__ = ("jobs",)
    JOBS_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[Job]
    def __init__(self, jobs: _Optional[_Iterable[_Union[Job, _Mapping]]] = ...) -> None: ...

class CancelJobRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class CancelJobResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: Job
    def __init__(self, job: _Optional[_Union[Job, _Mapping]] = ...) -> None: ...

class Model(_message.Message):
    __slots__ = ("model", "live", "created", "settings", "classes", "party", "partners", "columns", "rows", "matched", "blank_ids", "unlabelled", "training_rows", "trees", "matched_outcome", "unmatched_outcome", "metrics", "baseline_metrics", "curves", "baseline_curves", "gain", "importance", "seconds", "warnings", "release", "patterns", "table_hash")
    class MetricsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class BaselineMetricsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class ImportanceEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class SecondsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    MODEL_FIELD_NUMBER: _ClassVar[int]
    LIVE_FIELD_NUMBER: _ClassVar[int]
    CREATED_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    PARTY_FIELD_NUMBER: _ClassVar[int]
    PARTNERS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    MATCHED_FIELD_NUMBER: _ClassVar[int]
    BLANK_IDS_FIELD_NUMBER: _ClassVar[int]
    UNLABELLED_FIELD_NUMBER: _ClassVar[int]
    TRAINING_ROWS_FIELD_NUMBER: _ClassVar[int]
    TREES_FIELD_NUMBER: _ClassVar[int]
    MATCHED_OUTCOME_FIELD_NUMBER: _ClassVar[int]
    UNMATCHED_OUTCOME_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    BASELINE_METRICS_FIELD_NUMBER: _ClassVar[int]
    CURVES_FIELD_NUMBER: _ClassVar[int]
    BASELINE_CURVES_FIELD_NUMBER: _ClassVar[int]
    GAIN_FIELD_NUMBER: _ClassVar[int]
    IMPORTANCE_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    PATTERNS_FIELD_NUMBER: _ClassVar[int]
    TABLE_HASH_FIELD_NUMBER: _ClassVar[int]
    model: str
    live: bool
    created: str
    settings: TrainSettings
    classes: _containers.RepeatedScalarFieldContainer[str]
    party: str
    partners: _containers.RepeatedCompositeFieldContainer[Partner]
    columns: _containers.RepeatedCompositeFieldContainer[ModelColumn]
    rows: int
    matched: int
    blank_ids: int
    unlabelled: int
    training_rows: int
    trees: int
    matched_outcome: _containers.RepeatedScalarFieldContainer[float]
    unmatched_outcome: _containers.RepeatedScalarFieldContainer[float]
    metrics: _containers.ScalarMap[str, float]
    baseline_metrics: _containers.ScalarMap[str, float]
    curves: Curves
    baseline_curves: Curves
    gain: Gain
    importance: _containers.ScalarMap[str, float]
    seconds: _containers.ScalarMap[str, float]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    release: str
    patterns: _containers.RepeatedCompositeFieldContainer[Pattern]
    table_hash: str
    def __init__(self, model: _Optional[str] = ..., live: _Optional[bool] = ..., created: _Optional[str] = ..., settings: _Optional[_Union[TrainSettings, _Mapping]] = ..., classes: _Optional[_Iterable[str]] = ..., party: _Optional[str] = ..., partners: _Optional[_Iterable[_Union[Partner, _Mapping]]] = ..., columns: _Optional[_Iterable[_Union[ModelColumn, _Mapping]]] = ..., rows: _Optional[int] = ..., matched: _Optional[int] = ..., blank_ids: _Optional[int] = ..., unlabelled: _Optional[int] = ..., training_rows: _Optional[int] = ..., trees: _Optional[int] = ..., matched_outcome: _Optional[_Iterable[float]] = ..., unmatched_outcome: _Optional[_Iterable[float]] = ..., metrics: _Optional[_Mapping[str, float]] = ..., baseline_metrics: _Optional[_Mapping[str, float]] = ..., curves: _Optional[_Union[Curves, _Mapping]] = ..., baseline_curves: _Optional[_Union[Curves, _Mapping]] = ..., gain: _Optional[_Union[Gain, _Mapping]] = ..., importance: _Optional[_Mapping[str, float]] = ..., seconds: _Optional[_Mapping[str, float]] = ..., warnings: _Optional[_Iterable[str]] = ..., release: _Optional[str] = ..., patterns: _Optional[_Iterable[_Union[Pattern, _Mapping]]] = ..., table_hash: _Optional[str] = ...) -> None: ...

class Pattern(_message.Message):
    __slots__ = ("partners", "rows", "outcome", "tested", "metrics", "baseline_metrics", "mean_predicted", "mean_actual")
    class MetricsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class BaselineMetricsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    PARTNERS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    TESTED_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    BASELINE_METRICS_FIELD_NUMBER: _ClassVar[int]
    MEAN_PREDICTED_FIELD_NUMBER: _ClassVar[int]
    MEAN_ACTUAL_FIELD_NUMBER: _ClassVar[int]
    partners: _containers.RepeatedScalarFieldContainer[str]
    rows: int
    outcome: _containers.RepeatedScalarFieldContainer[float]
    tested: int
    metrics: _containers.ScalarMap[str, float]
    baseline_metrics: _containers.ScalarMap[str, float]
    mean_predicted: float
    mean_actual: float
    def __init__(self, partners: _Optional[_Iterable[str]] = ..., rows: _Optional[int] = ..., outcome: _Optional[_Iterable[float]] = ..., tested: _Optional[int] = ..., metrics: _Optional[_Mapping[str, float]] = ..., baseline_metrics: _Optional[_Mapping[str, float]] = ..., mean_predicted: _Optional[float] = ..., mean_actual: _Optional[float] = ...) -> None: ...

class Partner(_message.Message):
    __slots__ = ("peer", "data_set", "cut_table", "id_rule", "columns", "snapshots", "held", "partial", "dates_ignored", "idle", "value", "too_old", "score")
    PEER_FIELD_NUMBER: _ClassVar[int]
    DATA_SET_FIELD_NUMBER: _ClassVar[int]
    CUT_TABLE_FIELD_NUMBER: _ClassVar[int]
    ID_RULE_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOTS_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    PARTIAL_FIELD_NUMBER: _ClassVar[int]
    DATES_IGNORED_FIELD_NUMBER: _ClassVar[int]
    IDLE_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    TOO_OLD_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    peer: str
    data_set: str
    cut_table: str
    id_rule: str
    columns: _containers.RepeatedScalarFieldContainer[int]
    snapshots: _containers.RepeatedCompositeFieldContainer[SnapshotUse]
    held: int
    partial: bool
    dates_ignored: bool
    idle: bool
    value: PartnerValue
    too_old: int
    score: PartnerScore
    def __init__(self, peer: _Optional[str] = ..., data_set: _Optional[str] = ..., cut_table: _Optional[str] = ..., id_rule: _Optional[str] = ..., columns: _Optional[_Iterable[int]] = ..., snapshots: _Optional[_Iterable[_Union[SnapshotUse, _Mapping]]] = ..., held: _Optional[int] = ..., partial: _Optional[bool] = ..., dates_ignored: _Optional[bool] = ..., idle: _Optional[bool] = ..., value: _Optional[_Union[PartnerValue, _Mapping]] = ..., too_old: _Optional[int] = ..., score: _Optional[_Union[PartnerScore, _Mapping]] = ...) -> None: ...

class PartnerScore(_message.Message):
    __slots__ = ("scores", "people", "points", "buckets", "holdout", "holdout_after", "seed", "name")
    SCORES_FIELD_NUMBER: _ClassVar[int]
    PEOPLE_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    BUCKETS_FIELD_NUMBER: _ClassVar[int]
    HOLDOUT_FIELD_NUMBER: _ClassVar[int]
    HOLDOUT_AFTER_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    scores: int
    people: int
    points: bytes
    buckets: bytes
    holdout: float
    holdout_after: str
    seed: int
    name: str
    def __init__(self, scores: _Optional[int] = ..., people: _Optional[int] = ..., points: _Optional[bytes] = ..., buckets: _Optional[bytes] = ..., holdout: _Optional[float] = ..., holdout_after: _Optional[str] = ..., seed: _Optional[int] = ..., name: _Optional[str] = ...) -> None: ...

class PartnerValue(_message.Message):
    __slots__ = ("metric", "gain", "low", "high", "being_held", "columns")
    METRIC_FIELD_NUMBER: _ClassVar[int]
    GAIN_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    BEING_HELD_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    metric: str
    gain: float
    low: float
    high: float
    being_held: Gain
    columns: Gain
    def __init__(self, metric: _Optional[str] = ..., gain: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ..., being_held: _Optional[_Union[Gain, _Mapping]] = ..., columns: _Optional[_Union[Gain, _Mapping]] = ...) -> None: ...

class SnapshotUse(_message.Message):
    __slots__ = ("id", "as_of", "rows", "tested", "held")
    ID_FIELD_NUMBER: _ClassVar[int]
    AS_OF_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    TESTED_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    id: str
    as_of: str
    rows: int
    tested: int
    held: int
    def __init__(self, id: _Optional[str] = ..., as_of: _Optional[str] = ..., rows: _Optional[int] = ..., tested: _Optional[int] = ..., held: _Optional[int] = ...) -> None: ...

class ModelColumn(_message.Message):
    __slots__ = ("name", "party", "description", "kind", "size", "ordered", "epsilon", "importance", "information_value")
    NAME_FIELD_NUMBER: _ClassVar[int]
    PARTY_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    ORDERED_FIELD_NUMBER: _ClassVar[int]
    EPSILON_FIELD_NUMBER: _ClassVar[int]
    IMPORTANCE_FIELD_NUMBER: _ClassVar[int]
    INFORMATION_VALUE_FIELD_NUMBER: _ClassVar[int]
    name: str
    party: str
    description: str
    kind: str
    size: int
    ordered: bool
    epsilon: float
    importance: float
    information_value: float
    def __init__(self, name: _Optional[str] = ..., party: _Optional[str] = ..., description: _Optional[str] = ..., kind: _Optional[str] = ..., size: _Optional[int] = ..., ordered: _Optional[bool] = ..., epsilon: _Optional[float] = ..., importance: _Optional[float] = ..., information_value: _Optional[float] = ...) -> None: ...

class Curves(_message.Message):
    __slots__ = ("rows", "cut_offs", "bands", "confusion", "residuals", "weighted_confusion")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    CUT_OFFS_FIELD_NUMBER: _ClassVar[int]
    BANDS_FIELD_NUMBER: _ClassVar[int]
    CONFUSION_FIELD_NUMBER: _ClassVar[int]
    RESIDUALS_FIELD_NUMBER: _ClassVar[int]
    WEIGHTED_CONFUSION_FIELD_NUMBER: _ClassVar[int]
    rows: int
    cut_offs: _containers.RepeatedCompositeFieldContainer[CutOff]
    bands: _containers.RepeatedCompositeFieldContainer[Band]
    confusion: _containers.RepeatedScalarFieldContainer[int]
    residuals: _containers.RepeatedScalarFieldContainer[float]
    weighted_confusion: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, rows: _Optional[int] = ..., cut_offs: _Optional[_Iterable[_Union[CutOff, _Mapping]]] = ..., bands: _Optional[_Iterable[_Union[Band, _Mapping]]] = ..., confusion: _Optional[_Iterable[int]] = ..., residuals: _Optional[_Iterable[float]] = ..., weighted_confusion: _Optional[_Iterable[float]] = ...) -> None: ...

class CutOff(_message.Message):
    __slots__ = ("score", "positives", "negatives", "positive_weight", "negative_weight")
    SCORE_FIELD_NUMBER: _ClassVar[int]
    POSITIVES_FIELD_NUMBER: _ClassVar[int]
    NEGATIVES_FIELD_NUMBER: _ClassVar[int]
    POSITIVE_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    NEGATIVE_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    score: float
    positives: int
    negatives: int
    positive_weight: float
    negative_weight: float
    def __init__(self, score: _Optional[float] = ..., positives: _Optional[int] = ..., negatives: _Optional[int] = ..., positive_weight: _Optional[float] = ..., negative_weight: _Optional[float] = ...) -> None: ...

class Band(_message.Message):
    __slots__ = ("rows", "predicted", "actual")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    PREDICTED_FIELD_NUMBER: _ClassVar[int]
    ACTUAL_FIELD_NUMBER: _ClassVar[int]
    rows: int
    predicted: float
    actual: float
    def __init__(self, rows: _Optional[int] = ..., predicted: _Optional[float] = ..., actual: _Optional[float] = ...) -> None: ...

class Gain(_message.Message):
    __slots__ = ("metric", "value", "low", "high")
    METRIC_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    metric: str
    value: float
    low: float
    high: float
    def __init__(self, metric: _Optional[str] = ..., value: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...

class ListModelsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListModelsResponse(_message.Message):
    __slots__ = ("models",)
    MODELS_FIELD_NUMBER: _ClassVar[int]
    models: _containers.RepeatedCompositeFieldContainer[Model]
    def __init__(self, models: _Optional[_Iterable[_Union[Model, _Mapping]]] = ...) -> None: ...

class DescribeModelRequest(_message.Message):
    __slots__ = ("model",)
    MODEL_FIELD_NUMBER: _ClassVar[int]
    model: str
    def __init__(self, model: _Optional[str] = ...) -> None: ...

class DescribeModelResponse(_message.Message):
    __slots__ = ("model",)
    MODEL_FIELD_NUMBER: _ClassVar[int]
    model: Model
    def __init__(self, model: _Optional[_Union[Model, _Mapping]] = ...) -> None: ...

class PromoteModelRequest(_message.Message):
    __slots__ = ("model",)
    MODEL_FIELD_NUMBER: _ClassVar[int]
    model: str
    def __init__(self, model: _Optional[str] = ...) -> None: ...

class PromoteModelResponse(_message.Message):
    __slots__ = ("model",)
    MODEL_FIELD_NUMBER: _ClassVar[int]
    model: str
    def __init__(self, model: _Optional[str] = ...) -> None: ...

class RollBackModelRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class RollBackModelResponse(_message.Message):
    __slots__ = ("model",)
    MODEL_FIELD_NUMBER: _ClassVar[int]
    model: str
    def __init__(self, model: _Optional[str] = ...) -> None: ...

class DeleteModelRequest(_message.Message):
    __slots__ = ("model",)
    MODEL_FIELD_NUMBER: _ClassVar[int]
    model: str
    def __init__(self, model: _Optional[str] = ...) -> None: ...

class DeleteModelResponse(_message.Message):
    __slots__ = ("models",)
    MODELS_FIELD_NUMBER: _ClassVar[int]
    models: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, models: _Optional[_Iterable[str]] = ...) -> None: ...

class ExportModelRequest(_message.Message):
    __slots__ = ("model",)
    MODEL_FIELD_NUMBER: _ClassVar[int]
    model: str
    def __init__(self, model: _Optional[str] = ...) -> None: ...

class ExportModelResponse(_message.Message):
    __slots__ = ("file",)
    FILE_FIELD_NUMBER: _ClassVar[int]
    file: bytes
    def __init__(self, file: _Optional[bytes] = ...) -> None: ...

class ImportModelRequest(_message.Message):
    __slots__ = ("name", "file")
    NAME_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    name: str
    file: bytes
    def __init__(self, name: _Optional[str] = ..., file: _Optional[bytes] = ...) -> None: ...

class ImportModelResponse(_message.Message):
    __slots__ = ("model",)
    MODEL_FIELD_NUMBER: _ClassVar[int]
    model: str
    def __init__(self, model: _Optional[str] = ...) -> None: ...
