import math
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow_common.errors import InputError
from hedgerow_common.tables.reader import read_table
from hedgerow_common.tables.values.cells import check_id, read_cell
from hedgerow_common.tables.values.columns import Kind
from tests.common.tables.views import content, one_column, values

NUMBERS = {
    "5e+05": 500000,
    "1.234,5": 1234.5,
    "1,234.5": 1234.5,
    "1 234,5": 1234.5,
    "1\u202f234,5": 1234.5,
    "1'234.5": 1234.5,
    "12,34,567": 1234567,
    "1.234.567": 1234567,
    "1.234": 1.234,
    "0,123": 0.123,
    "8.90%": 0.089,
    "8,90 %": 0.089,
    "1,5E-3": 0.0015,
    "1,000e-2": 0.01,
    " +.5 ": 0.5,
    "\u22123": -3,
    "(1,200.50)": -1200.5,
    "12.5-": -12.5,
    "-$1,200.50": -1200.5,
    "3,5 €": 3.5,
    "\uff11\uff12": 12,
    "-Inf": -math.inf,
}
DATES = {
    "2024-01-31": "2024-01-31",
    "2024/1/31": "2024-01-31",
    "31.01.2024": "2024-01-31",
    "1/31/24": "2024-01-31",
    "31/01/55": "1955-01-31",
    "05/05/2024": "2024-05-05",
    "31-Jan-24": "2024-01-31",
    "31JAN2024": "2024-01-31",
    "Wednesday, January 31st, 2024": "2024-01-31",
    "2024年1月31日": "2024-01-31",
    "Sept 2024": "2024-09-01",
    "2024-02": "2024-02-01",
    "1/31/2024 12:05 AM": "2024-01-31 00:05",
    "31 Jan 2024 1:05:09 pm": "2024-01-31 13:05:09",
    "1969-12-31T23:59:59.9Z": "1969-12-31 23:59:59",
    "2024-01-31 08:00:00+08:00": "2024-01-31",
}


@pytest.mark.parametrize(("cell", "value"), NUMBERS.items())
def test_numbers(read, cell, value):
    assert content(read(one_column([cell, " ", "NA", "N/A", "null", "?", "7"])))["x"] == [value, *[None] * 5, 7]
    assert read_cell(cell, Kind.NUMBER, "x") == value


@pytest.mark.parametrize(("cell", "value"), DATES.items())
def test_dates(read, cell, value):
    moment = datetime.fromisoformat(value)
    assert content(read(one_column([cell, "NA", ""])))["x"] == [moment, None, None]
    assert read_cell(cell, Kind.DATE, "x") == moment.replace(tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "cell", ["1,2,3", "12,34.5", "1_000", "0x10", "10²", "5 kg", "--5", "1.2.3", "30/02/2024", "a"]
)
def test_other_cells_are_text(read, cell):
    assert content(read(one_column([cell, "NA", cell])))["x"] == [cell, "NA", cell]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.decimals(-(10**12), 10**12, places=5), min_size=1, max_size=4))
def test_every_spelling_of_a_number_is_the_same_float(numbers):
    swapped = str.maketrans(",.", ".,")
    spellings = [[f"{n:f}", f"{n:,f}", f"{n:e}", f"{n * 100:,f}%", f"$ {n:f}"] for n in numbers]
    columns = {f"point {at}": cells for at, cells in enumerate(zip(*spellings, strict=True))}
    columns |= {f"comma {name}": [cell.translate(swapped) for cell in cells] for name, cells in columns.items()}
    table = read_table(pa.table({"id": ["a"] * len(numbers), **columns, "typed": numbers}), id_column="id")
    assert {tuple(values(column)) for column in table.features.values()} == {tuple(map(float, numbers))}


