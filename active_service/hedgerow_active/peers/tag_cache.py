"""Partners' OPRF tags, kept on disk and brought up to date by their changes."""

import hashlib
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hedgerow_active.peers.descriptions import check_size, check_token
from hedgerow_active.peers.links import Links
from hedgerow_active.values.description import Partner
from hedgerow_common.errors import ProtocolError, StaleError, UnavailableError
from hedgerow_common.psi import digests
from hedgerow_common.psi.digests import Digests
from hedgerow_common.rpc.parts import read_pieces, unpack
from hedgerow_common.storage.arrays import mapped
from hedgerow_common.storage.files import replacing
from hedgerow_common.storage.peers import Peer
from hedgerow_common.v1.split_service_pb2 import GetTagsRequest, Selection

SILENCE_SECONDS = 20
_MOST_LISTS_OPEN = 256


class Tags(NamedTuple):
    version: str
    sorted: Digests


class TagCache:
    """A folder of files named `list.version`, with a list for each cut table of each peer."""

    def __init__(self, folder: Path, links: Links, most_ids: int) -> None:
        self._folder = folder
        self._list_named = lru_cache(_MOST_LISTS_OPEN)(lambda name: TagList(folder, name, links, most_ids))

    def of(self, peer: Peer, partner: Partner) -> "TagList":
        return self._list_named(_list_name(peer, partner))

    def keep_only(self, partners: Iterable[Partner], pinned: Iterable[Peer]) -> None:
        """Delete the tags of every cut table but these partners', and of peers that are not pinned."""
        peers = {peer.name: peer for peer in pinned}
        wanted = {_list_name(peers[partner.peer], partner) for partner in partners if partner.peer in peers}
        for path in self._folder.iterdir():
            if path.name.partition(".")[0] not in wanted:
                path.unlink(missing_ok=True)


def _list_name(peer: Peer, partner: Partner) -> str:
    return hashlib.sha256(f"{peer.fingerprint}/{partner.data_set}/{partner.cut_table}".encode()).hexdigest()[:16]


class TagList:
    """The tags of the current snapshot under one cut table."""

    def __init__(self, folder: Path, name: str, links: Links, most_ids: int) -> None:
        self._folder = folder
        self._name = name
        self._links = links
        self._most_ids = most_ids
        self._lock = threading.Lock()
        self._fetch: Future[None] | None = None
        self._open: Tags | None = None

    @property
    def is_stored(self) -> bool:
        """In any version, so that only a change would have to be fetched."""
        return bool(self._files())

    def get(self, peer: str, selection: Selection, version: str, seconds: float | None) -> Digests:
        """The tags of exactly this version. A fetch goes on after its caller's time is up, for the next caller."""
        tags = self._load(version)
        if tags is None:
            self._wait_for_fetch(peer, selection, seconds)
            tags = self._load(version)
        if tags is None:
            raise StaleError(f"{peer}'s data set changed during the request.")
        return tags.sorted

    def _files(self) -> list[Path]:
        return list(self._folder.glob(f"{self._name}.*"))

    def _file(self, version: str) -> Path:
        return self._folder / f"{self._name}.{check_token(version)}"

    def _load(self, version: str) -> Tags | None:
        tags = self._open
        if tags is None or tags.version != version:
            try:
                tags = Tags(version, mapped(self._file(version), np.uint64).reshape(-1, 2))
            except FileNotFoundError:
                return None
            self._open = tags
        return tags

    def _wait_for_fetch(self, peer: str, selection: Selection, seconds: float | None) -> None:
        with self._lock:
            if self._fetch is None or self._fetch.done():
                self._fetch = _in_background(lambda: self._update(peer, selection))
            fetch = self._fetch
        try:
            fetch.result(seconds)
        except TimeoutError:
            raise UnavailableError(f"{peer}'s tags are still being fetched.") from None

    def _update(self, peer: str, selection: Selection) -> None:
        old_files = self._files()
        held = self._open
        if held is None and old_files:
            held = self._load(old_files[0].suffix.removeprefix("."))
        request = GetTagsRequest(selection=selection)
        if held:
            request.held_version = held.version
        with (
            closing(self._links.new_bulk(peer)) as link,
            closing(link.converse(lambda _: link.stub.GetTags(request))) as conversation,
        ):
            tags = read_tags(lambda: conversation.receive(SILENCE_SECONDS), held, self._most_ids)

        path = self._file(tags.version)
        with suppress(OSError):  # on a full disk they stay in memory
            with replacing(path) as file:
                file.write(tags.sorted.data)
            tags = Tags(tags.version, mapped(path, np.uint64).reshape(-1, 2))
        self._open = tags
        for old in set(old_files) - {path}:
            old.unlink(missing_ok=True)


def read_tags(receive: Callable[[], Any], held: Tags | None, most_ids: int) -> Tags:
    """From the replies of GetTags, which bring either a whole list or a change to the one that is `held`."""
    head = receive()
    before = np.empty((0, 2), np.uint64)
    if held and head.is_change:
        before = held.sorted
    if head.removed_count > len(before) or (head.is_change and not held):
        raise ProtocolError("It sent a change to tags that we do not hold.")
    check_size(len(before) - head.removed_count + head.added_count, most_ids)

    added = bytearray()
    for piece in read_pieces(lambda: receive().added, digests.DIGEST_BYTES * head.added_count):
        _check_order(digests.from_bytes(piece))  # so that a long stream of junk is refused at its start
        added += piece
    packed_positions = b"".join(read_pieces(lambda: receive().removed, 4 * head.removed_count))
    removed = unpack(packed_positions, len(before), "removed tags")

    tags = digests.from_bytes(added)
    if head.is_change:
        if (removed[1:] <= removed[:-1]).any():
            raise ProtocolError("Its removed tags repeat or are out of order.")
        tags = np.concatenate([np.delete(before, removed, axis=0), tags])
        tags = tags[digests.order(tags)]
    _check_order(tags)
    return Tags(check_token(head.version), tags)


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
