"""A service's life: start, keep house, drain."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import start_http_server

from hedgerow_common.errors import ConflictError
from hedgerow_common.names import split_address
from hedgerow_common.runtime import collector
from hedgerow_common.runtime.telemetry import explain, log
from hedgerow_common.storage import locks
from hedgerow_common.storage.database import Database
from hedgerow_common.storage.files import write_file
from hedgerow_common.storage.home import Home
from hedgerow_common.trust import identity

DRAIN_SECONDS = 20
_TURN_SECONDS = 0.5


class Chore(NamedTuple):
    work: Callable[[], object]
    seconds: float = _TURN_SECONDS  # between one time and the next


@contextmanager
def sole_service(home: Home) -> Iterator[None]:
    """A second service on one home would take the first one's running job for an interrupted one."""
    with locks.if_free(home.service_lock) as alone:
        if not alone:
            raise ConflictError(f"A service is already running on {home.path}. Stop it first.")
        _renew(home)
        yield


def _renew(home: Home) -> None:
    for file in identity.renew_if_due(home):
        log.warning("a certificate that we did not issue is near its end, and is not renewed", file=file)


def serve_until_stopped(
    home: Home,
    database: Database,
    server: grpc.Server,
    service: str,
    chores: Sequence[Chore],
    drain: Callable[[float], None] = lambda seconds: None,
    is_ready: Callable[[], bool] = lambda: True,
) -> None:
    """Serve, and do the chores, until SIGTERM or Ctrl-C; then let requests in flight finish."""
    checks = health.HealthServicer()
    report_health = partial(_report_health, checks, service, is_ready)
    report_health()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([service, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    metrics = _serve_metrics(home)
    stop = _set_by_signals()
    database.favour_speed()
    housekeeping = [
        Chore(database.sync),
        Chore(database.checkpoint, 5),
        Chore(report_health, 2),
        Chore(partial(_renew, home), 3600),
    ]
    collector.resume()
    server.start()
    log.info("serving", service=service, listen=home.settings.listen, metrics=metrics)
    _do_chores([*chores, *housekeeping], until=stop)

    log.info("draining")
    checks.enter_graceful_shutdown()
    stopped = server.stop(DRAIN_SECONDS)
    drain(DRAIN_SECONDS - 1)
    stopped.wait()


def _report_health(checks: health.HealthServicer, service: str, is_ready: Callable[[], bool]) -> None:
    status = health_pb2.HealthCheckResponse
    for name in (health.OVERALL_HEALTH, service):
        checks.set(name, status.SERVING if is_ready() else status.NOT_SERVING)


def _set_by_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    return stop


def _do_chores(chores: Sequence[Chore], until: threading.Event) -> None:
    """One that fails is logged, and tried again when it is next due."""
    turn = 0
    while not until.wait(_TURN_SECONDS):
        turn += 1
        for chore in chores:
            try:
                if turn % round(chore.seconds / _TURN_SECONDS) == 0:
                    chore.work()
            except Exception as error:
                log.error("housekeeping failed", reason=explain(error).reason)


def _serve_metrics(home: Home) -> str:
    """Gives their URL, which is also noted in the home."""
    host, port = split_address(home.settings.metrics)
    try:
        http, _ = start_http_server(port, host)
    except OSError as error:
        raise ConflictError(
            f"Cannot serve metrics on {home.settings.metrics}: {error.strerror}. Change it in hedgerow.toml."
        ) from None
    url = f"http://{home.settings.metrics.rpartition(':')[0]}:{http.server_port}/metrics"
    write_file(home.metrics_url, url.encode())
    return url
