"""Every call passes here, health checks and reflection too: who is calling, and are they taking too much?"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from typing import Any, Protocol

import grpc

from hedgerow_common import limits
from hedgerow_common.errors import DeniedError, HedgerowError, ProtocolError, UnavailableError
from hedgerow_common.rpc.status import abort
from hedgerow_common.runtime.telemetry import explain, observed

STRANGER = "(stranger)"


class Identity(Protocol):
    @property
    def name(self) -> str: ...


class _Allowances:
    """What each caller holds at present, and how many calls it has started in this second."""

    def __init__(self, calls_a_second: float) -> None:
        self._calls_a_second = calls_a_second
        self._lock = threading.Lock()
        self._held: Counter[tuple[str, str]] = Counter()
        self._second = 0
        self._started: Counter[str] = Counter()

    def start_call(self, caller: str) -> None:
        with self._lock:
            second = int(time.monotonic())
            if second != self._second:
                self._second = second
                self._started.clear()
            self._started[caller] += 1
            if self._started[caller] > self._calls_a_second:
                raise UnavailableError(f"A caller may start {self._calls_a_second} calls a second. Slow down.")

    @contextmanager
    def holding(self, caller: str, what: str, most: int) -> Iterator[None]:
        key = (caller, what)
        with self._lock:
            if self._held[key] >= most:
                raise UnavailableError(f"A caller may have {most} {what} at once. Finish some first.")
            self._held[key] += 1
        try:
            yield
        finally:
            with self._lock:
                self._held[key] -= 1


class Call:
    """What a handler gets in place of gRPC's context, whose methods it also has."""

    def __init__(self, allowances: _Allowances, context: Any, rpc: str) -> None:
        self._allowances = allowances
        self._context = context
        self.rpc = rpc
        self.certificate: bytes = context.auth_context()["x509_pem_cert"][0]
        self.caller: Any = None
        self.waiting_since: float | None = None  # for the caller to send, or to read

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    @property
    def caller_name(self) -> str:
        if not self.caller:
            return STRANGER
        return str(self.caller.name)

    def holding(self, what: str, most: int) -> AbstractContextManager[None]:
        """One of the few of something that each caller may have at once."""
        return self._allowances.holding(self.caller_name, what, most)

    def received(self, requests: Iterator[Any]) -> Iterator[Any]:
        self.waiting_since = time.monotonic()
        for request in requests:
            self.waiting_since = None
            yield request
            self.waiting_since = time.monotonic()
        self.waiting_since = None

    def sent(self, responses: Iterator[Any]) -> Iterator[Any]:
        for response in responses:
            self.waiting_since = time.monotonic()
            yield response
            self.waiting_since = None


class Gate(grpc.ServerInterceptor):
    """`identify` refuses a certificate by raising. `on_refusal` hears of calls that never reach their handler."""

    def __init__(
        self,
        identify: Callable[[bytes], Identity],
        most_calls: int,
        calls_a_second: float = float("inf"),
        on_refusal: Callable[[Call, HedgerowError], None] = lambda call, error: None,
    ) -> None:
        self._identify = identify
        self._most_calls = most_calls
        self._on_refusal = on_refusal
        self._allowances = _Allowances(calls_a_second)
        self._open: set[Call] = set()
        self._guarded = lru_cache(maxsize=None)(self._guard)

    def intercept_service(self, continuation: Any, handler_call_details: Any) -> Any:
        handler = continuation(handler_call_details)
        if not handler:
            return None
        rpc = handler_call_details.method.rpartition("/")[2]
        return self._guarded(handler, rpc)

    def _guard(self, handler: Any, rpc: str) -> Any:
        """Every handler is offered as one that takes a stream: gRPC would wait for a single request unseen."""
        behaviour = handler.unary_unary or handler.unary_stream or handler.stream_unary or handler.stream_stream

        def answer(requests: Iterator[Any], call: Call) -> Any:
            requests = call.received(requests)
            if handler.request_streaming:
                return behaviour(requests, call)
            return behaviour(first(requests), call)

        def once(requests: Iterator[Any], context: Any) -> Any:
            with self._admitted(context, rpc) as call:
                return answer(requests, call)

        def streaming(requests: Iterator[Any], context: Any) -> Iterator[Any]:
            with self._admitted(context, rpc) as call:
                yield from call.sent(answer(requests, call))

        coding = handler.request_deserializer, handler.response_serializer
        if handler.response_streaming:
            return grpc.stream_stream_rpc_method_handler(streaming, *coding)
        return grpc.stream_unary_rpc_method_handler(once, *coding)

    @contextmanager
    def _admitted(self, context: Any, rpc: str) -> Iterator[Call]:
        """A call within its caller's limits. Any failure, here or in the handler, becomes the call's status."""
        call = Call(self._allowances, context, rpc)
        try:
            call.caller = self._identify(call.certificate)
            self._allowances.start_call(call.caller_name)
            with call.holding("calls open", self._most_calls):
                self._open.add(call)
                yield call
        except Exception as error:
            explained = explain(error)
            if call not in self._open:
                self._record_refusal(call, explained)
            abort(context, explained)
        finally:
            self._open.discard(call)

    def _record_refusal(self, call: Call, error: HedgerowError) -> None:
        with suppress(HedgerowError), observed(call.rpc, call.caller_name):
            self._on_refusal(call, error)
            raise error from None  # which is how `observed` learns the outcome

    def look(self) -> None:
        """End the calls whose caller has stalled, or is no longer trusted."""
        for call in self._open.copy():
            since = call.waiting_since
            try:
                self._identify(call.certificate)
                if since and time.monotonic() - since > limits.MAX_STALL_SECONDS:
                    call.cancel()
            except DeniedError:
                call.cancel()


def first(requests: Iterator[Any]) -> Any:
    """The next request, which must be there."""
    request = next(requests, None)
    if request is None:
        raise ProtocolError("The stream ended where a request was due.")
    return request
