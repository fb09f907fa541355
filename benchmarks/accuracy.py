"""Hedgerow's real services against libraries that have the data pooled.

    python -m benchmarks.accuracy DATA_FOLDER [--only matched|coverage|sealed]

Both are trained on the same rows, with the same settings, and tested on the same other customers.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks import coverage, sealed_gain
from benchmarks.federation import federation
from benchmarks.pooled import PEERS
from benchmarks.public_data import SETS, held_out_ids

METRICS = {"binary": "AUC", "multiclass": "accuracy", "regression": "R²"}
MEASURED = {"binary": "auc", "multiclass": "accuracy", "regression": "r2"}


def one_split(parties, split, seed):
    """Ours and the pooled library's result, for a forest and then for boosting."""
    split = split.thinned(seed)
    pooled, test_ids = split.pooled(), held_out_ids(split.lender, seed)
    is_test, results = split.lender["id"].isin(test_ids), []
    with parties.sharing(split.partners) as partners:
        for algorithm, peer in PEERS.items():
            options = {"task": split.task, "algorithm": algorithm, "seed": seed, "matched_only": True}
            model = parties.train(split.lender[~is_test], partners, **options)
            ours = parties.client.evaluate(model.model, split.lender[is_test]).metrics[model.model]
            theirs = peer(split.task, model.settings.trees, pooled, pooled["id"].isin(test_ids).to_numpy())
            results += [ours[MEASURED[split.task]], theirs]
    return results


def print_table(parties, folder):
    print(
        "| data set | rows | splits | metric | forest | scikit-learn | difference | boosting | LightGBM | difference |"
    )
    print("|---|--:|--:|---|--:|--:|--:|--:|--:|--:|")
    for name, load in SETS.items():
        split = load(folder)
        splits = split.repeats
        means = np.mean([one_split(parties, split, seed) for seed in range(splits)], axis=0)
        cells = [f"{ours:.4f} | {theirs:.4f} | {ours - theirs:+.4f}" for ours, theirs in means.reshape(2, 2)]
        print(
            f"| {name} | {len(split.lender):,} | {splits} | {METRICS[split.task]} | {' | '.join(cells)} |", flush=True
        )


def main():
    tables = {"matched": print_table, "coverage": coverage.print_table, "sealed": sealed_gain.print_table}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=tables)
    arguments = parser.parse_args()
    with federation() as parties:
        for name, table in tables.items():
            if arguments.only in (None, name):
                table(parties, arguments.folder)
                print()


if __name__ == "__main__":
    main()
