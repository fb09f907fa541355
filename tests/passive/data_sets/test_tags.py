from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hedgerow_common.psi import digests, oprf
from hedgerow_common.runtime.runner import threads
from hedgerow_passive.data_sets import tags
from hedgerow_passive.data_sets.snapshots import Snapshot

KEY = oprf.new_key()
EVERYONE = digests.unique(np.random.default_rng(0).integers(2**64, size=(300, 2), dtype=np.uint64))[0]


class Counting:
    """A runner that counts the ids it is given, and can fail part-way."""

    def __init__(self, most=None):
        self.ids, self.most = 0, most

    def __call__(self, function, shared, items):
        items = list(items)
        self.ids += sum(map(len, items))
        if self.most and self.ids > self.most:
            raise InterruptedError
        return threads(1)(function, shared, items)


def tags_of(folder, name, ids):
    (folder / name).mkdir()
    (folder / name / "digests").write_bytes(ids.tobytes())
    return tags.Tags(Snapshot(name, "cuts", len(ids), None, "", folder=folder / name), "key", KEY)


def test_computing_resumes_where_it_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(tags, "_BLOCK", 50)
    made, resumed = tags_of(tmp_path, "a", EVERYONE), Counting()
    with pytest.raises(InterruptedError):
        made.compute(Counting(most=200), lambda _: None)
    assert made.state == "67% computed"
    made.compute(resumed, lambda _: None)
    assert resumed.ids == 150, "only the last finished block is in doubt"
    assert np.array_equal(made.sorted(), digests.unique(oprf.tags(KEY, EVERYONE))[0])


def test_a_refresh_costs_only_new_ids_and_any_recent_version_can_catch_up(tmp_path):
    random, history, before = np.random.default_rng(1), [], np.zeros(300, bool)
    for number in range(11):
        present, runner = random.random(300) < 0.8, Counting()
        made = tags_of(tmp_path, f"s{number}", EVERYONE[present])
        made.compute(runner, lambda _: None, history[-1] if history else None)
        assert runner.ids == (present & ~before).sum()
        for old in history[-8:]:
            kept, new = made.change_since(old.version)
            assert np.array_equal(old.sorted()[kept], made.sorted()[~new])
        history, before = [*history, made], present
    assert made.change_since(history[-10].version) is made.change_since("../x") is None
    assert 0 < made.change_since(history[-2].version)[1].sum() == runner.ids


def test_two_that_want_the_same_tags_compute_them_once(tmp_path):
    made, runner = tags_of(tmp_path, "a", EVERYONE), Counting()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: made.compute(runner, lambda _: None), range(2)))
    assert runner.ids == len(made.sorted()) == len(EVERYONE)
