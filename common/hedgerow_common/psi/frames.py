"""A protocol's messages, whose lengths both sides know beforehand."""

from collections.abc import Callable

from hedgerow_common.errors import ProtocolError

Send = Callable[[bytes], None]
Receive = Callable[[], bytes]


def exactly(receive: Receive, size: int) -> bytes:
    frame = receive()
    if len(frame) != size:
        raise ProtocolError(f"A frame has {len(frame)} bytes, where {size} were due.")
    return frame
