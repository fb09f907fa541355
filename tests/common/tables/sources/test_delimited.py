import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow_common.errors import InputError
from hedgerow_common.tables.reader import read_table
from hedgerow_common.tables.sources import text_file
from tests.common.tables.views import content

ROWS = [["id", "city", "income"], ["007", "Köln, Süd", "1200.5"], ["a2", 'two\n"lines"', ""], ["a3", "NA", "-3"]]
EXPECTED = {"id": ["007", "a2", "a3"], "city": ["Köln, Süd", 'two\n"lines"', "NA"], "income": [1200.5, None, -3]}


def saved(rows=ROWS, **dialect):
    text = io.StringIO(newline="")
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


LAYOUTS = {
    "clean": saved(),
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "bars": saved(delimiter="|"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "crlf": saved().replace("\n", "\r\n"),
    "cr": saved().replace("\n", "\r"),
    "no last line end": saved().rstrip(),
    "sep line": "sep=;\n" + saved(delimiter=";"),
    "sep line with a rare separator": "sep=~\r\n" + saved(delimiter="~"),
    "title": "Loans; by city, 2024\n\n" + saved(),
    "padded title": "Loans,,\n,,\n" + saved(),
    "title of two lines": '"Loans\nby city"\r\n\r\n' + saved(),
    "title that names the id": "Sorted by,id\n" + saved(),
    "empty rows": saved([ROWS[0], [], ROWS[1], ["", "", ""], [" "], ROWS[2], ["", ""], ROWS[3], [" ", "", " "]]),
    "trailing columns": saved([[*row, "", ""] for row in ROWS]),
    "padded header": saved([[*ROWS[0], ""], *ROWS[1:]]),
    "padded rows": saved([ROWS[0], *([*row, ""] for row in ROWS[1:])]),
    "row numbers": saved([[number or "", *row] for number, row in enumerate(ROWS)]),
    "reversed": saved([row[::-1] for row in ROWS]),
    "spelling of names": saved([[" ID", "City ", "INCOME"], *ROWS[1:]]),
    "spaces before quotes": saved(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "bom": saved(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "bom and title": ("Loans\n" + saved()).encode("utf-8-sig"),
    "utf-16": saved(delimiter="\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + saved()).encode("utf-16-be"),
    "gzip": gzip.compress(saved().encode()),
    "gzipped utf-16": gzip.compress(saved().encode("utf-16")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_as_the_clean_file(read, layout):
    assert content(read(LAYOUTS[layout])) == EXPECTED


@pytest.mark.parametrize(
    ("encoding", "name"), [("gbk", "张伟"), ("cp1252", "José €"), ("utf-16-le", "张伟"), ("utf-8-sig", "é")]
)
def test_a_stated_encoding_gives_the_same_ids(read, encoding, name):
    assert content(read(f"id,{name}\n{name},1\n".encode(encoding), encoding=encoding))["id"] == [name]


@pytest.mark.parametrize(("encoding", "city"), [("gbk", "广东省深圳市"), ("cp1252", "café")])
def test_an_encoding_that_is_plain_is_found_and_shown(read, encoding, city):
    table = read(f"id,city\n1,{city}\n2,{city}\n".encode(encoding))
    assert content(table)["city"] == [city, city]
    assert table.notes["id"].startswith("read as ")


@pytest.mark.parametrize("encoding", ["gbk", "cp1252"])
def test_an_encoding_in_doubt_is_asked_for(read, encoding):
    rows = [
        f"{row},{'上海' if encoding == 'gbk' else 'Zürich'}" if row == 150_000 else f"{row},x" for row in range(150_001)
    ]
    with pytest.raises(InputError, match=r"t.csv, line 150002: .*`encoding`"):
        read("\n".join(["id,city", *rows]).encode(encoding))


def test_undecodable_bytes_in_an_ignored_column_do_not_matter(read):
    assert content(read(b"junk,id\n\xff\xfe,1\n\xff,\n", encoding="utf-8", others=())) == {"id": ["1", None]}


def test_a_late_line_of_spaces_loses_and_repeats_no_row(read):
    ids = [f"{row:060}" for row in range(80_000)]
    lines = [f"{one},1" for one in ids]
    table = read("\n".join(["id,x", *lines[:10], ",", *lines[10:-5], "  ", *lines[-5:]]))
    assert table.ids.to_pylist() == ids


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("first", ["a", '5" nail'])
def test_blocks_may_end_anywhere(read, monkeypatch, encoding, line_end, first):
    monkeypatch.setattr(text_file, "_BLOCK_BYTES", 1)
    notes = [first, *(f"é{row}\nx,y\n{'z' * (row % 50)},." for row in range(1500))]
    lines = ["id,note", f"0,{first}", *(f'{row},"{note}"' for row, note in enumerate(notes[1:], 1))]
    table = read("\n".join(lines).replace("\n", line_end).encode(encoding))
    assert content(table) == {"id": list(map(str, range(1501))), "note": notes}


def test_a_file_of_ids_alone(read):
    assert content(read("id\n1\n\n2;3\n")) == {"id": ["1", "2;3"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "t.csv is empty"),
        ("\n,,\n \n", "t.csv is empty"),
        ("id,a", "t.csv is empty"),
        ("id,a\n,\n", "t.csv is empty"),
        ("id,a,b\n1,2\n3,4,5\n", "t.csv, line 2, column 3: a row should have 3 cells, and this has 2"),
        ('Title\nid,a\n1,"x\ny"\n\n2,x,y\n', "t.csv, line 6, column 3: a row should have 2 cells, and this has 3"),
        ("id,a,b\n1,Lee, Ann,\n2,Bo,\n3,Cy,4\n", "line 2, column 4"),
        ("id,a\n1,x,\n2,y,\n3,z,w\n", "line 4, column 3"),
        ("id,a\n1,x,y\n2,x,y\n", "line 2, column 3"),
        (b"id,a\n1,x\n2,caf\xe9,\x81\n", "line 3, column 3"),
        ('id,a\n1,x\n2,"y\n3,z\n4,w\n', "line 3: a quote opens a cell and is not closed"),
        ('id,a\n1,"x\n2,y\n3,"z\n4,w\n', "line 2: a quote opens"),
        ("id,a,b,A \n1,2,3,4\n", "t.csv, line 1: columns 2 and 4 are both named 'a'"),
        ("Title\nid_,a\n1,2\n", "t.csv, line 2: there is no column 'id'. The nearest is 'id_'. .*`id`"),
        ("phone;age\n1;2\n", "It has 'phone', 'age'"),
        ("id,a\n1,2\n2,3\nTotal,5\n", "line 4, column id: 'Total' looks like a row of sums"),
        ("id,a\n1,2\n".encode("utf-16-le"), "`encoding`"),
        (gzip.compress(b"id,a\n" + b"1,2\n" * 999, mtime=0)[:-12], "t.csv cannot be read"),
        (b"PK\x03\x04 and no more", "cannot be read as a workbook"),
        (b"PAR1\x15\x00", "not a whole Parquet file"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "klingon"}, "`encoding=klingon`"),
        ({"encoding": "utf-16"}, "`encoding`"),
        ({"sheet": "a"}, "`sheet`"),
        ({"query": "SELECT 1"}, "`query`"),
        ({"decimal": ";"}, "`decimal`"),
        ({"date_order": "ymd"}, "`date_order`"),
    ],
)
def test_a_bad_option_is_refused_by_name(read, options, message):
    with pytest.raises(InputError, match=message):
        read("id,a\n1,2\n", **options)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        read_table(tmp_path / "none.csv", id_column="id")


@settings(derandomize=True, max_examples=80, deadline=None)
@given(
    st.lists(st.text('a1 ,;|\t"\n\ré', min_size=1).filter(str.strip), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_ids_come_back_exactly_as_saved(tmp_path_factory, ids, separator, quoting):
    path = tmp_path_factory.getbasetemp() / "ids.csv"
    rows = [["x", "id"], *(["1", one] for one in ids)]
    path.write_bytes(saved(rows, delimiter=separator, quoting=quoting, lineterminator="\r\n").encode())
    assert read_table(path, id_column="id").ids.to_pylist() == ids
