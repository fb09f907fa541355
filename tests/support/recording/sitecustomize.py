"""Python imports this at start-up when its folder is on PYTHONPATH, so it reaches a service's child processes too.

It fixes the protocol's randomness and, with RECORD_TO set, writes down every request that a gRPC server receives.
"""

import hashlib
import os
import secrets

import grpc

secrets.token_bytes = lambda count=32: hashlib.shake_128(b"fixed").digest(count)


class Recorder(grpc.ServerInterceptor):
    def intercept_service(self, continuation, details):
        handler = continuation(details)
        if handler is None or not details.method.startswith("/hedgerow."):
            return handler

        def recorded(body):
            with open(os.environ["RECORD_TO"], "a") as file:  # noqa: PTH123
                file.write(f"{details.method} {sorted(details.invocation_metadata)!r} {body.hex()}\n")
            return handler.request_deserializer(body)

        return handler._replace(request_deserializer=recorded)


if "RECORD_TO" in os.environ:
    _server = grpc.server
    grpc.server = lambda pool, interceptors, **options: _server(
        pool, interceptors=[Recorder(), *interceptors], **options
    )
