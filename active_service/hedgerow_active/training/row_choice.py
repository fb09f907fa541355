"""Which rows are trained on and which are held out, in an order that the file's own cannot change.

Labels decide some of this, so it comes after the exchange.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.holding import State
from hedgerow_active.exchanges.joint import JointTable
from hedgerow_active.exchanges.people import Days, People, in_table
from hedgerow_active.training.sample import Rows, Sample
from hedgerow_active.values.settings import USUAL_HOLDOUT, TrainSettings
from hedgerow_common.errors import InputError
from hedgerow_common.psi import digests
from hedgerow_common.tables.values.id_rules import IdRule

# The fewest telling rows, such as defaults, on which one holdout's figures do not mostly follow the seed.
ENOUGH_TO_TELL = 50
USUAL_FOLDS = 5
_LEAST_NOT_HELD = 20  # training rows that a partner lacks, for the model to learn what that means


@dataclass(frozen=True)
class RowChoice:
    """A mask has one value for each row of the file."""

    settings: TrainSettings  # with the holdout or the folds decided
    order: Rows  # the labelled rows, in the order to use them in
    is_held_out: NDArray[np.bool_]
    is_partial: list[bool]  # for each partner, whether the model learns from the people whom it lacks
    is_usable: NDArray[np.bool_]  # (partners, rows): whether a model with that partner can use its answer

    def where(self, mask: NDArray[np.bool_], partners: Iterable[int] | None = None) -> Rows:
        """The labelled rows in the mask that a model with these partners can use; by default, one with all."""
        is_usable = self.is_usable
        if partners is not None:
            is_usable = is_usable[list(partners)]
        return self.order.compress((mask & is_usable.all(axis=0))[self.order])


def choose_rows(sample: Sample, table: JointTable, settings: TrainSettings) -> RowChoice:
    order = _order(sample, _people_to_sort_by(sample, table))
    order = order.compress(sample.is_labelled[order])
    states = table.states()
    if settings.holdout is not None or settings.holdout_after:
        choice = _choice(sample, states, order, settings)
    else:
        choice = _choice(sample, states, order, replace(settings, holdout=USUAL_HOLDOUT))
        holdout = sample.outcomes(choice.where(choice.is_held_out & sample.counts))
        has_seen_labels = any(holding.partner.score for holding in table.holdings)  # so folds would flatter it
        if holdout.telling_rows < ENOUGH_TO_TELL and not settings.matched_only and not has_seen_labels:
            choice = _choice(sample, states, order, replace(settings, holdout=0, folds=USUAL_FOLDS))

    training = choice.where(~choice.is_held_out)
    if len(training) < 2 or np.ptp(sample.labels.values[training]) == 0:
        raise InputError(
            f"The {len(training):,} rows that can be trained on, being labelled, outside the holdout and not "
            "unmatched, do not have two different labels. Check the ids, or hold out fewer."
        )
    return choice


def _choice(sample: Sample, states: NDArray[np.int8], order: Rows, settings: TrainSettings) -> RowChoice:
    is_held_out = held_out(sample.customers, sample.days, settings)
    is_held = states == State.HELD
    is_not_held = states == State.NOT_HELD
    is_partial = np.zeros(len(states), np.bool_)
    if not settings.matched_only:
        is_answered = (is_held | is_not_held).all(axis=0)
        is_partial = (is_not_held & is_answered & sample.counts & ~is_held_out).sum(axis=1) >= _LEAST_NOT_HELD
    is_usable = is_held | (is_not_held & is_partial[:, None])
    return RowChoice(settings, order, is_held_out, is_partial.tolist(), is_usable)


def held_out(customers: People, days: Days | None, settings: TrainSettings) -> NDArray[np.bool_]:
    """Whether each row is: by its date, or else whole customers by their digests. No label plays a part."""
    if days is not None and settings.holdout_after:
        return days > np.datetime64(settings.holdout_after)
    key = hashlib.sha256(f"holdout {settings.trees['seed']}".encode()).digest()
    draws = digests.keyed(key, customers.digests)[:, 0] / 2.0**64
    of_customer = draws < settings.holdout_share
    return np.append(of_customer, False)[customers.of_row]  # the last is for blank ids, which are unmatched


def _people_to_sort_by(sample: Sample, table: JointTable) -> People:
    """Rows that these join are the same person to every partner."""
    people_by_rule = {IdRule(holding.partner.id_rule): holding.people for holding in table.holdings}
    if len(people_by_rule) == 1:
        return sample.customers
    return people_by_rule.get(IdRule.EXACT) or in_table(sample.ids, IdRule.EXACT)


def _order(sample: Sample, people: People) -> Rows:
    """By person, and one person's rows by their content."""
    order = people.only_rows()
    if order is not None:
        return order
    random = np.random.default_rng(0)
    hash_of_buckets = np.zeros(sample.rows, np.uint64)
    for column in sample.buckets:
        hash_of_buckets ^= random.integers(2**64, size=256, dtype=np.uint64)[column]
    tie_breakers = [values for values in (sample.weights, sample.days, sample.labels.values) if values is not None]
    return np.lexsort([*tie_breakers, hash_of_buckets, people.of_row])
