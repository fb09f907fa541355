"""Every channel and server is built here, and all of them are mTLS."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import Enum
from typing import Any

import grpc

from hedgerow_common.errors import ConflictError
from hedgerow_common.limits import MAX_PREDICT_BYTES
from hedgerow_common.storage.home import Home
from hedgerow_common.trust import identity
from hedgerow_common.trust.certificates import pem

PROTOCOL_VERSION = 1
_SERVER_THREADS = 2048  # made on demand; each open stream holds one
_RELOAD_PAUSE_SECONDS = 0.25


class Use(Enum):
    """What a connection is for, as the seconds within which a ping must be answered.

    A ping queues behind the data that was sent before it, so only a connection that carries little can be strict.
    """

    LIVE = 10
    APPLICATION = 120
    BULK = 600


def _keepalive(use: Use) -> list[tuple[str, int]]:
    return [
        ("grpc.keepalive_time_ms", 5_000),
        ("grpc.keepalive_timeout_ms", 1_000 * use.value),
        ("grpc.http2.ping_timeout_ms", 1_000 * use.value),  # without this, the one above has no effect
        ("grpc.http2.max_pings_without_data", 0),
    ]


_LARGE_MESSAGES = [("grpc.max_receive_message_length", MAX_PREDICT_BYTES)]  # never between parties
_CHANNEL_OPTIONS = [
    # A server's identity is the pinned CA that signed it, so any address or proxy reaches it under this one name.
    ("grpc.ssl_target_name_override", "localhost"),
    # Proxy variables would apply even to loopback, and DNS records could otherwise configure the channel.
    ("grpc.enable_http_proxy", 0),
    ("grpc.service_config_disable_resolution", 1),
    # Notice a restarted peer within a second, and give up on a silent handshake after five.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    ("grpc.min_reconnect_backoff_ms", 5_000),
    ("grpc.dns_min_time_between_resolutions_ms", 1_000),
    ("grpc.use_local_subchannel_pool", 1),
    # We retry whole exchanges ourselves; gRPC would keep copies of what was sent.
    ("grpc.enable_retries", 0),
]
_SERVER_OPTIONS = [
    *_keepalive(Use.BULK),  # a caller that has gone is dropped sooner than this, as one that stalls
    ("grpc.http2.min_ping_interval_without_data_ms", 1_000),
    ("grpc.keepalive_permit_without_calls", 1),
    # Otherwise a second server would silently share the port.
    ("grpc.so_reuseport", 0),
]


def open_channel(address: str, authority: bytes, certificate: bytes, key: bytes, use: Use = Use.LIVE) -> grpc.Channel:
    credentials = grpc.ssl_channel_credentials(authority, key, certificate)
    options = [*_CHANNEL_OPTIONS, *_keepalive(use)]
    if use == Use.APPLICATION:
        options += _LARGE_MESSAGES
    return grpc.secure_channel(f"dns:///{address}", credentials, options)


def open_own_channel(home: Home) -> grpc.Channel:
    """The operator's channel to the home's own service."""
    operator = identity.load(home, identity.OPERATOR_CLIENT)
    authority = identity.server_authority(home).certificate
    return open_channel(home.own_address, pem(authority), pem(operator.certificate), operator.key_pem, Use.APPLICATION)


def build_server(home: Home, trusted: Callable[[], bytes], gate: grpc.ServerInterceptor) -> grpc.Server:
    """Each new connection sees the present certificate and `trusted` CAs, so neither change needs a restart."""
    credentials = _reloading_credentials(home, trusted)
    options = list(_SERVER_OPTIONS)
    if home.is_active:
        options += _LARGE_MESSAGES
    server = grpc.server(
        ThreadPoolExecutor(_SERVER_THREADS),
        interceptors=[gate],
        options=options,
        maximum_concurrent_rpcs=_SERVER_THREADS,
    )
    try:
        server.add_secure_port(home.settings.listen, credentials)
    except RuntimeError:
        raise ConflictError(
            f"Cannot listen on {home.settings.listen}: the port is in use, or the address is not this machine's. "
            "Stop what uses it, or change the listen setting in hedgerow.toml."
        ) from None
    return server


def _reloading_credentials(home: Home, trusted: Callable[[], bytes]) -> grpc.ServerCredentials:
    in_use = None

    def configuration() -> Any:
        """gRPC frees the old one while other connections may still be starting with it, and then crashes.

        So a new one is given only after a change, and after a pause in which gRPC's own lock holds later connections
        back and earlier ones get clear (https://github.com/grpc/grpc/issues/36693).
        """
        nonlocal in_use
        authorities = trusted()
        wanted = ((home.keys / identity.SERVER).read_bytes(), authorities)
        if wanted == in_use:
            return None
        if in_use:
            time.sleep(_RELOAD_PAUSE_SECONDS)
        own = identity.load(home, identity.SERVER)
        in_use = wanted
        return grpc.ssl_server_certificate_configuration([(own.key_pem, pem(own.certificate))], authorities)

    return grpc.dynamic_ssl_server_credentials(configuration(), configuration, require_client_authentication=True)
