"""Settings that several peers share."""

from typing import Any

from benchmarks.speed.peers.messages import Request

BINS = 64
DISTINCT_ROWS = 0.632  # a bootstrap sample's share of rows, for libraries that draw without replacement


def xgboost_forest(request: Request, columns: int, trees: int) -> dict[str, Any]:
    """Under squared error, splits on 0 and 1 are Gini's, and a child's weight is its count of rows."""
    return {
        "objective": "reg:squarederror",
        "tree_method": "hist",
        "num_parallel_tree": trees,
        "learning_rate": 1,
        "reg_lambda": 1e-5,
        "max_depth": request.depth,
        "min_child_weight": request.min_leaf,
        "subsample": DISTINCT_ROWS,
        "colsample_bynode": (request.node_columns + 0.01) / columns,  # it rounds down
        "max_bin": BINS,
        "nthread": request.threads,
    }
