"""Keyword arguments and tables as the requests that carry them."""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import chain
from typing import TYPE_CHECKING, Any, TypedDict

from hedgerow_common.messages import enum_number
from hedgerow_common.tables.sources.source import Source, TableLike
from hedgerow_common.train_options import TRAIN_OPTIONS
from hedgerow_common.v1 import model_service_pb2 as pb

if TYPE_CHECKING:
    from hedgerow_common.tables.reader import Table

# Those that are not one field's plain value, so `model_service.proto` does not declare them.
_OTHER_TRAIN_OPTIONS = ("exchange", "baseline", "monotone", "codes", "drop", "categorical", "request_id")
_CELLS_A_BATCH = 2_000_000


class ScoreOptions(TypedDict, total=False):
    """As `hedgerow predict --help` describes them."""

    id: str | None
    date: str | None
    exchange: str
    fallback: bool
    reasons: int
    force: bool


def exchange_of(name: str) -> "pb.Exchange":
    exchange: pb.Exchange = enum_number(pb.Exchange.DESCRIPTOR, name)
    return exchange


def train_settings(
    name: str, id: str, label: str, partners: Sequence[str], options: Mapping[str, Any]
) -> pb.TrainSettings:
    _refuse_unknown(options, {*_OTHER_TRAIN_OPTIONS, *(option.keyword for option in TRAIN_OPTIONS)})
    if isinstance(partners, str):
        partners = [partners]
    dropped = options.get("drop", ())
    if isinstance(dropped, str):
        dropped = [dropped]
    settings = pb.TrainSettings(
        name=name,
        id_column=id,
        label=label,
        partners=partners,
        exchange=exchange_of(options.get("exchange", "root")),
        no_baseline=not options.get("baseline", True),
        monotone=options.get("monotone"),
        codes=_codes(options.get("codes", ())),
        dropped=dropped,
    )
    for option in TRAIN_OPTIONS:
        if options.get(option.keyword) is not None:
            option.set_in(settings, options[option.keyword])
    return settings


def _codes(given: Sequence[float] | Mapping[str, Sequence[float]]) -> list[pb.Code]:
    """They are for every column, or for each one named."""
    if not isinstance(given, Mapping):
        given = {"": given}
    return [pb.Code(column=column, value=value) for column, values in given.items() for value in values]


def reading_options(table: TableLike) -> dict[str, str]:
    """Those that were given. The location is not among them, since a URL may hold a password."""
    if not isinstance(table, Source):
        return {}
    return {keyword: value for keyword, value in vars(table).items() if value and keyword != "location"}


def score_settings(model: pb.Model, options: ScoreOptions) -> pb.ScoreSettings:
    """Names the version, so that a promotion meanwhile cannot change the columns that were read."""
    _refuse_unknown(options, ScoreOptions.__optional_keys__)
    id_column = options.get("id")
    if id_column is None:
        id_column = model.settings.id_column
    return pb.ScoreSettings(
        model=model.model,
        id_column=id_column,
        date_column=options.get("date"),
        exchange=exchange_of(options.get("exchange", "root")),
        fallback=options.get("fallback", False),
        reasons=options.get("reasons", 0),
        force=options.get("force", False),
    )


def _refuse_unknown(options: Mapping[str, object], known: Set[str]) -> None:
    unknown = options.keys() - known
    if unknown:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def scoring(settings: pb.ScoreSettings, table: "Table") -> Iterator[pb.ScoreRequest]:
    return upload(pb.ScoreRequest(settings=settings), table)


def upload(first: Any, table: "Table", label: str | None = None) -> Iterator[Any]:
    """`first`, and then requests of its type that carry the table. It lets go of the table once that is sent."""
    import pyarrow as pa

    from hedgerow_common.rpc.streams import arrow_pieces
    from hedgerow_common.tables.values.typed import as_booleans

    columns = {table.id_column: table.ids, **table.features}
    if label:
        columns[label] = table.label
    for name in table.booleans:  # whether they will do as numbers is for the model to say
        columns[name] = as_booleans(columns[name])
    batches = pa.Table.from_arrays(list(columns.values()), list(columns)).to_batches(
        max_chunksize=_CELLS_A_BATCH // len(columns)
    )
    return chain([first], (type(first)(table=piece) for piece in arrow_pieces(batches)))
