"""A category by another spelling is the same category, and anything else is new."""

import pyarrow as pa
import pytest

from hedgerow_common.tables.buckets.cuts import cut
from hedgerow_common.tables.buckets.novelty import Novelty
from hedgerow_common.tables.values.columns import Kind


def column(texts):
    return pa.chunked_array([texts], pa.string())


def cut_from(frequent, rare=()):
    return cut("x", Kind.TEXT, column([*frequent] * 30 + [*rare]), 32, 20)


def placed(cuts, text):
    """Alone and in a table, which must agree."""
    buckets, is_new = Novelty(cuts).place_all(column([text]), False)
    assert (buckets[0], is_new[0]) == Novelty(cuts).place(text)
    assert buckets[0] == cuts.buckets(column([text]))[0]
    return buckets[0], is_new[0]


@pytest.mark.parametrize(
    ("known", "later"),
    [
        (["nurse", "clerk"], "NURSE"),
        (["night nurse", "clerk"], "Night  Nurse"),
        (["nurse", "clerk"], "\uff4e\uff55\uff52\uff53\uff45"),
        (["Straße", "Weg"], "STRASSE"),
        (["01", "02"], "1"),
        (["1", "2", "x"], "001"),
        (["1.50", "2.25"], "1,5"),
        (["1.500", "2,5"], "1500"),
        (["100000", "7"], "1e+05"),
        (["true", "false"], "1"),
        (["0", "1", "NA"], "false"),
        (["Y", "N"], "true"),
        (["No", "Yes"], "f"),
        (["NULL", "a"], None),
        (["NA", "a"], None),
        (["?", "a"], "N/A"),
        ([None, "a"], "NULL"),
        ([None, "NA", "a"], "\\N"),
        (["NA", None, "a"], "na"),
        (["09:00:00", "17:30:00"], "09:00:00.000000"),
        (["17:30:00.000000", "09:00:00.000000"], "5:30 PM"),
        (["9:00", "17:30"], "1899-12-31 09:00:00"),
        (["00:00:00", "17:30:00"], "1899-12-31"),
        (["01/02/2024", "02/01/2024", "13/01/2024"], "2024-02-01"),
        (["2024-02-01 10:00:00", "x"], "2024-02-01T11:00:00+01:00"),
    ],
)
def test_a_spelling_that_fits_one_known_value_is_that_value(known, later):
    cuts = cut_from(known)
    assert placed(cuts, later) == placed(cuts, known[0]) == (cuts.bucket(known[0]), False)
    assert len({cuts.bucket(text) for text in known} - {cuts.size - 1}) == len(known)


@pytest.mark.parametrize(
    ("known", "later"),
    [
        (["nurse", "clerk"], "astronaut"),
        (["ab", "AB"], "Ab"),
        (["01", "001"], "1"),
        (["F", "M"], "0"),
        (["N", "S", "E", "W"], "false"),
        (["1", "2", "3"], "true"),
        (["440981199001011234", "x"], "440981199001011235"),
        (["01/02/2024", "x"], "02/01/2024"),
        (["01/02/2024", "02/01/2024"], "2024-02-01"),
        (["NA", "None", "a"], None),
    ],
)
def test_a_spelling_that_fits_several_or_none_is_new(known, later):
    cuts = cut_from(known)
    assert placed(cuts, later) == (cuts.size - 1, True)


def test_rare_values_are_not_new_and_rare_spellings_join_their_category():
    cuts = cut_from(["nurse", "NA"], rare=["pilot", "Nurse", None])
    assert placed(cuts, "pilot") == placed(cuts, "Pilot") == (cuts.size - 1, False)
    assert (placed(cuts, "Nurse"), placed(cuts, None)) == (placed(cuts, "nurse"), placed(cuts, "NA"))
    assert cuts.other_share == 1 / 62


def test_words_that_only_ever_mean_missing_are_no_categories():
    cuts = cut_from(["NULL", "n/a", "NaN", "Nan", None, "a"])
    assert cuts.categories == ("Nan", "a")
    assert {placed(cuts, text) for text in ("NULL", "n/a", None)} == {(0, False)}


def test_in_a_column_of_names_nothing_is_new():
    cuts = cut_from([], rare=["Ann", "Bob"])
    assert [placed(cuts, text) for text in ("Caroline", "Cy", "NULL", None)] == [(1, False)] * 2 + [(0, False)] * 2


def mismatch(cuts, texts):
    novelty = Novelty(cuts)
    novelty.place_all(column(texts), False)
    return novelty.mismatch


def test_a_column_is_another_when_far_more_is_new_than_was_rare():
    jobs = cut_from(["nurse", "clerk"])
    assert mismatch(jobs, ["nurse"] * 850 + ["pilot"] * 150) is mismatch(jobs, ["pilot"] * 5) is None
    assert "33% of its filled cells, against 0%" in mismatch(jobs, ["nurse", "clerk", "pilot", None] * 100)
    assert "numbers or booleans in place of words" in mismatch(jobs, ["3"])
    assert "numbers or booleans in place of words" in mismatch(jobs, ["true", "false"])
    towns = cut_from(["Berlin"], rare=[f"town {n}" for n in range(70)])
    assert mismatch(towns, ["Berlin"] * 30 + [f"village {n}" for n in range(70)]) is None


@pytest.mark.parametrize(("numbers", "fits"), [([0, 1], True), ([18, 40, 70], False), ([0, 1, 2], False)])
def test_only_a_column_of_ones_and_zeros_takes_booleans(numbers, fits):
    cuts = cut("x", Kind.NUMBER, pa.chunked_array([numbers * 30], pa.float64()), 32, 20)
    alone, in_table = Novelty(cuts), Novelty(cuts)
    assert alone.place(True) == (cuts.bucket(1.0), not fits)
    assert in_table.place_all(pa.chunked_array([[1.0, None]]), True)[1].tolist() == [not fits, False]
    assert (alone.mismatch is None, in_table.mismatch is None) == (fits, fits)
