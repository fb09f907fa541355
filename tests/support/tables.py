"""Generated tables about the same people, in which every party has something to add."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa


class Tables(NamedTuple):
    bank: pa.Table
    shop: pa.Table
    telco: pa.Table


def generate(people=1500, seed=0):
    """The bank has three labels (`bad`, `grade`, `loss`) and repeats some ids. Each partner lacks a tenth of them."""
    random = np.random.default_rng(seed)
    ids = np.array([f"0{number:010d}" for number in random.choice(10**10, people, replace=False)])
    income, spend, calls, noise = random.normal(size=(4, people))
    job, plan = random.choice(["nurse", "driver", "NA", "clerk"], people), random.choice(["a", "b", "c"], people)
    risk = income + 1.5 * spend + calls + (job == "driver") + 1.5 * (plan == "b") + 0.5 * noise

    def gappy(values):
        return pa.array(values, mask=random.random(people) < 0.05)

    def thinned(columns):
        return pa.table({"id": ids, **columns}).take(random.permutation(people)[: people * 9 // 10])

    bank = pa.table(
        {
            "id": ids,
            "income": gappy(income.round(3)),
            "age": random.integers(18, 80, people),
            "job": gappy(job),
            "bad": np.where(risk > 2, "yes", "no"),
            "grade": np.array(["A", "B", "C"])[np.digitize(risk, [0, 1.5])],
            "loss": (100 + 10 * risk).round(2),
        }
    )
    again = bank[: people // 10]
    again = again.set_column(2, "age", pa.array(random.integers(18, 80, len(again))))
    shop = thinned({"spend": gappy(spend.round(3)), "plan": gappy(plan), "visits": random.integers(0, 5, people)})
    return Tables(pa.concat_tables([bank, again]), shop, thinned({"calls": calls.round(3), "age": noise.round(1)}))


def labelled(bank, label="bad"):
    return bank.drop_columns([name for name in ("bad", "grade", "loss") if name != label])


def shuffled(table, seed=1):
    return table.take(np.random.default_rng(seed).permutation(len(table)))


def replaced(table, **columns):
    for name, values in columns.items():
        table = table.set_column(table.column_names.index(name), name, pa.array(values))
    return table


def as_rows(table):
    """For `Client.predict_rows`."""
    return [(row.pop("id"), row) for row in table.to_pylist()]
