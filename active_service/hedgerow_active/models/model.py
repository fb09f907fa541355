"""A trained model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.learners.trees.ensemble import Ensemble
from hedgerow_active.learners.trees.inputs import Columns, outputs_for
from hedgerow_active.models.profile import Profile
from hedgerow_active.store import model_files
from hedgerow_active.store.model_files import ModelFile
from hedgerow_active.values.description import Description, ModelColumn
from hedgerow_common.tables.buckets.cuts import Cuts
from hedgerow_common.tables.values.id_rules import IdRule


@dataclass(frozen=True)
class Model:
    description: Description
    cuts: tuple[Cuts, ...]  # of the active party's own columns, which come first
    trees: Ensemble
    baseline: Ensemble | None  # on those columns alone
    profile: Profile

    @cached_property
    def sizes(self) -> NDArray[np.int32]:
        """Each column's number of buckets."""
        return shapes_of(self.description.columns).sizes

    @cached_property
    def outputs(self) -> int:
        return outputs_for(len(self.description.classes))

    @cached_property
    def unseen_others(self) -> list[int]:
        """The partners' text columns in which no training row was in "other", which is the last bucket."""
        columns = list(enumerate(self.description.columns))[len(self.cuts) :]
        return [
            number
            for number, column in columns
            if not column.ordered and column.size > 2 and not self.profile.counts[number, column.size - 1]
        ]

    def save(self, path: Path) -> None:
        groups = {"trees": self.trees.arrays(), "profile": vars(self.profile)}
        if self.baseline:
            groups["baseline"] = self.baseline.arrays()
        model_files.write(path, ModelFile(self.description, self.cuts, groups))


def shapes_of(columns: Sequence[ModelColumn]) -> Columns:
    sizes = np.array([column.size for column in columns], np.int32)
    ordered = np.array([column.ordered for column in columns], np.bool_)
    return Columns(sizes, ordered)


def load(path: Path, name: str) -> Model:
    """Files can be imported, so nothing in one is trusted: kernels index memory with what it holds."""
    stored = model_files.read(path, name)
    description = stored.description
    with model_files.refusing_damage(name):
        profile = Profile(**stored.groups["profile"])
        if not _columns_agree(description, stored.cuts) or not _profile_fits(profile, len(description.columns)):
            raise ValueError("inconsistent")
        outputs = outputs_for(len(description.classes))
        trees = _checked_trees(stored.groups["trees"], description.columns, outputs)
        baseline = None
        if "baseline" in stored.groups:
            baseline = _checked_trees(stored.groups["baseline"], description.own_columns, outputs)
    return Model(description, stored.cuts, trees, baseline, profile)


def _columns_agree(description: Description, cuts: Sequence[Cuts]) -> bool:
    partners = description.partners
    described = [(column.name, column.size, column.kind) for column in description.columns[: len(cuts)]]
    return (
        len(partners) > 0
        and all(partner.id_rule in list(IdRule) for partner in partners)
        and len(description.columns) == len(cuts) + sum(len(partner.columns) for partner in partners)
        and all(2 <= column.size <= 256 for column in description.columns)
        and described == [(column.name, column.size, column.kind) for column in cuts]
    )


def _profile_fits(profile: Profile, columns: int) -> bool:
    edges = profile.score_edges.size
    found = [(array.shape, str(array.dtype)) for array in (profile.counts, profile.score_edges, profile.score_counts)]
    return found == [((columns, 256), "int64"), ((edges,), "float64"), ((edges + 1,), "int64")]


def _checked_trees(arrays: model_files.Arrays, columns: Sequence[ModelColumn], outputs: int) -> Ensemble:
    trees = Ensemble.from_arrays(arrays, shapes_of(columns))
    if trees.outputs != outputs:
        raise ValueError("inconsistent")
    return trees