CELLS = st.one_of(
    st.none(),
    st.booleans(),
    st.floats(),
    st.sampled_from([*NUMBERS, *DATES, "nan(1)", "TRUE", "1.0", "e\u0301", "\x1c", "2024-02-30", "1,234", "1/2/2024"]),
    st.text("0123456789.,-+e% ", max_size=7),
    st.from_regex(r"\A[12][09][0-9]{2}-[01][0-9]-[0-3][0-9]([T ][0-2][0-9]:[0-6][0-9]:[0-6]0(\.5)?Z?)?\Z"),
    st.text(max_size=4),
)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(CELLS, st.sampled_from(Kind))
def test_a_cell_alone_reads_as_it_does_in_a_table(cell, kind):
    try:
        expected = values(
            read_table(pa.table({"id": ["a"], "x": [cell]}), id_column="id", kinds={"x": kind}).features["x"]
        )[0]
    except InputError:
        with pytest.raises(InputError, match="Column x"):
            read_cell(cell, kind, "x")
        return
    found = read_cell(cell, kind, "x")
    if kind == Kind.TEXT:
        assert found == expected
    elif expected is None:
        assert math.isnan(found)
    else:
        assert found == (expected if kind == Kind.NUMBER else expected.replace(tzinfo=UTC).timestamp())


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (one_column(["1.234", "2,5"], ";"), {}, [1234, 2.5]),
        (one_column(["1,234", "2.5"], ";"), {}, [1234, 2.5]),
        (one_column(["1.234"] * 70_000 + ["2,5"], ";"), {}, [1234] * 70_000 + [2.5]),
        (one_column(["1.234"] * 70_000 + ["2.5"], ";"), {}, [1.234] * 70_000 + [2.5]),
        ("id;x;z\na;1.234;2,5\n", {}, [1234]),
        ("id;x;z\na;1.234;2.5\n", {}, [1.234]),
        (one_column(["1,234"]), {"decimal": ","}, [1.234]),
        (one_column(["1.234"]), {"decimal": ","}, [1234]),
        (one_column(["01/02/2024", "13/02/2024"]), {}, [datetime(2024, 2, 1), datetime(2024, 2, 13)]),
        (one_column(["01/02/2024", "02/13/2024"]), {}, [datetime(2024, 1, 2), datetime(2024, 2, 13)]),
        ("id,x,z\na,01/02/2024,02/13/2024\n", {}, [datetime(2024, 1, 2)]),
        (one_column(["01/02/2024"]), {"date_order": "mdy"}, [datetime(2024, 1, 2)]),
    ],
    ids=range(12),
)
def test_a_cell_in_doubt_follows_its_column_its_file_or_the_option(read, text, options, expected):
    assert content(read(text, **options))["x"] == expected


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (one_column(["5", "1,234"]), {}, "line 3, column x: the decimal mark of '1,234' cannot be told.*`decimal=','`"),
        (one_column(["5", "1.234"], ";"), {}, "line 3, column x: .*`decimal=','`"),
        ("id;x;a;b\na;1.234;2,5;2.5\n", {}, "line 2, column x: .*`decimal=','`"),
        (
            one_column(["05/05/2024", "01/02/2024"]),
            {},
            "line 3, column x: the order of day and month.*`date_order='mdy'`",
        ),
        (one_column(["1.5", "2,5"]), {}, "line 2, column x: .*'1.5' does not agree with '2,5' on line 3"),
        (one_column(["13/01/2024", "01/13/2024"]), {}, "line 2, column x: .*does not agree"),
        (one_column(["1.5"]), {"decimal": ","}, "line 2, column x: .*does not agree with `decimal`"),
        (one_column(["1"] * 95 + ["n.k."] * 5), {}, "line 97, column x: 'n.k.' is not a number.*`categorical=x`"),
        (one_column(["oops", "1", "2", "3"]), {}, "line 2, column x: 'oops' is not a number"),
        (one_column([""] * 900 + ["word"] * 5 + ["1"] * 95), {}, "line 902, column x"),
        (one_column(["1"] * 70_000 + ["oops"]), {}, "line 70002, column x"),
        (one_column(["2024-01-31"] * 30 + ["2024-02-30"]), {}, "line 32, column x: '2024-02-30' is not a date"),
        (one_column(["high"]), {"kinds": {"X": Kind.NUMBER}}, "line 2, column X: 'high' is not a number"),
        (one_column(["45000"]), {"kinds": {"x": Kind.DATE}}, "line 2, column x: '45000' is not a date"),
        ("id,incme\na,1\n", {"kinds": {"income": Kind.NUMBER}}, "no column 'income'. The nearest is 'incme'"),
        ("id,default\na,1\n", {"label": "defaulted"}, "The nearest is 'default'.*`label`"),
        (one_column(["1"]), {"drop": ["z"]}, "no column 'z'.*`drop`"),
        (one_column(["1"]), {"categorical": ["z"]}, "no column 'z'.*`categorical`"),
        (one_column(["1"]), {"label": "ID"}, "both the id and the label"),
    ],
    ids=range(19),
)
def test_refusals_name_the_line_and_column(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_notes(read):
    rows = [
        f"{row};7;;{'inf' if row < 3 else '1,5'};name {row};{row if row > 20 else 'low'};{row}" for row in range(200)
    ]
    table = read("\n".join(["id;same;none;big;name;mixed;plain", *rows, ";7;NA;;name 0;1;1"]))
    assert table.notes == {
        "id": "1 blank",
        "same": "constant",
        "none": "all missing",
        "big": "decimal comma, 1 missing, 3 infinities",
        "name": "200 distinct values",
        "mixed": "mostly numbers, but also text such as 'low', 181 distinct values",
        "plain": "",
    }


def test_ids_stay_text_however_late_it_matters(read):
    ids = [*map(str, range(50_000)), "00123", "440981199001011234", " ", "44098119900101123X", " +86138 "]
    assert content(read("id,x\n" + "".join(f"{one},1\n" for one in ids)))["id"] == [
        one if one.strip() else None for one in ids
    ]


@pytest.mark.parametrize("damaged", ["4.40981E+17", "4,40981E+17", "1e+05", "4.4e17", "123.0", " 123.00"])
def test_damaged_ids_are_refused(read, damaged):
    with pytest.raises(InputError, match=r"t.csv, line 4, column id: .*formatted as text"):
        read(f'id,x\n1,1\n\n"{damaged}",1\n')
    with pytest.raises(InputError, match="turned into a number") as refusal:
        check_id(damaged)
    assert damaged not in str(refusal.value)


@pytest.mark.parametrize("sound", ["12345e67", "1e5", "10.0.0.1", "123.456.789-00", "1.10", "a.0", "+8613800000001"])
def test_ids_that_only_resemble_numbers_are_kept(read, sound):
    check_id(sound)
    assert content(read(f"id\n{sound}\n"))["id"] == [sound]


def test_a_table_says_how_it_was_written(read):
    table = read("id;rate;count;day;iso;job\na;2,5;7;13/02/2024;2024-01-31;x\n")
    assert table.written == {"rate": ",", "count": ",", "day": "dmy", "iso": "dmy"}
    assert read("id;count\na;7\n").written == {}
    assert read("id;count\na;7\n", decimal=",").written == {"count": ","}
    assert read_table(pa.table({"id": ["a"], "rate": [2.5]}), id_column="id").written == {}


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("id,x,z\na,1.500,7\n", {}, 1500),
        ('id,x,z\na,"1,500",7\n', {}, 1.5),
        ("id,x,z\na,1.500,7\n", {"decimal": "."}, 1.5),
        ("id,x,z\na,1.500,7\nb,2.5,7\n", {}, 1.5),
        ("id,x,z\na,1.500,2.5\n", {}, 1.5),
        ("id,x,z\na,1.500,2.5\n", {"written": {"x": ",", "z": "."}}, 1500),
        ("id,x,z\na,01/02/2024,7\n", {"written": {"X": "dmy"}}, datetime(2024, 2, 1)),
        ("id,x,z\na,01/02/2024,02/13/2024\n", {"written": {"x": "dmy", "z": "dmy"}}, datetime(2024, 1, 2)),
    ],
)
def test_an_earlier_tables_way_decides_what_this_one_leaves_open(read, text, options, expected):
    assert content(read(text, **{"written": {"x": ",", "z": ","}, **options}))["x"][0] == expected


def test_an_earlier_tables_way_decides_a_single_cell():
    assert [read_cell(cell, Kind.NUMBER, "x", ",") for cell in ("1.500", "1,500", "2.5", 1.5)] == [1500, 1.5, 2.5, 1.5]
    assert read_cell("01/02/2024", Kind.DATE, "x", "dmy") == read_cell("2024-02-01", Kind.DATE, "x")


@pytest.mark.parametrize("cells", [["True", "FALSE", "NA"], ["yes", "0", ""], ["t", "f", "\\N"]])
def test_booleans_for_numbers_are_ones_and_zeros_and_are_pointed_out(read, cells):
    table = read(one_column(cells), kinds={"x": Kind.NUMBER})
    assert (content(table)["x"], table.booleans) == ([1, 0, None], {"x"})
    assert not read(one_column(["1", "0"]), kinds={"x": Kind.NUMBER}).booleans
    with pytest.raises(InputError, match=r"line 2, column x: .* is not a number"):
        read(one_column([cells[0], "41"]), kinds={"x": Kind.NUMBER})
