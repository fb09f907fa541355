"""Heavy work on a real Dask scheduler with two worker processes."""

import os
import signal
import threading
from dataclasses import replace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256

from hedgerow.demo.terminal import free_ports
from hedgerow_common.errors import InputError, UnavailableError
from hedgerow_common.runtime import cluster
from hedgerow_common.storage.home import Settings
from hedgerow_common.trust import certificates
from tests.support import tables
from tests.support.dask import dask_cluster
from tests.support.market import Market
from tests.support.parties import eventually
from tests.support.tables import as_rows

SETTINGS = Settings("active", "bank", "127.0.0.1:1")


def tasks_done(address):
    with cluster.connect(replace(SETTINGS, scheduler=address)) as client:
        return sorted(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_cluster_gives_the_same_tags_model_and_scores_even_if_a_worker_dies(world):
    market = Market(world, tables.generate(6000), telco=False)
    local, rows = market.train(trees=200), as_rows(market.loans[:20])
    scores, online = market.scores(local), market.client.predict_rows(local.model, rows)
    with dask_cluster(world.folder) as (address, workers):
        market.shop.configure(scheduler=address)
        market.shop.run("peer", "rotate-key", "bank")
        assert sum(tasks_done(address)) > 1
        assert market.client.predict_rows(local.model, rows) == online

        market.bank.stop()
        market.bank.start("--scheduler", address)
        assert market.client.ready(wait=10)
        assert market.trees(market.train(trees=200)) == market.trees(local)
        done = tasks_done(address)
        assert done[0] > 50
        assert market.scores(local) == scores
        assert sum(tasks_done(address)) > sum(done)

        job = market.client.submit(market.loans, id="id", label="bad", partners=["shop/customers"], name="k", trees=200)
        eventually(lambda: (progress := market.client.jobs()[0].progress).stage == "grow" and progress.done > 0)
        with market.paused_while_growing(job):
            workers[0].kill()
        assert market.trees(market.client.wait(job.id)) == market.trees(local)


@pytest.mark.parametrize("address", ["scheduler.invalid:8786", "tcp://scheduler.invalid:8786", "ws://127.0.0.1:8786"])
def test_a_scheduler_off_loopback_must_use_tls(address):
    with pytest.raises(InputError, match="must use TLS"):
        cluster.connect(replace(SETTINGS, scheduler=address))


def test_a_scheduler_that_cannot_be_reached(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.5)
    with pytest.raises(UnavailableError, match="Cannot reach the Dask scheduler"):
        cluster.connect(replace(SETTINGS, scheduler=f"127.0.0.1:{free_ports(1)[0]}"))


def test_a_cluster_with_tls(tmp_path):
    pair = certificates.new_authority("cluster")
    name = x509.Name.from_rfc4514_string("CN=dask")
    start, end = pair.certificate.not_valid_before_utc, pair.certificate.not_valid_after_utc
    both_ends = x509.CertificateBuilder(pair.certificate.subject, name, pair.key.public_key(), 1, start, end)
    (tmp_path / "ca.pem").write_bytes(certificates.pem(pair.certificate))
    (tmp_path / "cert.pem").write_bytes(certificates.pem(both_ends.sign(pair.key, SHA256())))
    (tmp_path / "key.pem").write_bytes(pair.key_pem)
    with dask_cluster(tmp_path, workers=1, tls=True) as (address, _):
        with pytest.raises(InputError, match="scheduler_credentials"):
            cluster.connect(replace(SETTINGS, scheduler=address))
        with cluster.runner_for(replace(SETTINGS, scheduler=address, scheduler_credentials=str(tmp_path))) as run:
            assert list(run(pow, 2, range(4))) == [1, 2, 4, 8]


def test_work_outlives_every_worker_that_was_given_its_shared_value(tmp_path):
    with dask_cluster(tmp_path) as (address, workers):
        settings = replace(SETTINGS, scheduler=address)
        with cluster.runner_for(settings) as run, cluster.connect(settings) as client:
            results = run(pow, 2, range(40))
            assert next(results) == 1

            def holders():
                held = client.run(lambda dask_worker: (os.getpid(), list(map(repr, dask_worker.data.values()))))
                return [pid for pid, values in held.values() if "pow" in values]

            # Dask drops spare copies by itself, every few seconds.
            eventually(lambda: client.amm.run_once() or len(holders()) == 1)
            (holder,) = holders()
            next(worker for worker in workers if worker.pid == holder).kill()
            assert list(results) == [2**power for power in range(1, 40)]


def test_work_outlives_a_worker_that_dies_as_it_is_handed_out(tmp_path):
    with dask_cluster(tmp_path) as (address, workers), cluster.runner_for(replace(SETTINGS, scheduler=address)) as run:
        workers[0].send_signal(signal.SIGSTOP)
        threading.Timer(1, workers[0].kill).start()
        assert list(run(pow, 2, range(20))) == [2**power for power in range(20)]


def test_work_fails_when_the_last_worker_is_gone(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_WORKER_SECONDS", 1)
    with (
        dask_cluster(tmp_path, 1) as (address, workers),
        cluster.runner_for(replace(SETTINGS, scheduler=address)) as run,
    ):
        results = run(pow, 2, range(40))
        assert next(results) == 1
        workers[0].kill()
        with pytest.raises(UnavailableError, match="no workers left"):
            list(results)
