"""A lender and two partners, running, for the benchmarks that use public data."""

import contextlib
import tempfile
import uuid
from itertools import cycle

from tests.support.parties import World, link


class Federation:
    def __init__(self, world):
        self.world, self.bank = world, world.party("active", "bank")
        self.partners = [world.party("passive", name) for name in ("first", "second")]
        for partner in self.partners:
            link(self.bank, partner, "--daily-ids", 10**10)
        world.start()
        self.client = world.enter_context(self.bank.client())

    @contextlib.contextmanager
    def sharing(self, tables, *options):
        """Each table as a data set, at the partners in turn. Gives their names for `train`."""
        shared = [(partner, f"d{uuid.uuid4().hex[:8]}") for partner, _ in zip(cycle(self.partners), tables)]
        for (partner, name), table in zip(shared, tables, strict=True):
            table.to_csv(file := self.world.folder / "partner.csv", index=False)
            partner.run("dataset", "add", name, file, "--id", "id", "--columns", "all", *options)
            partner.run("peer", "grant", "bank", "--dataset", name)
        yield [f"{partner.name}/{name}" for partner, name in shared]
        for partner, name in shared:
            partner.run("dataset", "remove", name)

    @contextlib.contextmanager
    def silencing(self, data_set):
        partner, name = self._owner(data_set)
        partner.run("peer", "revoke", "bank", "--dataset", name)
        yield
        partner.run("peer", "grant", "bank", "--dataset", name)

    @contextlib.contextmanager
    def sealing(self, data_set):
        """With caps that no benchmark reaches."""
        partner, name = self._owner(data_set)
        partner.run(
            "peer", "grant", "bank", "--dataset", name, "--sealed", "--weekly-fits", 10**6, "--weekly-lookups", 10**6
        )
        yield
        partner.run("peer", "grant", "bank", "--dataset", name, "--open")

    def _owner(self, data_set):
        peer, name = data_set.split("/")
        return next(partner for partner in self.partners if partner.name == peer), name

    def train(self, table, partners, **options):
        options = {"holdout": 0, "baseline": False, **options}
        return self.client.train(table, id="id", label="label", partners=partners, name="model", **options)


@contextlib.contextmanager
def federation():
    with tempfile.TemporaryDirectory() as folder, World(folder) as world:
        yield Federation(world)
