import csv
import gzip
import io
import zipfile
from datetime import date

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from patients.tables import text_files
from patients.tables.cutting import cut
from patients.tables.limits import Limits, TableError
from patients.tables.proposal import propose
from patients.tables.table import SeveralSheets, open_table

CLEAN = "Name,Age,Weight\nJosé Peña,55,70.5\nAda,44,60\n"
ROWS = [("José Peña", "55", "70.5"), ("Ada", "44", "60")]


def cells(table):
    return [tuple(row.cells) for row in table.rows()]


def workbook(corner=(0, 0), **sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(corner[0] + number, corner[1], row)
    return file.getvalue()


@pytest.mark.parametrize(
    "file",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        *(CLEAN.replace(",", separator).encode() for separator in (";", "\t", "|", ", ")),
        *(CLEAN.replace("\n", end).encode() for end in ("\r\n", "\r", "\n\n", "\n,,\n")),
        gzip.compress(CLEAN.encode()),
        f"sep=,\n{CLEAN}".encode(),
        f"Screening register\nExported,2026-01-05\n\n{CLEAN}".encode(),
        CLEAN.replace("Ada", "Name,Age,Weight\nAda").encode(),
        workbook(Data=[["Name", "Age", "Weight"], ["José Peña", 55, 70.5], ["Ada", 44, 60]], Notes=[["By the nurse"]]),
    ],
    ids=range(18),
)
def test_a_file_reads_alike_however_it_was_saved(file):
    table = open_table(file)
    assert (table.headers, cells(table)) == (("Name", "Age", "Weight"), ROWS)


@pytest.mark.parametrize(("name", "encoding"), [("Ọkafọ 👩‍🎨 ✅", "utf-8"), ("João", "cp1252")])
def test_one_foreign_name_far_down_decides_the_encoding(name, encoding):
    file = ("Name,Age\n" + "Ada,44\n" * 20_000 + f"{name},55\n").encode(encoding)
    assert cells(open_table(file))[-1] == (name, "55")


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Иван", "cp1251"),
        ("محمد", "cp1256"),
        ("王明", "gbk"),
        ("Wałęsa", "cp1250"),
        ("Doğan", "cp1254"),
        ("Peña", "mac_roman"),
    ],
)
def test_names_in_another_code_page_are_not_misread(name, encoding):
    file = ("Name,Age\n" + "Ada,44\n" * 3000 + f"{name},55\n").encode(encoding)
    with pytest.raises(TableError, match=r"line 3002.*CSV UTF-8"):
        propose(open_table(file))
    propose(table := open_table(file, encoding=encoding))
    assert cells(table)[-1] == (name, "55")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("padding", range(3))
def test_a_letter_at_the_edge_of_the_sample(monkeypatch, encoding, padding):
    monkeypatch.setattr(text_files, "_SAMPLE_BYTES", 64)
    name = "a" * (53 + padding) + "é"
    assert cells(open_table(f"Name,Age\n{name},55\n".encode(encoding))) == [(name, "55")]


def test_decimal_commas_do_not_pass_for_separators():
    assert cells(open_table(b"Weight;Glucose\n70,5;5,6\n80,5;6,1\n")) == [("70,5", "5,6"), ("80,5", "6,1")]


def test_rows_know_their_position_and_line():
    table = open_table(b'Title\n\nName,Age\n"Ada\nObi",44\n\nEze,55\n')
    assert [(row.position, row.line) for row in table.rows()] == [(0, 4), (1, 7)]


def test_a_workbook_gives_its_own_row_numbers_and_unambiguous_dates():
    table = open_table(workbook(corner=(3, 2), Data=[["Date", "Phone"], [date(2026, 2, 1), 2348035550100]]))
    assert [(row.line, *row.cells[-2:]) for row in table.rows()] == [(5, "2026-02-01", "2348035550100")]


@pytest.mark.parametrize(
    ("text", "headers"),
    [
        ("Age,BP,\n,Sys,Dia\n", ("Age", "BP Sys", "BP Dia")),
        (",Glucose,\nAge,Fasting,Random\n", ("Age", "Glucose Fasting", "Glucose Random")),
        ("Age,Weight,Ht (cm)\n-,lb,cm\n", ("Age", "Weight (lb)", "Ht (cm)")),
        ("Survey of 2026\nscore,colour,size\n", ("score", "colour", "size")),
    ],
)
def test_a_header_in_two_rows(text, headers):
    table = open_table(f"{text}55,140,90\n".encode())
    assert (table.headers, cells(table)) == (headers, [("55", "140", "90")])


def test_shifted_rows_and_totals_are_marked():
    table = open_table(b"Name,Age,Note\nAda,44,\nObi, Eze,55,\nBola,60,\nChi,33,\nTotal,192,\n")
    assert [bool(row.fault) for row in table.rows()] == [False, True, False, False, True]


