"""One value gives one bucket, whichever way it arrives; and a value that is really new says so."""

import io
import json
import sqlite3
from contextlib import closing
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from hedgerow import Source
from hedgerow_common.errors import InputError
from hedgerow_common.v1 import model_service_pb2 as pb
from tests.support.market import fresh_name
from tests.support.tables import as_rows, replaced

ROWS = 300
TRUTHS = [("True", "False"), ("1", "0"), ("yes", "no"), ("Y", "N"), ("TRUE", "FALSE")]


class Facts:
    """A random table of typed values, and the ways in which tools would save it."""

    def __init__(self, seed, folder):
        self.random, self.folder = np.random.default_rng(seed), folder
        choices = {
            "job": ["nurse", "night clerk", "driver"],
            "branch": [1, 2, 10],
            "owner": [True, False],
            "insured": [1, 0],
            "region": ["north", "south", None],
            "opens": [time(0), time(9), time(17, 30)],
            "amount": [1500.0, 1.5, 12_345.5, None],
            "since": [date(2024, 2, 1), date(2024, 1, 2), date(2023, 12, 25)],
        }
        drawn = {name: self.random.integers(len(values), size=ROWS) for name, values in choices.items()}
        self.columns = {"id": [f"p{seed}-{row}" for row in range(ROWS)]}
        self.columns |= {name: [choices[name][at] for at in drawn[name]] for name in choices}
        self.loss = sum(self.random.normal(size=4)[positions] for positions in drawn.values())

    def texts(self, first=False):
        """The first spelling is the one that is trained on."""

        def pick(options):
            return options[0 if first else self.random.integers(len(options))]

        case, blank = pick([str.lower, str.upper, str.title]), pick(["NULL", "", "NA", "\\N"])
        owner, insured = pick(TRUTHS), pick(TRUTHS[1:])
        branch, opens = pick(["{:02}", "{}", "{:.1f}", "{:03}"]), pick(["%H:%M:%S", "%H:%M", "%I:%M %p"])
        amount = pick([lambda value: f"{value:,}".translate(str.maketrans(",.", ".,")).removesuffix(",0"), repr])
        since = pick(["%d/%m/%Y", "%Y-%m-%d", "%d %b %Y"])
        spell = {
            "id": str,
            "job": case,
            "branch": branch.format,
            "owner": lambda value: owner[not value],
            "insured": lambda value: insured[not value],
            "region": case,
            "opens": lambda value: value.strftime(opens),
            "amount": amount,
            "since": lambda value: value.strftime(since),
        }
        return pd.DataFrame(
            {
                name: [blank if value is None else spell[name](value) for value in values]
                for name, values in self.columns.items()
            }
        )

    def csv(self, frame, **options):
        frame.to_csv(path := self.folder / f"{fresh_name()}.csv", index=False, **options)
        return path

    def files(self):
        yield from (self.csv(self.texts(), sep=separator) for separator in ",;\t")
        yield self.csv(self.texts(), compression="zip")
        typed = pd.DataFrame(self.columns)
        typed.to_parquet(path := self.folder / "t.parquet")
        yield path
        book = openpyxl.Workbook()
        for row in [list(self.columns), *zip(*self.columns.values(), strict=True)]:
            book.active.append(row)
        book.save(path := self.folder / "t.xlsx")
        yield path

    def database(self):
        with closing(sqlite3.connect(path := self.folder / "t.db")) as connection:
            pd.DataFrame(self.columns).astype({"opens": str, "since": str}).to_sql("t", connection, index=False)
        return f"sqlite:///{path}"

    def frames(self):
        yield from (pd.DataFrame(self.columns), pl.DataFrame(self.columns), pa.table(self.columns))
        yield pd.DataFrame(self.columns).convert_dtypes().astype({"branch": "category", "job": "category"})
        yield pd.read_csv(self.csv(self.texts(first=True), sep=";"), sep=";", decimal=",", thousands=".")

    def requests(self):
        typed = pd.DataFrame(self.columns).convert_dtypes()
        yield as_rows(pa.table(self.columns))
        yield [(typed.at[row, "id"], {name: typed.at[row, name] for name in typed}) for row in typed.index]
        for frame in (self.texts(first=True), self.texts(), pd.DataFrame(self.columns).astype({"since": str})):
            yield [(row["id"], row) for row in json.loads(frame.to_json(orient="records"))]


