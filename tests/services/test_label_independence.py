"""What a passive party receives must not depend on anything but the set of ids, and nor must when it does."""

import contextlib
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import tests.support
from hedgerow import Client
from hedgerow_common.errors import InputError
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.tables.values.ids import digest_id
from tests.support import tables
from tests.support.market import Market
from tests.support.parties import World, eventually
from tests.support.proxy import Proxy
from tests.support.tables import as_rows, replaced, shuffled

LAUNCHER = {"PYTHONPATH": str(Path(tests.support.__path__[0], "recording"))}
SMALL, LARGE = 250, 1500  # the first is aligned by the OPRF, and the second in bulk


class Recording:
    """Runs a modeller's work, and returns what each of two partners received."""

    def __init__(self, folder):
        self.tables = tables.generate(LARGE)
        self.world = World(folder / "first")
        bank = self.world.party("active", "bank")
        for name in ("shop", "telco"):
            passive = self.world.partner(bank, name, getattr(self.tables, name), "--as-of", "2020-01-01")
            passive.run(
                "dataset", "update", "customers", self.world.folder / f"{name}.parquet", "--as-of", "2021-01-01"
            )
            passive.compute_tags()
        self._folder, self._copies = folder, 0

    @contextlib.contextmanager
    def copy(self):
        self._copies += 1
        folder = shutil.copytree(self.world.folder, self._folder / f"copy-{self._copies}")
        with World(folder) as world:
            bank, *partners = (world.adopt(folder / name) for name in ("bank", "shop", "telco"))
            bank.start(wait=False, env=LAUNCHER)
            for party in partners:
                party.start(wait=False, env={**LAUNCHER, "RECORD_TO": str(folder / f"{party.name}.record")})
            for party in world.parties:
                party.wait()

            def record(work, *arguments, **options):
                files = [folder / f"{party.name}.record" for party in partners]
                for file in files:
                    file.write_text("")
                with bank.client() as client:
                    work(client, *arguments, **options)
                return [file.read_text().splitlines() for file in files]

            yield record


def work(client, table, scoring=None, **options):
    options = {"trees": 5, "partners": ["shop/customers", "telco/customers"], **options}
    model = client.train(table, id="id", label="bad", name="credit", **options).model
    scoring = {"exchange": options.get("exchange", "root"), **(scoring or {})}
    client.predict(model, table, date=options.get("date"), **scoring)
    first_ids = sorted(set(table["id"].to_pylist()))[:40]
    rows = as_rows(table.select([name for name in table.column_names if name != "day"]))
    client.predict_rows(model, [row for row in rows if row[0] in first_ids], **scoring)
    with contextlib.suppress(InputError):  # once it has the scores, it may find that everyone was trained on
        client.evaluate(model, table)
    client.drift(model, table)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return Recording(tmp_path_factory.mktemp("recording"))


def loans(recording, people):
    return tables.labelled(recording.tables.bank)[:people]


@pytest.fixture(scope="module")
def expected(recording):
    with recording.copy() as record:
        record(work, loans(recording, SMALL))  # so that the tags are held, as they are in later records
        return {people: record(work, loans(recording, people)) for people in (SMALL, LARGE)}


@pytest.fixture(scope="module")
def record(recording, expected):
    """On a second copy of the same homes."""
    with recording.copy() as record:
        record(work, loans(recording, SMALL))
        yield record


def permuted_labels(table):
    return replaced(table, bad=shuffled(table)["bad"].to_pylist())


def blanked_labels(table):
    return replaced(table, bad=[label if row % 3 == 0 else None for row, label in enumerate(table["bad"].to_pylist())])


def other_features(table):
    return replaced(table, income=np.arange(len(table)), job=["x"] * len(table)).drop_columns("age")


def weighted(table):
    return table.append_column(
        "weight", pa.array(np.where(np.asarray(table["bad"]) == "yes", 5, np.arange(len(table)) % 2))
    )


VARIATIONS = {
    "permuted labels": (permuted_labels, {}),
    "blanked labels": (blanked_labels, {}),
    "another task": (lambda table: replaced(table, bad=np.linspace(0, 1, len(table))), {}),
    "other features": (other_features, {}),
    "repeated ids": (lambda table: pa.concat_tables([table, table[:90], table[:30]]), {}),
    "sorted by label": (lambda table: table.sort_by("bad"), {}),
    "seed": (shuffled, {"seed": 9}),
    "holdout": (shuffled, {"holdout": 0.5}),
    "no holdout or baseline": (shuffled, {"holdout": 0, "baseline": False}),
    "matched only": (shuffled, {"matched_only": True}),
    "folds": (shuffled, {"folds": 2}),
    "tree settings": (shuffled, {"trees": 1, "max_depth": 1, "tree_columns": 0.1}),
    "boosting": (permuted_labels, {"algorithm": "boosting", "monotone": {"income": 1}}),
    "weights": (weighted, {"weight": "weight", "balance": True}),
    "reasons and fallback": (permuted_labels, {"scoring": {"reasons": 3, "fallback": True}}),
}


@pytest.mark.parametrize("people", [SMALL, LARGE])
@pytest.mark.parametrize("variation", VARIATIONS)
def test_the_record_is_identical(recording, expected, record, variation, people):
    change, options = VARIATIONS[variation]
    assert record(work, change(loans(recording, people)), **options) == expected[people]


