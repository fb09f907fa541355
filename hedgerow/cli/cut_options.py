"""Passive: the options that say which columns a cut table has, and how finely each is disclosed."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from hedgerow.cli.flags import flag_for
from hedgerow.cli.options import codes_by_column
from hedgerow_common.errors import InputError

if TYPE_CHECKING:
    from hedgerow_passive.app.inventory import Cutting

COLUMNS_HELP = "The columns to share, with commas; or `all`, which leaves out copies of the id and unique text."
Buckets = Annotated[list[str] | None, Option(metavar="[COLUMN=]N", help="The most buckets; 32 by default. Repeats.")]
MinBucket = Annotated[
    list[str] | None, Option(metavar="[COLUMN=]N", help="A bucket's fewest rows; 20 by default. Repeats.")
]
Epsilon = Annotated[
    list[str] | None,
    Option(metavar="[COLUMN=]E", help="Add noise, with this epsilon for each column, or `none`. Repeats."),
]


@dataclass(frozen=True)
class CutOptions:
    """As they were typed."""

    columns: list[str] | None
    drop: list[str] | None
    categorical: list[str] | None
    codes: list[str] | None
    buckets: list[str] | None
    min_bucket: list[str] | None
    epsilon: list[str] | None

    @property
    def any_given(self) -> bool:
        return any(vars(self).values())

    def parsed(self) -> "Cutting":
        from hedgerow_passive.app.inventory import Choices, Cutting

        settings = {
            "buckets": _by_column("buckets", self.buckets, int),
            "min_bucket": _by_column("min_bucket", self.min_bucket, int),
            "epsilon": _by_column("epsilon", self.epsilon, _epsilon),
            "codes": codes_by_column(self.codes),
        }
        changes: dict[str, dict[str, Any]] = defaultdict(dict)
        for setting, values in settings.items():
            for column, value in values.items():
                changes[column][setting] = value
        for_every_column = changes.pop("", {})
        named = [text for text in self.columns or [] if text.strip()]
        return Cutting(named or None, self.drop or [], self.categorical or [], Choices(for_every_column, changes))


def _by_column(setting: str, typed: list[str] | None, parse: Callable[[str], Any]) -> dict[str, Any]:
    """The value for every column is under the name ""."""
    values = {}
    for text in typed or []:
        column, _, value = text.rpartition("=")
        try:
            values[column] = parse(value)
        except ValueError:
            raise InputError(f"{flag_for(setting)} takes a number, or COLUMN=NUMBER; not {text!r}.") from None
    return values


def _epsilon(text: str) -> float | None:
    if text == "none":
        return None
    return float(text)