@pytest.mark.parametrize("seed", range(3))
def test_one_table_gives_one_set_of_scores_through_every_format_and_interface(market, tmp_path, seed):
    facts = Facts(seed, tmp_path)
    partner = market.share(pa.table({"id": facts.columns["id"], "same": [1] * ROWS}))
    first = facts.csv(facts.texts(first=True).assign(loss=facts.loss), sep=";")
    model = market.train(first, "loss", [f"shop/{partner}"], categorical=["branch"], min_leaf=1, holdout=0)
    assert min(column.importance for column in model.columns[:-1]) > 0, "or a wrong bucket could go unseen"
    expected = market.scores(model, first)
    assert set(expected["new_values"].to_pylist()) == {""}
    for table in [*facts.files(), Source(facts.database(), query="SELECT * FROM t"), *facts.frames()]:
        scores = market.client.predict(model.model, table)
        for name in ("prediction", "new_values"):
            assert np.asarray(scores[name]).tolist() == expected[name].to_pylist()
    for rows in facts.requests():
        online = market.client.predict_rows(model.model, rows).predictions
        assert [row.prediction.number_value for row in online] == expected["prediction"].to_pylist()
        assert not any(row.new_values for row in online)


@pytest.mark.parametrize("seed", range(3))
def test_one_table_gives_a_partner_one_set_of_buckets_from_every_format(market, tmp_path, seed):
    def buckets(*command):
        loaded = market.shop.json("dataset", *command)
        assert not loaded["warnings"]
        return (market.shop.path / "state/snapshots" / loaded["snapshot"] / "buckets").read_bytes()

    facts, name = Facts(seed, tmp_path), fresh_name()
    first = facts.csv(facts.texts(first=True), sep=";")
    expected = buckets("add", name, first, "--id", "id", "--columns", "all", "--categorical", "branch")
    for file in facts.files():
        assert buckets("update", name, file) == expected
    assert buckets("update", name, facts.database(), "--query", "SELECT * FROM t") == expected


def test_a_model_and_a_cut_table_remember_how_their_table_was_written(market, tmp_path):
    def saved(amounts, days, separator):
        frame = pd.DataFrame({"id": ids, "amount": amounts * 100, "day": days * 100, "bad": [1, 0, 0] * 100})
        frame.to_csv(path := tmp_path / f"{fresh_name()}.csv", index=False, sep=separator)
        return path

    ids = market.tables.shop["id"][:300].to_pylist()
    first = saved(["1.500", "2,5", "3"], ["01/02/2024", "02/01/2024", "13/01/2024"], ";")
    in_doubt = saved(["1.500", "2", "3"], ["01/02/2024", "02/01/2024", "12/01/2024"], ",")
    for column in ("amount", "day"):
        model = market.train(first, drop=[column], tree_columns=1, node_columns=1)
        assert market.scores(model, in_doubt)["score"].to_pylist()[:2] == [1, 0]
        row = (ids[0], {"amount": "1.500", "day": "01/02/2024"})
        assert market.client.predict_rows(model.model, [row]).predictions[0].score == 1
    name = fresh_name()
    loads = [
        market.shop.json("dataset", "add", name, first, "--id", "id", "--columns", "amount,day"),
        market.shop.json("dataset", "update", name, in_doubt),
    ]
    assert len({(market.shop.path / f"state/snapshots/{one['snapshot']}/buckets").read_bytes() for one in loads}) == 1


def with_jobs(market, jobs):
    return replaced(market.loans, job=[*jobs, *market.loans["job"].to_pylist()[len(jobs) :]])


def test_a_new_value_is_named_in_the_reply_the_file_the_summary_and_a_metric(market, tmp_path):
    model, table = market.train(), with_jobs(market, ["astronaut", "Nurse", "pilot"])
    online = market.client.predict_rows(model.model, as_rows(table[:3])).predictions
    assert [list(row.new_values) for row in online] == [["job"], [], ["job"]]
    ran = market.bank.shell("predict", model.model, market.file(table), "--output", tmp_path / "s.csv", "--json")
    assert json.loads(ran.stdout)["new_values"] == {"job": 2}
    assert "values that training never saw: 2 in job" in ran.stderr
    assert pd.read_csv(tmp_path / "s.csv")["new_values"].dropna().to_dict() == {0: "job", 2: "job"}
    assert f'hedgerow_new_values_total{{column="job",model="{model.model}"}} 4.0' in market.bank.metrics


