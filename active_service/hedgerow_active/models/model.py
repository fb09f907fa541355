"""A trained model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges import partner_scores
from hedgerow_active.learners.trees.ensemble import Ensemble
from hedgerow_active.learners.trees.inputs import Columns, outputs_for
from hedgerow_active.models.profile import Profile
from hedgerow_active.models.recalibration import Shifts
from hedgerow_active.models.trained_people import Marks
from hedgerow_active.store import model_files
from hedgerow_active.store.model_files import ModelFile
from hedgerow_active.values.description import Description, ModelColumn
from hedgerow_active.values.layout import Layout, columns_by_partner, tree_columns
from hedgerow_common.limits import MAX_PARTNERS
from hedgerow_common.tables.buckets.cuts import Cuts
from hedgerow_common.tables.values.id_rules import IdRule

LeftOut = frozenset[int]  # the positions of the partners without which some trees were trained


@dataclass(frozen=True)
class Variant:
    """Without every partner it takes our own buckets. Any other takes all the layout's, whichever it splits on."""

    trees: Ensemble
    shifts: Shifts | None = None


@dataclass(frozen=True)
class Model:
    description: Description
    cuts: tuple[Cuts, ...]  # of the active party's own columns, which come first
    variants: Mapping[LeftOut, Variant]  # always without none; perhaps without all, and without each
    profile: Profile
    trained_people: Marks | None = None  # which format 1 did not keep

    @property
    def trees(self) -> Ensemble:
        return self.variants[LeftOut()].trees

    @cached_property
    def all_partners(self) -> LeftOut:
        """Which the baseline leaves out."""
        return LeftOut(range(len(self.description.partners)))

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.description)

    @cached_property
    def reason_names(self) -> list[str]:
        """Of the columns that the trees see."""
        return [column.name for column in tree_columns(self.description)]

    @cached_property
    def sizes(self) -> NDArray[np.int32]:
        """Each column's number of buckets."""
        return shapes_of(self.description.columns).sizes

    @cached_property
    def training_rates(self) -> list[float]:
        """The share of rows that each partner held. Format 1 knows only the share that all of them did."""
        description = self.description
        if description.is_format_1:
            return [description.matched / description.rows] * len(description.partners)
        return [partner.held / (description.rows - partner.too_old) for partner in description.partners]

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
        groups = {"profile": vars(self.profile)}
        for left_out, name in _group_names(len(self.description.partners)).items():
            if variant := self.variants.get(left_out):
                groups[name] = variant.trees.arrays()
                if variant.shifts is not None:
                    groups[name]["shifts"] = variant.shifts
        if self.trained_people is not None:
            groups["people"] = {"trained": self.trained_people}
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
        variants = {
            left_out: _checked_variant(stored.groups[group], description, left_out)
            for left_out, group in _group_names(len(description.partners)).items()
            if group in stored.groups or not left_out
        }
        trained_people = None
        if "people" in stored.groups:
            trained_people = stored.groups["people"]["trained"]
            if trained_people.dtype != np.uint64 or trained_people.ndim != 1:
                raise ValueError("inconsistent")
    return Model(description, stored.cuts, variants, profile, trained_people)


def _columns_agree(description: Description, cuts: Sequence[Cuts]) -> bool:
    partners = description.partners
    described = [(column.name, column.size, column.kind) for column in description.columns[: len(cuts)]]
    return (
        0 < len(partners) <= MAX_PARTNERS
        and all(partner.id_rule in list(IdRule) for partner in partners)
        and len(description.columns) == len(cuts) + sum(partner.width for partner in partners)
        and _scores_fit(description)
        and all(2 <= column.size <= 256 for column in description.columns)
        and described == [(column.name, column.size, column.kind) for column in cuts]
    )


def _scores_fit(description: Description) -> bool:
    for partner, columns in columns_by_partner(description):
        sizes = {column.size for column in columns}
        if partner.score and not (partner_scores.is_sound(partner) and sizes == {partner_scores.SCORE_BUCKETS}):
            return False
    return True


def _profile_fits(profile: Profile, columns: int) -> bool:
    edges = profile.score_edges.size
    found = [(array.shape, str(array.dtype)) for array in (profile.counts, profile.score_edges, profile.score_counts)]
    return found == [((columns, 256), "int64"), ((edges,), "float64"), ((edges + 1,), "int64")]


def _group_names(partners: int) -> dict[LeftOut, str]:
    """Under which a file has each variant's arrays."""
    names = {LeftOut([partner]): f"without_{partner}" for partner in range(partners)}
    return names | {LeftOut(): "trees", LeftOut(range(partners)): "baseline"}


def _checked_variant(arrays: model_files.Arrays, description: Description, left_out: LeftOut) -> Variant:
    partners = len(description.partners)
    columns = tree_columns(description)
    if len(left_out) == partners:
        columns = description.own_columns
    trees = Ensemble.from_arrays(arrays, shapes_of(columns))
    if trees.outputs != outputs_for(len(description.classes)):
        raise ValueError("inconsistent")
    shifts = arrays.get("shifts")
    if shifts is not None:
        fits = shifts.shape == (1 << partners,) and shifts.dtype == np.float64 and trees.outputs == 1
        if not fits or not np.isfinite(shifts).all():
            raise ValueError("inconsistent")
    return Variant(trees, shifts)
