"""A job's settings: checked against each other when it is submitted, and completed with their defaults.

Each option's own range is declared in `model_service.proto`, and has been checked by then.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict, fields, replace

from hedgerow_active.exchanges import DEFAULT_EXCHANGE, EXCHANGES, SEALED_EXCHANGE
from hedgerow_active.learners import DEFAULT_LEARNER, LEARNERS
from hedgerow_active.learners.learner import Learner
from hedgerow_active.values.settings import TrainSettings
from hedgerow_common import clock, limits
from hedgerow_common.errors import InputError, LimitError
from hedgerow_common.names import check_name
from hedgerow_common.tables.values.dates import ORDERS
from hedgerow_common.tables.values.numbers import MARKS


def completed(given: TrainSettings) -> TrainSettings:
    settings = replace(
        given,
        name=check_name(given.name, "model"),
        algorithm=given.algorithm or DEFAULT_LEARNER,
        exchange=given.exchange or DEFAULT_EXCHANGE,
        partners=tuple(sorted(set(given.partners))),
    )
    _check_columns(settings)
    _check_partners(settings.partners)
    _check_method(settings)
    settings = _with_holdout(settings)
    return replace(settings, trees=_learner_options(LEARNERS[settings.algorithm], settings.trees))


def _check_columns(settings: TrainSettings) -> None:
    if not settings.id_column or not settings.label:
        raise InputError("Name the id and label columns, with `id` and `label`.")
    if not set(settings.monotone.values()) <= {1, -1}:
        raise InputError("A monotone constraint is 1 or -1.")
    if not set(settings.written.values()) <= {*MARKS, *ORDERS}:
        raise InputError("A column is written with '.', ',', 'dmy' or 'mdy'.")
    if len(settings.codes) > limits.MAX_CODES:
        raise InputError(f"Give `codes` at most {limits.MAX_CODES:,} times.")


def _check_partners(partners: tuple[str, ...]) -> None:
    if len(partners) > limits.MAX_PARTNERS:
        raise LimitError(f"A model may use at most {limits.MAX_PARTNERS} partner data sets.")
    if not partners or any(partner.count("/") != 1 for partner in partners):
        raise InputError("Name each partner as `partners=PEER/DATA_SET`.")


def _check_method(settings: TrainSettings) -> None:
    """That the learner and the exchange suit each other, and the other settings."""
    if settings.algorithm not in LEARNERS:
        raise InputError(f"`algorithm` is {' or '.join(LEARNERS)}.")
    learner = LEARNERS[settings.algorithm]
    exchange = EXCHANGES[settings.exchange]
    if learner.needs_buckets and not exchange.gives_buckets:
        raise InputError(f"{settings.algorithm.capitalize()} runs under `exchange={DEFAULT_EXCHANGE}` only.")
    if settings.date_column and not exchange.joins_by_date and not settings.holdout_after:
        raise InputError(f"`date` runs under `exchange={DEFAULT_EXCHANGE}` only.")
    if settings.reuse_score and settings.exchange != SEALED_EXCHANGE:
        raise InputError(f"`reuse_score` needs `exchange={SEALED_EXCHANGE}`.")
    if settings.monotone and not learner.takes_monotone:
        raise _needs_another_learner("monotone", lambda other: other.takes_monotone)


def _with_holdout(settings: TrainSettings) -> TrainSettings:
    """If none of the three is given, `row_choice.py` chooses once it has seen the labels."""
    if settings.folds and (settings.holdout or settings.holdout_after):
        raise InputError("`folds` measures without a holdout. Leave out `holdout` and `holdout_after`.")
    if settings.folds:
        return replace(settings, holdout=0)
    if not settings.holdout_after:
        return settings
    day = clock.check_day(settings.holdout_after, "`holdout_after`")
    if settings.holdout is not None:
        raise InputError("Give `holdout` or `holdout_after`, not both.")
    if not settings.date_column:
        raise InputError("`holdout_after` needs the column of dates: add `date`.")
    return replace(settings, holdout_after=day)


def _learner_options(learner: Learner, given: Mapping[str, float]) -> dict[str, float]:
    unknown = given.keys() - _options_of(learner)
    if unknown:
        option = min(unknown)
        raise _needs_another_learner(option, lambda other: option in _options_of(other))
    options = asdict(learner.settings_type(**given))
    return {name: value for name, value in options.items() if value is not None}


def _options_of(learner: Learner) -> set[str]:
    return {field.name for field in fields(learner.settings_type)}


def _needs_another_learner(option: str, takes_it: Callable[[Learner], bool]) -> InputError:
    others = " or ".join(f"`algorithm={name}`" for name, learner in LEARNERS.items() if takes_it(learner))
    return InputError(f"`{option}` needs {others}.")
