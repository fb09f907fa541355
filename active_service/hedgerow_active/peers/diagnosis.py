"""Why a link fails. gRPC reports every such fault as UNAVAILABLE, so this makes the TLS handshake by hand."""

import socket
import ssl
from dataclasses import dataclass

from hedgerow_common.names import split_address
from hedgerow_common.storage.home import Home
from hedgerow_common.storage.peers import Peer
from hedgerow_common.trust import certificates, identity

_SECONDS = 3
# OpenSSL's verification codes.
_NOT_YET_VALID = 9
_HAS_EXPIRED = 10


@dataclass(frozen=True)
class Fault:
    name: str
    advice: str
    may_pass: bool = False


def diagnose(home: Home, peer: Peer) -> Fault | None:
    own = home.keys / identity.PEER_CLIENT
    if certificates.days_left(certificates.KeyPair.load(own).certificate) <= 0:
        return Fault("our certificate has expired", "Run `hedgerow renew`.")
    context = ssl.create_default_context(cadata=peer.ca.decode())
    context.load_cert_chain(own)
    context.set_alpn_protocols(["h2"])
    shown = False
    try:
        with (
            socket.create_connection(split_address(peer.address or ""), _SECONDS) as plain,
            context.wrap_socket(plain, server_hostname="localhost") as connection,
        ):
            shown = True
            # In TLS 1.3 the server judges our certificate after the handshake; if it is content it starts HTTP/2.
            if connection.recv(1):
                return None
    except ssl.SSLCertVerificationError as error:
        if error.verify_code in (_HAS_EXPIRED, _NOT_YET_VALID):
            return Fault(
                "their certificate has expired", f"Check both clocks; ask {peer.name} to run `hedgerow renew`."
            )
        return Fault(
            "wrong certificate: we don't trust them",
            f"The server at {peer.address} was not signed by the CA pinned for {peer.name}. Check the address; if "
            "they have a new CA, run `hedgerow peer add` with `replace` and `fingerprint`.",
        )
    except OSError as error:
        if not shown or isinstance(error, TimeoutError):
            return _unreachable(peer, error)
    return Fault(
        "they don't trust us",
        f"Send {home.public_certificate.name} to {peer.name}, whose operator pins it with `hedgerow peer add`.",
    )


def _unreachable(peer: Peer, error: OSError) -> Fault:
    cause = error.strerror or "no answer"
    if isinstance(error, ssl.SSLError):
        cause = "no TLS answer"
    advice = f"{peer.address}: {cause}. Check that {peer.name} runs `hedgerow serve`, the address and firewalls."
    return Fault("unreachable", advice, may_pass=True)
