"""The textbook exchange: a question to each partner for each level of the trees.

Partners see which rows share a node, and can infer labels from that.
"""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.consultation import Consultation, Contact
from hedgerow_active.exchanges.holding import Holding
from hedgerow_active.exchanges.interface import Exchange, Inquiry
from hedgerow_active.exchanges.joint import JointTable, Rows
from hedgerow_active.peers.partners import Calls, in_parallel
from hedgerow_active.peers.questions import QuestionStream
from hedgerow_active.values.sources import Questions, Source
from hedgerow_common.errors import HedgerowError
from hedgerow_common.tables.buckets import nodes
from hedgerow_common.tables.buckets.nodes import Branches, NodeInfo

_OURSELVES = 0  # of the parties. The partners follow, from 1


class PerNodeExchange(Exchange):
    reveals_labels = True
    gives_buckets = False
    joins_by_date = False  # so each partner has one stream

    @contextmanager
    def consult(self, inquiry: Inquiry, calls: Calls) -> Iterator[JointTable]:
        with closing(Consultation(inquiry, calls)) as consultation:
            aligned = consultation.align(lambda streams: None)
            yield _AskingTable(aligned, consultation.contacts)
            consultation.finish()


class _AskingTable(JointTable):
    """In a question from the trees, a row is a position in `rows`, and a column one among all parties' columns."""

    def __init__(self, aligned: JointTable, contacts: Mapping[str, Contact]) -> None:
        super().__init__(aligned.holdings, aligned.own_columns, aligned.outages)
        self._contacts = contacts

    def source(self, own: NDArray[np.uint8], rows: Rows) -> Source:
        return Questions(len(rows), partial(self._split_sets, own, rows), partial(self._branches, own, rows))

    def buckets(self, own: NDArray[np.uint8], rows: Rows) -> NDArray[np.uint8]:
        """A job needs them once its trees are grown, for the holdout's scores and the columns' profile."""
        self.holdings = in_parallel(self._with_buckets, self.holdings)
        return super().buckets(own, rows)

    def _with_buckets(self, holding: Holding) -> Holding:
        if holding.buckets.size:
            return holding
        with self._stream_to(holding) as stream:
            return replace(holding, buckets=stream.all_buckets())

    @contextmanager
    def _stream_to(self, holding: Holding) -> Iterator[QuestionStream]:
        """Only matched rows are asked about, so the partner has one. A failure leaves it silent from then on."""
        (stream,) = self._contacts[holding.partner.name].streams
        try:
            yield stream
        except HedgerowError as error:
            self.outages[holding.partner.name] = error
            raise

    def _party_of(self, columns: NDArray[np.int32]) -> NDArray[np.uint8]:
        return np.searchsorted(self.starts, columns, side="right").astype(np.uint8)

    def _split_sets(self, own: NDArray[np.uint8], rows: Rows, asked: NodeInfo) -> NDArray[np.uint8]:
        party_of_column = self._party_of(asked.columns)
        node_of_column = np.repeat(np.arange(len(asked.row_counts)), asked.column_counts)
        party_of_answer = np.repeat(party_of_column, asked.row_counts[node_of_column])
        answer = np.empty(len(party_of_answer), np.uint8)

        def ask(party: int) -> None:
            part = _only_columns(asked, party_of_column == party, node_of_column)
            if not len(part.columns):
                return
            if party == _OURSELVES:
                answer[party_of_answer == party] = nodes.split_sets(own, *part)
                return
            holding = self.holdings[party - 1]
            places = holding.place_of_row[rows][part.rows]
            in_their_terms = part._replace(rows=places, columns=part.columns - self.starts[party - 1])
            with self._stream_to(holding) as stream:
                answer[party_of_answer == party] = stream.split_sets(in_their_terms)

        in_parallel(ask, range(1 + len(self.holdings)))
        return answer

    def _branches(self, own: NDArray[np.uint8], rows: Rows, asked: Branches) -> NDArray[np.bool_]:
        party_of_question = self._party_of(asked.columns)[asked.split_of]
        goes_left = np.empty(len(party_of_question), np.bool_)

        def ask(party: int) -> None:
            is_theirs = party_of_question == party
            splits = asked.split_of[is_theirs]
            asked_rows = asked.rows[is_theirs]
            if not len(splits):
                return
            if party == _OURSELVES:
                goes_left[is_theirs] = nodes.goes_left(own[asked.columns[splits], asked_rows], asked.left, splits)
                return
            holding = self.holdings[party - 1]
            places = holding.place_of_row[rows][asked_rows]
            in_their_terms = Branches(asked.columns - self.starts[party - 1], asked.left, splits, places)
            with self._stream_to(holding) as stream:
                goes_left[is_theirs] = stream.branches(in_their_terms)

        in_parallel(ask, range(1 + len(self.holdings)))
        return goes_left


def _only_columns(asked: NodeInfo, is_wanted: NDArray[np.bool_], node_of_column: NDArray[np.int64]) -> NodeInfo:
    """The question about some of its columns, without the nodes that are then left with no column or have no row."""
    column_counts = np.bincount(node_of_column[is_wanted], minlength=len(asked.row_counts)).astype(np.int32)
    is_kept = (column_counts > 0) & (asked.row_counts > 0)
    return NodeInfo(
        asked.row_counts[is_kept],
        asked.rows[np.repeat(is_kept, asked.row_counts)],
        column_counts[is_kept],
        asked.columns[is_wanted & is_kept[node_of_column]],
    )