def test_the_records_cover_both_intersections_and_both_questions(expected):
    def methods(people):
        return {line.split()[0].rpartition("/")[2] for line in expected[people][0]}

    assert methods(SMALL) == {"DescribeDataSet", "Evaluate", "GetSplitSets", "GetBranches"}
    assert methods(LARGE) == methods(SMALL) | {"Intersect"}


def test_a_back_test_does_not_depend_on_labels_or_the_holdout_date(recording, record):
    table = loans(recording, SMALL)
    table = table.append_column("day", pa.array(np.datetime64("2019-10-01") + 3 * np.arange(SMALL)))
    first = record(work, table, date="day", holdout_after="2021-03-01")
    assert record(work, permuted_labels(table).sort_by("bad"), date="day", holdout_after="2020-11-01") == first


def test_a_job_that_fails_on_its_labels_looks_like_one_that_succeeds(recording, record):
    def train(client, table):
        with contextlib.suppress(InputError):
            outcomes.append(client.train(table, id="id", label="bad", name="c", **options))

    options = {"partners": ["shop/customers"], "trees": 2, "matched_only": True}
    outcomes, table, held = [], loans(recording, SMALL), set(recording.tables.shop["id"].to_pylist())
    one_class = replaced(table, bad=["no" if one in held else "yes" for one in table["id"].to_pylist()])
    assert record(train, one_class) == record(train, table)
    assert len(outcomes) == 1


def test_under_per_node_the_record_depends_on_labels(recording, record):
    table = loans(recording, SMALL)
    first = record(work, table, exchange="per-node")
    assert record(work, table, exchange="per-node") == first
    assert record(work, permuted_labels(table), exchange="per-node")[0] != first[0]


@pytest.mark.parametrize("people", [SMALL, LARGE])
@pytest.mark.parametrize("exchange", ["root", "per-node"])
def test_no_id_that_a_partner_lacks_reaches_it(recording, record, people, exchange):
    ours = set(loans(recording, people)["id"].to_pylist())
    for lines, theirs in zip(
        record(work, loans(recording, people), exchange=exchange), recording.tables[1:], strict=True
    ):
        received = b"".join(bytes.fromhex(line.rpartition(" ")[2]) for line in lines)
        held = ours & set(theirs["id"].to_pylist())
        assert len(held) < len(ours)
        assert {one for one in ours if digest_id(one, IdRule.EXACT)[:8] in received} == held
        assert not any(one.encode() in received for one in sorted(ours - held))


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """A bank whose every connection to the shop passes a proxy."""
    with World(tmp_path_factory.mktemp("watched")) as world:
        market = Market(world, tables.generate(LARGE), telco=False)
        proxy = world.enter_context(Proxy(market.shop.address))
        market.bank.run("peer", "add", market.shop.home.public_certificate, "--address", proxy.address)
        yield market, proxy


def served(market):
    return sum(record["rows_served"] > 0 for record in market.shop.json("audit", "--last", 10**6))


@pytest.mark.parametrize("people", [SMALL, LARGE])
def test_a_partner_has_seen_all_of_each_queued_job_before_any_work_on_labels(watched, people):
    """With the process that reads labels held still, however long that work would take changes nothing."""
    market, proxy = watched
    table, before = market.loans[:people], served(market)
    held = set(market.tables.shop["id"].to_pylist())
    one_class = replaced(table, bad=["no" if one in held else "yes" for one in table["id"].to_pylist()])
    with market.training_paused():
        jobs = [
            market.client.submit(each, id="id", label="bad", name="timed", partners=["shop/customers"], **options)
            for each, options in [
                (one_class, {"matched_only": True}),
                (permuted_labels(table), {}),
                (table, {"algorithm": "boosting"}),
            ]
        ]
        eventually(lambda: served(market) == before + 3 and not proxy.connections, 30)
        seen = proxy.bytes
    with pytest.raises(InputError, match="two different labels"):
        market.client.wait(jobs[0].id)
    assert all(market.client.wait(job.id).trees for job in jobs[1:])
    assert (proxy.bytes, proxy.connections) == (seen, 0)


def test_a_partner_has_seen_all_of_a_table_before_any_row_is_scored(watched):
    market, proxy = watched
    model, stages = market.train(), []
    table = pa.concat_tables([market.loans] * 200)  # whose scores cannot all be sent while this client waits

    def progress(stage, done):
        if stage == "score" and not stages:
            stages.append(eventually(lambda: not proxy.connections, 3) and proxy.bytes)

    with Client(market.bank.path, progress=progress) as client:
        client.predict(model.model, table)
    assert stages == [proxy.bytes]


def test_two_models_are_asked_about_before_either_scores(watched):
    market, _ = watched
    first, second = market.train(), market.train()
    before = served(market)

    def progress(stage, done):
        if stage == "score":
            eventually(lambda: served(market) == before + 2, 10)

    with Client(market.bank.path, progress=progress) as client:
        assert client.evaluate(first.model, market.loans, against=second.model).gain


@pytest.mark.parametrize("labels", [["yes", "no"], ["no", "no"]])
def test_too_few_shared_people_are_refused_by_their_count_and_never_named(watched, labels):
    market, _ = watched
    few = market.tables.shop["id"][:19].to_pylist()
    table = pa.table({"id": [*few * 4, "stranger"], "bad": [*labels * 38, "yes"]})
    before = served(market)
    with pytest.raises(InputError, match="at least 20 people whom shop/customers holds, and there are 19"):
        market.train(table)
    assert served(market) == before
