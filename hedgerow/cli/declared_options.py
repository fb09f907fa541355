"""Gives a command the training options that `model_service.proto` declares."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal

from typer import Option

from hedgerow.cli.flags import flag_for
from hedgerow_common.train_options import TRAIN_OPTIONS, TrainOption

Command = Callable[..., None]


def with_train_options(command: Command) -> Command:
    """Typer reads a command's signature. The options go before its keyword-only ones, and arrive in its `**`."""
    own = inspect.signature(command).parameters.values()
    leading = [parameter for parameter in own if parameter.kind is parameter.POSITIONAL_OR_KEYWORD]
    trailing = [parameter for parameter in own if parameter.kind is parameter.KEYWORD_ONLY]
    parameters = [*leading, *map(_parameter, TRAIN_OPTIONS), *trailing]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _parameter(option: TrainOption) -> inspect.Parameter:
    value_type: Any = option.type
    if option.choices:
        value_type = Literal[option.choices]
    described = Option(flag_for(option.keyword), help=option.help, metavar=option.metavar or None)
    annotation = Annotated[value_type | None, described]
    return inspect.Parameter(option.keyword, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
