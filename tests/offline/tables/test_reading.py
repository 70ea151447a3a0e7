from datetime import time

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from asd_stream.models.errors import InputError
from asd_stream.offline.tables import reading as tables
from asd_stream.offline.tables.reading import read_table
from asd_stream.offline.tables.writing import write_xlsx
from asd_stream.streamer.storage.files import write_csv

COLUMNS = {"name": "participant", "age": "age_years", "start": ""}
CLEAN = "name,age,start\nJosé,12.5,1.250\n小明,7,1234.5\n"
READ = [("José", 12.5, 1.25), ("小明", 7, 1234.5)]
fuzz = settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    rows = read_table(path, COLUMNS, [["name"]], **options).rows
    return [(row.text("name"), row.age("age"), row.seconds("start")) for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Our study, spring\nName,export 3\n\n" + CLEAN + ",,\n  \n",
        CLEAN.replace("name,age", "PARTICIPANT , Age (years)").replace("\n小", "\n\n,,\n小"),
        CLEAN.replace("José", "Jose\u0301"),
        'start,notes,name,age\n"1,25","a, b\nc",José,"12,5"\n"1.234,5",,小明,7\n',
    ],
)
def test_each_way_of_saving_reads_the_same(tmp_path, content):
    assert read(tmp_path / "table.csv", content) == READ


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("who,age\na,1\n", "needs a header with name"),
        ("name,age\na,1\nb,about 3\n", "row 3: age 'about 3' should be an age"),
        ("name,age\na,12,5\n", "row 2 has more cells"),
        ('name,age\n"a,1\nb,2\n', "row 2: a quotation mark"),
        ('name,start\na,"1,234"\nb,1.5\n', "row 2: start '1,234' could be thousands"),
        ("name,age,Age\na,1,2\n", "could each be the age column"),
        ("name\nJosé\n".encode("cp1252"), "not UTF-8 text.*--encoding"),
        ("", "is empty"),
    ],
)
def test_a_fault_is_named_with_its_row(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "table.csv", content)


def test_another_encoding_is_read_when_named(tmp_path):
    assert read(tmp_path / "table.txt", CLEAN.encode("utf-16"), encoding="utf-16") == READ


def test_plain_tsv_keeps_its_quotation_marks(tmp_path):
    assert read(tmp_path / "table.tsv", 'age\tname\n3\t"Go," he said\n') == [('"Go," he said', 3, None)]


def test_a_workbook_reads_as_it_looks(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Visits")
    for row in (["Our study"], [], ["Name", "Age", "Start"], [7, 12.5, time(5, 30)], [None, "7;06", time(0, 1, 15)]):
        sheet.append(row)
    sheet["A4"].number_format, sheet["C4"].number_format = "000", "h:mm"
    sheet.merge_cells("A4:A5")
    book.save(path := tmp_path / "table.xlsx")
    assert read(path) == [("007", 12.5, 330), ("007", 7.5, 75)]

    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="several such sheets"):
        read(path)
    assert len(read(path, sheet="visits")) == 2
    with pytest.raises(InputError, match="not an xlsx workbook"):
        read(path, path.read_bytes()[:900])


def test_a_table_past_the_limits_is_refused(tmp_path):
    with pytest.raises(InputError, match="over 100,000 lines"):
        read(tmp_path / "long.csv", "name\n" + "a\n" * tables.MOST_ROWS)
    assert read(tmp_path / "padded.csv", CLEAN + ",,\n" * tables.MOST_ROWS) == READ
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(tables.MOST_MEGABYTES * 10**6 + 1)
    with pytest.raises(InputError, match="over 50 MB"):
        read(tmp_path / "large.csv")


def test_a_long_workbook_is_refused_before_it_is_loaded(tmp_path, monkeypatch):
    write_xlsx(tmp_path / "long.xlsx", {"long": (["name"], [["a"]] * 5)})
    monkeypatch.setattr(tables, "MOST_ROWS", 5)
    monkeypatch.delattr(openpyxl, "load_workbook")
    with pytest.raises(InputError, match="over 5 rows"):
        read(tmp_path / "long.xlsx")


def test_text_stays_text_in_a_spreadsheet(tmp_path, rows_of):
    texts = ["=1+1", "+1", "-x", "@SUM(A1)", "{=1}", "http://example.org", "007", "你好 é"]
    write_csv(tmp_path / "t.csv", ["name", "n"], [(text, -1.5) for text in texts])
    write_xlsx(tmp_path / "t.xlsx", {"t": (["name"], [[text] for text in texts])})
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert [row["name"] for row in rows_of(tmp_path / "t.csv")] == [f"'{text}" for text in texts[:4]] + texts[4:]
    assert rows_of(tmp_path / "t.csv")[0]["n"] == "-1.5"
    cells = [row[0] for row in openpyxl.load_workbook(tmp_path / "t.xlsx").active.iter_rows(min_row=2)]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [(text, "s", None) for text in texts]
    assert [name for name, *_ in read(tmp_path / "t.csv")] == texts


@fuzz
@given(st.lists(st.text('ab,;"\t\n=é中 ', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5))
def test_what_is_written_reads_back(tmp_path, names):
    write_csv(tmp_path / "t.csv", ["name", "age"], [(name, 5) for name in names])
    assert read(tmp_path / "t.csv") == [(name, 5, None) for name in names]


@fuzz
@given(st.text('name,age;"\t\n\r\x001.:\ufeff', max_size=60))
def test_any_text_is_read_or_refused_in_one_line(tmp_path, text):
    try:
        assert all(age is None or 0 < age <= 120 for _, age, _ in read(tmp_path / "t.csv", f"name,age\n{text}"))
    except InputError as error:
        assert "\n" not in str(error)