def test_a_partners_new_value_shows_at_both_sides(market):
    name, shop = market.share(), market.tables.shop
    model = market.train(partners=[f"shop/{name}"])
    changed = replaced(shop, plan=["d"] * 10 + shop["plan"].to_pylist()[10:])
    (warning,) = market.shop.json("dataset", "update", name, market.file(changed))["warnings"]
    assert warning.startswith("Column plan has 10 values outside its categories")
    rows = pa.table({"id": shop["id"][9:11], "income": [1, 1], "age": [30, 30], "job": ["pilot", "nurse"]})
    assert market.scores(model, rows)["new_values"].to_pylist() == [f"job; shop/{name}/column_0", ""]
    online = market.client.predict_rows(model.model, as_rows(rows)).predictions
    assert [list(row.new_values) for row in online] == [["job", f"shop/{name}/column_0"], []]


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("job", ["Pflege", "Fahrer", "clerk"], "job has unknown values in 67% of its filled cells, against 0%"),
        ("job", [1, 2, 3], "job has numbers or booleans in place of words"),
        ("age", [True, False, None], "age has true and false in place of numbers"),
    ],
)
def test_a_column_that_is_plainly_another_is_refused_by_name(market, column, values, message):
    model, table = market.train(), replaced(market.loans[:90], **{column: values * 30})
    file = market.file(table, "csv")
    for score in (
        lambda **force: market.client.predict_rows(model.model, as_rows(table), **force).predictions[0].new_values[0],
        lambda **force: market.scores(model, table, **force)["new_values"][0].as_py(),
        lambda **force: market.scores(model, file, **force)["new_values"][0].as_py(),
    ):
        with pytest.raises(InputError, match=f"{message}.*`force`"):
            score()
        assert score(force=True) == column
    with pytest.raises(InputError, match=message):
        market.bank.run("evaluate", model.model, file)
    assert market.bank.json("evaluate", model.model, file, "--force")["judged"]
    assert market.client.drift(model.model, table).columns[0].column == column


def test_an_empty_column_is_warned_about(market, tmp_path):
    table = replaced(market.loans, age=[None] * len(market.loans))
    (warning,) = market.client.predict_to(market.train().model, table, tmp_path / "s.csv").warnings
    assert warning.startswith("No row has a value for age,")


def test_placeholder_ids_match_nobody(market):
    shop = replaced(market.tables.shop, id=["NULL", "NULL", "n/a", *market.tables.shop["id"].to_pylist()[3:]])
    loans = replaced(market.loans, id=["NULL"] * 29 + ["n/a", *market.loans["id"].to_pylist()[30:]])
    name = market.share(shop)
    assert market.shop.json("dataset", "show", name)["rows"] == len(shop) - 3
    model = market.train(loans, partners=[f"shop/{name}"])
    assert model.blank_ids == 30
    scores = market.scores(model, loans[:30])
    assert (scores["id"], set(scores["status"].to_pylist())) == (loans["id"][:30], {"unmatched"})
    assert market.client.predict_rows(model.model, as_rows(loans[:1])).predictions[0].status == pb.STATUS_UNMATCHED


def test_a_partners_codes_are_scored_apart(market):
    random, count = np.random.default_rng(0), 6000
    ids, amounts = [f"coded-{n}" for n in range(count)], random.lognormal(8, 1, count).round()
    amounts[:60], amounts[60:120] = -999, -1111
    loans = pa.table({"id": ids, "bad": random.random(count) < np.where(amounts == -999, 0.9, 0.05)})
    model = market.train(loans, partners=[f"shop/{market.share(pa.table({'id': ids, 'amount': amounts}))}"])
    scores = np.asarray(market.scores(model, loans)["score"])
    assert scores[0] > 0.8
    assert scores[60:].max() < 0.2


