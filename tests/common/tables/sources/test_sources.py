import io
import sqlite3
import zipfile
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pandas
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hedgerow_common.errors import InputError
from hedgerow_common.tables.reader import read_table
from hedgerow_common.tables.sources.source import Source
from tests.common.tables.views import CSV, content

COLUMNS = {
    "id": [13800000001.0, 13800000002.0, None],
    "rate": [0.1234567890123, 1e-12, None],
    "grade": [1.0, 2.5, None],
    "active": [True, False, None],
    "since": [datetime(2024, 1, 31), datetime(2024, 2, 1, 10, 30), None],
    "country": ["NA", "DE", "FR"],
}


def rows_of(columns):
    return [list(columns), *zip(*columns.values(), strict=True)]


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


def database(folder, columns):
    header, *rows = rows_of(columns)
    rows = [[str(cell) if isinstance(cell, bool | datetime) else cell for cell in row] for row in rows]
    with closing(sqlite3.connect(folder / "t.db")) as connection, connection:
        connection.execute(f"CREATE TABLE t ({', '.join(header)})")
        connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(header))})", rows)
    return Source(f"sqlite:///{folder}/t.db", query="SELECT * FROM t WHERE '%:x' <> ''")


def parquet(folder, columns, name="t.parquet"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), folder / name)
    return folder / name


def parquet_folder(folder, columns):
    for row, country in enumerate(columns["country"]):
        part = {name: cells[row : row + 1] for name, cells in columns.items() if name != "country"}
        parquet(folder, part, f"t/{row}/country={country}/part-0")
    (folder / "t/_SUCCESS").write_text("done")
    return folder / "t"


MIXED_SOURCES = {
    "xlsx": lambda folder, columns: workbook(folder, data=[[], ["Title"], *rows_of(columns), [], [" "]]),
    "sql": database,
    "pandas": lambda _, columns: pandas.DataFrame(columns).set_index("id"),
}
SOURCES = MIXED_SOURCES | {
    "parquet": parquet,
    "arrow": lambda _, columns: pa.table(columns),
    "stream": lambda _, columns: pa.table(columns).to_reader(2),
    "polars": lambda _, columns: polars.DataFrame(columns),
}


@pytest.mark.parametrize("categorical", [[], ["grade", "since", "rate"]])
@pytest.mark.parametrize("make", [*SOURCES.values(), parquet_folder], ids=[*SOURCES, "folder"])
def test_every_source_reads_as_the_csv(tmp_path, read, make, categorical):
    table = read_table(make(tmp_path, COLUMNS), id_column="id", categorical=categorical)
    assert content(table) == content(read(CSV, categorical=categorical))


@pytest.mark.parametrize("source", SOURCES)
def test_a_float_too_large_to_be_exact_is_no_id(tmp_path, source):
    with pytest.raises(InputError, match=rf"row {5 if source == 'xlsx' else 2}, column id: .*turned into a number"):
        read_table(SOURCES[source](tmp_path, {"id": [999999999999999.0, 4.40981e17]}), id_column="id")


@pytest.mark.parametrize("source", MIXED_SOURCES)
def test_columns_that_mix_types(tmp_path, source):
    columns = {"id": [123, "00123", "440981199001011234"], "x": [1.234, "NA", " 5 "], "z": ["1,5", "2", 3]}
    assert content(read_table(MIXED_SOURCES[source](tmp_path, columns), id_column="id")) == {
        "id": ["123", "00123", "440981199001011234"],
        "x": [1.234, None, 5],
        "z": [1.5, 2, 3],
    }


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (pa.array([0.1], pa.float32()), 0.1),
        (pa.array([Decimal("0.30")]), 0.3),
        (pa.array([2**60 + 1]), float(2**60)),
        (pa.array([1500], pa.duration("ms")), 1.5),
        (pa.array([date(2024, 1, 31)]), datetime(2024, 1, 31)),
        (pa.array([-1], pa.timestamp("ns", "Asia/Shanghai")), datetime(1969, 12, 31, 23, 59, 59)),
        (pa.array([" a "], pa.string_view()), "a"),
        (pa.array(["a"]).dictionary_encode(), "a"),
        (pa.array([3]).dictionary_encode(), "3"),
        (pa.array([None]), None),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_arrow_types(array, expected):
    assert content(read_table(pa.table({"id": ["a"], "x": array}), id_column="id"))["x"] == [expected]


