# mypy: disable-error-code="import-not-found"
"""SecretFlow's SecureBoost under OU-2048: rows already aligned, and no TLS."""

from importlib.metadata import version
from typing import Any

from benchmarks.speed.peers.messages import ANSWER, LABEL, Answer, read_request, timed, write
from benchmarks.speed.peers.network import ADDRESSES, loopback_bytes, run_parties
from benchmarks.speed.peers.settings import DISTINCT_ROWS

_NAMES = ["active", "passive"]
_BUCKETS = 32  # as many as our passive party's


def _columns(path: str, names: list[str]) -> Any:
    import numpy as np
    import pyarrow.parquet as pq

    return np.column_stack(pq.read_table(path, columns=names).columns).astype(np.float64)


def party(rank: int) -> None:
    import secretflow as sf
    import spu
    from secretflow.data import FedNdarray, PartitionWay
    from secretflow.ml.boost.sgb_v import Sgb

    request = read_request()
    parties = {name: {"address": address} for name, address in zip(_NAMES, ADDRESSES, strict=True)}
    sf.init(
        ray_mode=False,
        cluster_config={"parties": parties, "self_party": _NAMES[rank]},
        cross_silo_comm_backend="brpc_link",
        logging_level="warning",
    )
    devices = [sf.PYU(name) for name in _NAMES]
    encryption = {
        "sk_keeper": {"party": _NAMES[0]},
        "evaluators": [{"party": _NAMES[1]}],
        "he_parameters": {"schema": "ou", "key_pair": {"generate": {"bit_size": 2048}}},
        "encoding": {"cleartext_type": "DT_I32", "encoder": "IntegerEncoder", "encoder_args": {"scale": 1}},
    }
    learner = Sgb(sf.HEU(encryption, spu.FieldType.FM128))

    def read(path: str, columns: list[list[str]]) -> Any:
        parts = {device: device(_columns)(path, names) for device, names in zip(devices, columns, strict=False)}
        return FedNdarray(parts, PartitionWay.VERTICAL)

    def fit(trees: int) -> Any:
        parameters = {
            "num_boost_round": trees,
            "max_depth": request.depth,
            "sketch_eps": 1 / _BUCKETS,
            "objective": "logistic",
            "rowsample_by_tree": DISTINCT_ROWS,
            "first_tree_with_label_holder_feature": False,  # or one tree would use no partner and no encryption
            "enable_packbits": True,
        }
        model = learner.train(parameters, x, y)
        sf.wait([device(lambda: None)() for device in devices])
        return model

    x, y = read(request.train, request.parties), read(request.train, [[LABEL]])
    answer = Answer(version("secretflow-lite"))
    for trees in request.trees:
        before = loopback_bytes()
        model = timed(answer.fits, fit, trees)
        answer.sent = loopback_bytes() - before
    answer.scores = sf.reveal(model.predict(read(request.test, request.parties))).ravel().tolist()
    if rank == 0:
        write(answer, ANSWER)
    sf.shutdown()


if __name__ == "__main__":
    run_parties(party)
