"""The tables to time on, written once as each party and each peer reads them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from numpy.typing import NDArray
from sklearn import datasets, metrics

from benchmarks.speed.peers.messages import ID, LABEL
from benchmarks.speed.report import TIMES, Accuracy
from hedgerow_common.tables.writer import write_table

_MISSING = 0.1
_WARM_UP_ROWS = 1_000


@dataclass(frozen=True)
class Shape:
    """`rows` are for training, and `test_rows` come on top. `classes` is 0 for regression."""

    rows: int
    columns: int
    depth: int
    classes: int = 2
    text_columns: int = 0
    test_rows: int = 40_000
    suffix: str = "parquet"
    file: Path | None = None  # of real data, with the id first and the label last
    own_columns: int | None = None  # if not half

    def __str__(self) -> str:
        return f"{self.rows:,} {TIMES} {self.columns}, depth {self.depth}"

    @property
    def node_columns(self) -> int:
        """As Hedgerow draws by default."""
        return round(self.columns**0.5) if self.classes else self.columns // 2


MEDIUM = Shape(200_000, 40, 12)
LARGE = Shape(1_000_000, 40, 16)


class Table:
    """The active party has the first columns. The passive one holds training and test rows, in an order of its own."""

    def __init__(self, shape: Shape, folder: Path) -> None:
        folder.mkdir()
        self.shape, self.folder = shape, folder
        pooled = _read(shape.file) if shape.file else _generate(shape)
        names = pooled.column_names[:-1]
        own_columns = shape.own_columns or len(names) // 2
        self.parties = [names[:own_columns], names[own_columns:]]
        named = pooled.append_column(ID, ids(np.arange(len(pooled))))
        own, theirs = named.select([ID, *self.parties[0], LABEL]), named.select([ID, *self.parties[1]])
        self.pooled_train = self.write("pooled_train.parquet", pooled[: shape.rows])
        self.pooled_test = self.write("pooled_test.parquet", pooled[shape.rows :])
        self.train = self.write(f"train.{shape.suffix}", own[: shape.rows])
        self.test = self.write("test.parquet", own[shape.rows :])
        self.warm_up = self.write("warm_up.parquet", own[:_WARM_UP_ROWS])
        self.passive = self.write(f"passive.{shape.suffix}", theirs.take(shuffled(len(theirs))))

    def write(self, name: str, table: pa.Table) -> Path:
        write_table(table, self.folder / name)
        return self.folder / name

    def accuracy(self, scores: Any) -> Accuracy:
        """Of scores for the test rows: a number for each, or with over two classes one for each class."""
        actual, scores = pq.read_table(self.test, columns=[LABEL])[LABEL].to_numpy(), np.asarray(scores)
        if self.shape.classes == 2:
            return Accuracy("AUC", metrics.roc_auc_score(actual, scores))
        if self.shape.classes:
            return Accuracy("accuracy", metrics.accuracy_score(actual, scores.argmax(axis=1)))
        return Accuracy("R²", metrics.r2_score(actual, scores))


def ids(people: NDArray[np.integer]) -> pa.Array:
    """Eleven digits, like phone numbers, in no order. The multiplier shares no factor with the modulus."""
    return pa.array(10**10 + people.astype(np.int64) * 2_654_435_761 % 10**10).cast(pa.string())


def shuffled(count: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).permutation(count)


def _read(file: Path) -> pa.Table:
    table = pyarrow.csv.read_csv(file).remove_column(0)
    return table.rename_columns([*table.column_names[:-1], LABEL]).take(shuffled(len(table)))


def _generate(shape: Shape) -> pa.Table:
    size = {"n_samples": shape.rows + shape.test_rows, "n_features": shape.columns, "n_informative": shape.columns // 2}
    if shape.classes:
        x, y = datasets.make_classification(**size, n_classes=shape.classes, random_state=0)
    else:
        x, y = datasets.make_regression(**size, noise=10, random_state=0)
    random, columns = np.random.default_rng(0), {}
    text = random.permutation(shape.columns)[: shape.text_columns]
    for number, values in enumerate(x.astype(np.float32).T):
        if number in text:
            values = _categories(values, random)
        missing = random.random(len(values)) < _MISSING if shape.text_columns else None
        columns[f"x{number:03}"] = pa.array(np.ascontiguousarray(values), mask=missing)
    return pa.table({**columns, LABEL: y})


def _categories(values: NDArray[np.float32], random: np.random.Generator) -> NDArray[np.str_]:
    """From 4 to 30 ranges of the values, under names that hide their order."""
    count = int(random.integers(4, 31))
    names = np.array([f"kind {number}" for number in random.permutation(count)])
    return names[np.searchsorted(np.quantile(values, np.arange(1, count) / count), values)]
