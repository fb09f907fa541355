"""The accuracy benchmark's cases in which partners hold only part of the book."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.pooled import PEERS
from benchmarks.public_data import SETS, held_out_ids

NAMES = ["Taiwan credit", "Bank marketing", "Home equity"]
SHARES = [(0.2,), (0.5, 0.35), (0.6, 0.35, 0.2)]
NOISE_COLUMNS, NOISE_SHARE = 10, 0.4
ENOUGH = 400  # positives in a pattern, whose rate is then known to within 5%


def noise(lender, seed):
    ids = lender["id"].sample(frac=NOISE_SHARE, random_state=seed)
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(len(ids), NOISE_COLUMNS))).assign(id=ids.to_numpy())


def worst_calibration(parties, model, split, partners, is_test):
    """How far a pattern's mean test score is from its rate in the whole table, with all answering or one silent."""
    is_positive = split.lender["label"].astype(str) == model.classes[1]
    held = {name: split.lender["id"].isin(table["id"]) for name, table in zip(partners, split.partners, strict=True)}

    def misses(silent=None):
        scores = parties.client.predict(model.model, split.lender[is_test], fallback=True)["score"]
        answers = [is_test & False, *(is_held for name, is_held in held.items() if name != silent)]
        for _, rows in is_positive.groupby(answers):
            if rows.sum() >= ENOUGH:
                yield abs(scores.reindex(rows.index).mean() / rows.mean() - 1)

    found = list(misses())
    for name in partners:
        with parties.silencing(name):
            found += misses(name)
    return max(found)


def one_split(parties, split, seed):
    """For a forest and then boosting: our AUC, the pooled one, ours with a useless partner, and the calibration."""
    is_test = split.lender["id"].isin(held_out_ids(split.lender, seed))
    training, test, results = split.lender[~is_test], split.lender[is_test], []

    def auc(model):
        scores = parties.client.predict(model.model, test)["score"]
        return roc_auc_score(test["label"].astype(str) == model.classes[1], scores)

    with parties.sharing([*split.partners, noise(split.lender, seed)]) as (*partners, useless):
        for algorithm, peer in PEERS.items():
            model = parties.train(training, partners, algorithm=algorithm, seed=seed, baseline=True)
            burdened = parties.train(training, [*partners, useless], algorithm=algorithm, seed=seed)
            theirs = peer(split.task, model.settings.trees, split.pooled("left"), is_test.to_numpy())
            results.append(
                [auc(model), theirs, auc(burdened), worst_calibration(parties, model, split, partners, is_test)]
            )
    return results


def print_table(parties, folder):
    print("| data set | partners hold | learner | ours | pooled | difference | with a useless partner | calibration |")
    print("|---|---|---|--:|--:|--:|--:|--:|")
    for name in NAMES:
        whole = SETS[name](folder)
        for shares in SHARES:
            splits = [one_split(parties, whole.covering(shares, seed), seed) for seed in range(whole.repeats)]
            held = ", ".join(f"{share:.0%}" for share in shares)
            for learner, (ours, theirs, burdened, miss) in zip(PEERS, np.mean(splits, axis=0), strict=True):
                cells = f"{ours:.4f} | {theirs:.4f} | {ours - theirs:+.4f} | {burdened - ours:+.4f} | {miss:.0%}"
                print(f"| {name} | {held} | {learner} | {cells} |", flush=True)
