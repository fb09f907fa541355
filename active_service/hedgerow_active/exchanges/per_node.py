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
from hedgerow_active.exchanges.joint import JointTable, Rows, held_buckets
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
            aligned = consultation.align(lambda contact, holding: holding)
            yield _AskingTable(aligned, consultation.contacts)
            consultation.finish()


class _AskingTable(JointTable):
    """In a question from the trees, a row is a position in `rows`, and a column one among all parties' columns."""

    def __init__(self, aligned: JointTable, contacts: Mapping[str, Contact]) -> None:
        super().__init__(aligned.holdings, aligned.layout.own, aligned.outages)
        self._contacts = contacts

    def source(self, own: NDArray[np.uint8], rows: Rows) -> Source:
        ours = self._ours(own, rows)
        return Questions(len(rows), partial(self._split_sets, ours, rows), partial(self._branches, ours, rows))

    def buckets(self, own: NDArray[np.uint8], rows: Rows) -> NDArray[np.uint8]:
        """A job needs them once its trees are grown, for its other models and its figures."""
        self.holdings = in_parallel(self._with_buckets, self.holdings)
        return super().buckets(own, rows)

    def _with_buckets(self, holding: Holding) -> Holding:
        if holding.buckets.size:
            return holding
        with self._stream_to(holding) as stream:
            return replace(holding, buckets=stream.all_buckets())

    @contextmanager
    def _stream_to(self, holding: Holding) -> Iterator[QuestionStream]:
        """Only rows that it holds are asked about, so it has one. A failure leaves it silent from then on."""
        (stream,) = self._contacts[holding.partner.name].streams
        try:
            yield stream
        except HedgerowError as error:
            self.outages[holding.partner.name] = error
            raise

    def _ours(self, own: NDArray[np.uint8], rows: Rows) -> NDArray[np.uint8]:
        """The columns that we answer for ourselves: our own, and then the held columns."""
        held = [held_buckets(holding.place_of_row[rows]) for holding in self.holdings if holding.partner.partial]
        return np.vstack([own, *held])

    def _owners(self, columns: NDArray[np.int32]) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
        """The party that answers for each column, and the column's number among that party's."""
        party = np.full(self.layout.count, _OURSELVES, np.uint8)
        number = np.zeros(self.layout.count, np.int32)
        for partner, theirs in enumerate(self.layout.partners, 1):
            party[theirs.granted] = partner
        for owner in range(1 + len(self.holdings)):
            number[party == owner] = np.arange(np.count_nonzero(party == owner))
        return party[columns], number[columns]

    def _split_sets(self, ours: NDArray[np.uint8], rows: Rows, asked: NodeInfo) -> NDArray[np.uint8]:
        party_of_column, numbers = self._owners(asked.columns)
        asked = asked._replace(columns=numbers)
        node_of_column = np.repeat(np.arange(len(asked.row_counts)), asked.column_counts)
        party_of_answer = np.repeat(party_of_column, asked.row_counts[node_of_column])
        answer = np.empty(len(party_of_answer), np.uint8)

        def ask(party: int) -> None:
            part = _only_columns(asked, party_of_column == party)
            if not len(part.columns):
                return
            if party == _OURSELVES:
                answer[party_of_answer == party] = nodes.split_sets(ours, *part)
            else:
                answer[party_of_answer == party] = self._their_split_sets(self.holdings[party - 1], rows, part)

        in_parallel(ask, range(1 + len(self.holdings)))
        return answer

    def _their_split_sets(self, holding: Holding, rows: Rows, asked: NodeInfo) -> NDArray[np.uint8]:
        """The partner hears only of the rows that it holds. The others are missing in all its columns."""
        place_of_row = holding.place_of_row[rows]
        is_held = (place_of_row >= 0).view(np.uint8)
        is_answered = nodes.split_sets(is_held[None], *asked._replace(columns=np.zeros_like(asked.columns))).view(bool)
        answer = np.zeros(len(is_answered), np.uint8)
        if is_answered.any():
            of_held = _only_rows(asked, place_of_row[asked.rows] >= 0)
            with self._stream_to(holding) as stream:
                answer[is_answered] = stream.split_sets(of_held._replace(rows=place_of_row[of_held.rows]))
        return answer

    def _branches(self, ours: NDArray[np.uint8], rows: Rows, asked: Branches) -> NDArray[np.bool_]:
        party_of_split, numbers = self._owners(asked.columns)
        party_of_question = party_of_split[asked.split_of]
        # As if every value were missing, which stands for the rows that a partner does not hold.
        goes_left = nodes.goes_left(np.zeros(len(asked.rows), np.uint8), asked.left, asked.split_of)

        def ask(party: int) -> None:
            is_theirs = party_of_question == party
            if party == _OURSELVES:
                splits = asked.split_of[is_theirs]
                goes_left[is_theirs] = nodes.goes_left(ours[numbers[splits], asked.rows[is_theirs]], asked.left, splits)
                return
            holding = self.holdings[party - 1]
            places = holding.place_of_row[rows][asked.rows]
            is_theirs &= places >= 0
            if is_theirs.any():
                in_their_terms = Branches(numbers, asked.left, asked.split_of[is_theirs], places[is_theirs])
                with self._stream_to(holding) as stream:
                    goes_left[is_theirs] = stream.branches(in_their_terms)

        in_parallel(ask, range(1 + len(self.holdings)))
        return goes_left


def _only_columns(asked: NodeInfo, is_wanted: NDArray[np.bool_]) -> NodeInfo:
    counts = _counts_by_node(asked.column_counts, is_wanted)
    return _without_empty_nodes(asked._replace(column_counts=counts, columns=asked.columns[is_wanted]))


def _only_rows(asked: NodeInfo, is_wanted: NDArray[np.bool_]) -> NodeInfo:
    counts = _counts_by_node(asked.row_counts, is_wanted)
    return _without_empty_nodes(asked._replace(row_counts=counts, rows=asked.rows[is_wanted]))


def _counts_by_node(counts: NDArray[np.int32], is_wanted: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Each node has so many of the items, one node after another. Gives how many of its items are wanted."""
    wanted_before = np.append(0, is_wanted.cumsum())
    return np.asarray(np.diff(wanted_before[np.append(0, counts.cumsum())]), np.int32)


def _without_empty_nodes(asked: NodeInfo) -> NodeInfo:
    is_kept = (asked.column_counts > 0) & (asked.row_counts > 0)
    return NodeInfo(
        asked.row_counts[is_kept],
        asked.rows[np.repeat(is_kept, asked.row_counts)],
        asked.column_counts[is_kept],
        asked.columns[np.repeat(is_kept, asked.column_counts)],
    )