def test_a_second_register_in_a_workbook_is_never_passed_over():
    file = workbook(Jan=[["Name", "Age"], ["Ada", 44]], Feb=[["Name", "Age"], ["Eze", 55]])
    with pytest.raises(SeveralSheets, match="Jan, Feb"):
        open_table(file)
    assert cells(open_table(file, sheet="feb")) == [("Eze", "55")]


@pytest.mark.parametrize(
    ("file", "limits", "message"),
    [
        (b"", Limits(), "empty"),
        (b"1,2\n3,4\n", Limits(), "no header"),
        (b'Name,Age\n"Ada,44\nEze,55\nObi,66\n', Limits(), "Line 2 opens a quotation"),
        (b"PK\x03\x04 cut short", Limits(), "workbook"),
        (b"%PDF-1.7\n" + bytes(range(256)) * 20, Limits(), "not a table"),
        (gzip.compress(CLEAN.encode())[:-12], Limits(), "damaged"),
        (gzip.compress(b"a,b\n" * 1_000_000), Limits(text_bytes=2**20), "more than 1 MB"),
        (CLEAN.encode(), Limits(rows=1), "more than 1 rows"),
        (CLEAN.encode(), Limits(columns=2), "more than 2 columns"),
        (workbook(Data=[["Age"]]), Limits(workbook_bytes=9000), "workbook holds more"),
        (workbook(corner=(1_000_000, 16_000), Data=[["stray"]]), Limits(), "stray cells"),
    ],
    ids=range(11),
)
def test_a_file_that_cannot_be_used_says_why(file, limits, message):
    with pytest.raises(TableError, match=message):
        cells(open_table(file, limits=limits))


@given(
    st.lists(
        st.tuples(*[st.sampled_from(["x", "x1.5", "xé", "x,y", 'x"y', '"', "x\ny", "a long cell"])] * 3), min_size=1
    ),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_rows_are_the_same_wherever_blocks_end(rows, quoting):
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows([("Name", "Age", "Sex"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_files, "_SAMPLE_BYTES", 8)
        patch.setattr(text_files, "_BLOCK_CHARACTERS", 10)
        assert cells(open_table(text.getvalue().encode(), encoding="utf-8")) == rows


@given(st.lists(st.tuples(*[st.text("01é.", max_size=9)] * 3), min_size=1))
def test_distinct_cells_found_in_the_text_are_the_cells(rows):
    grid, _lines = cut("".join(",".join(row) + "\n" for row in rows), ",", 1)
    for index in range(3):
        found, places = grid.distinct(index)
        assert [found[place] for place in places] == [row[index] for row in rows] == grid.columns[index]


@settings(max_examples=300)
@given(st.text('a,;"\r\n', min_size=1, max_size=12))
def test_text_that_is_cut_gives_the_rows_and_lines_that_parsing_gives(text):
    reader = csv.reader(io.StringIO(text, newline=""))
    parsed, line = [], 7
    for row in reader:
        parsed.append((line, row or [""]))
        line = 7 + reader.line_num
    if found := cut(text, ",", 7):
        assert (list(found[0]), found[1]) == (parsed, reader.line_num)


def test_quotes_and_line_breaks_within_cells_need_no_parsing():
    grid, lines = cut('"Obi, Ada","says ""no"""\r\n"two\r\nlines",\r\nEze,""', ",", 7)
    assert (list(grid), lines) == ([(7, ["Obi, Ada", 'says "no"']), (8, ["two\r\nlines", ""]), (10, ["Eze", ""])], 4)


def test_ditto_marks_far_down_do_not_swallow_rows():
    file = "Name,Date,Age\n" + "Ada,2026-01-05,44\n" * 5000 + 'Eze,",55\nObi,2026-01-06,60\nChi,",33\n'
    with pytest.raises(TableError, match="Line 5002 opens a quotation"):
        cells(open_table(file.encode()))


def test_cells_merged_down_belong_to_each_row():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for cells_merged, text in {"B2:B3": "Date", "C2:C3": "Name", "D2:E2": "BP", "B4:B5": "2026-02-01"}.items():
            sheet.merge_range(cells_merged, text)
        sheet.write_row("D3", ["Sys", "Dia"])
        sheet.write_row("C4", ["Ada", 140, 90])
        sheet.write_row("C5", ["Eze", 120, 80])
    table = open_table(file.getvalue())
    assert table.headers == ("Date", "Name", "BP Sys", "BP Dia")
    assert cells(table) == [("2026-02-01", "Ada", "140", "90"), ("2026-02-01", "Eze", "120", "80")]


def test_a_man_in_the_first_row_is_not_a_metre():
    assert cells(open_table(b"Sex,Age\nM,\nF,44\n")) == [("M", ""), ("F", "44")]


def test_an_open_document_sheet():
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    rows = "".join(f"<table:table-row>{cell(a)}{cell(b)}</table:table-row>" for a, b in [("Name", "Sex"), ("Ada", "F")])
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Data">{rows}</table:table>')
    assert cells(open_table(file.getvalue())) == [("Ada", "F")]