def test_codes_can_be_named_on_both_sides(market):
    name = market.share(None, "--buckets", "3", "--code", "visits=2", "--code", "-999")
    assert market.shop.json("dataset", "show", name)["columns"][2]["smallest_bucket"] == int(
        (np.asarray(market.tables.shop["visits"]) == 2).sum()
    )
    recut = market.shop.json("dataset", "update", name, market.file(), "--new-cuts", "--buckets", "2")
    assert recut["warnings"][0].startswith("The code 2 of visits shares its bucket")
    with pytest.raises(InputError, match="'plan', which is not a column of numbers"):
        market.share(None, "--code", "plan=1")

    incomes = np.r_[[0.123456] * 3, [0.654321], np.asarray(market.loans["income"])[4:]]
    file = market.file(replaced(market.loans, income=incomes))
    train = ["train", file, "--id", "id", "--label", "bad", "--with", "shop/customers", "--name", fresh_name()]
    (warning,) = market.bank.json(*train, "--code", "0.123456", "--code", "Income=0.654321", "--trees", 1)["warnings"]
    assert warning.startswith("The code 0.654321 of income shares its bucket")
    with pytest.raises(InputError, match="'job', which is not one of our own columns of numbers"):
        market.train(codes={"job": [1]})


def test_predict_rows_takes_the_values_of_a_frame(market):
    ids = pa.array(np.arange(300) + 10**16)
    days = np.datetime64("2024-01-01") + np.arange(300)
    table = pa.table({"id": ids, "x": np.arange(300) / 10, "day": days, "bad": np.arange(300) % 7 < 3})
    model = market.train(table, partners=[f"shop/{market.share(table.select(['id', 'x']))}"], min_leaf=1)

    def score(x, day, one=ids[1].as_py()):  # noqa: B008
        (prediction,) = market.client.predict_rows(model.model, [(one, {"x": x, "day": day, "tags": [1]})]).predictions
        assert prediction.status == pb.STATUS_OK
        return prediction.score

    numbers = [np.int64(3), np.float32(3), np.uint8(3), Decimal("3.0"), np.str_("3")]
    moments = [date(2024, 3, 1), datetime(2024, 3, 1), np.datetime64("2024-03-01", "ns"), pd.Timestamp("2024-03-01")]
    moments.append(pd.Timestamp("2024-03-01 08:00", tz="Asia/Shanghai"))
    assert {score(x, day) for x, day in zip(numbers, moments, strict=True)} == {score(3.0, "2024-03-01")}
    assert score(pd.NA, pd.NaT) == score(np.nan, np.datetime64("NaT")) == score(None, None, np.int64(10**16 + 1))
    with pytest.raises(InputError, match="'x' must be a number"):
        score(np.arange(2), None)
    with pytest.raises(InputError, match="32-bit number"):
        score(None, None, np.float32(123456789))


def test_awkward_column_names_can_be_chosen(market, tmp_path):
    def saved(table, old):
        frame = table.to_pandas().rename(columns={old: "distance, km", "visits": "a=b", "age": "size, m"})
        frame.set_index("id").rename_axis(None).to_csv(path := tmp_path / f"{fresh_name()}.csv")
        return path

    name, loans = fresh_name(), saved(market.loans, "income")
    shop = saved(market.tables.shop, "spend")
    market.shop.run("dataset", "add", name, shop, "--id", "", "--columns", "distance, km,a=b,plan")
    market.shop.run("dataset", "update", name, shop)
    market.shop.run("dataset", "publish", name, "a=b", "distance, km=x=y", "--describe", "a=b=c=d")
    market.shop.run("peer", "grant", "bank", "--dataset", name, "--columns", "a=b,distance, km")
    options = ["--drop", "distance, km", "--algorithm", "boosting", "--monotone", "size, m=up", "--trees", 3]
    model = market.bank.json(
        "train", loans, "--id", "", "--label", "bad", "--with", f"shop/{name}", "--name", name, *options
    )
    assert [(column["name"].rpartition("/")[2], column["description"]) for column in model["columns"]] == [
        ("job", ""),
        ("size, m", ""),
        ("a=b", "c=d"),
        ("x=y", ""),
    ]
    scores = pd.read_csv(io.StringIO(market.bank.shell("predict", name, loans).stdout), dtype=str)
    assert scores["column 1"].tolist() == market.loans["id"].to_pylist()
    assert (scores["status"] == "ok").sum() == model["matched"]
