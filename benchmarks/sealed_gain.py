"""How much of the open exchange's gain the sealed one keeps. `python -m benchmarks.accuracy` prints it."""

import numpy as np

from benchmarks.public_data import SETS, Split, held_out_ids

NAMES = ["Taiwan credit", "Bank marketing", "Telco churn", "California housing", "Home equity"]  # 5,000 rows or more
LEARNERS = ["forest", "boosting"]
SPLITS = 10


def biased(split, seed):
    """A lender that has about half of the partner's people, and more of those with a high label."""
    lender = split.lender
    wish = 2 * lender["label"].rank(pct=True) + np.random.default_rng(seed).logistic(size=len(lender))
    return Split(split.task, lender[wish > wish.median()], split.partners)


def one_split(parties, split, seed):
    """For each learner: on own columns, with open buckets, and with the score. All are tested on the same people."""
    is_test = split.lender["id"].isin(held_out_ids(split.lender, seed))
    training, test = split.lender[~is_test], split.lender[is_test]
    metric = "auc" if split.task == "binary" else "r2"

    def measured(model, **options):
        return parties.client.evaluate(model.model, test, **options).metrics[model.model][metric]

    with parties.sharing(split.partners) as partners:
        options = [{"task": split.task, "algorithm": learner, "seed": seed} for learner in LEARNERS]
        opened = [parties.train(training, partners, baseline=True, **each) for each in options]
        with parties.sealing(partners[0]):
            sealed = [measured(parties.train(training, partners, exchange="sealed", **each)) for each in options]
            alone = [measured(model, fallback=True) for model in opened]  # which the sealed grant now refuses
        return np.transpose([alone, list(map(measured, opened)), sealed])


def print_table(parties, folder):
    headings = " | ".join(f"{learner}: alone, open, sealed | kept | kept, biased" for learner in LEARNERS)
    print(f"| data set | {headings} |\n|---|" + "---|--:|--:|" * len(LEARNERS))
    for name in NAMES:
        split = SETS[name](folder)
        whole = np.mean([one_split(parties, split, seed) for seed in range(SPLITS)], axis=0)
        halves = np.mean([one_split(parties, biased(split, seed), seed) for seed in range(SPLITS)], axis=0)
        cells = [
            f"{', '.join(f'{value:.3f}' for value in figures)} | {kept(*figures):.1%} | {kept(*of_half):.1%}"
            for figures, of_half in zip(whole, halves, strict=True)
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def kept(alone, opened, sealed):
    return (sealed - alone) / (opened - alone)
