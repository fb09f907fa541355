from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Selection(_message.Message):
    __slots__ = ("data_set", "cut_table", "snapshot", "columns", "request_id", "bulk")
    DATA_SET_FIELD_NUMBER: _ClassVar[int]
    CUT_TABLE_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    BULK_FIELD_NUMBER: _ClassVar[int]
    data_set: str
    cut_table: str
    snapshot: str
    columns: _containers.RepeatedScalarFieldContainer[int]
    request_id: str
    bulk: bool
    def __init__(self, data_set: _Optional[str] = ..., cut_table: _Optional[str] = ..., snapshot: _Optional[str] = ..., columns: _Optional[_Iterable[int]] = ..., request_id: _Optional[str] = ..., bulk: _Optional[bool] = ...) -> None: ...

class ListDataSetsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListDataSetsResponse(_message.Message):
    __slots__ = ("data_sets", "protocol_version")
    DATA_SETS_FIELD_NUMBER: _ClassVar[int]
    PROTOCOL_VERSION_FIELD_NUMBER: _ClassVar[int]
    data_sets: _containers.RepeatedScalarFieldContainer[str]
    protocol_version: int
    def __init__(self, data_sets: _Optional[_Iterable[str]] = ..., protocol_version: _Optional[int] = ...) -> None: ...

class DescribeDataSetRequest(_message.Message):
    __slots__ = ("selection", "protocol_version")
    SELECTION_FIELD_NUMBER: _ClassVar[int]
    PROTOCOL_VERSION_FIELD_NUMBER: _ClassVar[int]
    selection: Selection
    protocol_version: int
    def __init__(self, selection: _Optional[_Union[Selection, _Mapping]] = ..., protocol_version: _Optional[int] = ...) -> None: ...

class DescribeDataSetResponse(_message.Message):
    __slots__ = ("cut_table", "id_rule", "columns", "snapshots", "tags_version", "erasures", "grant_ends", "sealed", "weekly_lookups")
    CUT_TABLE_FIELD_NUMBER: _ClassVar[int]
    ID_RULE_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOTS_FIELD_NUMBER: _ClassVar[int]
    TAGS_VERSION_FIELD_NUMBER: _ClassVar[int]
    ERASURES_FIELD_NUMBER: _ClassVar[int]
    GRANT_ENDS_FIELD_NUMBER: _ClassVar[int]
    SEALED_FIELD_NUMBER: _ClassVar[int]
    WEEKLY_LOOKUPS_FIELD_NUMBER: _ClassVar[int]
    cut_table: str
    id_rule: str
    columns: _containers.RepeatedCompositeFieldContainer[SharedColumn]
    snapshots: _containers.RepeatedCompositeFieldContainer[Snapshot]
    tags_version: str
    erasures: int
    grant_ends: str
    sealed: bool
    weekly_lookups: int
    def __init__(self, cut_table: _Optional[str] = ..., id_rule: _Optional[str] = ..., columns: _Optional[_Iterable[_Union[SharedColumn, _Mapping]]] = ..., snapshots: _Optional[_Iterable[_Union[Snapshot, _Mapping]]] = ..., tags_version: _Optional[str] = ..., erasures: _Optional[int] = ..., grant_ends: _Optional[str] = ..., sealed: _Optional[bool] = ..., weekly_lookups: _Optional[int] = ...) -> None: ...

class SharedColumn(_message.Message):
    __slots__ = ("number", "name", "description", "size", "ordered", "epsilon")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    ORDERED_FIELD_NUMBER: _ClassVar[int]
    EPSILON_FIELD_NUMBER: _ClassVar[int]
    number: int
    name: str
    description: str
    size: int
    ordered: bool
    epsilon: float
    def __init__(self, number: _Optional[int] = ..., name: _Optional[str] = ..., description: _Optional[str] = ..., size: _Optional[int] = ..., ordered: _Optional[bool] = ..., epsilon: _Optional[float] = ...) -> None: ...

class Snapshot(_message.Message):
    __slots__ = ("id", "rows", "as_of")
    ID_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    AS_OF_FIELD_NUMBER: _ClassVar[int]
    id: str
    rows: int
    as_of: str
    def __init__(self, id: _Optional[str] = ..., rows: _Optional[int] = ..., as_of: _Optional[str] = ...) -> None: ...

class GetTagsRequest(_message.Message):
    __slots__ = ("selection", "held_version")
    SELECTION_FIELD_NUMBER: _ClassVar[int]
    HELD_VERSION_FIELD_NUMBER: _ClassVar[int]
    selection: Selection
    held_version: str
    def __init__(self, selection: _Optional[_Union[Selection, _Mapping]] = ..., held_version: _Optional[str] = ...) -> None: ...

class GetTagsResponse(_message.Message):
    __slots__ = ("version", "is_change", "added_count", "removed_count", "added", "removed")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    IS_CHANGE_FIELD_NUMBER: _ClassVar[int]
    ADDED_COUNT_FIELD_NUMBER: _ClassVar[int]
    REMOVED_COUNT_FIELD_NUMBER: _ClassVar[int]
    ADDED_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    version: str
    is_change: bool
    added_count: int
    removed_count: int
    added: bytes
    removed: bytes
    def __init__(self, version: _Optional[str] = ..., is_change: _Optional[bool] = ..., added_count: _Optional[int] = ..., removed_count: _Optional[int] = ..., added: _Optional[bytes] = ..., removed: _Optional[bytes] = ...) -> None: ...

