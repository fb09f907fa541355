"""A partner's OPRF tags, kept on disk and brought up to date by their changes."""

import hashlib
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from hedgerow_active.peers.descriptions import check_size, token
from hedgerow_active.peers.links import BulkLink, Link
from hedgerow_active.store.active_store import State
from hedgerow_common.errors import HedgerowError, ProtocolError, StaleError, UnavailableError
from hedgerow_common.psi import digests
from hedgerow_common.psi.digests import Digests
from hedgerow_common.rpc.parts import read_pieces, unpack
from hedgerow_common.storage.arrays import mapped
from hedgerow_common.storage.files import replacing
from hedgerow_common.v1.model_service_pb2 import Partner
from hedgerow_common.v1.split_service_pb2 import GetTagsRequest, Selection

_SILENCE_SECONDS = 20


class TagStore:
    """The tags under one cut table of one peer. Each cut table has snapshots of its own."""

    def __init__(self, folder: Path, prefix: str) -> None:
        self._folder = folder
        self._prefix = prefix
        self._lock = threading.Lock()
        self._fetch: Future[None] | None = None
        self._open: tuple[str, Digests] = ("", np.empty((0, 2), np.uint64))

    @property
    def has_any(self) -> bool:
        return bool(self._stored())

    def _stored(self) -> list[Path]:
        return list(self._folder.glob(f"{self._prefix}.*"))

    def get(self, link: Link, selection: Selection, version: str, seconds: float | None) -> Digests:
        """The tags of exactly this version. A fetch goes on after its caller's time is up, for the next caller."""
        if (tags := self._load(version)) is not None:
            return tags
        with self._lock:
            if self._fetch is None or self._fetch.done():
                self._fetch = _in_background(lambda: self._update(link, selection))
            fetch = self._fetch
        try:
            fetch.result(seconds)
        except TimeoutError:
            raise UnavailableError(f"{link.peer.name}'s tags are still being fetched.") from None
        if (tags := self._load(version)) is None:
            raise StaleError(f"{link.peer.name}'s data set changed during the request.")
        return tags

    def _load(self, version: str) -> Digests | None:
        held = self._open
        if held[0] != token(version):
            try:
                held = self._open = (
                    version,
                    mapped(self._folder / f"{self._prefix}.{version}", np.uint64).reshape(-1, 2),
                )
            except FileNotFoundError:
                return None
        return held[1]

    def _update(self, live: Link, selection: Selection) -> None:
        stored = self._stored()
        held_version = self._open[0] or next((path.suffix[1:] for path in stored), "")
        held = self._load(held_version) if held_version else None
        request = GetTagsRequest(selection=selection, held_version="" if held is None else held_version)
        most = live.state.home.settings.max_partner_ids
        with (
            closing(BulkLink(live.state, live.peer)) as link,
            closing(link.converse(lambda _: link.stub.GetTags(request))) as conversation,
        ):
            version, tags = read_tags(lambda: conversation.receive(_SILENCE_SECONDS), held, most)
        path = self._folder / f"{self._prefix}.{version}"
        with suppress(OSError):  # on a full disk they stay in memory
            with replacing(path) as file:
                file.write(tags.data)
            tags = mapped(path, np.uint64).reshape(-1, 2)
        self._open = version, tags
        for old in set(stored) - {path}:
            old.unlink(missing_ok=True)


def read_tags(receive: Callable[[], Any], held: Digests | None, most_ids: int) -> tuple[str, Digests]:
    head = receive()
    before = len(held) if held is not None and head.is_change else 0
    if head.removed_count > before or (head.is_change and held is None):
        raise ProtocolError("It sent a change to tags that we do not hold.")
    check_size(before - head.removed_count + head.added_count, most_ids)
    added = bytearray()
    for piece in read_pieces(lambda: receive().added, digests.DIGEST_BYTES * head.added_count):
        _check_order(digests.from_bytes(piece))  # so that a long stream of junk is refused at its start
        added += piece
    tags = digests.from_bytes(added)
    removed = unpack(b"".join(read_pieces(lambda: receive().removed, 4 * head.removed_count)), before, "removed tags")
    if held is not None and head.is_change:
        if (removed[1:] <= removed[:-1]).any():
            raise ProtocolError("Its removed tags repeat or are out of order.")
        tags = np.concatenate([np.delete(held, removed, axis=0), tags])
        tags = tags[digests.order(tags)]
    _check_order(tags)
    return token(head.version), tags


def _check_order(tags: Digests) -> None:
    if not digests.is_sorted(tags):
        raise ProtocolError("Its tags repeat or are out of order.")


def _in_background(work: Callable[[], None]) -> "Future[None]":
    future: Future[None] = Future()

    def run() -> None:
        try:
            work()
            future.set_result(None)
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


_store = lru_cache(maxsize=256)(TagStore)


def store_for(link: Link, selection: Selection) -> TagStore:
    return _store(link.state.tag_folder, _prefix(link.peer.fingerprint, selection.data_set, selection.cut_table))


def _prefix(fingerprint: str, data_set: str, cut_table: str) -> str:
    return hashlib.sha256(f"{fingerprint}/{data_set}/{cut_table}".encode()).hexdigest()[:16]


def fetch_ahead(link: Link, selection: Selection, version: str) -> None:
    """So that a model's first callers do not wait. A long fetch goes on in the background."""
    with suppress(HedgerowError):
        store_for(link, selection).get(link, selection, version, _SILENCE_SECONDS)


def sweep(state: State, partners: Iterable[Partner]) -> None:
    """Delete the tags of every cut table but these partners', and of peers that are no longer pinned."""
    pinned = {peer.name: peer.fingerprint for peer in state.peers.all()}
    wanted = {_prefix(pinned[one.peer], one.data_set, one.cut_table) for one in partners if one.peer in pinned}
    for path in state.tag_folder.iterdir():
        if path.name.partition(".")[0] not in wanted:
            path.unlink(missing_ok=True)
