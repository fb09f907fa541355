"""Public data sets, split by column between a lender and its partners. `docs/accuracy.md` says where they are from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_KEPT = 0.95


@dataclass(frozen=True)
class Split:
    """Each table has an `id`, and the lender's a `label`."""

    task: str
    lender: pd.DataFrame
    partners: list[pd.DataFrame]

    @property
    def repeats(self):
        """How many splits into training and test rows a figure is the mean of."""
        return 3 if len(self.lender) > 10_000 else 10

    def thinned(self, seed):
        """Each side shuffled, and thinned separately, so that alignment has work to do."""
        lender, *partners = (
            table.sample(frac=_KEPT, random_state=10 * seed + number)
            for number, table in enumerate([self.lender, *self.partners])
        )
        return Split(self.task, lender, partners)

    def covering(self, shares, seed):
        """The one partner's columns dealt out to several, which each hold a share of the people.

        The first has more of the positive class than its share, the second fewer, and so on.
        """
        (table,), random = self.partners, np.random.default_rng(seed)
        is_positive = self.lender["label"] == self.lender["label"].max()
        columns, partners = table.columns.drop("id"), []
        for number, share in enumerate(shares):
            wish = (-1) ** number * is_positive + random.logistic(size=len(table))
            partners.append(table.loc[wish > wish.quantile(1 - share), ["id", *columns[number :: len(shares)]]])
        return Split(self.task, self.lender, partners)

    def pooled(self, how="inner"):
        table = self.lender
        for number, partner in enumerate(self.partners):
            named = partner.set_index("id").add_prefix(f"partner{number}.").reset_index()
            table = table.merge(named, how, on="id")
        return table


def _by_columns(file, task, label, lender, id_column=None, drop=(), **reading):
    def load(folder):
        table = pd.read_csv(folder / file, na_values=[" "], **reading).drop(columns=list(drop))
        ids = table.pop(id_column) if id_column else table.index
        table = table.rename(columns={label: "label"}).assign(id=ids.astype(str))
        return Split(task, table[["id", "label", *lender]], [table.drop(columns=["label", *lender])])

    return load


def _by_files(task, label, id_column, *files):
    def load(folder):
        lender, *partners = (
            pd.read_csv(folder / file, dtype={id_column: str}).rename(columns={id_column: "id", label: "label"})
            for file in files
        )
        return Split(task, lender.drop(columns="mock_id", errors="ignore"), partners)

    return load


SETS = {
    "Taiwan credit": _by_columns(
        "taiwan_credit.csv",
        "binary",
        "default.payment.next.month",
        ["LIMIT_BAL", "SEX", "EDUCATION", "MARRIAGE", "AGE"],
        "ID",
    ),
    "Home equity": _by_columns("hmeq.csv", "binary", "BAD", ["LOAN", "MORTDUE", "VALUE", "REASON", "JOB", "YOJ"]),
    "Telco churn": _by_columns(
        "telco_churn.csv",
        "binary",
        "Churn",
        ["gender", "SeniorCitizen", "Partner", "Dependents", "PaymentMethod"],
        "customerID",
    ),
    "Bank marketing": _by_columns(
        "bank_marketing.csv",
        "binary",
        "y",
        ["age", "job", "marital", "education", "default", "housing", "loan"],
        drop=["duration"],
        sep=";",
    ),
    "California housing": _by_columns(
        "california_housing.csv",
        "regression",
        "median_house_value",
        ["longitude", "latitude", "housing_median_age", "total_rooms"],
    ),
    "Vehicle": _by_files("multiclass", "y", "id", "vehicle_scale_hetero_guest.csv", "vehicle_scale_hetero_host.csv"),
    "Motor": _by_files(
        "regression",
        "motor_speed",
        "idx",
        "motor_hetero_guest.csv",
        "motor_hetero_host_1.csv",
        "motor_hetero_host_2.csv",
    ),
    "Breast cancer": _by_files("binary", "y", "id", "breast_hetero_guest_repeated_id.csv", "breast_hetero_host.csv"),
}


def as_numbers(table):
    """For scikit-learn: text is one-hot encoded."""
    return pd.get_dummies(table.drop(columns=["id", "label"], errors="ignore")).to_numpy(np.float32)


def held_out_ids(table, seed, share=0.2):
    people = np.sort(table["id"].unique())
    return set(np.random.default_rng(seed).choice(people, int(share * len(people)), replace=False))
