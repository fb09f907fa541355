"""All parties' columns side by side, as `values/layout.py` orders them."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.holding import Holding, State
from hedgerow_active.exchanges.people import People
from hedgerow_active.values.description import Partner
from hedgerow_active.values.layout import HELD_BUCKET, NOT_HELD_BUCKET, Layout
from hedgerow_active.values.sources import AllBuckets, Source
from hedgerow_common.errors import HedgerowError
from hedgerow_common.tables.buckets import nodes
from hedgerow_common.tables.values.id_rules import IdRule

Rows = NDArray[np.integer]


class JointTable:
    """It holds only the partners' part. Callers bring `own`, our buckets of the same rows, as (columns, rows)."""

    def __init__(self, holdings: Sequence[Holding], own_columns: int, outages: dict[str, HedgerowError]) -> None:
        self.holdings = holdings
        self.outages = outages  # of the partners that gave no usable answer, by name
        self.layout = Layout(own_columns, [holding.partner for holding in holdings])

    def with_partners(self, partners: Sequence[Partner]) -> Self:
        """The same answers, laid out for a model that describes its partners so."""
        table = copy(self)
        table.holdings = [replace(held, partner=partner) for held, partner in zip(self.holdings, partners, strict=True)]
        table.layout = Layout(self.layout.own, partners)
        return table

    def with_shuffled(self, partner: int, random: np.random.Generator) -> Self:
        """A control, in which one partner holds the same people and its columns say nothing about them."""
        table = copy(self)
        holdings = list(self.holdings)
        holdings[partner] = holdings[partner].shuffled(random)
        table.holdings = holdings
        return table

    @property
    def snapshots(self) -> dict[str, str]:
        """For each partner that answered, the latest snapshot that it answered from."""
        return {
            holding.partner.name: holding.snapshots[-1].id
            for holding in self.holdings
            if holding.snapshots and holding.partner.name not in self.outages
        }

    @property
    def silent(self) -> dict[str, str]:
        """For each partner that did not, the reason."""
        return {name: error.reason for name, error in self.outages.items()}

    @property
    def customers(self) -> People:
        """Our people under the laxest of the partners' id rules."""
        rule = laxest_rule([holding.partner for holding in self.holdings])
        return next(holding.people for holding in self.holdings if holding.partner.id_rule == rule)

    def states(self, rows: slice = slice(None)) -> NDArray[np.int8]:
        """Each partner's State for each row, as (partners, rows)."""
        states = np.array([np.minimum(holding.place_of_row[rows], 0) for holding in self.holdings], np.int8)
        for number, holding in enumerate(self.holdings):
            if holding.partner.name in self.outages:  # it may have fallen silent since it was aligned
                states[number, ~holding.is_blank(rows)] = State.SILENT
        return states

    def is_matched(self) -> NDArray[np.bool_]:
        """Whether every partner holds a row."""
        return np.asarray((self.states() == State.HELD).all(axis=0))

    def patterns(self, rows: Rows) -> NDArray[np.int32]:
        """Each row's pattern of coverage, in which bit p is set if partner p holds it."""
        patterns = np.zeros(len(rows), np.int32)
        for number, holding in enumerate(self.holdings):
            patterns[holding.place_of_row[rows] >= 0] |= 1 << number
        return patterns

    def source(self, own: NDArray[np.uint8], rows: Rows) -> Source:
        """How trees reach some rows."""
        return AllBuckets(self.buckets(own, rows))

    def buckets(self, own: NDArray[np.uint8], rows: Rows) -> NDArray[np.uint8]:
        """Of some rows, as (all columns, rows)."""
        joined = np.zeros((self.layout.count, len(rows)), np.uint8)
        joined[: self.layout.own] = own
        for holding, columns in zip(self.holdings, self.layout.partners, strict=True):
            places = holding.place_of_row[rows]
            if holding.buckets.size:
                theirs = nodes.root(holding.buckets, np.maximum(places, 0), np.arange(len(columns.granted)))
                np.multiply(theirs, places >= 0, out=joined[columns.granted.start : columns.granted.stop])
            if columns.held is not None:
                joined[columns.held] = held_buckets(places)
        return joined

    def rows_in_bucket(self, column: int, bucket: int) -> NDArray[np.bool_] | None:
        """Whether each row is in this bucket of a partner's column, or None if no row is known to be."""
        for holding, columns in zip(self.holdings, self.layout.partners, strict=True):
            if column in columns.granted:
                of_place = holding.buckets[column - columns.granted.start] == bucket
                if of_place.any():
                    return np.asarray(of_place[np.maximum(holding.place_of_row, 0)] & (holding.place_of_row >= 0))
        return None


def laxest_rule(partners: Sequence[Partner]) -> IdRule:
    """Of these partners' id rules, the one that joins the most spellings."""
    return max((IdRule(partner.id_rule) for partner in partners), key=list(IdRule).index)


def held_buckets(places: NDArray[np.int32]) -> NDArray[np.uint8]:
    buckets = np.zeros(len(places), np.uint8)
    buckets[places >= 0] = HELD_BUCKET
    buckets[places == State.NOT_HELD.value] = NOT_HELD_BUCKET
    return buckets
