from datetime import datetime

import pytest

from hedgerow_common.tables.reader import kind_of
from hedgerow_common.tables.values.columns import Kind
from tests.common.tables.views import content, values


def test_known_kinds_come_first_and_hold_whatever_the_cells_look_like(read):
    kinds = {"Zip": Kind.TEXT, "Age": Kind.NUMBER, "Since": Kind.DATE, "Job": Kind.TEXT}
    table = read("other,since,job,age,id,zip\n1,20240131,,,a,01067\n", kinds=kinds)
    assert {name: kind_of(column) for name, column in table.features.items()} == kinds | {"other": Kind.NUMBER}
    assert [values(column)[0] for column in table.features.values()] == ["01067", None, datetime(2024, 1, 31), None, 1]


def test_other_columns_are_not_read_when_scoring(read):
    table = read('id,junk,junk,x\na,"1,234",01/02/2024,5\n,note,,\n', kinds={"x": Kind.NUMBER}, others=())
    assert content(table) == {"id": ["a", None], "x": [5, None]}


def test_drop_and_categorical(read):
    table = read("id,a,b,b\nx,1.0,1,1\ny,02,2,2\n", drop=["B"], categorical=[" A"])
    assert content(table) == {"id": ["x", "y"], "a": ["1", "02"]}


@pytest.mark.parametrize(
    ("drop", "left"),
    [
        (["distance, km"], ["a", "b"]),
        (["a,Distance,km"], ["b"]),
        (['"distance, km", b'], ["a"]),
        (["a, b"], ["distance, km"]),
        ("distance, km", ["a", "b"]),
    ],
)
def test_a_name_may_have_a_comma(read, drop, left):
    assert list(read('id,a,"distance, km",b\nx,1,2,3\n', drop=drop).features) == left