@pytest.mark.parametrize("ids", [[440981199001011234, None], [Decimal("440981199001011234.00"), None]])
def test_typed_ids_keep_every_digit(ids):
    assert read_table(pa.table({"id": ids}), id_column="id").ids.to_pylist() == ["440981199001011234", None]


def test_a_float32_id_that_has_lost_digits_is_refused():
    with pytest.raises(InputError, match="row 2, column id"):
        read_table(pa.table({"id": pa.array([16_777_215, 13800000001.0], pa.float32())}), id_column="id")


def test_a_nested_column_is_refused_unless_it_is_ignored():
    table = pa.table({"id": ["a"], "tags": [[1, 2]]})
    with pytest.raises(InputError, match=r"column tags: .*`drop`"):
        read_table(table, id_column="id")
    assert read_table(table, id_column="id", others=()).features == {}


def test_a_table_whose_text_is_not_utf8_is_refused():
    with pytest.raises(InputError, match="UTF8"):
        read_table(pa.table({"id": pa.array([b"\xff"]).view(pa.string())}), id_column="id")


def test_parquet_files_must_have_the_same_columns(tmp_path):
    parquet(tmp_path, {"id": [440981199001011234], "x": [1]}, "t/a.parquet")
    parquet(tmp_path, {"X": [2.5], "id": ["X"]}, "t/b.parquet")
    assert content(read_table(tmp_path / "t", id_column="id")) == {"id": ["440981199001011234", "X"], "x": [1, 2.5]}
    parquet(tmp_path, {"id": [3]}, "t/c.parquet")
    with pytest.raises(InputError, match=r"c.parquet has a column x"):
        read_table(tmp_path / "t", id_column="id")


def test_the_sheet_is_the_one_with_the_id_column_or_must_be_named(tmp_path):
    path = workbook(tmp_path, notes=[["Read me"]], a=[["id"], [1]], b=[["id"], [2]], c=[["key"], [3]])
    assert content(read_table(path, id_column="key"))["id"] == ["3"]
    assert content(read_table(Source(path, sheet="B"), id_column="id"))["id"] == ["2"]
    for sheet, message in (None, "`sheet` one of: a, b"), ("z", "no sheet z"), ("Sheet", "is empty"):
        with pytest.raises(InputError, match=message):
            read_table(Source(path, sheet=sheet), id_column="id")


@pytest.mark.parametrize(
    "url",
    [
        "nodb://ann:hunter2@localhost/shop",
        "nodb://ann:x@hunter2@localhost/shop",
        "nodb://ann:a/b?c=hunter2@localhost/shop",
        "nodb://localhost/shop?password=hunter2",
        "nodb://localhost:1/shop?password=a@hunter2",
        "nodb://ann:hunter2/shop",
        "sqlite://ann:hunter2@localhost/",
    ],
)
def test_a_password_is_never_shown(url):
    source = Source(url, query="SELECT 1")
    with pytest.raises(InputError) as refusal:
        read_table(source, id_column="id")
    assert "hunter2" not in f"{source} {source!r} {refusal.value}"


@pytest.mark.parametrize("url", ["nodb://ann:a@b@localhost/shop", "nodb://ann@localhost:1/shop?password=a@b"])
def test_a_password_that_would_be_taken_for_a_host_never_reaches_a_driver(url):
    with pytest.raises(InputError, match="%40"):
        read_table(Source(url, query="SELECT 1"), id_column="id")


def test_sql_refusals_leave_the_database_as_it_was(tmp_path):
    source = database(tmp_path, {"id": [1]})
    for query, message in (None, "`query`"), ("SELECT * FROM u", "no such table"), ("DELETE FROM t", "readonly"):
        with pytest.raises(InputError, match=message):
            read_table(Source(source.location, query=query), id_column="id")
    with pytest.raises(InputError, match="readonly"):
        read_table(Source(source.location, query="DROP TABLE t"), id_column="id")
    with pytest.raises(InputError, match="There is no database"):
        read_table(Source(f"sqlite:///{tmp_path}/none.db", query="SELECT 1"), id_column="id")
    assert read_table(source, id_column="id").rows == 1


