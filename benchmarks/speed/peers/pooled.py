# mypy: disable-error-code="import-not-found"
"""Libraries that have every column in one process. Each fitter returns a function that scores rows."""

import time
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.speed.peers import settings
from benchmarks.speed.peers.messages import ANSWER, LABEL, Answer, Request, read_request, timed, write

Array = Any
Scorer = Callable[[Array], Array]
_WARM_UP_ROWS = 1_000


def onedal(request: Request, x: Array, y: Array, text: list[int], trees: int) -> Scorer:
    return _estimator("sklearnex", request, x, y, trees, max_bins=settings.BINS)


def scikit_learn(request: Request, x: Array, y: Array, text: list[int], trees: int) -> Scorer:
    return _estimator("sklearn", request, x, y, trees)


def _estimator(package: str, request: Request, x: Array, y: Array, trees: int, **more: int) -> Scorer:
    forests = import_module(f"{package}.ensemble")
    forest = (forests.RandomForestClassifier if request.classes else forests.RandomForestRegressor)(
        n_estimators=trees,
        max_depth=request.depth,
        min_samples_leaf=request.min_leaf,
        max_features=request.node_columns,
        n_jobs=request.threads,
        random_state=0,
        **more,
    ).fit(x, y)
    if package == "sklearnex" and not hasattr(forest, "_onedal_estimator"):
        raise RuntimeError("oneDAL handed this fit to scikit-learn.")
    if request.single_rows:
        forest.n_jobs = 1  # starting threads costs more than one row's walk
    scorer: Scorer = forest.predict_proba if request.classes else forest.predict
    return scorer


def xgboost(request: Request, x: Array, y: Array, text: list[int], trees: int) -> Scorer:
    import xgboost as xgb

    parameters = settings.xgboost_forest(request, x.shape[1], trees)
    if request.classes > 2:  # one tree for all classes, in place of one for each
        y, parameters["multi_strategy"] = np.eye(request.classes, dtype=np.float32)[y], "multi_output_tree"
    kinds = ["c" if column in text else "q" for column in range(x.shape[1])]
    table = xgb.QuantileDMatrix(
        x, y, max_bin=settings.BINS, nthread=request.threads, feature_types=kinds, enable_categorical=True
    )
    scorer: Scorer = xgb.train(parameters, table, 1).inplace_predict
    return scorer


def lightgbm(request: Request, x: Array, y: Array, text: list[int], trees: int) -> Scorer:
    import lightgbm as lgb

    forest = {
        "boosting": "rf",
        "objective": "multiclass" if request.classes > 2 else "regression",
        "num_class": request.classes if request.classes > 2 else 1,
        "bagging_fraction": settings.DISTINCT_ROWS,
        "feature_fraction_bynode": request.node_columns / x.shape[1],
    }
    parameters = {
        **({"objective": "binary", **request.boosting} if request.boosting else forest),
        "max_depth": request.depth,
        "num_leaves": min(1 << request.depth, len(x) // request.min_leaf),
        "histogram_pool_size": 1_024,  # MB; a histogram for every leaf of a deep tree takes gigabytes
        "min_data_in_leaf": request.min_leaf,
        "bagging_freq": 1,
        "max_bin": settings.BINS,
        "num_threads": request.threads,
        "verbosity": -1,
    }
    table = lgb.Dataset(x, y, categorical_feature=text, params=parameters)
    booster = lgb.train(parameters, table, trees, keep_training_booster=True)  # or it is written out and read back
    return lambda rows: booster.predict(rows, num_threads=request.threads)


def ydf(request: Request, x: Array, y: Array, text: list[int], trees: int) -> Scorer:
    import ydf

    def columns(rows: Array) -> dict[str, Array]:
        return {
            f"x{number}": np.nan_to_num(values, nan=-1).astype(np.int32) + 1 if number in text else values
            for number, values in enumerate(rows.T)
        }

    model = ydf.RandomForestLearner(
        label=LABEL,
        task=ydf.Task.CLASSIFICATION if request.classes else ydf.Task.REGRESSION,
        features=[(f"x{number}", ydf.Semantic.CATEGORICAL) for number in text],
        include_all_columns=True,
        num_trees=trees,
        max_depth=request.depth + 1,  # it counts the root as a level
        min_examples=request.min_leaf,
        num_candidate_attributes=request.node_columns,
        discretize_numerical_columns=True,
        num_discretized_numerical_bins=settings.BINS,
        winner_take_all=False,
        compute_oob_performances=False,
        num_threads=request.threads,
    ).train({**columns(x), LABEL: y}, verbose=0)
    order = np.argsort([int(name) for name in model.label_classes()]) if request.classes > 2 else ...
    return lambda rows: model.predict(columns(rows), num_threads=request.threads).T[order].T


# Each library's fitter, the module to import, and the distribution that has its version.
_LIBRARIES = {
    "oneDAL": (onedal, "sklearnex.ensemble", "scikit-learn-intelex"),
    "XGBoost": (xgboost, "xgboost", "xgboost-cpu"),
    "LightGBM": (lightgbm, "lightgbm", "lightgbm"),
    "YDF": (ydf, "ydf", "ydf"),
    "scikit-learn": (scikit_learn, "sklearn.ensemble", "scikit-learn"),
}


def _categories(table: pa.Table) -> dict[str, pa.Array]:
    """Each text column's values in order of their mean label, which is what serves a library that has no sets."""
    text = [column.name for column in table.schema if column.type == pa.string()]
    means = {name: table.group_by(name).aggregate([(LABEL, "mean")]).drop_null() for name in text}
    return {name: mean.sort_by(f"{LABEL}_mean")[name].combine_chunks() for name, mean in means.items()}


def _matrix(table: pa.Table, categories: dict[str, pa.Array], library: str) -> Array:
    features = table.drop_columns(LABEL)
    for name, values in categories.items():
        codes = pc.index_in(features[name], values).cast(pa.float32())
        features = features.set_column(features.column_names.index(name), name, codes)
    batches = features.cast(pa.schema([(name, pa.float32()) for name in features.column_names])).to_batches()
    x = np.concatenate([batch.to_tensor(null_to_nan=True) for batch in batches])
    if library == "oneDAL" and any(column.null_count for column in features.columns):
        x[np.isnan(x)] = np.nanmin(x) - 1  # it takes no missing values
    return x


def main() -> None:
    request = read_request()
    fit, module, distribution = _LIBRARIES[request.library]
    import_module(module)
    table = pq.read_table(request.train)
    categories = _categories(table)
    x, y = _matrix(table, categories, request.library), table[LABEL].to_numpy()
    text = [table.column_names.index(name) for name in categories]
    del table
    answer = Answer(ready=time.time(), version=version(distribution))
    walked = _matrix(pq.read_table(request.walk), categories, request.library) if request.walk else None
    fit(request, x[:_WARM_UP_ROWS], y[:_WARM_UP_ROWS], text, request.threads)(x[:_WARM_UP_ROWS])
    for trees in request.trees:
        score = timed(answer.fits, fit, request, x, y, text, trees)
        if walked is not None:
            score(walked[:_WARM_UP_ROWS])
            timed(answer.walks, score, walked)
    test = _matrix(pq.read_table(request.test), categories, request.library)
    scores = score(test)
    answer.scores = (scores[:, 1] if scores.shape[1:] == (2,) else scores).tolist()
    for row in test[: request.single_rows]:
        timed(answer.single_rows, score, row[None])
    write(answer, ANSWER)


if __name__ == "__main__":
    main()
