"""Protobuf messages as frozen dataclasses, and back, by their fields' names. Only the edges of a service call this.

| the message has | the dataclass has |
|---|---|
| a repeated field | `tuple[X, ...]` |
| a map | `Mapping[K, V]` |
| an optional field, or a message | `X | None`; or `X`, to read an absent one as empty |
| a message of optional numbers | also `Mapping[str, float]`, of those that are set |
| an enum | an `IntEnum` of the same numbers; or `str`, in which EXCHANGE_PER_NODE is "per-node" |

A dataclass may leave out some of the message's fields.
"""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from enum import IntEnum
from functools import cache, partial
from types import UnionType
from typing import Any, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

from google.protobuf.message import Message

from hedgerow_common.errors import InputError

Value = TypeVar("Value")
AnyMessage = TypeVar("AnyMessage", bound=Message)


def from_message(message: Message, value_type: type[Value]) -> Value:
    values: dict[str, Any] = {}
    for name, may_be_absent, read in _readers(value_type, message.DESCRIPTOR):  # type: ignore[arg-type]
        if may_be_absent and not message.HasField(name):
            values[name] = None
        else:
            values[name] = read(getattr(message, name))
    return value_type(**values)


def to_message(value: Any, message_type: type[AnyMessage]) -> AnyMessage:
    return message_type(**_as_arguments(value, message_type.DESCRIPTOR))


@cache
def enum_words(enum: Any) -> dict[int, str]:
    """The word for each number of an enum's descriptor. That for 0, which means unspecified, is empty."""
    prefix = enum.values_by_number[0].name.removesuffix("UNSPECIFIED")
    words = {value.number: value.name.removeprefix(prefix).lower().replace("_", "-") for value in enum.values}
    return words | {0: ""}


def enum_word(enum: Any, number: int) -> str:
    words = enum_words(enum)
    if number not in words:
        raise _unknown(enum)
    return words[number]


def enum_number(enum: Any, word: str) -> Any:
    for number, known in enum_words(enum).items():
        if known == word:
            return number
    raise _unknown(enum)


def _unknown(enum: Any) -> InputError:
    choices = " or ".join(filter(None, enum_words(enum).values()))
    return InputError(f"The {enum.name.lower()} is {choices}.")


class _FieldReader(NamedTuple):
    name: str
    may_be_absent: bool
    read: Callable[[Any], Any]


@cache
def _readers(value_type: type, descriptor: Any) -> list[_FieldReader]:
    hints = get_type_hints(value_type)
    readers = []
    for field in fields(value_type):
        hint = hints[field.name]
        may_be_absent = isinstance(hint, UnionType)
        if may_be_absent:
            hint = get_args(hint)[0]
        readers.append(_FieldReader(field.name, may_be_absent, _reader(hint, descriptor.fields_by_name[field.name])))
    return readers


def _reader(hint: Any, field: Any) -> Callable[[Any], Any]:
    if get_origin(hint) is tuple:
        read_item = _reader(get_args(hint)[0], field)
        return lambda items: tuple(map(read_item, items))
    if get_origin(hint) is Mapping and field.is_repeated:
        return dict
    if get_origin(hint) is Mapping:
        return lambda message: {inner.name: value for inner, value in message.ListFields()}
    if is_dataclass(hint):
        return partial(from_message, value_type=hint)  # type: ignore[arg-type]
    if field.enum_type and not issubclass(hint, IntEnum):
        return partial(enum_word, field.enum_type)
    return hint  # type: ignore[no-any-return]


def _as_arguments(value: Any, descriptor: Any) -> dict[str, Any]:
    """For the message's constructor, which takes a dict for a message and leaves None unset."""
    return {name: _as_argument(inner, descriptor.fields_by_name[name]) for name, inner in vars(value).items()}


def _as_argument(value: Any, field: Any) -> Any:
    if isinstance(value, tuple) and field.message_type:
        return [_as_arguments(item, field.message_type) for item in value]
    if isinstance(value, str) and field.enum_type:
        return enum_number(field.enum_type, value)
    if field.message_type and is_dataclass(value):
        return _as_arguments(value, field.message_type)
    return value
