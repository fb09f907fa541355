"""A job's settings: checked when it is submitted, and completed with their defaults."""

from dataclasses import asdict, fields

from hedgerow_active.learners.trees.inputs import BoostingSettings, ForestSettings
from hedgerow_common import clock, limits
from hedgerow_common.errors import InputError, LimitError
from hedgerow_common.names import check_name
from hedgerow_common.tables.labels import Task
from hedgerow_common.tables.values.dates import ORDERS
from hedgerow_common.tables.values.numbers import MARKS
from hedgerow_common.v1 import model_service_pb2 as pb

FOREST, BOOSTING = "forest", "boosting"
_HOLDOUT = 0.2


def completed(given: pb.TrainSettings) -> pb.TrainSettings:
    settings = pb.TrainSettings()
    settings.CopyFrom(given)
    check_name(settings.name, "model")
    settings.algorithm = settings.algorithm or FOREST
    settings.exchange = pb.EXCHANGE_PER_NODE if is_per_node(settings.exchange) else pb.EXCHANGE_ROOT
    settings.partners[:] = sorted(set(settings.partners))
    if settings.holdout_after:
        settings.holdout_after = clock.check_day(settings.holdout_after, "--holdout-after")
    elif not settings.HasField("holdout"):
        settings.holdout = _HOLDOUT
    if len(settings.partners) > limits.MAX_PARTNERS:
        raise LimitError(f"A model may use at most {limits.MAX_PARTNERS} partner data sets.")
    per_node, boosting = settings.exchange == pb.EXCHANGE_PER_NODE, settings.algorithm == BOOSTING
    faults = {
        "Name the id and label columns, with --id and --label.": not (settings.id_column and settings.label),
        "Name each partner as --with PEER/DATA_SET.": not settings.partners
        or any(partner.count("/") != 1 for partner in settings.partners),
        "--algorithm is forest or boosting.": settings.algorithm not in (FOREST, BOOSTING),
        "--task is binary, multiclass or regression.": settings.task not in ("", *Task),
        "--holdout must be at least 0 and below 1.": not 0 <= settings.holdout < 1,
        "Give --holdout or --holdout-after, not both.": bool(settings.holdout_after) and settings.HasField("holdout"),
        "--holdout-after needs the column of dates: add --date.": settings.holdout_after and not settings.date_column,
        "Boosting runs under --exchange root only.": boosting and per_node,
        "--date runs under --exchange root only.": settings.date_column and per_node,
        "--monotone needs --algorithm boosting.": settings.monotone and not boosting,
        "A monotone constraint is 1 or -1.": not set(settings.monotone.values()) <= {1, -1},
        "A column is written with '.', ',', 'dmy' or 'mdy'.": not set(settings.written.values()) <= {*MARKS, *ORDERS},
        f"Give --code at most {limits.MAX_CODES:,} times.": len(settings.codes) > limits.MAX_CODES,
    }
    for message, is_fault in faults.items():
        if is_fault:
            raise InputError(message)
    settings.trees.CopyFrom(pb.TreeSettings(**asdict(tree_settings(settings))))
    return settings


def tree_settings(settings: pb.TrainSettings) -> ForestSettings | BoostingSettings:
    kind = BoostingSettings if settings.algorithm == BOOSTING else ForestSettings
    given = {field.name: value for field, value in settings.trees.ListFields()}
    for name in given.keys() - {field.name for field in fields(kind)}:
        raise InputError(f"--{name.replace('_', '-')} needs --algorithm boosting.")
    return kind(**given)


def is_per_node(exchange: int) -> bool:
    if exchange not in pb.Exchange.values():
        raise InputError("The exchange is root or per-node.")
    return exchange == pb.EXCHANGE_PER_NODE
