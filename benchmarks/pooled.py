"""Libraries that have the data pooled, with a Hedgerow model's settings. Each gives its metric on the test rows."""

import lightgbm
import numpy as np
from sklearn import ensemble, metrics
from sklearn.model_selection import GroupShuffleSplit

from benchmarks.public_data import as_numbers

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


PEERS = {"forest": pooled_forest, "boosting": pooled_boosting}
