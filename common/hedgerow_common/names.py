"""Names and addresses as operators type them."""

import re

from hedgerow_common.errors import InputError

_NAME = re.compile(r"\w[\w.-]{0,62}")
_ADDRESS = re.compile(r"(\[[0-9a-fA-F:.]+\]|[A-Za-z0-9_.-]+):([0-9]{1,5})")


def check_name(name: str, what: str) -> str:
    """Names become parts of paths and references, so they hold no separators."""
    if not _NAME.fullmatch(name):
        raise InputError(f"The {what}'s name must be 1 to 63 letters, digits, dots, dashes or underscores.")
    return name


def split_address(address: str) -> tuple[str, int]:
    """The host, without an IPv6 address's brackets, and the port."""
    match = _ADDRESS.fullmatch(address)
    if not match or int(match[2]) > 65535:
        raise InputError(f"{address!r} is not an address. Write HOST:PORT, such as 127.0.0.1:7001.")
    return match[1].strip("[]"), int(match[2])


def printable(text: str, most: int = 500) -> str:
    """Another party's words, made safe to print."""
    return "".join(character if character.isprintable() else " " for character in text[:most])
