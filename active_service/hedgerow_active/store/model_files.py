"""A model's file: an uncompressed zip of plain arrays, each with a checksum."""

import json
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from hedgerow_active.values.description import Description
from hedgerow_common.errors import HedgerowError, StorageError
from hedgerow_common.messages import from_message, to_message
from hedgerow_common.storage.files import replacing
from hedgerow_common.tables.buckets.cuts import Cuts, with_counts
from hedgerow_common.v1 import model_service_pb2 as pb

FORMAT = 2

Arrays = dict[str, NDArray[Any]]

# All that the zip, numpy, JSON and protobuf readers, and our own checks, raise for a damaged file.
_DAMAGE = (
    AttributeError,
    DecodeError,
    EOFError,
    HedgerowError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TokenError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
)


@dataclass(frozen=True)
class ModelFile:
    """A file's contents. Nothing has checked that they fit together."""

    description: Description
    cuts: tuple[Cuts, ...]
    groups: dict[str, Arrays]  # an array is stored as `group.name`


def write(path: Path, contents: ModelFile) -> None:
    arrays: dict[str, Any] = {
        "format": np.array(FORMAT),
        "description": np.frombuffer(to_message(contents.description, pb.Model).SerializeToString(), np.uint8),
        "cuts": np.frombuffer(json.dumps([asdict(cuts) for cuts in contents.cuts]).encode(), np.uint8),
    }
    for group, named in contents.groups.items():
        arrays |= {f"{group}.{name}": array for name, array in named.items()}
    with replacing(path) as file:
        np.savez(file, **arrays)


def read(path: Path, name: str) -> ModelFile:
    """Of today's format or an earlier one. `name` is what to call the model in an error."""
    with refusing_damage(name):
        arrays = _arrays_in(path)
        stored_format = int(arrays["format"])
    if stored_format not in (1, FORMAT):
        raise StorageError(f"{name} has format {stored_format}; upgrade Hedgerow to open it.")

    with refusing_damage(name):
        description = from_message(pb.Model.FromString(arrays["description"].tobytes()), Description)
        cuts = json.loads(arrays["cuts"].tobytes())
        if stored_format == 1:
            cuts = _cuts_from_format_1(cuts, description, arrays["profile.counts"])
        return ModelFile(description, tuple(map(Cuts.from_dict, cuts)), _grouped(arrays))


@contextmanager
def refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise StorageError(
            f"The file of {name} is damaged, or is not a model. Import a sound copy, or train again."
        ) from None


def _arrays_in(path: Path) -> Arrays:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > path.stat().st_size:
            raise ValueError("compressed")
    with np.load(path, allow_pickle=False) as file:
        return {key: file[key] for key in file.files}


def _grouped(arrays: Arrays) -> dict[str, Arrays]:
    groups: dict[str, Arrays] = defaultdict(dict)
    for key, array in arrays.items():
        group, dot, name = key.partition(".")
        if dot:
            groups[group][name] = array
    return dict(groups)


def _cuts_from_format_1(cuts: list[Any], description: Description, counts: NDArray[np.int64]) -> list[Any]:
    """They do not say what else a text column held, but the counts of its buckets do."""
    of_all_rows = description.training_rows == description.rows  # the cuts saw unmatched and held-out rows too
    return [with_counts(column, counts[number], of_all_rows) for number, column in enumerate(cuts)]
