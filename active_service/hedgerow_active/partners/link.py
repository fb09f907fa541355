"""The connection to one passive party."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import grpc

from hedgerow_active.partners.conversation import Conversation
from hedgerow_active.state import State
from hedgerow_common import identity, peers
from hedgerow_common.certificates import pem
from hedgerow_common.errors import HedgerowError
from hedgerow_common.peers import Peer
from hedgerow_common.rpc.status import from_rpc
from hedgerow_common.rpc.transport import open_channel
from hedgerow_common.v1.split_service_pb2_grpc import SplitServiceStub

# Opening a stream costs four times as much as a turn on an open one, so streams are reused; but not for long, since
# a passive party that is draining waits for them.
_REUSE_SECONDS = 5
_MOST_KEPT = 16


class Link:
    def __init__(self, state: State, peer: Peer) -> None:
        self.state, self.peer = state, peer
        own = identity.load(state.home, identity.PEER_CLIENT)
        self.stub = SplitServiceStub(open_channel(peer.address or "", peer.ca, pem(own.certificate), own.key_pem))
        self._kept: dict[str, deque[Conversation]] = defaultdict(deque)

    def explain(self, error: grpc.RpcError) -> HedgerowError:
        name = self.peer.name
        unreachable = f"{name} did not answer at {self.peer.address}. `hedgerow doctor` can say why."
        return from_rpc(error, prefix=f"{name}: ", unreachable=unreachable)

    def count(self, **counts: int) -> None:
        self.state.tally.add(self.peer.name, **counts)

    def open(self, rpc: str) -> Conversation:
        return Conversation(getattr(self.stub, rpc), self.explain)

    @contextmanager
    def borrow(self, rpc: str) -> Iterator[Conversation]:
        """An open stream, which is kept for the next caller if all goes well."""
        conversation = self._take(rpc) or self.open(rpc)
        try:
            yield conversation
        except BaseException:
            conversation.close()
            raise
        if len(self._kept[rpc]) < _MOST_KEPT:
            conversation.deadline = conversation.opened + _REUSE_SECONDS + 0.5
            self._kept[rpc].append(conversation)
        else:
            conversation.close()

    def _take(self, rpc: str) -> Conversation | None:
        with suppress(IndexError):
            while True:
                conversation = self._kept[rpc].pop()
                if conversation.is_open and time.monotonic() < conversation.opened + _REUSE_SECONDS:
                    return conversation
                conversation.close()
        return None


class Links:
    """A link is rebuilt when its peer's settings or our certificate change."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._certificate = state.home.keys / identity.PEER_CLIENT
        self._lock = threading.Lock()
        self._links: dict[str, tuple[int, Link]] = {}

    def to(self, name: str) -> Link:
        peer, renewed = peers.get(self.state.database, name), self._certificate.stat().st_mtime_ns
        with self._lock:
            known = self._links.get(name)
            if known is None or (known[0], known[1].peer) != (renewed, peer):
                known = self._links[name] = renewed, Link(self.state, peer)
            return known[1]
