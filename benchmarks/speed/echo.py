"""A bare gRPC server that returns each request's bytes: mTLS with a home's certificates, and the sync API."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

from hedgerow_common.storage.home import Home
from hedgerow_common.trust import identity
from hedgerow_common.trust.certificates import pem

SERVICE, METHOD = "Echo", "Echo"
_THREADS = 16


def serve(home: Home) -> None:
    trusted = pem(identity.load(home, identity.INTERNAL_CA).certificate)
    own = identity.load(home, identity.SERVER)
    credentials = grpc.ssl_server_credentials([(own.key_pem, pem(own.certificate))], trusted, require_client_auth=True)
    method: grpc.RpcMethodHandler[bytes, bytes] = grpc.unary_unary_rpc_method_handler(_echo)
    server = grpc.server(
        ThreadPoolExecutor(_THREADS), [grpc.method_handlers_generic_handler(SERVICE, {METHOD: method})]
    )
    server.add_secure_port(home.settings.listen, credentials)
    server.start()
    server.wait_for_termination()


def _echo(request: bytes, context: grpc.ServicerContext) -> bytes:
    return request


if __name__ == "__main__":
    serve(Home.open(Path(sys.argv[1])))
