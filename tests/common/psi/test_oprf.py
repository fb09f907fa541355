import os
import secrets
import subprocess
import sys

import pytest

from hedgerow_common.errors import ProtocolError
from hedgerow_common.psi import oprf
from tests.common.psi.sets import random_digests

# RFC 9497, A.1.1: input, blinded element, evaluated element, output.
KEY = bytes.fromhex("5ebcea5ee37023ccb9fc2d2019f9d7737be85591ae8652ffa9ef0f4d37063b0e")
BLIND = bytes.fromhex("64d37aed22a27f5191de1c1d69fadb899d8862b58eb4220029e036ec4c1f6706")
VECTORS = [
    (
        "00",
        "609a0ae68c15a3cf6903766461307e5c8bb2f95e7e6550e1ffa2dc99e412803c",
        "7ec6578ae5120958eb2db1745758ff379e77cb64fe77b0b2d8cc917ea0869c7e",
        "527759c3d9366f277d8c6020418d96bb393ba2afb20ff90df23fb7708264e2f3"
        "ab9135e3bd69955851de4b1f9fe8a0973396719b7912ba9ee8aa7d0b5e24bcf6",
    ),
    (
        "5a" * 17,
        "da27ef466870f5f15296299850aa088629945a17d1f5b7f5ff043f76b3c06418",
        "b4cbf5a4f1eeda5a63ce7b77c7d23f461db3fcab0dd28e4e17cecb5c90d02c25",
        "f4a74c9c592497375e796aa837e907b1a045d34306a749db9f34221f7e750cb4"
        "f2a6413a6bf6fa5e19ba6348eb673934a722a7ede2e7621306d18951e7cf2c73",
    ),
]
VALID = bytes.fromhex(VECTORS[0][1])
INVALID = {
    "identity": bytes(32),
    "top bit": VALID[:31] + bytes([VALID[31] | 0x80]),
    "the field's prime": (2**255 - 19).to_bytes(32, "little"),
    "negative": (1).to_bytes(32, "little"),
    "not a point": (2).to_bytes(32, "little"),
    "short": VALID[:31],
    "long": VALID + b"\0",
}


@pytest.mark.parametrize("vector", VECTORS)
def test_the_rfc_vectors(vector, monkeypatch):
    input, blinded, evaluated, output = map(bytes.fromhex, vector)
    monkeypatch.setattr(oprf, "_inputs", lambda digests: [input])  # the RFC's inputs are not 16 bytes long
    monkeypatch.setattr(secrets, "token_bytes", lambda size: BLIND.ljust(size, b"\0"))
    lookup = oprf.Lookup(random_digests(1))
    assert lookup.blinded == blinded
    assert oprf.evaluate(KEY, blinded) == evaluated
    assert lookup.finish(evaluated).tobytes() == output[:16]
    assert oprf.tags(KEY, random_digests(1)).tobytes() == output[:16]


@pytest.mark.parametrize("count", [0, 1, 2, 3, 40])
def test_a_lookup_gives_the_key_holders_tags(count):
    key, digests = oprf.new_key(), random_digests(count)
    lookup = oprf.Lookup(digests)
    tags = lookup.finish(oprf.evaluate(key, lookup.blinded))
    assert tags.shape == (count, 2)
    assert (tags == oprf.tags(key, digests)).all()
    assert (tags != oprf.tags(oprf.new_key(), digests)).all()


def test_each_element_has_its_own_blind():
    twice = random_digests(1).repeat(2, axis=0)
    blinded = oprf.Lookup(twice).blinded + oprf.Lookup(twice).blinded
    assert len({blinded[at : at + 32] for at in range(0, 128, 32)}) == 4


@pytest.mark.parametrize("kind", INVALID)
def test_both_sides_refuse_an_invalid_element(kind):
    with pytest.raises(ProtocolError):
        oprf.evaluate(KEY, VALID + INVALID[kind])
    with pytest.raises(ProtocolError):
        oprf.Lookup(random_digests(2)).finish(VALID + INVALID[kind])


def test_an_answer_for_another_count_is_refused():
    with pytest.raises(ProtocolError, match="32 bytes, where 64"):
        oprf.Lookup(random_digests(2)).finish(VALID)


def test_importing_leaves_no_temporary_file(tmp_path):
    code = "from hedgerow_common.psi import oprf; oprf.new_key()"
    subprocess.run([sys.executable, "-c", code], env={**os.environ, "TMPDIR": str(tmp_path)}, check=True)
    assert list(tmp_path.iterdir()) == []
