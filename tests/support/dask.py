"""A real Dask scheduler and one-thread workers, on loopback."""

import contextlib
import subprocess
import sys

from hedgerow.demo.terminal import free_ports
from tests.support.parties import eventually


@contextlib.contextmanager
def dask_cluster(folder, workers=2, tls=False):
    """With `tls`, the folder holds ca.pem, cert.pem and key.pem."""
    protocol, port, log_file = "tls" if tls else "tcp", free_ports(1)[0], folder / "dask.log"
    address = f"{protocol}://127.0.0.1:{port}"
    shared = ["--host", "127.0.0.1", "--protocol", protocol, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    if tls:
        shared += ["--tls-ca-file", "ca.pem", "--tls-cert", "cert.pem", "--tls-key", "key.pem"]
    with contextlib.ExitStack() as cleanup, log_file.open("w") as log:

        def start(*arguments):
            process = subprocess.Popen([sys.executable, "-m", "dask", *arguments, *shared], cwd=folder, stderr=log)
            cleanup.callback(process.wait)
            cleanup.callback(process.kill)
            return process

        start("scheduler", "--port", str(port))
        started = [
            start("worker", address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0") for _ in range(workers)
        ]
        eventually(lambda: log_file.read_text().count("Registered to") == workers)
        yield address, started
