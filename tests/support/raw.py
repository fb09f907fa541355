"""Talking to services without the product's own clients."""

import queue

import grpc

from hedgerow_common.rpc.transport import PROTOCOL_VERSION, open_channel
from hedgerow_common.trust import certificates, identity
from hedgerow_common.v1 import split_service_pb2 as pb


def channel(server, pair):
    """To `server`, whose CA is trusted, showing the certificate `pair`."""
    authority = certificates.pem(identity.server_authority(server.home).certificate)
    return open_channel(server.address, authority, pair and certificates.pem(pair.certificate), pair and pair.key_pem)


def peer_certificate(party):
    return identity.load(party.home, identity.PEER_CLIENT)


def describe(stub, data_set="customers"):
    request = pb.DescribeDataSetRequest(selection={"data_set": data_set}, protocol_version=PROTOCOL_VERSION)
    return stub.DescribeDataSet(request, timeout=10)


def refusal(call):
    """The reason that a call was refused, or the status if it never reached the service."""
    try:
        result = call()
        if hasattr(result, "__next__"):
            list(result)
    except grpc.RpcError as error:
        return dict(error.trailing_metadata() or ()).get("hedgerow-reason", error.code().name)
    return None


class SealedStream:
    """One of the sealed calls, a frame at a time."""

    def __init__(self, rpc, request_type):
        self._requests, self._request_type = queue.SimpleQueue(), request_type
        self._replies = rpc(iter(self._requests.get, None), timeout=60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._requests.put(None)
        self._replies.cancel()

    def ask(self, **fields):
        self._requests.put(self._request_type(**fields))

    def send(self, frame):
        self.ask(frame=frame)

    def receive(self):
        return next(self._replies).frame
