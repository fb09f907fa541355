"""The connections to a passive party: a lasting one for live scoring, and one for each job or table."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

import grpc

from hedgerow_active.peers.conversation import Conversation
from hedgerow_active.peers.diagnosis import Fault, diagnose
from hedgerow_active.peers.heartbeat import Heartbeat
from hedgerow_active.store.usage_buffer import UsageBuffer
from hedgerow_common.errors import HedgerowError, LimitError, ProtocolError, UnavailableError
from hedgerow_common.limits import MAX_LIVE_STREAMS
from hedgerow_common.rpc.status import from_rpc
from hedgerow_common.rpc.transport import Use, open_channel
from hedgerow_common.storage.home import Home
from hedgerow_common.storage.peers import Peer, PeerTable
from hedgerow_common.trust import identity
from hedgerow_common.trust.certificates import pem
from hedgerow_common.v1.split_service_pb2_grpc import SplitServiceStub

# Opening a stream costs four times as much as a turn on an open one, so streams are reused; but not for long, since
# a passive party that is draining waits for them.
_REUSE_SECONDS = 5
_RENEWAL_SECONDS = 3
_EXPECTED_SECONDS = 24 * 3600  # for so long after its last use, a stream that is slow to begin is kept ready


class Link:
    """What the two kinds have in common."""

    is_bulk = False
    _heartbeat: Heartbeat | None = None

    def __init__(self, peer: Peer, home: Home, usage: UsageBuffer, use: Use) -> None:
        self.peer = peer
        self._home = home
        self._usage = usage
        self._channels: list[grpc.Channel] = []
        self._late = f"{peer.name} did not answer in time."
        self.stub = SplitServiceStub(self._connect(use))

    def _connect(self, use: Use) -> grpc.Channel:
        own = identity.load(self._home, identity.PEER_CLIENT)
        self._channels.append(
            open_channel(self.peer.address or "", self.peer.ca, pem(own.certificate), own.key_pem, use)
        )
        return self._channels[-1]

    def explain(self, error: grpc.RpcError) -> HedgerowError:
        name = self.peer.name
        unreachable = f"{name} did not answer at {self.peer.address}. `hedgerow doctor` can say why."
        return from_rpc(error, prefix=f"{name}: ", unreachable=unreachable, late=self._late)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Names the peer in a fault that we find in its answers. Its own refusals already begin with its name."""
        try:
            yield
        except (ProtocolError, LimitError) as error:
            if str(error).startswith(f"{self.peer.name}: "):
                raise
            if isinstance(error, LimitError):
                raise LimitError(f"{self.peer.name} is past a limit. {error}") from None
            raise ProtocolError(f"{self.peer.name} broke the protocol. {error}") from None

    def diagnose(self) -> Fault | None:
        return diagnose(self._home, self.peer)

    def count(self, **counts: int) -> None:
        self._usage.add(self.peer.name, **counts)

    def converse(self, start: Callable[[Iterator[Any]], Any]) -> Conversation:
        return Conversation(start, self.explain, self._late, self._heartbeat)

    def open(self, rpc: str) -> Conversation:
        return self.converse(getattr(self.stub, rpc))

    @contextmanager
    def borrow(self, rpc: str, seconds: float) -> Iterator[Conversation]:
        """An open stream, within so many seconds."""
        with closing(self.open(rpc)) as conversation:
            yield conversation

    def open_ahead(self, rpc: str) -> None:
        """For a stream on which the partner speaks first, so that `borrow` will not have to wait for that."""

    def reconnect(self) -> None:
        """After a failure, if the connection would not notice by itself that it is dead."""


class LiveLink(Link):
    """Keeps its streams for the next caller, and opens no more than the partner allows."""

    def __init__(self, peer: Peer, home: Home, usage: UsageBuffer) -> None:
        super().__init__(peer, home, usage, Use.LIVE)
        rpcs = ("Evaluate", "GetBranches", "LookUpScores")
        # The watchdog closes those that fall off the end.
        self._kept = {rpc: deque[Conversation](maxlen=2 * MAX_LIVE_STREAMS) for rpc in rpcs}
        self._room = {rpc: threading.Semaphore(MAX_LIVE_STREAMS) for rpc in rpcs}
        self._last_opened = dict.fromkeys(rpcs, -math.inf)
        self._last_expected = dict.fromkeys(rpcs, -math.inf)

    def open(self, rpc: str) -> Conversation:
        self._last_opened[rpc] = time.monotonic()
        return super().open(rpc)

    def open_ahead(self, rpc: str) -> None:
        self._last_expected[rpc] = time.monotonic()
        if time.monotonic() > self._last_opened[rpc] + _REUSE_SECONDS:
            self.keep(rpc, self.open(rpc))

    def is_due(self, rpc: str) -> bool:
        """Whether a stream that was lately opened ahead should be replaced now, before it is too old to use."""
        now = time.monotonic()
        return self._last_opened[rpc] + _RENEWAL_SECONDS < now < self._last_expected[rpc] + _EXPECTED_SECONDS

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
            self.keep(rpc, conversation)
        finally:
            self._room[rpc].release()

    def keep(self, rpc: str, conversation: Conversation) -> None:
        """For the next caller to borrow."""
        conversation.deadline = conversation.opened + _REUSE_SECONDS + 0.5
        self._kept[rpc].append(conversation)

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

    def __init__(self, peer: Peer, home: Home, usage: UsageBuffer) -> None:
        super().__init__(peer, home, usage, Use.BULK)
        self._heartbeat = Heartbeat(self._connect(Use.BULK))

    def reconnect(self) -> None:
        """The old connections stay until `close`, since another data set of the peer may be using them."""
        self.stub = SplitServiceStub(self._connect(Use.BULK))
        self._heartbeat = Heartbeat(self._connect(Use.BULK))

    def close(self) -> None:
        for channel in self._channels:
            channel.close()


class _Kept(NamedTuple):
    link: LiveLink
    certificate_time: int  # when our certificate was written


class Links:
    """Makes the links to pinned peers."""

    def __init__(self, home: Home, peers: PeerTable, usage: UsageBuffer) -> None:
        self._home = home
        self._peers = peers
        self._usage = usage
        self._certificate = home.keys / identity.PEER_CLIENT
        self._lock = threading.Lock()
        self._live: dict[str, _Kept] = {}

    def live(self, name: str) -> LiveLink:
        """The same one each time, until the peer's settings or our certificate change."""
        peer = self._peers.get(name)
        certificate_time = self._certificate.stat().st_mtime_ns
        with self._lock:
            kept = self._live.get(name)
            if kept is None or kept.link.peer != peer or kept.certificate_time != certificate_time:
                kept = _Kept(LiveLink(peer, self._home, self._usage), certificate_time)
                self._live[name] = kept
            return kept.link

    def due(self, rpc: str) -> list[LiveLink]:
        """Those that need a new stream, of peers that are still pinned as they were."""
        with self._lock:
            links = [kept.link for kept in self._live.values() if kept.link.is_due(rpc)]
        return [link for link in links if link.peer in self._peers.all()]

    def new_bulk(self, name: str) -> BulkLink:
        """The caller closes it."""
        return BulkLink(self._peers.get(name), self._home, self._usage)
