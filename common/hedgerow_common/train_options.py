"""The training options that `model_service.proto` declares beside their fields.

The command line, the Python client, the service's checks and the report's command are all made from this list.
"""

import operator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from hedgerow_common.errors import InputError
from hedgerow_common.v1 import model_service_pb2 as pb

_TYPES = {
    FieldDescriptor.TYPE_STRING: str,
    FieldDescriptor.TYPE_BOOL: bool,
    FieldDescriptor.TYPE_UINT32: int,
    FieldDescriptor.TYPE_DOUBLE: float,
}
# For each kind of bound: its words, and how a value must compare with it.
_BOUNDS = {
    "least": ("at least", operator.ge),
    "above": ("above", operator.gt),
    "most": ("at most", operator.le),
    "below": ("below", operator.lt),
}


@dataclass(frozen=True)
class TrainOption:
    field: Any  # the descriptor of a field of TrainSettings, or of its TreeSettings
    keyword: str
    type: type
    help: str
    metavar: str
    choices: tuple[str, ...]
    bounds: dict[str, float]

    def value_in(self, settings: pb.TrainSettings) -> Any:
        """None if it is unset."""
        return dict(self._owner(settings).ListFields()).get(self.field)

    def set_in(self, settings: pb.TrainSettings, value: Any) -> None:
        if self.type in (str, bool):  # a label may come as a number, and a day as a date
            value = self.type(value)
        self.check(value)
        setattr(self._owner(settings), self.field.name, value)

    def check(self, value: Any) -> None:
        if self.choices and value not in ("", *self.choices):
            *others, last = self.choices
            raise InputError(f"`{self.keyword}` is {', '.join(others)} or {last}.")
        is_of_type = self.type is not int or isinstance(value, Integral)
        if not is_of_type or not all(_BOUNDS[kind][1](value, bound) for kind, bound in self.bounds.items()):
            raise InputError(f"`{self.keyword}` must be {self._range()}, not {value}.")

    def _range(self) -> str:
        if self.type is int:
            return f"a whole number from {self.bounds['least']:,.0f} to {self.bounds['most']:,.0f}"
        return " and ".join(f"{_BOUNDS[kind][0]} {bound:g}" for kind, bound in self.bounds.items())

    def _owner(self, settings: pb.TrainSettings) -> Any:
        if self.field.containing_type is pb.TreeSettings.DESCRIPTOR:
            return settings.trees
        return settings


def _declared() -> list[TrainOption]:
    options = []
    for field in [*pb.TrainSettings.DESCRIPTOR.fields, *pb.TreeSettings.DESCRIPTOR.fields]:
        declared = field.GetOptions().Extensions[pb.train_option]
        if declared.help:
            option = TrainOption(
                field=field,
                keyword=declared.keyword or field.name,
                type=_TYPES[field.type],
                help=declared.help,
                metavar=declared.metavar,
                choices=tuple(declared.choices),
                bounds={kind: getattr(declared, kind) for kind in _BOUNDS if declared.HasField(kind)},
            )
            options.append(option)
    return options


TRAIN_OPTIONS = _declared()


def check_options(settings: pb.TrainSettings) -> None:
    for option in TRAIN_OPTIONS:
        value = option.value_in(settings)
        if value is not None:
            option.check(value)
