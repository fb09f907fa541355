import numpy as np
import pyarrow as pa
import pytest

from hedgerow_common.errors import InputError, LimitError
from hedgerow_common.tables.labels import Task, read_labels
from hedgerow_common.tables.reader import read_table
from tests.common.tables.views import one_column


@pytest.fixture
def labels(read):
    return lambda cells, **options: read_labels(read(one_column(cells, name="y"), label="y"), **options)


def seen(labels):
    return labels.task, labels.classes, [None if np.isnan(value) else value for value in labels.values]


@pytest.mark.parametrize(
    ("no", "yes"), [("0", "1"), ("0.0", "1.0"), ("No", "YES"), ("False", "True"), ("1", "2"), ("-1", "1"), ("N", "Y")]
)
def test_the_usual_pairs_have_a_positive_class_however_common_it_is(labels, no, yes):
    found = labels([yes, no, yes, "", "NA", f" {yes.lower()}"])
    assert seen(found) == (Task.BINARY, (no, yes), [1, 0, 1, None, None, 1])


def test_otherwise_the_rarer_class_is_positive_unless_one_is_named(labels):
    assert labels(["good", "bad", "good"]).classes == ("good", "bad")
    assert labels(["good", "bad", "good"], positive="GOOD").classes == ("bad", "good")
    assert labels(["0.0", "1.0"], positive="0").classes == ("1.0", "0.0")


def test_the_spelling_kept_does_not_depend_on_row_order(labels):
    cells = ["yes", "Yes", "no", "NO", "no"]
    assert labels(cells).classes == labels(cells[::-1]).classes == ("no", "Yes")


@pytest.mark.parametrize(
    ("cells", "classes"), [([1.0, 0.0, None], ("0", "1")), ([True, False, None], ("false", "true"))]
)
def test_typed_labels(cells, classes):
    table = read_table(pa.table({"id": ["a", "b", "c"], "y": cells}), id_column="id", label="y")
    assert seen(read_labels(table)) == (Task.BINARY, classes, [1, 0, None])


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["10", "9", "11", "?"], {}, (Task.MULTICLASS, ("9", "10", "11"), [1, 0, 2, None])),
        (["None", "low", "High"], {"task": Task.MULTICLASS}, (Task.MULTICLASS, ("High", "low", "None"), [2, 1, 0])),
        (
            ["<=50K", ">50K.", "<=50K.", "<=50K", ">50K", ">50K"],
            {"positive": ">50K"},
            (Task.BINARY, ("<=50K", ">50K"), [0, 1, 0, 0, 1, 1]),
        ),
        (["Y", "Yes", "no", "N", "Yes", "no", "true"], {}, (Task.BINARY, ("no", "Yes"), [1, 1, 0, 0, 1, 0, 1])),
        (
            ["Charged Off", "charged_off", "paid", "paid", "paid"],
            {},
            (Task.BINARY, ("paid", "Charged Off"), [1, 1, 0, 0, 0]),
        ),
        (["good", "bad", "NA", "good"], {"task": Task.BINARY}, (Task.BINARY, ("good", "bad"), [0, 1, None, 0])),
        (["good", "bad", "NULL", "?"], {"positive": "bad"}, (Task.BINARY, ("good", "bad"), [0, 1, None, None])),
        (["A", "A-", "AA", "Baa", "B"], {}, (Task.MULTICLASS, ("A", "A-", "AA", "B", "Baa"), [0, 1, 2, 4, 3])),
        (["1-2", "12", "x", "y"], {}, (Task.MULTICLASS, ("12", "1-2", "x", "y"), [1, 0, 2, 3])),
        (["N", "F", "N"], {}, (Task.BINARY, ("N", "F"), [0, 1, 0])),
        (["a.", "a", "b"], {"classes": ["a", "a.", "b"]}, (Task.MULTICLASS, ("a", "a.", "b"), [1, 0, 2])),
        (["None", "Fraud", "None"], {}, (Task.BINARY, ("None", "Fraud"), [0, 1, 0])),
        (["0", "1", "0", "1", "yes"], {}, (Task.BINARY, ("0", "1"), [0, 1, 0, 1, 1])),
        (["1", "2", "1", "other"], {"task": Task.MULTICLASS}, (Task.MULTICLASS, ("1", "2", "other"), [0, 1, 0, 2])),
        (["0.5", "2", "NA", "8.9%"], {}, (Task.REGRESSION, (), [0.5, 2, None, 0.089])),
        (["1.234", "2,5", "3"], {}, (Task.REGRESSION, (), [1234, 2.5, 3])),
        (["0", "1"], {"task": Task.REGRESSION}, (Task.REGRESSION, (), [0, 1])),
        (range(200), {}, (Task.REGRESSION, (), list(range(200)))),
        (["YES", "1", "NA"], {"classes": ["no", "yes"]}, (Task.BINARY, ("no", "yes"), [1, 1, None])),
        (["0.0"], {"classes": ["1", "0"]}, (Task.BINARY, ("1", "0"), [1])),
        (["c", "NA"], {"classes": ["a", "b", "C"]}, (Task.MULTICLASS, ("a", "b", "C"), [2, None])),
        (["3"], {"classes": []}, (Task.REGRESSION, (), [3])),
    ],
)
def test_tasks(labels, cells, options, expected):
    assert seen(labels(cells, **options)) == expected


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["yes", "YES", ""], {}, "t.csv, column y: the label has only one class"),
        (["1", "NA"], {}, "only one class"),
        (["", "NA"], {}, "no row has a label"),
        ([""], {"task": Task.REGRESSION}, "no row has a label"),
        (["2", "2"], {"task": Task.REGRESSION}, "same value"),
        ([*range(20)] * 5, {}, "`task=multiclass` or `task=regression`"),
        ([0, 1, 0, 1, 99], {}, "from 0 to 99.*`task=multiclass`"),
        (["0", "1", "0", "oops"], {}, "line 5, column y: 'oops' is not a number"),
        (["a", "b"], {"task": Task.REGRESSION}, "line 2, column y: 'a' is not a number"),
        (["1.5", "2", "inf"], {}, "line 4, column y: the label is infinite"),
        (["1,234", "5", "6"], {}, "line 2, column y: .*`decimal=','`"),
        (["good", "bad", "NA"], {}, "'NA' could be a class, or mean that a row has no label.*`task=binary`"),
        (["low", "mid", "high", "None"], {}, "'None' could be a class.*`task=multiclass`; if not, empty"),
        (["G", "good", "bad"], {}, "'G' and 'good' could be one class"),
        (["default", "defaulted", "paid"], {}, "'default' and 'defaulted' could be one class"),
        (["good"] * 50 + ["bad"] * 9 + ["godo"], {}, "'godo' and 'good' could be one class"),
        (["Y", "Yes"], {}, "only one class"),
        (["a", "b", "c"], {"task": Task.BINARY}, "there are 3"),
        (["a", "b", "c"], {"positive": "a"}, "there are 3"),
        (["a", "b"], {"positive": "c"}, "`positive=c` is not one of the classes"),
        (["1.5", "2", "3"], {"positive": "2"}, "`positive` is for two classes"),
        (["a", "c"], {"classes": ["a", "b"]}, "line 3, column y: 'c' is not one of the model's classes"),
    ],
)
def test_refusals(labels, cells, options, message):
    with pytest.raises(InputError, match=message):
        labels(cells, **options)


@pytest.mark.parametrize("count", [101, 2000])
def test_too_many_classes(labels, count):
    with pytest.raises(LimitError, match="more than 100 classes"):
        labels([f"class {number}" for number in range(count)])
