"""Hedgerow's real services against libraries that have the data pooled.

    python -m benchmarks.accuracy DATA_FOLDER

Both are trained on the same matched rows, with the same settings, and tested on the same other customers.
"""

import argparse
from pathlib import Path

import lightgbm
import numpy as np
from sklearn import ensemble, metrics
from sklearn.model_selection import GroupShuffleSplit

from benchmarks.federation import federation
from benchmarks.public_data import SETS, as_numbers, held_out_ids

METRICS = {"binary": "AUC", "multiclass": "accuracy", "regression": "R²"}
MEASURED = {"binary": "auc", "multiclass": "accuracy", "regression": "r2"}
REGRESSION_COLUMNS, STOPPING_SHARE = 0.5, 0.1  # as docs/models.md gives them


def judge(task, model, features, actual):
    if task == "binary":
        return metrics.roc_auc_score(actual, model.predict_proba(features)[:, 1])
    return model.score(features, actual)


def pooled_forest(task, settings, pooled, is_test):
    features, labels = as_numbers(pooled), pooled["label"].to_numpy()
    kind = ensemble.RandomForestRegressor if task == "regression" else ensemble.RandomForestClassifier
    model = kind(
        settings.trees,
        max_depth=settings.max_depth,
        min_samples_leaf=settings.min_leaf,
        max_features=REGRESSION_COLUMNS if task == "regression" else "sqrt",
        max_samples=settings.row_fraction,
        random_state=settings.seed,
        n_jobs=-1,
    )
    return judge(task, model.fit(features[~is_test], labels[~is_test]), features[is_test], labels[is_test])


def pooled_boosting(task, settings, pooled, is_test):
    features, labels = pooled.drop(columns=["id", "label"]), pooled["label"].to_numpy()
    if task != "regression":
        labels = np.unique(labels, return_inverse=True)[1]  # LightGBM takes only numbers in `eval_y`
    features = features.astype(dict.fromkeys(features.select_dtypes(exclude="number"), "category"))
    model = (lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier)(
        n_estimators=settings.trees,
        max_depth=settings.max_depth,
        num_leaves=2**settings.max_depth,
        min_child_samples=settings.min_leaf,
        learning_rate=settings.learning_rate,
        subsample=settings.row_fraction,
        subsample_freq=1,
        colsample_bytree=settings.tree_columns,
        random_state=settings.seed,
        verbose=-1,
    )
    training = np.flatnonzero(~is_test)
    splitter = GroupShuffleSplit(1, test_size=STOPPING_SHARE, random_state=settings.seed)
    fit, stop = (training[part] for part in next(splitter.split(training, groups=pooled["id"].iloc[training])))
    callbacks = [lightgbm.early_stopping(settings.early_stopping, verbose=False)]
    model.fit(features.iloc[fit], labels[fit], eval_X=features.iloc[stop], eval_y=labels[stop], callbacks=callbacks)
    return judge(task, model, features[is_test], labels[is_test])


def one_split(parties, split, seed):
    """Ours and the pooled library's result, for a forest and then for boosting."""
    split = split.thinned(seed)
    pooled, test_ids = split.pooled(), held_out_ids(split.lender, seed)
    is_test, results = split.lender["id"].isin(test_ids), []
    with parties.sharing(split.partners) as partners:
        for algorithm, peer in {"forest": pooled_forest, "boosting": pooled_boosting}.items():
            model = parties.train(split.lender[~is_test], partners, task=split.task, algorithm=algorithm, seed=seed)
            ours = parties.client.evaluate(model.model, split.lender[is_test]).metrics[model.model]
            theirs = peer(split.task, model.settings.trees, pooled, pooled["id"].isin(test_ids).to_numpy())
            results += [ours[MEASURED[split.task]], theirs]
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    print(
        "| data set | rows | splits | metric | forest | scikit-learn | difference | boosting | LightGBM | difference |"
    )
    print("|---|--:|--:|---|--:|--:|--:|--:|--:|--:|")
    with federation() as parties:
        for name, load in SETS.items():
            split = load(folder)
            splits = 3 if len(split.lender) > 10_000 else 10
            means = np.mean([one_split(parties, split, seed) for seed in range(splits)], axis=0)
            cells = [f"{ours:.4f} | {theirs:.4f} | {ours - theirs:+.4f}" for ours, theirs in means.reshape(2, 2)]
            print(
                f"| {name} | {len(split.lender):,} | {splits} | {METRICS[split.task]} | {' | '.join(cells)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
