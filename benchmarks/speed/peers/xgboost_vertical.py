# mypy: disable-error-code="import-not-found"
"""XGBoost's federated forest over split columns: rows already aligned, gradients in the clear, and no TLS."""

import time
from typing import Any

from benchmarks.speed.peers import settings
from benchmarks.speed.peers.messages import ANSWER, LABEL, Answer, read_request, timed, write
from benchmarks.speed.peers.network import ADDRESSES, loopback_bytes, run_parties

_SERVER = 2


def party(rank: int) -> None:
    import xgboost as xgb
    from xgboost.federated import run_federated_server

    if rank == _SERVER:
        run_federated_server(2, int(ADDRESSES[0].rpartition(":")[2]))
        return
    import numpy as np
    import pyarrow.parquet as pq

    request = read_request()
    threads = max(request.threads // 2, 1)

    def read(path: str) -> Any:
        x = np.column_stack(pq.read_table(path, columns=request.parties[rank]).columns)
        y = pq.read_table(path, columns=[LABEL])[LABEL].to_numpy() if rank == 0 else None
        return xgb.DMatrix(x, y, nthread=threads, data_split_mode=xgb.core.DataSplitMode.COL)

    with xgb.collective.CommunicatorContext(
        dmlc_communicator="federated",
        federated_server_address=ADDRESSES[0],
        federated_world_size=2,
        federated_rank=rank,
    ):
        train = read(request.train)
        answer = Answer(xgb.__version__, ready=time.time())
        (trees,) = request.trees
        parameters = settings.xgboost_forest(request, sum(map(len, request.parties)), trees) | {"nthread": threads}
        booster = timed(answer.fits, xgb.train, parameters, train, 1)
        answer.sent = loopback_bytes()
        answer.scores = timed(answer.walks, lambda: booster.predict(read(request.test))).tolist()
    if rank == 0:
        write(answer, ANSWER)


if __name__ == "__main__":
    run_parties(party, 3)
