"""Keyword arguments and tables as the requests that carry them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from hedgerow_common.errors import InputError
from hedgerow_common.v1 import model_service_pb2 as pb

if TYPE_CHECKING:
    from hedgerow_common.tables.reader import Table

Exchange = Literal["root", "per-node"]
_CELLS_A_BATCH = 2_000_000


class TrainOptions(TypedDict, total=False):
    """As `hedgerow train --help` describes them."""

    task: Literal["binary", "multiclass", "regression"] | None
    positive: str | None
    algorithm: Literal["forest", "boosting"]
    exchange: Exchange
    holdout: float | None
    holdout_after: str | None
    date: str | None
    weight: str | None
    balance: bool
    baseline: bool
    monotone: Mapping[str, int]
    drop: Sequence[str]
    categorical: Sequence[str]
    codes: Sequence[float] | Mapping[str, Sequence[float]]  # for every column, or for each one named
    request_id: str | None
    trees: int | None
    max_depth: int | None
    min_leaf: int | None
    min_gain: float | None
    row_fraction: float | None
    tree_columns: float | None
    node_columns: float | None
    seed: int | None
    learning_rate: float | None
    early_stopping: int | None


class ScoreOptions(TypedDict, total=False):
    """As `hedgerow predict --help` describes them."""

    id: str | None
    date: str | None
    exchange: Exchange
    fallback: bool
    reasons: int
    force: bool


def exchange_of(name: str) -> "pb.Exchange":
    if name not in ("root", "per-node"):
        raise InputError("The exchange is root or per-node.")
    return pb.EXCHANGE_ROOT if name == "root" else pb.EXCHANGE_PER_NODE


def train_settings(name: str, id: str, label: str, partners: Sequence[str], options: TrainOptions) -> pb.TrainSettings:
    _refuse_unknown(options, TrainOptions)
    settings = pb.TrainSettings(
        name=name,
        id_column=id,
        label=label,
        partners=[partners] if isinstance(partners, str) else partners,
        task=options.get("task"),
        positive=None if (positive := options.get("positive")) is None else str(positive),
        algorithm=options.get("algorithm"),
        exchange=exchange_of(options.get("exchange", "root")),
        holdout=options.get("holdout"),
        holdout_after=str(options.get("holdout_after") or ""),
        date_column=options.get("date"),
        weight_column=options.get("weight"),
        balance=options.get("balance", False),
        no_baseline=not options.get("baseline", True),
        monotone=options.get("monotone"),
    )
    codes = options.get("codes", ())
    for column, values in (codes if isinstance(codes, Mapping) else {"": codes}).items():
        settings.codes.extend(pb.Code(column=column, value=value) for value in values)
    for field in pb.TreeSettings.DESCRIPTOR.fields_by_name:
        if (value := options.get(field)) is not None:
            try:
                setattr(settings.trees, field, value)
            except ValueError:
                raise InputError(f"--{field.replace('_', '-')} must be from 0 to {2**32 - 1:,}.") from None
    return settings


def score_settings(model: pb.Model, options: ScoreOptions) -> pb.ScoreSettings:
    """Names the version, so that a promotion meanwhile cannot change the columns that were read."""
    _refuse_unknown(options, ScoreOptions)
    id_column = options.get("id")
    return pb.ScoreSettings(
        model=model.model,
        id_column=model.settings.id_column if id_column is None else id_column,
        date_column=options.get("date"),
        exchange=exchange_of(options.get("exchange", "root")),
        fallback=options.get("fallback", False),
        reasons=options.get("reasons", 0),
        force=options.get("force", False),
    )


def _refuse_unknown(options: Mapping[str, object], known: Any) -> None:
    if unknown := options.keys() - known.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def scoring(settings: pb.ScoreSettings, table: "Table") -> Iterator[pb.ScoreRequest]:
    return upload(pb.ScoreRequest(settings=settings), table)


def upload(first: Any, table: "Table", label: str | None = None) -> Iterator[Any]:
    """`first`, and then requests of its type that carry the table. It lets go of the table once that is sent."""
    import pyarrow as pa

    from hedgerow_common.rpc.streams import arrow_pieces
    from hedgerow_common.tables.values.typed import as_booleans

    columns = {table.id_column: table.ids, **table.features, **({label: table.label} if label else {})}
    for name in table.booleans:  # whether they will do as numbers is for the model to say
        columns[name] = as_booleans(columns[name])
    batches = pa.Table.from_arrays(list(columns.values()), list(columns)).to_batches(
        max_chunksize=_CELLS_A_BATCH // len(columns)
    )
    return chain([first], (type(first)(table=piece) for piece in arrow_pieces(batches)))
