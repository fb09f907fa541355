"""Which of a header's columns are wanted, and for what."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from hedgerow_common.errors import InputError, LimitError
from hedgerow_common.limits import MAX_COLUMNS
from hedgerow_common.tables.sources.raw import UNNAMED_ID, Raw, is_unnamed, means_unnamed
from hedgerow_common.tables.values.cells import quoted
from hedgerow_common.tables.values.columns import Kind, listed_names, name_key

_LISTED_NAMES = 8


@dataclass(frozen=True)
class Wanted:
    position: int
    name: str
    kind: Kind | None = None


@dataclass(frozen=True)
class Binding:
    ids: Wanted
    label: Wanted | None
    features: list[Wanted]
    unnamed: list[int]


def bind(
    raw: Raw,
    id_column: str,
    label: str | None,
    kinds: Mapping[str, Kind],
    inferred: Sequence[str] | None,
    drop: Sequence[str],
    categorical: Sequence[str],
) -> Binding:
    header = _Header(raw)
    ids = header.find_ids(id_column)
    labels = None if label is None else header.find(label, "Name the label's column with `label`.")
    if labels == ids:
        raise InputError(f"{ids.name} cannot be both the id and the label. Change `id` or `label`.")
    features = [
        Wanted(header.find(name, "It is needed: add it, or correct its name.").position, name, Kind(kind))
        for name, kind in kinds.items()
    ]
    roles = {ids.position, labels.position if labels else None}
    if clash := next((feature for feature in features if feature.position in roles), None):
        raise InputError(f"{clash.name} cannot be both a feature and the id or label. Leave it out of the features.")
    dropped = header.listed(drop, "Correct `drop`.")
    as_text = header.listed(categorical, "Correct `categorical`.") | raw.categories
    taken = roles | dropped | {feature.position for feature in features}
    named = header.listed(inferred or (), "Correct `columns`.")
    others = [
        position
        for position in (range(len(raw.header)) if inferred is None else sorted(named))
        if position not in taken
    ]
    for position in filter(header.named, others):
        name = header.find(raw.header[position], "").name
        features.append(Wanted(position, name, Kind.TEXT if position in as_text else None))
    if len(features) > MAX_COLUMNS:
        raise LimitError(f"{raw.name} has {len(features):,} columns, and the limit is {MAX_COLUMNS:,}. Leave some out.")
    return Binding(ids, labels, features, [position for position in others if not header.named(position)])


class _Header:
    def __init__(self, raw: Raw) -> None:
        self._raw = raw
        self._place = f"{raw.name}, {raw.header_at}"
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(raw.header):
            if name.strip():
                self._positions[name_key(name)].append(position)

    def named(self, position: int) -> bool:
        """Row numbers that pandas saved have no name in CSV, and a made-up one in Parquet."""
        return not is_unnamed(self._raw.header[position])

    def find_ids(self, name: str) -> Wanted:
        unnamed = [position for position in range(len(self._raw.header)) if not self.named(position)]
        if unnamed and means_unnamed(name) and name_key(name) not in self._positions:
            return Wanted(unnamed[0], UNNAMED_ID)
        fix = "Name the id column with `id`"
        if unnamed and unnamed[0] == 0:
            fix += f", or if it is the one with no name give `id={UNNAMED_ID!r}`"
        return self.find(name, f"{fix}.")

    def listed(self, typed: Sequence[str], fix: str) -> set[int]:
        return {position for name in listed_names(typed, self._raw.header) for position in self.positions(name, fix)}

    def positions(self, name: str, fix: str) -> list[int]:
        if name_key(name) in self._positions:
            return self._positions[name_key(name)]
        spelled = {key: quoted(self._raw.header[at[0]].strip()) for key, at in self._positions.items()}
        nearest = get_close_matches(name_key(name), spelled, 1) or [key for key in spelled if name_key(name) in key]
        listed = ", ".join(list(spelled.values())[:_LISTED_NAMES]) + ", ..." * (len(spelled) > _LISTED_NAMES)
        hint = f"The nearest is {spelled[nearest[0]]}." if nearest else f"It has {listed or 'no columns'}."
        raise InputError(f"{self._place}: there is no column {name!r}. {hint} {fix}")

    def find(self, name: str, fix: str) -> Wanted:
        first, *others = self.positions(name, fix)
        spelled = self._raw.header[first].strip()
        if others:
            raise InputError(
                f"{self._place}: columns {first + 1} and {others[0] + 1} are both named {spelled!r}. Rename one."
            )
        return Wanted(first, spelled)
