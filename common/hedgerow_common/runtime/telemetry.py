"""JSON logs and Prometheus metrics.

Both hold names, counts and reasons only. No exception's message is logged, since one may quote an id or a value.
"""

import json
import os
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import grpc
import structlog
from prometheus_client import Counter, Histogram

from hedgerow_common.errors import DatabaseError, HedgerowError, LimitError, StorageError, UnavailableError

ANSWERED = "answered"  # a field, set once a request's last piece is on its way: a caller that has it all may hang up


class _StandardError:
    def info(self, line: str) -> None:
        """A log that cannot be written, as on a full disk, must not fail the request."""
        with suppress(OSError):
            os.write(2, f"{line}\n".encode())

    warning = error = info


log = structlog.wrap_logger(
    _StandardError(),
    processors=[
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="time"),
        structlog.processors.JSONRenderer(json.dumps),
    ],
).bind()

_REQUESTS = Counter("hedgerow_requests", "Requests answered", ["rpc", "caller", "outcome"])
_SECONDS = Histogram(
    "hedgerow_request_seconds", "Time to answer", ["rpc"], buckets=[0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 60]
)


def explain(error: BaseException) -> HedgerowError:
    """Any failure as one that may be shown to a caller. Where an unexpected one arose goes to the log."""
    if isinstance(error, DatabaseError):
        log.error("database failure", cause=str(error))  # which names only the kind of fault
    if isinstance(error, HedgerowError):
        return error
    if isinstance(error, grpc.RpcError):
        return UnavailableError("The caller went away.")
    frames = [f"{Path(frame.filename).name}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
    log.error("unexpected failure", type=type(error).__name__, frames=frames)
    if isinstance(error, OSError):
        cause = error.strerror or "input/output error"
        return StorageError(f"The service cannot use its home folder: {cause}. Check its disk space and permissions.")
    if isinstance(error, MemoryError):
        return LimitError("The service ran out of memory. Give it more, or use a smaller table.")
    return HedgerowError(f"The service failed unexpectedly ({type(error).__name__}). Its log shows where.")


@contextmanager
def observed(rpc: str, caller: str, quiet: bool = False) -> Iterator[dict[str, Any]]:
    """Count, time and log one request, with whatever is added to the fields given."""
    fields: dict[str, Any] = {"rpc": rpc, "caller": caller, "outcome": "OK"}
    started = time.perf_counter()
    try:
        yield fields
    except GeneratorExit:
        if not fields.get(ANSWERED):
            fields["outcome"] = "ABANDONED"
        raise
    except Exception as error:
        explained = explain(error)
        fields["outcome"] = explained.reason
        raise explained from None
    finally:
        seconds = time.perf_counter() - started
        fields.pop(ANSWERED, None)
        _REQUESTS.labels(rpc, fields["caller"], fields["outcome"]).inc()
        _SECONDS.labels(rpc).observe(seconds)
        if not quiet or fields["outcome"] != "OK":
            log.info("request", **fields, seconds=round(seconds, 5))
