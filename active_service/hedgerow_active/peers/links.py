"""The connections to a passive party: a lasting one for live scoring, and one for each job or table."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import grpc

from hedgerow_active.peers.conversation import Conversation
from hedgerow_active.peers.heartbeat import Heartbeat
from hedgerow_active.store.active_store import State
from hedgerow_common.errors import HedgerowError, UnavailableError
from hedgerow_common.limits import MAX_LIVE_STREAMS
from hedgerow_common.rpc.status import from_rpc
from hedgerow_common.rpc.transport import Use, open_channel
from hedgerow_common.storage.peers import Peer
from hedgerow_common.trust import identity
from hedgerow_common.trust.certificates import pem
from hedgerow_common.v1.split_service_pb2_grpc import SplitServiceStub

# Opening a stream costs four times as much as a turn on an open one, so streams are reused; but not for long, since
# a passive party that is draining waits for them.
_REUSE_SECONDS = 5


class Link:
    """What the two kinds have in common."""

    is_bulk = False
    _heartbeat: Heartbeat | None = None

    def __init__(self, state: State, peer: Peer, use: Use) -> None:
        self.state = state
        self.peer = peer
        self._channels: list[grpc.Channel] = []
        self._late = f"{peer.name} did not answer in time."
        self.stub = SplitServiceStub(self._connect(use))

    def _connect(self, use: Use) -> grpc.Channel:
        own = identity.load(self.state.home, identity.PEER_CLIENT)
        self._channels.append(
            open_channel(self.peer.address or "", self.peer.ca, pem(own.certificate), own.key_pem, use)
        )
        return self._channels[-1]

    def explain(self, error: grpc.RpcError) -> HedgerowError:
        name = self.peer.name
        unreachable = f"{name} did not answer at {self.peer.address}. `hedgerow doctor` can say why."
        return from_rpc(error, prefix=f"{name}: ", unreachable=unreachable, late=self._late)

    def count(self, **counts: int) -> None:
        self.state.tally.add(self.peer.name, **counts)

    def converse(self, start: Callable[[Iterator[Any]], Any]) -> Conversation:
        return Conversation(start, self.explain, self._late, self._heartbeat)

    def open(self, rpc: str) -> Conversation:
        return self.converse(getattr(self.stub, rpc))

    @contextmanager
    def borrow(self, rpc: str, seconds: float) -> Iterator[Conversation]:
        """An open stream, within so many seconds."""
        with closing(self.open(rpc)) as conversation:
            yield conversation

    def reconnect(self) -> None:
        """After a failure, if the connection would not notice by itself that it is dead."""


class LiveLink(Link):
    """Keeps its streams for the next caller, and opens no more than the partner allows."""

    def __init__(self, state: State, peer: Peer) -> None:
        super().__init__(state, peer, Use.LIVE)
        rpcs = ("Evaluate", "GetBranches")
        self._kept = {rpc: deque[Conversation]() for rpc in rpcs}
        self._room = {rpc: threading.Semaphore(MAX_LIVE_STREAMS) for rpc in rpcs}

    @contextmanager
    def borrow(self, rpc: str, seconds: float) -> Iterator[Conversation]:
        if not self._room[rpc].acquire(timeout=max(seconds, 0)):
            raise UnavailableError(self._late)
        try:
            conversation = self._take(rpc) or self.open(rpc)
            try:
                yield conversation
            except BaseException:
                conversation.close()
                raise
            conversation.deadline = conversation.opened + _REUSE_SECONDS + 0.5
            self._kept[rpc].append(conversation)
        finally:
            self._room[rpc].release()

    def _take(self, rpc: str) -> Conversation | None:
        with suppress(IndexError):
            while True:
                conversation = self._kept[rpc].pop()
                if conversation.is_open and time.monotonic() < conversation.opened + _REUSE_SECONDS:
                    return conversation
                conversation.close()
        return None


class BulkLink(Link):
    """For one job, table or list of tags. It waits while the partner lives, and leaves nothing open once closed."""

    is_bulk = True

    def __init__(self, state: State, peer: Peer) -> None:
        super().__init__(state, peer, Use.BULK)
        self._heartbeat = Heartbeat(self._connect(Use.BULK))

    def reconnect(self) -> None:
        """The old connections stay until `close`, since another data set of the peer may be using them."""
        self.stub = SplitServiceStub(self._connect(Use.BULK))
        self._heartbeat = Heartbeat(self._connect(Use.BULK))

    def close(self) -> None:
        for channel in self._channels:
            channel.close()


class Links:
    """The live links. One is rebuilt when its peer's settings or our certificate change."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._certificate = state.home.keys / identity.PEER_CLIENT
        self._lock = threading.Lock()
        self._links: dict[str, tuple[int, Link]] = {}

    def to(self, name: str) -> Link:
        peer, renewed = self.state.peers.get(name), self._certificate.stat().st_mtime_ns
        with self._lock:
            known = self._links.get(name)
            if known is None or (known[0], known[1].peer) != (renewed, peer):
                known = self._links[name] = renewed, LiveLink(self.state, peer)
            return known[1]


class BulkLinks:
    """Those of one job or table."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._lock = threading.Lock()
        self._links: dict[str, BulkLink] = {}

    def to(self, name: str) -> Link:
        with self._lock:
            if name not in self._links:
                self._links[name] = BulkLink(self._state, self._state.peers.get(name))
            return self._links[name]

    def close(self) -> None:
        while self._links:
            self._links.popitem()[1].close()
