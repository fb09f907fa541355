# mypy: disable-error-code="no-untyped-call"
"""What cases share: sizes, tables and our parties."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.speed.federation import MIN_LEAF, Federation
from benchmarks.speed.peers.messages import Request
from benchmarks.speed.tables import Shape, Table
from tests.support.parties import World

_QUICK_ROWS = 3_000


class Bench(ExitStack):
    """Tables and homes last for the whole run, so that tags are computed once. One federation serves at a time."""

    def __init__(self, quick: bool, data: Path | None) -> None:
        super().__init__()
        self.quick, self.data = quick, data
        self.trees, self.repeats = (10, 1) if quick else (100, 3)
        self._folder = Path(self.enter_context(TemporaryDirectory(prefix="hedgerow-speed-")))
        self._tables: dict[Shape, Table] = {}
        self._federations: dict[Table, Federation] = {}
        self._serving: Federation | None = None

    def table(self, shape: Shape) -> Table:
        if self.quick and not shape.file:
            shape = replace(shape, rows=_QUICK_ROWS, test_rows=_QUICK_ROWS)
        if shape not in self._tables:
            self._tables[shape] = Table(shape, self._folder / str(len(self._tables)))
        return self._tables[shape]

    def federation(self, shape: Shape) -> Federation:
        table = self.table(shape)
        if self._serving and self._serving.table is table:
            return self._serving
        self._serving = None
        for federation in self._federations.values():
            federation.stop()
        if table not in self._federations:
            self._federations[table] = Federation(table, self.enter_context(World(table.folder / "parties")))
        self._federations[table].start()
        self._serving = self._federations[table]
        return self._serving


def request_for(table: Table, trees: list[int], **changes: Any) -> Request:
    """The same work for a peer as `Federation.options` asks of us."""
    request = Request(
        train=str(table.pooled_train),
        test=str(table.pooled_test),
        parties=table.parties,
        classes=table.shape.classes,
        trees=trees,
        depth=table.shape.depth,
        min_leaf=MIN_LEAF,
        node_columns=table.shape.node_columns,
    )
    return replace(request, **changes)