@pytest.mark.parametrize("through", ["frame", "arrow", "parquet"])
def test_a_category_is_text_unless_it_is_ordered(tmp_path, through):
    frame = pandas.DataFrame(
        {
            "id": ["a", "b"],
            "postcode": pandas.Categorical([10115, 80331]),
            "branch": pandas.Categorical(["01", "02"]),
            "rating": pandas.Categorical([1, 2], ordered=True),
        }
    )
    frame.to_parquet(tmp_path / "t.parquet")
    source = {"frame": frame, "arrow": pa.table(frame), "parquet": tmp_path / "t.parquet"}[through]
    assert content(read_table(source, id_column="id")) == {
        "id": ["a", "b"],
        "postcode": ["10115", "80331"],
        "branch": ["01", "02"],
        "rating": [1, 2],
    }


def test_sparse_and_binned_pandas_columns():
    frame = pandas.DataFrame(
        {"id": ["a", "b"], "x": pandas.arrays.SparseArray([1.5, None]), "band": pandas.cut([1, 9], [0, 5, 10])}
    )
    assert content(read_table(frame, id_column="id")) == {
        "id": ["a", "b"],
        "x": [1.5, None],
        "band": ["(0, 5]", "(5, 10]"],
    }


@pytest.mark.parametrize("extension", ["zip", "gz", "bz2"])
def test_a_compressed_file_reads_as_the_csv(tmp_path, read, extension):
    pandas.read_csv(io.StringIO(CSV), dtype=str, na_filter=False).to_csv(tmp_path / f"t.csv.{extension}", index=False)
    assert content(read_table(tmp_path / f"t.csv.{extension}", id_column="id")) == content(read(CSV))


def zipped(files):
    with io.BytesIO() as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        return file.getvalue()


def test_a_zip_archive_must_hold_one_csv_file(read):
    assert content(read(zipped({"out/t.csv": CSV, "out/": "", "__MACOSX/out/._t.csv": "x"}))) == content(read(CSV))
    with pytest.raises(InputError, match="zip archive of 2 files"):
        read(zipped({"a.csv": CSV, "b.csv": CSV}))
    with pytest.raises(InputError, match="only CSV is read from one"):
        read(zipped({"a.parquet": "PAR1\x15"}))
    whole = zipped({"a.csv": CSV * 50})
    with pytest.raises(InputError, match="cannot be read"):
        read(whole[:60] + bytes(20) + whole[80:])


UNNAMED = pandas.DataFrame({"x": [1.5, None, 3], "job": ["a", "b", None]}, index=["007", "008", "p9"])
UNNAMED_SOURCES = {
    "pandas' csv": lambda path: UNNAMED.to_csv(path) or path,
    "pandas' xlsx": lambda path: UNNAMED.to_excel(path.with_suffix(".xlsx")) or path.with_suffix(".xlsx"),
    "pandas' parquet": lambda path: UNNAMED.to_parquet(path) or path,
    "frame": lambda _: UNNAMED,
    "frame read back": lambda _: pandas.read_csv(io.StringIO(UNNAMED.to_csv())),
    "R's write.csv": lambda path: path.write_text('"","x","job"\n"007",1.5,"a"\n"008",NA,"b"\n"p9",3,\n') and path,
    "R's write.table": lambda path: (
        path.write_text('"x"\t"job"\n"007"\t1.5\t"a"\n"008"\tNA\t"b"\n"p9"\t3\t\n') and path
    ),
    "a title above": lambda path: path.write_text("Loans\n\n" + UNNAMED.to_csv(sep=";")) and path,
}


@pytest.mark.parametrize("name", ["", "column 1", "Unnamed: 0"])
@pytest.mark.parametrize("source", UNNAMED_SOURCES)
def test_an_id_column_with_no_name_can_be_chosen(tmp_path, source, name):
    table = read_table(UNNAMED_SOURCES[source](tmp_path / "t"), id_column=name)
    assert table.id_column == (name if (source, name) == ("frame read back", "Unnamed: 0") else "column 1")
    assert content(table) == {"id": ["007", "008", "p9"], "x": [1.5, None, 3], "job": ["a", "b", None]}


def test_a_missing_id_column_points_to_the_one_with_no_name_but_never_to_row_numbers(read):
    with pytest.raises(InputError, match="give `id='column 1'`"):
        read(UNNAMED.to_csv())
    with pytest.raises(InputError, match="no column 'column 1'"):
        read_table(UNNAMED.reset_index(drop=True), id_column="column 1")
    assert content(read(",Unnamed: 0,x\n0,7,1\n1,3,2\n", id_column="Unnamed: 0")) == {"id": ["7", "3"], "x": [1, 2]}
    assert content(read(",x\na,1\nb,2\n", id_column="")) == {"id": ["a", "b"], "x": [1, 2]}
