"""Which rows are trained on and which are held out, in an order that the file's own cannot change.

Labels decide some of this, so it comes after the exchange.
"""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges.joint import JointTable
from hedgerow_active.exchanges.people import People, in_table
from hedgerow_active.training.sample import Rows, Sample
from hedgerow_active.values.settings import TrainSettings
from hedgerow_common.errors import InputError
from hedgerow_common.psi import digests
from hedgerow_common.tables.values.id_rules import IdRule


@dataclass(frozen=True)
class RowChoice:
    # For each row of the file.
    is_matched: NDArray[np.bool_]
    customer_of_row: NDArray[np.int32]  # negative for a blank id
    # Labelled rows, in the order to use them in.
    training: Rows  # matched, and not held out
    baseline: Rows  # not held out, whether matched or not
    holdout: Rows  # matched, and held out


def choose_rows(sample: Sample, table: JointTable, settings: TrainSettings) -> RowChoice:
    people_by_rule = {IdRule(holding.partner.id_rule): holding.people for holding in table.holdings}
    loosest_rule = max(people_by_rule, key=list(IdRule).index)  # which joins the most spellings
    customers = people_by_rule[loosest_rule]

    is_matched = ~table.is_unmatched()
    is_held_out = _is_held_out(sample, customers, settings)
    order = _order(sample, _people_to_sort_by(sample, people_by_rule))

    def labelled_rows(is_chosen: NDArray[np.bool_]) -> Rows:
        return order.compress((is_chosen & sample.is_labelled)[order])

    training = labelled_rows(is_matched & ~is_held_out)
    if len(training) < 2 or np.ptp(sample.labels.values[training]) == 0:
        raise InputError(
            f"{np.count_nonzero(is_matched):,} rows matched, and the {len(training):,} of them that have a label and "
            "are outside the holdout do not have two different labels. Check the ids, or hold out fewer."
        )
    return RowChoice(
        is_matched=is_matched,
        customer_of_row=customers.of_row,
        training=training,
        baseline=labelled_rows(~is_held_out),
        holdout=labelled_rows(is_matched & is_held_out),
    )


def _is_held_out(sample: Sample, customers: People, settings: TrainSettings) -> NDArray[np.bool_]:
    """By date, or else whole customers by their digests."""
    if sample.days is not None and settings.holdout_after:
        return sample.days > np.datetime64(settings.holdout_after)
    key = hashlib.sha256(f"holdout {settings.trees['seed']}".encode()).digest()
    draws = digests.keyed(key, customers.digests)[:, 0] / 2.0**64
    of_customer = draws < (settings.holdout or 0)
    return np.append(of_customer, False)[customers.of_row]  # the last is for blank ids, which no partner can match


def _people_to_sort_by(sample: Sample, people_by_rule: dict[IdRule, People]) -> People:
    """Rows that these join are the same person to every partner."""
    if len(people_by_rule) == 1:
        (people,) = people_by_rule.values()
        return people
    return people_by_rule.get(IdRule.EXACT) or in_table(sample.ids, IdRule.EXACT)


def _order(sample: Sample, people: People) -> Rows:
    """By person, and one person's rows by their content."""
    if len(people.digests) == sample.rows:
        order = np.empty(sample.rows, np.int64)
        order[people.of_row] = np.arange(sample.rows)
        return order
    random = np.random.default_rng(0)
    hash_of_buckets = np.zeros(sample.rows, np.uint64)
    for column in sample.buckets:
        hash_of_buckets ^= random.integers(2**64, size=256, dtype=np.uint64)[column]
    tie_breakers = [values for values in (sample.weights, sample.days, sample.labels.values) if values is not None]
    return np.lexsort([*tie_breakers, hash_of_buckets, people.of_row])