class EvaluateRequest(_message.Message):
    __slots__ = ("selection", "blinded")
    SELECTION_FIELD_NUMBER: _ClassVar[int]
    BLINDED_FIELD_NUMBER: _ClassVar[int]
    selection: Selection
    blinded: bytes
    def __init__(self, selection: _Optional[_Union[Selection, _Mapping]] = ..., blinded: _Optional[bytes] = ...) -> None: ...

class EvaluateResponse(_message.Message):
    __slots__ = ("evaluated", "tags_version", "snapshot")
    EVALUATED_FIELD_NUMBER: _ClassVar[int]
    TAGS_VERSION_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    evaluated: bytes
    tags_version: str
    snapshot: str
    def __init__(self, evaluated: _Optional[bytes] = ..., tags_version: _Optional[str] = ..., snapshot: _Optional[str] = ...) -> None: ...

class IntersectRequest(_message.Message):
    __slots__ = ("selection", "bins", "frame")
    SELECTION_FIELD_NUMBER: _ClassVar[int]
    BINS_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    selection: Selection
    bins: int
    frame: bytes
    def __init__(self, selection: _Optional[_Union[Selection, _Mapping]] = ..., bins: _Optional[int] = ..., frame: _Optional[bytes] = ...) -> None: ...

class IntersectResponse(_message.Message):
    __slots__ = ("frame",)
    FRAME_FIELD_NUMBER: _ClassVar[int]
    frame: bytes
    def __init__(self, frame: _Optional[bytes] = ...) -> None: ...

class GetSplitSetsRequest(_message.Message):
    __slots__ = ("selection", "rows", "node_info", "more")
    SELECTION_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    NODE_INFO_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    selection: Selection
    rows: bytes
    node_info: NodeInfo
    more: bool
    def __init__(self, selection: _Optional[_Union[Selection, _Mapping]] = ..., rows: _Optional[bytes] = ..., node_info: _Optional[_Union[NodeInfo, _Mapping]] = ..., more: _Optional[bool] = ...) -> None: ...

class NodeInfo(_message.Message):
    __slots__ = ("row_counts", "rows", "column_counts", "columns")
    ROW_COUNTS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    COLUMN_COUNTS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    row_counts: bytes
    rows: bytes
    column_counts: bytes
    columns: bytes
    def __init__(self, row_counts: _Optional[bytes] = ..., rows: _Optional[bytes] = ..., column_counts: _Optional[bytes] = ..., columns: _Optional[bytes] = ...) -> None: ...

class GetSplitSetsResponse(_message.Message):
    __slots__ = ("buckets",)
    BUCKETS_FIELD_NUMBER: _ClassVar[int]
    buckets: bytes
    def __init__(self, buckets: _Optional[bytes] = ...) -> None: ...

class GetBranchesRequest(_message.Message):
    __slots__ = ("selection", "rows", "query", "more")
    SELECTION_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    selection: Selection
    rows: bytes
    query: BranchQuery
    more: bool
    def __init__(self, selection: _Optional[_Union[Selection, _Mapping]] = ..., rows: _Optional[bytes] = ..., query: _Optional[_Union[BranchQuery, _Mapping]] = ..., more: _Optional[bool] = ...) -> None: ...

class BranchQuery(_message.Message):
    __slots__ = ("columns", "left_sets", "splits", "rows")
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    LEFT_SETS_FIELD_NUMBER: _ClassVar[int]
    SPLITS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    columns: bytes
    left_sets: bytes
    splits: bytes
    rows: bytes
    def __init__(self, columns: _Optional[bytes] = ..., left_sets: _Optional[bytes] = ..., splits: _Optional[bytes] = ..., rows: _Optional[bytes] = ...) -> None: ...

class GetBranchesResponse(_message.Message):
    __slots__ = ("branches",)
    BRANCHES_FIELD_NUMBER: _ClassVar[int]
    branches: bytes
    def __init__(self, branches: _Optional[bytes] = ...) -> None: ...

class FitScoreRequest(_message.Message):
    __slots__ = ("selection", "rows", "snapshots", "snapshot_of_row", "scores", "frame", "more")
    SELECTION_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOTS_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_OF_ROW_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    selection: Selection
    rows: bytes
    snapshots: _containers.RepeatedScalarFieldContainer[str]
    snapshot_of_row: bytes
    scores: int
    frame: bytes
    more: bool
    def __init__(self, selection: _Optional[_Union[Selection, _Mapping]] = ..., rows: _Optional[bytes] = ..., snapshots: _Optional[_Iterable[str]] = ..., snapshot_of_row: _Optional[bytes] = ..., scores: _Optional[int] = ..., frame: _Optional[bytes] = ..., more: _Optional[bool] = ...) -> None: ...

class FitScoreResponse(_message.Message):
    __slots__ = ("frame",)
    FRAME_FIELD_NUMBER: _ClassVar[int]
    frame: bytes
    def __init__(self, frame: _Optional[bytes] = ...) -> None: ...

class LookUpScoresRequest(_message.Message):
    __slots__ = ("selection", "rows", "scores", "frame", "more")
    SELECTION_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    selection: Selection
    rows: bytes
    scores: int
    frame: bytes
    more: bool
    def __init__(self, selection: _Optional[_Union[Selection, _Mapping]] = ..., rows: _Optional[bytes] = ..., scores: _Optional[int] = ..., frame: _Optional[bytes] = ..., more: _Optional[bool] = ...) -> None: ...

class LookUpScoresResponse(_message.Message):
    __slots__ = ("frame",)
    FRAME_FIELD_NUMBER: _ClassVar[int]
    frame: bytes
    def __init__(self, frame: _Optional[bytes] = ...) -> None: ...
