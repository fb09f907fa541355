"""What `hedgerow status` and `hedgerow doctor` find."""

from dataclasses import dataclass

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from hedgerow_common import identity
from hedgerow_common.certificates import days_left
from hedgerow_common.home import Home
from hedgerow_common.rpc.transport import open_own_channel

_SECONDS = 3


@dataclass(frozen=True)
class Check:
    subject: str
    ok: bool
    finding: str
    fix: str = ""


def is_serving(channel: grpc.Channel, wait: float = 0) -> bool:
    try:
        request = health_pb2.HealthCheckRequest()
        reply = health_pb2_grpc.HealthStub(channel).Check(request, timeout=wait or _SECONDS, wait_for_ready=wait > 0)
    except grpc.RpcError:
        return False
    return bool(reply.status == health_pb2.HealthCheckResponse.SERVING)


def own_service(home: Home, wait: float = 0) -> Check:
    with open_own_channel(home) as channel:
        if is_serving(channel, wait):
            return Check("service", True, f"{home.settings.name} is ready at {home.settings.listen}")
    fix = "Start it with `hedgerow serve`. The first start can take a minute, to compile its kernels."
    return Check("service", False, f"{home.settings.name} is not serving at {home.own_address}", fix)


def own_certificates(home: Home) -> Check:
    days = min(days_left(identity.load(home, leaf).certificate) for leaf in identity.leaves(home))
    if days <= 0:
        return Check("certificates", False, "our certificate has expired", "Run `hedgerow renew`.")
    return Check("certificates", True, f"valid for {days:.0f} more days")
