import tracemalloc

import numpy as np
import pytest

from hedgerow_active.learners.trees import walk
from hedgerow_active.learners.trees.contributions import top_reasons
from hedgerow_active.learners.trees.walk import predict
from hedgerow_common.runtime.runner import threads
from tests.active.learners.trees import naive
from tests.active.learners.trees.tables import TASKS, contributions, grow, make_table


@pytest.mark.parametrize("classes", TASKS)
def test_agree_with_the_definition_and_add_up_to_the_score(classes):
    ensemble, buckets = grow(make_table(classes)), make_table(classes, 40, seed=1).buckets
    outputs = np.arange(40) % ensemble.outputs
    base, amounts = contributions(ensemble, buckets, outputs)
    expected = [naive.explain(ensemble, row)[1][:, output] for row, output in zip(buckets.T, outputs, strict=True)]
    np.testing.assert_allclose(amounts, expected, atol=1e-12)
    np.testing.assert_allclose(base + amounts.sum(axis=1), predict(ensemble, buckets)[range(40), outputs], atol=1e-12)


@pytest.mark.parametrize("classes", TASKS)
@pytest.mark.parametrize("k", [0, 1, 3, 100])
def test_reasons_are_the_largest_contributions_to_the_prediction(classes, k, monkeypatch):
    table = make_table(classes)
    ensemble = grow(table)
    scores = predict(ensemble, table.buckets)
    base, amounts = contributions(ensemble, table.buckets, scores.argmax(axis=1))
    columns = np.argsort(-abs(amounts), axis=1, kind="stable")[:, :k]
    expected = scores, base, columns, np.take_along_axis(amounts, columns, axis=1)
    monkeypatch.setattr(walk, "BLOCK_ROWS", 250)
    batch, alone = (
        top_reasons(ensemble, table.buckets, k, run=threads(2)),
        top_reasons(ensemble, table.buckets[:, 9:10], k),
    )
    for wanted, in_batch, by_itself in zip(expected, batch, alone, strict=True):
        np.testing.assert_array_equal(in_batch, wanted)
        np.testing.assert_array_equal(by_itself, wanted[9:10])


def test_reasons_never_hold_every_contribution():
    table = make_table(2, shapes=[(33, True)] * 500)
    ensemble, buckets = grow(table, trees=1), np.tile(table.buckets, 100)
    top_reasons(ensemble, table.buckets, 2)
    tracemalloc.start()
    top_reasons(ensemble, buckets, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < buckets.size * 8 / 5
