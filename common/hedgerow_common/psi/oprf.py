"""OPRF(ristretto255, SHA-512) of RFC 9497, in base mode. The input is an id's digest; a tag is the output's start."""

from hashlib import sha512

from hedgerow_common.errors import ProtocolError
from hedgerow_common.psi import sodium
from hedgerow_common.psi.digests import DIGEST_BYTES, Digests, from_bytes

ELEMENT_BYTES = sodium.ELEMENT_BYTES

_DOMAIN = b"HashToGroup-OPRFV1-\x00-ristretto255-SHA512"
_DOMAIN_SUFFIX = _DOMAIN + bytes([len(_DOMAIN)])


def new_key() -> bytes:
    return sodium.random_scalars(1)[0]


def tags(key: bytes, digests: Digests) -> Digests:
    """The key holder's own tags: the RFC's Evaluate."""
    inputs = _inputs(digests)
    return _tags(inputs, [sodium.multiply(key, hash_to_group(input)) for input in inputs])


def evaluate(key: bytes, blinded: bytes) -> bytes:
    """The RFC's BlindEvaluate, of each element."""
    return b"".join(sodium.multiply(key, element) for element in sodium.elements(blinded))


class Lookup:
    """The tags of some ids under another party's key: send `blinded`, and give its answer to `finish`."""

    def __init__(self, digests: Digests) -> None:
        self._inputs = _inputs(digests)
        self._blinds = sodium.random_scalars(len(digests))
        self.blinded = b"".join(map(sodium.multiply, self._blinds, map(hash_to_group, self._inputs)))

    def finish(self, evaluated: bytes) -> Digests:
        if len(evaluated) != len(self.blinded):
            raise ProtocolError(f"The OPRF answer has {len(evaluated)} bytes, where {len(self.blinded)} were due.")
        unblinded = list(map(sodium.multiply, sodium.invert(self._blinds), sodium.elements(evaluated)))
        return _tags(self._inputs, unblinded)


def hash_to_group(input: bytes) -> bytes:
    """hash_to_ristretto255 of RFC 9380. For 64 bytes, expand_message_xmd is two hashes."""
    first = sha512(bytes(128) + input + b"\x00\x40\x00" + _DOMAIN_SUFFIX).digest()
    return sodium.from_hash(sha512(first + b"\x01" + _DOMAIN_SUFFIX).digest())


def output(input: bytes, unblinded: bytes) -> bytes:
    """The hash that ends the RFC's Finalize and Evaluate."""
    return sha512(len(input).to_bytes(2) + input + len(unblinded).to_bytes(2) + unblinded + b"Finalize").digest()


def _inputs(digests: Digests) -> list[bytes]:
    data = digests.tobytes()
    return [data[at : at + DIGEST_BYTES] for at in range(0, len(data), DIGEST_BYTES)]


def _tags(inputs: list[bytes], unblinded: list[bytes]) -> Digests:
    return from_bytes(b"".join(output(*pair)[:DIGEST_BYTES] for pair in zip(inputs, unblinded, strict=True)))
