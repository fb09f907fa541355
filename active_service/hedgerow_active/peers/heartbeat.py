"""Whether a partner is alive, asked on a connection of its own.

On a slow link a connection that carries a job may be minutes behind, so its silence says nothing.
"""

import time
from contextlib import suppress

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

_QUIET_SECONDS = 3  # before a partner is asked, and between one time and the next
_ANSWER_SECONDS = 15


class Heartbeat:
    def __init__(self, channel: grpc.Channel) -> None:
        self._check = health_pb2_grpc.HealthStub(channel).Check
        self._ask()  # now, so that it connects before the link is full

    def _ask(self) -> None:
        self._asked = time.monotonic()
        self._answer = self._check.future(health_pb2.HealthCheckRequest(), timeout=_ANSWER_SECONDS, wait_for_ready=True)

    def has_stopped(self, quiet_since: float) -> bool:
        """To be called often, by one thread, while an answer is awaited. Even a refusal is a sign of life."""
        now = time.monotonic()
        if now - quiet_since < _QUIET_SECONDS or not self._answer.done():
            return False
        if self._asked > quiet_since and self._answer.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            return True
        if now - self._asked > _QUIET_SECONDS:
            with suppress(ValueError):  # the link has just been closed
                self._ask()
        return False
