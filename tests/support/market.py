"""A bank and two partners, running."""

import contextlib
import io
import uuid

import numpy as np
import psutil

from hedgerow_common.v1 import model_service_pb2 as pb
from tests.support.parties import eventually
from tests.support.tables import labelled


class Market:
    def __init__(self, world, tables, telco=True):
        self.world, self.tables = world, tables
        self.bank = world.party("active", "bank")
        self.shop = world.partner(self.bank, "shop", tables.shop)
        self.telco = world.partner(self.bank, "telco", tables.telco) if telco else None
        for partner in filter(None, [self.shop, self.telco]):
            partner.compute_tags()
        world.start()
        self.client = world.enter_context(self.bank.client())
        self.loans = labelled(tables.bank)

    def train(self, table=None, label="bad", partners=("shop/customers",), **options):
        table = labelled(self.tables.bank, label) if table is None else table
        options = {"name": fresh_name(), "trees": 12, **options}
        return self.client.train(table, id="id", label=label, partners=partners, **options)

    def share(self, table=None, *options, grant=()):
        """A new data set at the shop, granted to the bank, with its tags ready."""
        name = fresh_name()
        self.shop.run("dataset", "add", name, self.file(table), "--id", "id", "--columns", "all", *options)
        self.shop.run("peer", "grant", "bank", "--dataset", name, *grant)
        self.shop.wait_for_tags()
        return name

    def file(self, table=None, extension="parquet"):
        return self.world.file(f"{fresh_name()}.{extension}", self.tables.shop if table is None else table)

    @contextlib.contextmanager
    def paused_while_growing(self, job):
        """Holds the training process still, once the job has reached its trees."""
        with self.client._calling() as stub:
            next(r for r in stub.WatchJob(pb.WatchJobRequest(id=job.id)) if r.job.progress.stage == "grow")
        with self.training_paused():
            assert self.client.jobs()[0].state == pb.JOB_STATE_RUNNING
            yield

    @property
    def trainer(self):
        """The process that trains, which is the one that gives way most once it has started."""
        service = psutil.Process(self.bank.process.pid)
        return eventually(lambda: [child for child in service.children() if child.nice() > service.nice() + 5])[0]

    @contextlib.contextmanager
    def training_paused(self):
        trainer = self.trainer
        trainer.suspend()
        try:
            yield
        finally:
            trainer.resume()

    def trees(self, model):
        """A model's trees and baseline, as bytes to compare."""
        path = self.world.folder / fresh_name()
        self.client.export_model(model.model, path)
        with np.load(io.BytesIO(path.read_bytes())) as arrays:
            return {name: arrays[name].tobytes() for name in arrays if name.startswith(("trees.", "baseline."))}

    def scores(self, model, table=None, **options):
        return self.client.predict(model.model, self.loans if table is None else table, **options).drop_columns("model")


def fresh_name():
    return f"n{uuid.uuid4().hex[:8]}"
