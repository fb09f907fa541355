"""The answers from which a peer finds out which of its ids we hold, while we learn none of them.

For a few ids, it keeps our tags and has its own evaluated by the OPRF. For many, it runs an intersection.
Each answer is charged before any of it is given.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgerow_common import limits
from hedgerow_common.errors import LimitError, ProtocolError, StaleError, UnavailableError
from hedgerow_common.psi import kkrt, oprf
from hedgerow_common.psi.digests import Digests
from hedgerow_passive.access.authorisation import Access, Selection
from hedgerow_passive.access.peer_request import PeerRequest
from hedgerow_passive.data_sets.tags import Tags


@dataclass(frozen=True)
class TagUpdate:
    """What brings a peer's copy of the tags to this version."""

    version: str
    is_change: bool  # or else `added` has all the tags
    added: Digests  # (tags, 2), ascending
    removed: NDArray[np.uint32]  # little-endian positions in the version that the peer holds


@dataclass(frozen=True)
class Evaluated:
    elements: bytes
    tags_version: str
    snapshot: str


def tag_update(request: PeerRequest, selection: Selection, held_version: str) -> TagUpdate:
    """The change since the version that the peer holds, or all the tags if that one is too old. It costs no quota."""
    access = request.authorise(selection)
    tags = _ready_tags(request, access, selection)
    try:
        added = tags.sorted()
        change = tags.change_since(held_version)
    except FileNotFoundError:
        raise StaleError("The tags have just been replaced.") from None
    removed = np.empty(0, "<u4")
    if change is not None:
        added = added[change.new]
        removed = np.flatnonzero(~change.kept).astype("<u4")
    request.spend(access)
    return TagUpdate(tags.version, change is not None, added, removed)


def evaluate(request: PeerRequest, selection: Selection, blinded: bytes) -> Evaluated:
    """The OPRF of each blinded element, under the grant's key. Each costs one id."""
    access = request.authorise(selection)
    tags = _ready_tags(request, access, selection)
    count, spare = divmod(len(blinded), oprf.ELEMENT_BYTES)
    if spare or not count:
        raise ProtocolError(f"Send one or more elements of {oprf.ELEMENT_BYTES} bytes.")
    if count > limits.MAX_EVALUATE_IDS:
        raise LimitError(f"One request may test at most {limits.MAX_EVALUATE_IDS:,} ids.")
    request.spend(access, tested=count)
    elements = oprf.evaluate(tags.key, blinded)
    request.answered = True
    return Evaluated(elements, tags.version, tags.snapshot.id)


def intersect(request: PeerRequest, selection: Selection, bins: int, receive: Callable[[], bytes]) -> Iterator[bytes]:
    """Our frames of an intersection, for which `receive` gives the peer's. Each bin costs one id."""
    access = request.authorise(selection)
    held = request.snapshot(access, selection).digests
    if not kkrt.bins_for(1) <= bins <= kkrt.bins_for(limits.MAX_BULK_IDS):
        raise LimitError(f"An intersection has the bins for 1 to {limits.MAX_BULK_IDS:,} ids.")
    request.spend(access, tested=bins)
    return request.confirming(kkrt.answer(held, bins, receive), kkrt.frames_in_answer(len(held)))


def _ready_tags(request: PeerRequest, access: Access, selection: Selection) -> Tags:
    tags = access.tags
    if request.snapshot(access, selection).id != tags.snapshot.id:
        raise StaleError("Only the current snapshot has tags.")
    if not tags.ready:
        raise UnavailableError(f"The tags of {access.data_set.name} are only {tags.state}. Try again later.")
    return tags
