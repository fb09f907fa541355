"""A lender's and a shop's tables about the same invented people."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from hedgerow_common.tables.writer import write_table

_PEOPLE = 24_000
_APPLICANTS = 1_000


def write_tables(folder: Path) -> str:
    """Defaults follow both income, which the lender sees, and financial strain, which shows mostly at the shop.

    The shop knows about half of the lender's customers, and more of those who are under strain.
    """
    random = np.random.default_rng(7)
    strain, means = random.normal(size=(2, _PEOPLE))

    def sometimes_missing(values: np.ndarray, share: float) -> pa.Array:
        return pa.array(values, mask=random.random(_PEOPLE) < share)

    def noisy(signal: np.ndarray, noise: float) -> np.ndarray:
        return np.asarray(signal + noise * random.normal(size=_PEOPLE))

    phone = pa.array([f"0555{number:07d}" for number in random.choice(10**7, _PEOPLE, replace=False)])
    income = np.exp(noisy(10.4 + 0.4 * means, 0.15)).round(-2)
    amount = np.exp(noisy(8.8 + 0.1 * strain, 0.5)).round(-2)
    risk = -2.3 + 1.2 * strain - 0.5 * means + 2.2 * (amount / income - 0.25).clip(max=1)
    lender = pa.table(
        {
            "phone": phone,
            "age": random.integers(19, 75, _PEOPLE),
            "job": random.choice(["nurse", "driver", "teacher", "clerk", "builder", "retired"], _PEOPLE),
            "income": sometimes_missing(income, 0.05),
            "amount": amount,
            "defaulted": np.where(random.random(_PEOPLE) < 1 / (1 + np.exp(-risk)), "yes", "no"),
        }
    )
    shop = pa.table(
        {
            "phone": phone,
            "monthly_spend": np.exp(noisy(4.5 + 0.3 * means - 0.25 * strain, 0.3)).round(2),
            "late_payments": random.poisson(np.exp(0.8 * strain - 0.7)),
            "discount_share": sometimes_missing((1 / (1 + np.exp(noisy(0.5 - strain, 0.7)))).round(3), 0.1),
            "months_a_customer": random.integers(1, 120, _PEOPLE),
            "pays_by": np.where(noisy(strain, 1) > 1, "instalments", random.choice(["card", "cash"], _PEOPLE)),
        }
    )
    (customers,) = (noisy(strain, 2.5) > -0.3).nonzero()
    shop = shop.take(random.permutation(customers))
    loans = lender[_APPLICANTS:]
    applicants = lender[:_APPLICANTS].drop_columns("defaulted")
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in {"loans": loans, "applicants": applicants, "shop": shop}.items():
        write_table(table, folder / f"{name}.csv")
    return (
        f"Wrote synthetic tables about people who do not exist: the bank's loans.csv ({len(loans):,} rows) and "
        f"applicants.csv ({len(applicants):,}), and the shop's shop.csv ({len(shop):,})."
    )
