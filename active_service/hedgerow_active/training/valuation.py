"""A partner's value: what a buyer would pay for, so it must not flatter.

Being a partner's customer can itself tell much about a person. A control knows who is held and nothing more, so only
the gain over it is the columns'. Nor is a partner worth more than it adds in all.
"""

from dataclasses import replace
from typing import NamedTuple

from hedgerow_active.training.growing import Recipe
from hedgerow_active.training.trials import Results
from hedgerow_active.values.description import PartnerValue
from hedgerow_active.values.layout import Layout


class Steps(NamedTuple):
    without: Recipe
    control: Recipe
    with_it: Recipe


def steps_for(partner: int, model: Recipe, layout: Layout) -> Steps:
    """A partner that the model leaves idle is valued as if it did not."""
    with_it = model.with_all_of(partner, layout)
    return Steps(model.without(partner, layout), replace(with_it, shuffled=partner), with_it)


def value_of(steps: Steps, results: Results) -> PartnerValue:
    columns = results.gain(steps.with_it, over=steps.control)
    in_all = results.gain(steps.with_it, over=steps.without)
    return PartnerValue(
        metric=columns.metric,
        gain=min(columns.value, in_all.value),
        low=min(columns.low, in_all.low),
        high=min(columns.high, in_all.high),
        being_held=results.gain(steps.control, over=steps.without),
        columns=columns,
    )
