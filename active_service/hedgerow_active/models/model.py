"""A trained model, and its file: an uncompressed zip of plain arrays, each with a checksum."""

import json
import zipfile
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from hedgerow_active.learners.trees.ensemble import Ensemble
from hedgerow_active.learners.trees.inputs import Columns
from hedgerow_active.models.profile import Profile
from hedgerow_common.errors import HedgerowError, StorageError
from hedgerow_common.storage.files import replacing
from hedgerow_common.tables.buckets.cuts import Cuts, with_counts
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.v1 import model_service_pb2 as pb

FORMAT = 2


@dataclass(frozen=True)
class Model:
    description: pb.Model
    cuts: tuple[Cuts, ...]  # of the active party's own columns, which come first
    trees: Ensemble
    baseline: Ensemble | None
    profile: Profile

    @cached_property
    def sizes(self) -> NDArray[np.int32]:
        return columns_of(self.description).sizes

    @cached_property
    def outputs(self) -> int:
        classes = len(self.description.classes)
        return classes if classes > 2 else 1

    @cached_property
    def written(self) -> dict[str, str]:
        """Columns' decimal marks and date orders in the training table."""
        return dict(self.description.settings.written)

    @cached_property
    def unseen_others(self) -> list[int]:
        """The partners' text columns in which no training row was in "other"."""
        columns = list(enumerate(self.description.columns))[len(self.cuts) :]
        return [
            number
            for number, column in columns
            if not column.ordered and column.size > 2 and not self.profile.counts[number, column.size - 1]
        ]

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {
            "format": np.array(FORMAT),
            "description": np.frombuffer(self.description.SerializeToString(), np.uint8),
            "cuts": np.frombuffer(json.dumps([asdict(cuts) for cuts in self.cuts]).encode(), np.uint8),
        }
        groups = {"trees": self.trees.arrays(), "profile": vars(self.profile)}
        if self.baseline:
            groups["baseline"] = self.baseline.arrays()
        arrays |= {f"{group}.{name}": array for group, named in groups.items() for name, array in named.items()}
        with replacing(path) as file:
            np.savez(file, **arrays)


def columns_of(description: pb.Model, count: int | None = None) -> Columns:
    columns = description.columns[:count]
    return Columns(np.array([c.size for c in columns], np.int32), np.array([c.ordered for c in columns], np.bool_))


def load(path: Path, name: str) -> Model:
    """Files can be imported, so nothing in one is trusted: kernels index memory with what it holds."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > path.stat().st_size:
                raise ValueError("compressed")
        with np.load(path, allow_pickle=False) as file:
            arrays = {key: file[key] for key in file.files}
        stored = int(arrays["format"])
        if stored == 1:
            return _checked(_from_format_1(arrays))
        if stored == FORMAT:
            return _checked(arrays)
    except (OSError, ValueError, KeyError, TypeError, EOFError, MemoryError, *_DAMAGE):
        raise StorageError(
            f"The file of {name} is damaged, or is not a model. Import a sound copy, or train again."
        ) from None
    raise StorageError(f"{name} has format {stored}; upgrade Hedgerow to open it.")


_DAMAGE = (zipfile.BadZipFile, DecodeError, HedgerowError, RuntimeError, AttributeError, IndexError, TokenError)


def _from_format_1(arrays: dict[str, Any]) -> dict[str, Any]:
    """Its cuts do not say what else a text column held, but the counts of its buckets do."""
    cuts = json.loads(arrays["cuts"].tobytes())
    description = pb.Model.FromString(arrays["description"].tobytes())
    of_all_rows = description.training_rows == description.rows  # the cuts saw unmatched and held-out rows too
    counts = arrays["profile.counts"]
    upgraded = [with_counts(column, counts[number], of_all_rows) for number, column in enumerate(cuts)]
    return {**arrays, "cuts": np.frombuffer(json.dumps(upgraded).encode(), np.uint8)}


def _checked(arrays: dict[str, Any]) -> Model:
    def group(name: str) -> dict[str, Any]:
        return {key.partition(".")[2]: array for key, array in arrays.items() if key.startswith(f"{name}.")}

    description = pb.Model.FromString(arrays["description"].tobytes())
    cuts = tuple(map(Cuts.from_dict, json.loads(arrays["cuts"].tobytes())))
    columns, partners = description.columns, description.partners
    profile = Profile(**group("profile"))
    edges = profile.score_edges.size
    sound = (
        partners
        and all(partner.id_rule in list(IdRule) for partner in partners)
        and len(columns) == len(cuts) + sum(len(partner.columns) for partner in partners)
        and all(2 <= column.size <= 256 for column in columns)
        and [(c.name, c.size, c.kind) for c in columns[: len(cuts)]] == [(c.name, c.size, c.kind) for c in cuts]
        and [(array.shape, array.dtype) for array in vars(profile).values()]
        == [((len(columns), 256), np.int64), ((edges,), np.float64), ((edges + 1,), np.int64)]
    )
    if not sound:
        raise ValueError("inconsistent")
    baseline = (
        Ensemble.from_arrays(group("baseline"), columns_of(description, len(cuts))) if group("baseline") else None
    )
    model = Model(description, cuts, Ensemble.from_arrays(group("trees"), columns_of(description)), baseline, profile)
    if any(trees.outputs != model.outputs for trees in (model.trees, baseline) if trees):
        raise ValueError("inconsistent")
    return model
