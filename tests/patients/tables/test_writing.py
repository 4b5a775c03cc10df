import csv
import io
import tempfile
import zipfile

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from openpyxl import load_workbook

from patients.tables.cutting import cut
from patients.tables.table import open_table
from patients.tables.writing import csv_bytes, excel_bytes, guard, in_blocks, write_file

HEADERS = ("Name", "Age")
FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@SUM(A1)", "\t=1+1", " =1+1", "+234-803-555"]
HARMLESS = ["-5", "-0.25", "0.000012", "+2348035550100", "08035550100", "++", "-", "O'Neil", 'a "b", c;d', "Ọkafọ"]


def written(blocks):
    return list(csv.reader(io.StringIO(b"".join(csv_bytes(HEADERS, blocks, bom=False)).decode(), newline="")))[1:]


def test_formulas_are_guarded_and_nothing_else_is():
    found = written(in_blocks([cell, "1"] for cell in FORMULAS + HARMLESS))
    assert [row[0] for row in found] == [f"'{cell}" for cell in FORMULAS] + HARMLESS


@given(
    st.lists(st.tuples(*[st.text('=+-@;,"\t\n\xa0\u2003\u3000é1.a', max_size=4)] * 2), min_size=1, max_size=3),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_rows_copied_from_the_input_are_written_as_any_others(rows, separator, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(rows)
    assume(found := cut(text.getvalue(), separator, 1))
    assert written([[found[0]]]) == [list(map(guard, row)) for row in rows]
    assert list(csv_bytes(HEADERS, [[found[0]]])) == list(csv_bytes(HEADERS, in_blocks(rows)))


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.xlsx"])
def test_the_reader_gets_back_what_was_written(tmp_path, name):
    rows = [(cell, "55") for cell in [*FORMULAS, *HARMLESS, "'=quoted", "two\nlines", "<r><t>a</t></r>", "_x0041_"]]
    write_file(tmp_path / name, HEADERS, in_blocks(rows))
    assert [row.cells for row in open_table(tmp_path / name).rows()] == rows


def test_a_workbook_holds_no_formula(tmp_path):
    write_file(tmp_path / "out.xlsx", ("=1+1",), in_blocks([cell] for cell in FORMULAS))
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")


def test_no_row_passes_through_the_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    rows = [("<r>Ada</r>", "44")]
    write_file(tmp_path / "out.xlsx", HEADERS, in_blocks(rows))
    for file in (tmp_path / "out.xlsx", b"".join(excel_bytes(HEADERS, in_blocks(rows)))):
        assert [row.cells for row in open_table(file).rows()] == rows
    assert [path.name for path in tmp_path.iterdir()] == ["out.xlsx"]


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    def failing():
        yield [["Ada"], ["44"]]
        raise KeyboardInterrupt

    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_file(tmp_path / "out.csv", HEADERS, failing())
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "old"}


def test_another_library_reads_a_workbook_as_text_and_numbers():
    rows = [("=1+1", "55"), ("<Ọkafọ & Co>", "0.25"), ("08035550100", "")]
    sheet = load_workbook(io.BytesIO(b"".join(excel_bytes(HEADERS, in_blocks(rows, 2))))).active
    assert list(sheet.values) == [HEADERS, ("=1+1", 55), ("<Ọkafọ & Co>", 0.25), ("08035550100", None)]
    assert (sheet["A2"].data_type, sheet["A1"].font.b, sheet.freeze_panes) == ("s", True, "A2")
