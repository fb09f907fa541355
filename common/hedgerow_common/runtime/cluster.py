"""A party's own Dask cluster, as a runner."""

import ipaddress
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hedgerow_common.errors import InputError, UnavailableError
from hedgerow_common.names import split_address
from hedgerow_common.runtime.runner import Runner, in_order, threads
from hedgerow_common.storage.home import Settings

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 30
_LOOK_SECONDS = 2


@contextmanager
def runner_for(settings: Settings) -> Iterator[Runner]:
    """The cluster that the settings name, or else this machine's threads."""
    if not settings.scheduler:
        yield threads()
        return
    with connect(settings) as client:
        yield lambda function, shared, items: _run(client, function, shared, items)


def connect(settings: Settings) -> Any:
    """A Dask client. Only a scheduler on loopback may go without TLS."""
    scheme, _, address = settings.scheduler.rpartition("://")
    is_local = scheme in ("", "tcp") and _is_loopback(split_address(address)[0])
    if scheme != "tls" and not is_local:
        raise InputError(
            "Workers see this party's labels or keys, so a scheduler that is not on loopback must use TLS. "
            "Give it as tls://HOST:PORT, and set `scheduler_credentials` in hedgerow.toml."
        )
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs the `dask` extra: run `pip install '.[dask]'` in the checkout.") from None
    security = None
    if scheme == "tls":
        security = _security(settings.scheduler_credentials)
    try:
        return Client(settings.scheduler, security=security, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, RuntimeError):
        raise UnavailableError(
            f"Cannot reach the Dask scheduler at {settings.scheduler}. Check that it runs and, with TLS, that it "
            "trusts `scheduler_credentials`."
        ) from None


def _security(folder: str) -> Any:
    from distributed import Security

    files = [Path(folder, name) for name in ("ca.pem", "cert.pem", "key.pem")]
    if not folder or not all(file.is_file() for file in files):
        raise InputError("Set `scheduler_credentials` in hedgerow.toml to a folder of ca.pem, cert.pem and key.pem.")
    ca, certificate, key = map(str, files)
    return Security(tls_ca_file=ca, tls_client_cert=certificate, tls_client_key=key, require_encryption=True)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class _Task:
    """Hides the shared value from Dask, which would look into containers and log the arguments of a failed task."""

    function: Callable[[Any, Any], Any]
    shared: Any

    def __repr__(self) -> str:
        return self.function.__name__


def _call(task: _Task, item: Callable[[], Any]) -> Any:
    return task.function(task.shared, item())


@dataclass(frozen=True)
class _Submitted:
    """A future that fails when the last worker is gone. Dask's own would wait for another, for ever."""

    client: Any
    future: Any

    def result(self) -> Any:
        while True:
            try:
                return self.future.result(timeout=_LOOK_SECONDS)
            except TimeoutError:
                if self.future.status == "error":  # the task's own
                    raise
                self.client.wait_for_workers(1, timeout=_WORKER_SECONDS)

    def cancel(self) -> None:
        self.future.cancel()


def _run(client: Any, function: Callable[[Any, Any], Any], shared: Any, items: Iterable[Any]) -> Iterator[Any]:
    from distributed import KilledWorker

    def submit(item: Any) -> Any:
        return _Submitted(client, client.submit(_call, task, lambda: item, pure=False))

    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        task = _hand_out(client, _Task(function, shared))
        threads_in_all = sum(client.nthreads().values())
        yield from in_order(submit, items, ahead=4 * max(threads_in_all, 1))
    except (OSError, CancelledError, KilledWorker):
        raise UnavailableError(
            "The Dask cluster has no workers left, or its scheduler is gone. Restore it and try again."
        ) from None


def _hand_out(client: Any, task: _Task) -> Any:
    """Gives every worker the task, as the result of a call, which the scheduler can repeat.

    Scattered data would be lost with the last worker that holds it, and Dask drops spare copies by itself.
    """
    import dask

    with dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
        handed_out = client.submit(lambda: task, pure=False)
    # Dask sends work to the workers that already hold its input.
    fetches = [
        client.submit(repr, handed_out, workers=[worker], allow_other_workers=True, pure=False)
        for worker in client.nthreads()
    ]
    for fetch in fetches:
        _Submitted(client, fetch).result()
    return handed_out
