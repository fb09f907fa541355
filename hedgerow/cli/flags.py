"""Services name an option by its Python keyword, in backticks. The command line shows it as its flag."""

import re
from functools import cache
from typing import Any

from typer.main import get_command

_OPTION = re.compile(r"`([a-z_]+)(?:=([^`]*))?`")
_UNLIKE_THEIR_KEYWORDS = {"partners": "--with", "codes": "--code"}


def spelled(message: str) -> str:
    """`holdout_after` becomes --holdout-after, and `task=binary` becomes --task binary. Other words stay."""

    def as_flag(mention: re.Match[str]) -> str:
        keyword, value = mention.groups()
        flag = flag_for(keyword)
        if flag not in _flags():
            return mention[0]
        if value is None:
            return flag
        return f"{flag} {value}"

    return _OPTION.sub(as_flag, message)


def flag_for(keyword: str) -> str:
    return _UNLIKE_THEIR_KEYWORDS.get(keyword, "--" + keyword.replace("_", "-"))


@cache
def _flags() -> set[str]:
    """Of every command, since a fix may need another than the one that failed."""
    from hedgerow.cli import app

    flags: set[str] = set()
    commands: list[Any] = [get_command(app)]
    while commands:
        command = commands.pop()
        commands.extend(getattr(command, "commands", {}).values())
        for parameter in command.params:
            flags.update(parameter.opts, parameter.secondary_opts)
    return flags
