"""What a sealed grant gives away on Taiwan credit: to a lender that follows the protocol, and to one that cheats.

    python -m benchmarks.sealed_leakage DATA_FOLDER

The score's points come from a real job, and the pair counts from a real partner. Attacks that need thousands of fits
are simulated, with the product's own noise and merged buckets. The tests show that each transfer equals its plain
version.
"""

import argparse
from itertools import combinations
from pathlib import Path

import numpy as np
from lightgbm import LGBMRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_predict

from benchmarks.federation import federation
from benchmarks.leakage import in_digest_order, received_buckets
from benchmarks.public_data import SETS, as_numbers
from hedgerow_common.sealed import noise, terms
from hedgerow_passive.data_sets.merging import merge

TARGETS = 2000
SMALL_TABLE = 1000


class Shared:
    """Rows are in the order of their digests, and columns in that of their names."""

    def __init__(self, parties, table, data_set):
        self.table, people = in_digest_order(table)
        self.names = sorted(self.table.columns.drop("id"), key=str.casefold)
        self.buckets = received_buckets(parties, data_set.split("/")[1], people)
        self.merged = np.array([np.take(merge(np.bincount(one).tolist(), True), one) for one in self.buckets])
        self.log_prior = np.log([np.bincount(one, minlength=terms.BUCKETS) + 1e-9 for one in self.merged])


def guessed(shared, own, told, objective):
    """Each amount's rank, by a lender that knows the true rows of nine tenths of the people, for each tenth in turn.

    It fits boosted trees on its own columns and what it was told. Gives R² on ranks, and the share within a tenth.
    """
    results = []
    for number, name in enumerate(shared.names):
        if "AMT" in name:
            values = shared.table[name].to_numpy()
            ranks = np.sort(values).searchsorted(values) / len(values)
            learner = LGBMRegressor(objective=objective, max_bin=terms.TOTALS, verbose=-1)
            guess = cross_val_predict(learner, np.column_stack([own, *told(number)]), ranks, cv=KFold(10))
            amount = np.quantile(values, guess.clip(0, 1), method="higher")
            results.append([r2_score(ranks, guess), np.mean(abs(amount - values) <= 0.1 * abs(values))])
    return np.mean(results, axis=0)


def amounts(shared, own, points):
    """Guessing the mean rank gives the best R². Guessing the median hits more, since it can say exactly 0."""
    total = points[np.arange(len(points))[:, None], shared.merged].sum(axis=0)
    print("| the lender has | rank R² | within 10%, guessing the mean rank | guessing the median |\n|---|--:|--:|--:|")
    for name, told in {
        "no partner": lambda number: [],
        "the total": lambda number: [total],
        "the merged buckets, by cheating": lambda number: [shared.merged[number]],
        "an open grant's buckets": lambda number: [shared.buckets[number]],
    }.items():
        (rank, by_mean), (_, by_median) = (guessed(shared, own, told, objective) for objective in ("l2", "l1"))
        print(f"| {name} | {rank:.2f} | {by_mean:.1%} | {by_median:.1%} |", flush=True)


def aimed_residuals(shared):
    """The target's residual is -8 and everyone else's 0. The guess is the likeliest bucket, given all the sums."""
    true = shared.merged[:, :TARGETS].T
    signal = min(terms.RESIDUAL_WEIGHTS) * np.eye(terms.BUCKETS)[true]
    print("| fits aimed at one person | their buckets guessed right |\n|--:|--:|")
    total = np.zeros(signal.shape)
    for fits in range(81):
        if fits in (0, 1, 5, 20, 80):
            evidence = min(terms.RESIDUAL_WEIGHTS) * total / terms.SUM_NOISE**2
            print(f"| {fits} | {np.mean((shared.log_prior + evidence).argmax(axis=2) == true):.0%} |")
        total += signal + noise.gaussian(terms.SUM_NOISE, signal.size).reshape(signal.shape)


def pair_counts(shared, preview):
    """The lender knows every other row. Told the target's other columns too, it does as well as it could at best."""
    columns = range(len(shared.merged))
    evidence = np.zeros((SMALL_TABLE, len(columns), terms.BUCKETS))
    for (first, second), pair in zip(combinations(columns, 2), preview["pairs"], strict=True):
        ours, theirs = shared.merged[first], shared.merged[second]
        unexplained = np.zeros((terms.BUCKETS, terms.BUCKETS))
        unexplained[: len(pair["counts"]), : len(pair["counts"][0])] = pair["counts"]
        np.subtract.at(unexplained, (ours, theirs), 1)
        evidence[:, first] += unexplained[:, theirs].T + np.eye(terms.BUCKETS)[ours]
        evidence[:, second] += unexplained[ours] + np.eye(terms.BUCKETS)[theirs]
    print(f"| a table of {SMALL_TABLE:,} rows | a person's buckets guessed right |\n|---|--:|")
    for name, weight in {"without the pair counts": 0, "with them": preview["pair_noise"] ** -2}.items():
        guess = (shared.log_prior + weight * evidence).argmax(axis=2)
        print(f"| {name} | {np.mean(guess == shared.merged.T):.0%} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    split = SETS["Taiwan credit"](parser.parse_args().folder)
    with federation() as parties:
        with parties.sharing(split.partners) as (data_set,):
            shared = Shared(parties, split.partners[0], data_set)
            with parties.sealing(data_set):
                score = parties.train(split.lender, [data_set], exchange="sealed").partners[0].score
        with parties.sharing([table := split.partners[0][:SMALL_TABLE]]) as (data_set,):
            small = Shared(parties, table, data_set)
            preview = parties.partners[0].json("dataset", "show", data_set.split("/")[1], "--sealed")
    own = as_numbers(in_digest_order(split.lender)[0])
    amounts(shared, own, np.frombuffer(score.points, "<u2").reshape(-1, terms.BUCKETS))
    print()
    aimed_residuals(shared)
    print()
    pair_counts(small, preview)


if __name__ == "__main__":
    main()
