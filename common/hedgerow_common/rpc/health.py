"""Asking a service whether it is ready."""

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

_SECONDS = 3


def is_serving(channel: grpc.Channel, wait: float = 0) -> bool:
    """With `wait`, the service has so many seconds to start listening."""
    try:
        request = health_pb2.HealthCheckRequest()
        reply = health_pb2_grpc.HealthStub(channel).Check(request, timeout=wait or _SECONDS, wait_for_ready=wait > 0)
    except grpc.RpcError:
        return False
    return bool(reply.status == health_pb2.HealthCheckResponse.SERVING)
