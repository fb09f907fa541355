"""Random 1-out-of-2 oblivious transfers over ristretto255 (Chou and Orlandi, 2015).

    offerer:  A = aG
    chooser:  B_j = b_j G + c_j A,  seed_j = H(j, A, B_j, b_j A)
    offerer:  seed_j0 = H(j, A, B_j, a B_j),  seed_j1 = H(j, A, B_j, a B_j - a A)

B_j is uniform whatever A is, so it hides the choice c_j. Both seeds of a pair would need aA from A.
In the extension the roles are reversed: its receiver, the active party, is the offerer here.
"""

from hashlib import blake2b

from hedgerow_common.psi import sodium
from hedgerow_common.psi.prg import SEED_BYTES


class Offerer:
    def __init__(self) -> None:
        (self._secret,) = sodium.random_scalars(1)
        self.offer = sodium.multiply_generator(self._secret)

    def seeds(self, reply: bytes) -> tuple[list[bytes], list[bytes]]:
        """The seeds for choice 0, and those for choice 1."""
        square = sodium.multiply(self._secret, self.offer)
        zeros = []
        ones = []
        for index, element in enumerate(sodium.elements(reply)):
            shared = sodium.multiply(self._secret, element)
            zeros.append(_seed(index, self.offer, element, shared))
            ones.append(_seed(index, self.offer, element, sodium.subtract(shared, square)))
        return zeros, ones


class Chooser:
    def __init__(self, offer: bytes, choices: list[int]) -> None:
        sodium.multiply((1).to_bytes(32, "little"), offer)  # refuses an invalid offer
        self._offer = offer
        self._secrets = sodium.random_scalars(len(choices))
        blinds = map(sodium.multiply_generator, self._secrets)
        # Both candidates are computed, so that the time taken does not count the choices.
        self._elements = [(blind, sodium.add(blind, offer))[c] for blind, c in zip(blinds, choices, strict=True)]
        self.reply = b"".join(self._elements)

    def seeds(self) -> list[bytes]:
        """The chosen seeds. Send `reply` first, and the two parties compute theirs at the same time."""
        return [
            _seed(index, self._offer, element, sodium.multiply(secret, self._offer))
            for index, (secret, element) in enumerate(zip(self._secrets, self._elements, strict=True))
        ]


def _seed(index: int, offer: bytes, element: bytes, shared: bytes) -> bytes:
    return blake2b(index.to_bytes(2) + offer + element + shared, digest_size=SEED_BYTES, person=b"base OT").digest()
