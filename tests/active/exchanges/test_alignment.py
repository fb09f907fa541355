import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow_active.exchanges import alignment
from hedgerow_active.exchanges.holding import Holding, State
from hedgerow_active.exchanges.people import in_table
from hedgerow_active.peers.descriptions import DataSetDescription, Snapshot
from hedgerow_active.peers.intersection import Membership
from hedgerow_active.values.description import Partner
from hedgerow_common.errors import ConflictError
from hedgerow_common.psi import digests
from hedgerow_common.storage import arrays
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.tables.values.ids import digest_id

DAYS = ["2024-01-01", "2024-06-01", "2025-01-01"]

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
some_id = st.sampled_from("abcdefgh")


def digest(identifier):
    return digest_id(identifier, IdRule.EXACT)


def people_of(ids):
    return in_table(pa.chunked_array([ids], pa.string()), IdRule.EXACT)


class PlainDataSet:
    """A partner that answers in the clear. `held` has the ids of each snapshot, by its day."""

    partner = Partner("shop", "customers")
    has_stored_tags = False

    def __init__(self, held, is_live=False):
        self.held = held
        self.is_live = is_live
        self.erasures = 0
        self.asked = []

    def describe(self):
        assert not self.is_live
        snapshots = tuple(Snapshot(f"s{day}", len(ids), day) for day, ids in self.held.items())
        return DataSetDescription("cuts", "exact", (), snapshots, "", self.erasures, "")

    def look_up(self, people):
        return self._answer(people, list(self.held)[-1])

    def intersect(self, people, snapshot):
        return self._answer(people, snapshot.as_of)

    def _answer(self, people, day):
        assert digests.is_sorted(people)
        self.asked.append((day, people.tobytes()))
        known = set(map(digest, self.held[day]))
        return Membership(np.array([person.tobytes() in known for person in people]), f"s{day}")


def found(aligned):
    """For each row, the snapshot and the person at its place."""
    at_place = [(match.use.id, person.tobytes()) for match in aligned.matches for person in match.people]
    return [None if place < 0 else at_place[place] for place in aligned.place_of_row]


@seeded
@given(st.lists(some_id | st.just(""), min_size=1, max_size=20), st.sets(some_id), st.booleans())
def test_each_row_is_placed_at_its_own_person(ids, held, is_live):
    aligned = alignment.align(PlainDataSet({"": held}, is_live), people_of(ids), None)
    assert found(aligned) == [("s", digest(one)) if one in held else None for one in ids]
    assert aligned.places == len(held & set(ids))


@seeded
@given(
    st.lists(st.tuples(some_id | st.just(""), st.sampled_from(["NaT", "2023-12-31", "2024-05-31", *DAYS])), min_size=1),
    st.lists(st.sets(some_id), min_size=3, max_size=3),
)
def test_a_dated_row_is_looked_for_only_in_the_last_snapshot_up_to_its_day(rows, held):
    partner = PlainDataSet(dict(zip(DAYS, held, strict=True)))
    ids, days = zip(*rows, strict=True)
    expected = []
    for one, day in rows:
        last = max((taken for taken in DAYS if day != "NaT" and taken <= day), default=None)
        expected.append((f"s{last}", digest(one)) if last and one in partner.held[last] else None)
    assert found(alignment.align(partner, people_of(ids), np.array(days, "datetime64[D]"))) == expected


def test_a_table_of_several_blocks(monkeypatch):
    monkeypatch.setattr(alignment, "blocks", lambda count: arrays.blocks(count, 7))
    ids = [str(number % 60) for number in range(100)]
    held = set(ids[::3])
    aligned = alignment.align(PlainDataSet({"": held}), people_of(ids), None)
    assert found(aligned) == [("s", digest(one)) if one in held else None for one in ids]


def test_neither_the_rows_order_nor_their_repeats_reach_the_partner():
    partners = [PlainDataSet({"": set("ab")}) for _ in range(2)]
    alignment.align(partners[0], people_of(list("abc")), None)
    alignment.align(partners[1], people_of(["c", "", "b", "c", "a"]), None)
    assert partners[0].asked == partners[1].asked


def test_dates_need_a_dated_snapshot():
    with pytest.raises(ConflictError, match="no dated snapshot"):
        alignment.align(PlainDataSet({"": set("a")}), people_of(["a"]), np.array(DAYS[:1], "datetime64[D]"))


def test_a_row_that_was_never_asked_about_is_not_taken_for_one_that_is_not_held():
    partner = PlainDataSet({DAYS[1]: set("a")})
    days = np.array([DAYS[1], DAYS[1], DAYS[1], DAYS[0], "NaT"], "datetime64[D]")
    aligned = alignment.align(partner, people_of(["a", "b", "", "a", "a"]), days, last_training_day=DAYS[2])
    assert aligned.place_of_row.tolist() == [0, State.NOT_HELD, State.BLANK_ID, *[State.NO_SNAPSHOT] * 2]
    assert alignment.align(partner, people_of(["b", ""]), None).place_of_row.tolist() == [
        State.NOT_HELD,
        State.BLANK_ID,
    ]


@pytest.mark.parametrize("day", ["", DAYS[1]])
def test_dates_are_ignored_if_no_training_row_has_a_snapshot(day):
    days = np.array([DAYS[0], DAYS[2]], "datetime64[D]")
    aligned = alignment.align(PlainDataSet({day: set("ab")}), people_of(["a", "b"]), days, last_training_day=DAYS[1])
    assert (aligned.places, aligned.is_by_date) == (2, False)


def test_a_control_gives_each_person_the_same_stranger_in_every_snapshot():
    random = np.random.default_rng(0)
    ids = [str(number) for number in range(200)]
    held = {day: set(random.choice(ids, 120)) for day in DAYS}
    people = people_of(ids * 3)
    aligned = alignment.align(PlainDataSet(held), people, np.array(DAYS, "datetime64[D]").repeat(200))
    places = aligned.place_of_row.reshape(3, 200)
    buckets = np.empty((2, aligned.places), np.uint8)
    buckets[:, places[places >= 0]] = (places >= 0).nonzero()  # each place's snapshot and person
    partner = Partner("shop", "customers", snapshots=tuple(match.use for match in aligned.matches))
    shuffled = Holding(partner, people, aligned.place_of_row, buckets).shuffled(random).buckets
    assert (shuffled[0] == buckets[0]).all() and sorted(shuffled[1]) == sorted(buckets[1])
    assert len(set(zip(buckets[1], shuffled[1], strict=True))) == len(set(buckets[1]))
    assert (shuffled[1] != buckets[1]).mean() > 0.9


def test_only_the_erasure_of_someone_who_matched_stops_a_job():
    partner = PlainDataSet({"": set("abz")})
    aligned = alignment.align(partner, people_of(list("abc")), None)
    alignment.confirm(partner, aligned)
    assert len(partner.asked) == 1
    partner.erasures = 1
    partner.held[""].remove("z")
    alignment.confirm(partner, aligned)
    partner.held[""].remove("a")
    with pytest.raises(ConflictError, match="just erased"):
        alignment.confirm(partner, aligned)
