"""A whole table: its ids are aligned once, and then its rows are scored a block at a time."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hedgerow_active.exchanges import coverage, people
from hedgerow_active.exchanges.alignment import Asking, Days
from hedgerow_active.exchanges.joint import Consultation
from hedgerow_active.models import profile
from hedgerow_active.peers.links import BulkLinks
from hedgerow_active.peers.questions import BRANCHES
from hedgerow_active.peers.retries import Persistence, Progress
from hedgerow_active.serving import new_values, scoring
from hedgerow_active.serving.new_values import NewValues
from hedgerow_active.serving.scoring import Block, Scorer, Scores
from hedgerow_active.store import uploads
from hedgerow_active.store.active_store import State
from hedgerow_active.training.sample import days_of
from hedgerow_common.errors import InputError
from hedgerow_common.runtime.cluster import runner_for
from hedgerow_common.runtime.runner import threads
from hedgerow_common.storage.arrays import blocks, scratch
from hedgerow_common.tables.buckets.novelty import Novelty
from hedgerow_common.tables.reader import read_table
from hedgerow_common.tables.values.columns import Kind
from hedgerow_common.v1 import model_service_pb2 as pb

_CELLS_A_BLOCK = 4_000_000
_MOST_ROWS_A_BLOCK = 65_536
_ENOUGH_ROWS = 20  # to call a column empty
_STATUS_NAMES = pa.array([name.removeprefix("STATUS_").lower() for name in pb.Status.keys()])  # noqa: SIM118


@dataclass(frozen=True)
class _Rows:
    id_column: str
    ids: pa.ChunkedArray
    buckets: NDArray[np.uint8]  # of our own columns
    new_values: NewValues
    days: Days | None

    @property
    def rows(self) -> int:
        return len(self.ids)


class Batch:
    def __init__(self, state: State, scorer: Scorer, table: _Rows, joint: Consultation, progress: Progress) -> None:
        self._state, self._scorer, self._table, self._joint = state, scorer, table, joint
        self._progress = progress
        width = len(scorer.model.sizes) + (scorer.model.trees.trees if scorer.per_node else 0)
        self._block_rows = min(max(_CELLS_A_BLOCK // width, 256), _MOST_ROWS_A_BLOCK)
        self._matched = 0 if joint.outages else int((~joint.refused(slice(None))).sum())
        self._new_values = table.new_values | new_values.of_partners(scorer, joint)

    def summary(self) -> pb.ScoreSummary:
        joint, rows = self._joint, self._table.rows
        warnings = list(map(str, joint.outages.values())) or coverage.low_match(
            joint, self._matched, rows, self._table.days is not None
        )
        if blank := int(joint.holdings[0].blank(slice(None)).sum()):
            warnings.append(f"{blank:,} rows have a blank id.")
        if empty := self._empty_columns():
            warnings.append(f"No row has a value for {', '.join(empty)}, which most had in training.")
        new = new_values.count(self._scorer, self._new_values)
        if new:
            listed = ", ".join(f"{count:,} in {column}" for column, count in new.items())
            warnings.append(f"Some rows have values that training never saw: {listed}. `new_values` marks them.")
        return pb.ScoreSummary(
            model=self._scorer.name,
            rows=rows,
            matched=self._matched,
            snapshots=joint.snapshots,
            warnings=warnings,
            new_values=new,
            silent=joint.silent,
        )

    def _empty_columns(self) -> list[str]:
        model = self._scorer.model
        return [
            cuts.name
            for cuts, trained, buckets in zip(model.cuts, model.profile.counts, self._table.buckets, strict=False)
            if trained[0] < trained.sum() / 2 and len(buckets) >= _ENOUGH_ROWS and not buckets.any()
        ]

    def results(self) -> Iterator[pa.RecordBatch]:
        for start, scores in self._scores(self._blocks()):
            rows = slice(start, start + len(scores.status))
            ids = self._table.ids[rows].combine_chunks()
            yield _result(self._scorer, self._table.id_column, ids, scores, _named(self._new_values, rows))

    def drift(self) -> pb.MeasureDriftResponse:
        model, rows = self._scorer.model, self._table.rows
        reference, trained = model.profile, model.description
        counts, score_counts = np.zeros_like(reference.counts), np.zeros_like(reference.score_counts)

        def counted() -> Iterator[Block]:
            for block in self._blocks():
                counts[:] += profile.bucket_counts(block.matched.view(np.uint8))
                yield block

        for _, scores in self._scores(counted()):
            scored = scores.values[scores.status == pb.STATUS_OK].max(axis=1)
            score_counts += profile.score_counts(reference.score_edges, scored)
        matches = [
            np.array([matched, total - matched])
            for matched, total in [(trained.matched, trained.rows), (self._matched, rows)]
        ]
        drift = pb.MeasureDriftResponse(
            model=self._scorer.name,
            rows=rows,
            match_rate=self._matched / rows,
            training_match_rate=trained.matched / trained.rows,
            match_psi=profile.divergence(*matches),
        )
        if self._matched:
            drift.score_psi = profile.divergence(reference.score_counts, score_counts)
            for column, then, now in zip(trained.columns, reference.counts, counts, strict=True):
                drift.columns.add(
                    column=column.name, psi=profile.divergence(then, now, profile.groups(then, column.ordered))
                )
            drift.columns.sort(key=lambda column: -column.psi)
        return drift

    def _blocks(self) -> Iterator[Block]:
        for rows in blocks(self._table.rows, self._block_rows):
            yield scoring.gather(self._scorer, self._joint, self._table.buckets[:, rows], rows.start, online=False)

    def _scores(self, gathered: Iterator[Block]) -> Iterator[tuple[int, Scores]]:
        with runner_for(self._state.home.settings) as run:
            for number, scores in enumerate(run(scoring.score, self._scorer, gathered)):
                self._progress("score", number * self._block_rows / self._table.rows)
                yield number * self._block_rows, scores


@contextmanager
def aligned(
    state: State, scorer: Scorer, settings: pb.ScoreSettings, upload: Path, progress: Progress, request_id: str
) -> Iterator[Batch]:
    table = _read(scorer, settings, upload, state.home.settings.threads)
    asking = Asking(BRANCHES, scorer.per_node, Persistence(progress), request_id, days=table.days)
    people_by = cache(partial(people.in_table, table.ids))
    with closing(BulkLinks(state)) as links, scorer.consulting(links, people_by, asking) as joint:
        if not scorer.per_node:
            links.close()  # or the partners would see how long the trees take
        yield Batch(state, scorer, table, joint, progress)


def _read(scorer: Scorer, settings: pb.ScoreSettings, upload: Path, thread_count: int) -> _Rows:
    cuts, dated = scorer.model.cuts, settings.date_column
    kinds = {column.name: column.kind for column in cuts}
    if dated and (scorer.per_node or kinds.setdefault(dated, Kind.DATE) != Kind.DATE):
        raise InputError("--date needs a column of dates, and --exchange root.")
    id_column = settings.id_column or scorer.model.description.settings.id_column
    table = read_table(
        uploads.open_table(upload), id_column=id_column, kinds=kinds, others=(), written=scorer.model.written
    )
    buckets = scratch((len(cuts), table.rows), np.uint8)
    columns = [Novelty(column) for column in cuts]

    def fill(_: None, number: int) -> NDArray[np.bool_] | None:
        """Also gives the rows with new values, if there are any."""
        name = cuts[number].name
        new = None
        for rows in blocks(table.rows):
            buckets[number, rows], is_new = columns[number].place_all(
                table.features[name][rows], name in table.booleans
            )
            if is_new.any():
                new = scratch((table.rows,), np.bool_) if new is None else new
                new[rows] = is_new
        return new

    filled = threads()(fill, None, range(len(cuts)))
    new = {column.name: rows for column, rows in zip(cuts, filled, strict=True) if rows is not None}
    new_values.refuse_mismatches(scorer, columns)
    # The ids come from a mapping of their own, so that the pages of the other columns leave memory here.
    ids = read_table(uploads.open_table(upload), id_column=id_column, others=()).ids
    return _Rows(table.id_column, ids, buckets, new, days_of(table.features[dated]) if dated else None)


def _named(new: NewValues, rows: slice) -> pa.Array:
    """For each row, its columns with new values, parted by semicolons."""
    names = pa.nulls(rows.stop - rows.start, pa.string())
    for column, is_new in new.items():
        longer = pc.binary_join_element_wise(names, column, "; ").fill_null(column)
        names = pc.if_else(is_new[rows], longer, names)
    return names.fill_null("")


def _result(scorer: Scorer, id_column: str, ids: pa.Array, scores: Scores, new: pa.Array) -> pa.RecordBatch:
    def numbers(values: np.ndarray) -> pa.Array:
        return pa.array(values, mask=np.isnan(values))

    description, unscored = scorer.model.description, np.isnan(scores.values[:, 0])
    classes, best = list(description.classes), scores.values.max(axis=1)
    columns = {
        "prediction": pa.array(classes).take(pa.array(scores.chosen_class(), mask=unscored))
        if classes
        else numbers(best),
        "score": numbers(best) if classes else pa.nulls(len(ids), pa.float64()),
    }
    if len(classes) > 2:
        columns |= {f"score_{name}": numbers(values) for name, values in zip(classes, scores.values.T, strict=True)}
    columns |= {"status": _STATUS_NAMES.take(scores.status), "model": pa.repeat(scorer.name, len(ids))}
    names = pa.array([column.name for column in description.columns])
    for number, (column, amount) in enumerate(zip(scores.reason_columns.T, scores.reason_amounts.T, strict=True), 1):
        columns |= {
            f"reason_{number}": names.take(pa.array(column, mask=column < 0)),
            f"contribution_{number}": numbers(amount),
        }
    if scorer.reasons:
        columns["base"] = numbers(scores.base)
    columns["new_values"] = new
    return pa.record_batch({f"{id_column}_id" if id_column in columns else id_column: ids, **columns})
