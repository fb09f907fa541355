"""A gRPC stream as send and receive, each with a time limit."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import grpc

from hedgerow_active.peers.heartbeat import Heartbeat
from hedgerow_common.errors import HedgerowError, ProtocolError, UnavailableError
from hedgerow_common.limits import PART_BYTES

WINDOW = 8  # requests that may wait to be sent
_TICK = 0.01
_SLOWEST_BYTES_A_SECOND = 32_000  # a quarter of a megabit


class Conversation:
    """With a `heartbeat`, each time limit grows by what the slowest link needs, for as long as the partner lives."""

    def __init__(
        self,
        start: Callable[[Iterator[Any]], Any],
        explain: Callable[[grpc.RpcError], HedgerowError],
        late: str,
        heartbeat: Heartbeat | None = None,
    ) -> None:
        outbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        room = threading.Semaphore(WINDOW)

        def requests() -> Iterator[Any]:
            while (request := outbox.get()) is not None:
                room.release()
                yield request

        self._outbox = outbox
        self._room = room
        self._explain = explain
        self._late = late
        self._heartbeat = heartbeat
        self._call = start(requests())
        self.opened = time.monotonic()
        self.deadline: float | None = None  # while someone waits, or while the stream is kept for reuse
        self._waiting_since = self.opened
        self._delivered_by = self.opened  # when all that was sent would have crossed the slowest link
        self._overran = False
        _watchdog.watch(self)

    @property
    def is_open(self) -> bool:
        return bool(self._call.is_active())

    def send(self, request: Any, seconds: float) -> None:
        self._wait_for(seconds)
        while not self._room.acquire(timeout=_TICK):
            if not self.is_open:
                self.receive(seconds)
                raise ProtocolError("It answered before the question was complete.")
        self.deadline = None
        if self._heartbeat:
            crossing = request.ByteSize() / _SLOWEST_BYTES_A_SECOND
            self._delivered_by = max(self._delivered_by, time.monotonic()) + crossing
        self._outbox.put(request)

    def receive(self, seconds: float) -> Any:
        self._wait_for(seconds)
        try:
            return next(self._call)
        except StopIteration:
            raise ProtocolError("It ended the stream before its answer was complete.") from None
        except grpc.RpcError as error:
            if self._overran:
                raise UnavailableError(self._late) from None
            raise self._explain(error) from None
        finally:
            self.deadline = None
            self._delivered_by = time.monotonic()

    def _wait_for(self, seconds: float) -> None:
        self._waiting_since = start = time.monotonic()
        if self._heartbeat:
            start = max(start, self._delivered_by) + PART_BYTES / _SLOWEST_BYTES_A_SECOND
        self.deadline = start + seconds

    def close_if_overdue(self) -> None:
        deadline = self.deadline
        if deadline is None:
            return
        if deadline < time.monotonic() or (self._heartbeat and self._heartbeat.has_stopped(self._waiting_since)):
            self._overran = True
            self.close()

    def close(self) -> None:
        _watchdog.forget(self)
        self._outbox.put(None)
        self._call.cancel()


class _Watchdog:
    """gRPC has deadlines for whole calls only, so one thread closes the conversations that overrun theirs."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._watched: set[Conversation] = set()
        self._running = False

    def watch(self, conversation: Conversation) -> None:
        with self._lock:
            self._watched.add(conversation)
            if not self._running:
                self._running = True
                threading.Thread(target=self._run, daemon=True).start()

    def forget(self, conversation: Conversation) -> None:
        with self._lock:
            self._watched.discard(conversation)

    def _run(self) -> None:
        while True:
            time.sleep(_TICK)
            with self._lock:
                if not self._watched:
                    self._running = False
                    return
                watched = list(self._watched)
            for conversation in watched:
                conversation.close_if_overdue()


_watchdog = _Watchdog()
