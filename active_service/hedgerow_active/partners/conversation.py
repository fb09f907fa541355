"""A gRPC stream as send and receive, each with a time limit."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import grpc

from hedgerow_common.errors import HedgerowError, ProtocolError

WINDOW = 8  # requests that may wait to be sent
_TICK = 0.01


class Conversation:
    def __init__(
        self, start: Callable[[Iterator[Any]], Any], explain: Callable[[grpc.RpcError], HedgerowError]
    ) -> None:
        outbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        room = threading.Semaphore(WINDOW)

        def requests() -> Iterator[Any]:
            while (request := outbox.get()) is not None:
                room.release()
                yield request

        self._outbox, self._room, self._explain = outbox, room, explain
        self._call = start(requests())
        self.opened = time.monotonic()
        self.deadline: float | None = None  # while someone waits, or while the stream is kept for reuse
        _watchdog.watch(self)

    @property
    def is_open(self) -> bool:
        return bool(self._call.is_active())

    def send(self, request: Any, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds
        while not self._room.acquire(timeout=_TICK):
            if not self.is_open:
                self.receive(seconds)
                raise ProtocolError("It answered before the question was complete.")
        self.deadline = None
        self._outbox.put(request)

    def receive(self, seconds: float) -> Any:
        self.deadline = time.monotonic() + seconds
        try:
            return next(self._call)
        except StopIteration:
            raise ProtocolError("It ended the stream before its answer was complete.") from None
        except grpc.RpcError as error:
            raise self._explain(error) from None
        finally:
            self.deadline = None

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
                now = time.monotonic()
                late = [watched for watched in self._watched if (watched.deadline or now) < now]
            for conversation in late:
                conversation.close()


_watchdog = _Watchdog()
