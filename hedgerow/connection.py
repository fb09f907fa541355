"""A channel to the active party's service, whose failures are Hedgerow's errors."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import grpc

from hedgerow_common.errors import InputError
from hedgerow_common.names import split_address
from hedgerow_common.rpc.status import from_rpc
from hedgerow_common.rpc.transport import Use, open_channel, open_own_channel
from hedgerow_common.storage.home import Home, Role
from hedgerow_common.v1.model_service_pb2_grpc import ModelServiceStub

_LATE = "The deadline passed before the service answered. Allow it more time, or send fewer rows."


class Connection:
    def __init__(self, home: str | Path | None, address: str | None, credentials: str | Path | None) -> None:
        self.home: Home | None = None
        home = home or os.environ.get("HEDGEROW_HOME")
        if address and credentials:
            split_address(address)
            ca, certificate, key = (Path(credentials, f"{name}.pem").read_bytes() for name in ("ca", "cert", "key"))
            self.channel = open_channel(address, ca, certificate, key, Use.APPLICATION)
        elif home and not address and not credentials:
            self.home = Home.open(Path(home)).of(Role.ACTIVE)
            self.channel = open_own_channel(self.home)
            address = self.home.own_address
        else:
            raise InputError("Give the active party's home, or its address and the folder that `client add` wrote.")
        self._stub = ModelServiceStub(self.channel)
        self._unreachable = (
            f"The active party's service did not answer at {address}. Start it with `hedgerow serve`, and check "
            "it with `hedgerow status`."
        )

    @contextmanager
    def calling(self) -> Iterator[ModelServiceStub]:
        try:
            yield self._stub
        except grpc.RpcError as error:
            raise from_rpc(error, prefix="", unreachable=self._unreachable, late=_LATE) from None
