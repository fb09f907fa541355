"""A federated peer's parties: a process each, inside a network namespace that has only loopback."""

import multiprocessing
import socket
from collections.abc import Callable
from multiprocessing.connection import wait
from pathlib import Path

ADDRESSES = ["127.0.0.1:9101", "127.0.0.1:9102"]  # free, since the namespace is ours alone


def run_parties(party: Callable[[int], None], count: int = 2) -> None:
    """Returns when the first party, which writes the answer, has ended."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise RuntimeError("This peer listens on every interface, so it runs only where there is none but loopback.")
    context = multiprocessing.get_context("spawn")
    processes = [context.Process(target=party, args=(rank,), daemon=True) for rank in range(count)]
    for process in processes:
        process.start()
    while running := [process for process in processes if process.exitcode is None]:
        if processes[0] not in running or any(process.exitcode for process in processes):
            break
        wait([process.sentinel for process in running])
    if processes[0].exitcode != 0:
        raise RuntimeError("A party failed.")


def loopback_bytes() -> int:
    return int(Path("/proc/net/dev").read_text().partition("lo:")[2].split()[0])
