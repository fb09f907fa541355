"""Which of a header's columns are wanted, and for what."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from hedgerow_common.errors import InputError, LimitError
from hedgerow_common.limits import MAX_COLUMNS
from hedgerow_common.tables.sources.raw import UNNAMED_ID, Raw, is_unnamed, means_unnamed
from hedgerow_common.tables.values.cells import quoted, quoted_list
from hedgerow_common.tables.values.columns import Kind, listed_names, name_key

_LISTED_NAMES = 8


@dataclass(frozen=True)
class Wanted:
    position: int  # in the header
    name: str
    kind: Kind | None = None  # None if it is to be inferred


@dataclass(frozen=True)
class Binding:
    ids: Wanted
    label: Wanted | None
    features: list[Wanted]
    unnamed: list[int]  # the positions of columns that would be features if they had a name

    @property
    def wanted(self) -> list[Wanted]:
        if self.label is None:
            return [self.ids, *self.features]
        return [self.ids, self.label, *self.features]


def bind(
    raw: Raw,
    id_column: str,
    label: str | None,
    kinds: Mapping[str, Kind],
    others: Sequence[str] | None,
    drop: Sequence[str],
    categorical: Sequence[str],
) -> Binding:
    """Find the columns that `read_table` was asked for. None gets two roles."""
    header = _Header(raw)
    ids = header.find_ids(id_column)
    roles = {ids.position}
    labels = None
    if label is not None:
        labels = header.find(label, "Name the label's column with `label`.")
        roles.add(labels.position)
    if labels == ids:
        raise InputError(f"{ids.name} cannot be both the id and the label. Change `id` or `label`.")

    features = _required_features(header, kinds, roles)
    dropped = header.listed(drop, "Correct `drop`.")
    as_text = header.listed(categorical, "Correct `categorical`.") | raw.categories
    taken = roles | dropped | {feature.position for feature in features}
    unnamed = []
    for position in sorted(header.chosen(others) - taken):
        if not header.named(position):
            unnamed.append(position)
            continue
        name = header.find(raw.header[position], "").name  # which refuses a name that two columns have
        features.append(Wanted(position, name, Kind.TEXT if position in as_text else None))
    if len(features) > MAX_COLUMNS:
        raise LimitError(f"{raw.name} has {len(features):,} columns, and the limit is {MAX_COLUMNS:,}. Leave some out.")
    return Binding(ids, labels, features, unnamed)


def those_present(raw: Raw, kinds: Mapping[str, Kind]) -> dict[str, Kind]:
    present = set(map(name_key, raw.header))
    return {name: kind for name, kind in kinds.items() if name_key(name) in present}


class _Header:
    """Looks columns up by name. A `fix` ends the refusal of a name that is not there."""

    def __init__(self, raw: Raw) -> None:
        self._names = raw.header
        self._place = f"{raw.name}, {raw.header_at}"
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(raw.header):
            if name.strip():
                self._positions[name_key(name)].append(position)

    def named(self, position: int) -> bool:
        """Row numbers that pandas saved have no name in CSV, and a made-up one in Parquet."""
        return not is_unnamed(self._names[position])

    def find(self, name: str, fix: str) -> Wanted:
        """The one column of this name, as the header spells it."""
        first, *others = self._all_named(name, fix)
        spelled = self._names[first].strip()
        if others:
            raise InputError(
                f"{self._place}: columns {first + 1} and {others[0] + 1} are both named {spelled!r}. Rename one."
            )
        return Wanted(first, spelled)

    def find_ids(self, name: str) -> Wanted:
        unnamed = [position for position in range(len(self._names)) if not self.named(position)]
        if unnamed and means_unnamed(name) and name_key(name) not in self._positions:
            return Wanted(unnamed[0], UNNAMED_ID)
        fix = "Name the id column with `id`"
        if 0 in unnamed:
            fix += f", or if it is the one with no name give `id={UNNAMED_ID!r}`"
        return self.find(name, f"{fix}.")

    def listed(self, typed: Sequence[str], fix: str) -> set[int]:
        """The positions of the columns in some lists of names."""
        positions: set[int] = set()
        for name in listed_names(typed, self._names):
            positions.update(self._all_named(name, fix))
        return positions

    def chosen(self, typed: Sequence[str] | None) -> set[int]:
        """The same, where None chooses every column."""
        if typed is None:
            return set(range(len(self._names)))
        return self.listed(typed or (), "Correct `columns`.")

    def _all_named(self, name: str, fix: str) -> list[int]:
        key = name_key(name)
        if key not in self._positions:
            raise InputError(f"{self._place}: there is no column {name!r}. {self._hint(key)} {fix}")
        return self._positions[key]

    def _hint(self, missing: str) -> str:
        names = {key: self._names[positions[0]].strip() for key, positions in self._positions.items()}
        if not names:
            return "It has no columns."
        nearest = get_close_matches(missing, names, 1) or [key for key in names if missing in key]
        if nearest:
            return f"The nearest is {quoted(names[nearest[0]])}."
        return f"It has {quoted_list(list(names.values()), _LISTED_NAMES)}."


def _required_features(header: _Header, kinds: Mapping[str, Kind], roles: set[int]) -> list[Wanted]:
    """Under the names that `kinds` gives them. `roles` has the positions of the id and the label."""
    features = []
    for name, kind in kinds.items():
        found = header.find(name, "It is needed: add it, or correct its name.")
        features.append(Wanted(found.position, name, Kind(kind)))
    for feature in features:
        if feature.position in roles:
            raise InputError(
                f"{feature.name} cannot be both a feature and the id or label. Leave it out of the features."
            )
    return features
