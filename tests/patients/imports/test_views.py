import csv
import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from xlsxwriter import Workbook

from clinic.accounts.models import Facility
from patients.imports import services
from patients.imports.models import Import, Upload
from patients.imports.source import LARGEST_UPLOAD
from patients.models import Patient, Visit
from patients.tables.table import open_table
from tests.support.care import read_section
from tests.support.people import signed_in
from tests.support.records import observed, register, run_jobs

UNCLEAR = b"Name,Sex,Age,Date,Weight,Sugar test\n<b>Ada</b>,F,50,03/04/2024,120,7.2\n=Eve,F,500,03/04/2024,110,5\n"


@pytest.fixture
def client(nurse):
    return signed_in(nurse)


def upload(client, content):
    return client.post(reverse("imports:start"), {"file": SimpleUploadedFile("list.csv", content)}, follow=True)


def answer(client, page, **changes):
    form = page.context["form"]
    data = {name: form[name].value() or "" for name in form.fields} | changes
    return client.post(page.request["PATH_INFO"], data, follow=True)


def step(client, name):
    client.post(reverse(f"imports:{name}", args=[Import.objects.first().uuid]))
    run_jobs()
    return client.get(Import.objects.first().get_absolute_url())


def test_open_questions_are_asked_and_the_answers_kept(client, monkeypatch):
    monkeypatch.setattr(services, "_SMALL_FILE", 0)
    page = upload(client, UNCLEAR)
    assert set(answer(client, page).context["form"].errors) == {"column_4"}
    assert set(answer(client, page, column_4="weight in lb").context["form"].errors) == {"date_order"}
    answers = {"column_4": "weight in lb", "column_5": "fbs in mmol/L", "date_order": "mdy"}
    assert "Waiting" in answer(client, page, **answers).text
    form = client.get(page.request["PATH_INFO"]).context["form"]
    assert {name: form[name].value() for name in answers} == answers

    assert "Imported" not in step(client, "commit").text  # not before its preview
    assert not Patient.objects.exists()
    assert (
        "4 Mar 2024 · Glucose: 7.2 mmol/L · Weight: 120 lb" in client.get(Import.objects.get().get_absolute_url()).text
    )
    assert "Imported" in step(client, "commit").text
    visit = Visit.objects.get()
    assert (visit.date.month, visit.observations) == (
        3,
        observed(weight="120 lb", glucose="7.2 mmol/L", glucose_timing="fasting"),
    )
    assert "has moved on" in step(client, "commit").text
    assert not Upload.objects.exists()


def test_codes_can_be_explained(client):
    page = upload(client, b"Name,Sex,Age\nAda,2,50\nSam,1,50\nEve,2,50")
    assert "codes_1" in answer(client, page, codes_1="male").context["form"].errors
    assert "Preview: nothing is saved" in answer(client, page, codes_1="1=male; 2 = female").text
    step(client, "commit")
    assert [patient.sex for patient in Patient.objects.order_by("pk")] == ["female", "male", "female"]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_refused_rows_come_back_and_import_once_mended(client, bring_in, suffix):
    run = bring_in("Name,Sex,Age,Date,Pulse\n<b>Ada</b>,F,500,2024-03-14,70\n=Eve,F,500,2024-03-14,70").run
    assert "&lt;b&gt;Ada" in client.get(run.get_absolute_url()).text
    table = open_table(client.get(reverse("imports:refused", args=[run.uuid, suffix])).getvalue())
    rows = [list(row.cells) for row in table.rows()]
    assert table.headers[-2:] == ("Line", "Why refused")
    assert rows[1] == [
        "=Eve",
        "F",
        "500",
        "2024-03-14",
        "70",
        "3",
        "Age 500 years is not possible. It must be from 0 to 120.",
    ]
    rows[1][2] = "50"
    csv.writer(mended := io.StringIO()).writerows([table.headers, *rows])
    outcome = bring_in(mended.getvalue())
    assert (outcome.added, next(outcome.rejected_table())) == ((1, 1, 0, 1), list(table.headers))


def test_a_workbook_with_two_registers_asks_which(client):
    with Workbook(book := io.BytesIO(), {"in_memory": True}) as workbook:
        for month in ("March", "April"):
            sheet = workbook.add_worksheet(month)
            for number, row in enumerate([["Name", "Sex", "Age"], [month, "F", 50]]):
                sheet.write_row(number, 0, row)
    answer(client, answer(client, upload(client, book.getvalue()), sheet="April"))
    run_jobs()
    step(client, "commit")
    assert Patient.objects.get().name == "April"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "The file is empty"),
        (b"PK\x03\x04 broken", "cannot be opened"),
        (b"1,2\n3,4\n", "no header"),
        (b"Name,Age\n" + b"Ada,50\n" * 500_001, "more than 500000 rows"),
        (b"a," * 301, "more than 300 columns"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_a_file_that_is_no_table_is_refused_and_not_kept(client, content, message):
    assert message in upload(client, content).text
    assert not Import.objects.exists()


def test_a_large_upload_stays_off_the_disk_and_one_past_the_limit_is_refused(client, monkeypatch):
    monkeypatch.delattr("django.core.files.uploadhandler.TemporaryUploadedFile")
    assert "Check the columns" in upload(client, b"Name,Note\n" + (b"Ada," + b"a" * 1000 + b"\n") * 3000).text
    assert "larger than 50 MB" in upload(client, bytes(LARGEST_UPLOAD + 1)).text


def test_a_stopped_import_shows_how_far_it_got_and_carries_on(client, start):
    run = start("Name,Sex,Age\nAda,F,50")
    client.post(reverse("jobs:progress", args=[run.job.uuid]))
    assert "Carry on" in client.get(run.get_absolute_url()).text
    assert "Unfinished" in client.get(reverse("imports:start")).text
    assert "Imported" in step(client, "commit").text
    assert "Patients 1 · Visits 0" in client.get(reverse("imports:start")).text


def test_the_template_filled_in_needs_no_answers(client):
    table = open_table(client.get(reverse("imports:template", args=["xlsx"])).getvalue())
    cells = {"Date": "2024-03-14", "Name": "Ada", "Sex (M/F)": "F", "Age": "50", "Weight (kg)": "120"}
    csv.writer(text := io.StringIO()).writerows([table.headers, [cells.get(name, "") for name in table.headers]])
    page = upload(client, text.getvalue().encode())
    assert all(column.key for column, _field in page.context["form"].rows)
    assert "Ada (Female, 50)" in answer(client, page).text


def test_discarding_deletes_the_file(client):
    upload(client, UNCLEAR)
    client.post(reverse("imports:discard", args=[Import.objects.get().uuid]))
    assert not Upload.objects.exists()


def test_another_facility_sees_nothing_of_an_import(nurse, make_user):
    run = services.upload(by=nurse, name="secret.csv", content=UNCLEAR)
    other = signed_in(make_user("other", "doctor", facility=Facility.objects.create(name="Other")))
    assert "secret.csv" not in other.get(reverse("imports:start")).text
    for name in ("detail", "columns", "commit", "discard", "undo", "refused"):
        url = reverse(f"imports:{name}", args=[run.uuid, "csv"][: 1 + (name == "refused")])
        assert other.post(url).status_code == 404


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_an_export_is_streamed_and_its_upload_needs_no_answers(client, nurse, suffix):
    register(nurse)
    response = client.post(reverse("imports:export"), {"contents": "everything", "format": suffix})
    assert response.streaming and "no-store" in response["Cache-Control"]
    page = upload(client, response.getvalue())
    run_jobs()
    assert "nothing new to import" in client.get(page.request["PATH_INFO"]).text


@pytest.mark.parametrize(("button", "saved"), [({"leave_out_unusual": ""}, ["Eve"]), ({}, ["Ada", "Eve"])])
def test_unusual_values_are_confirmed_or_left_out(client, button, saved):
    page = upload(client, b"Name,Sex,Age,Date,Weight (kg)\nAda,F,50,2024-03-14,210\nEve,F,50,2024-03-14,70")
    assert "Weight 210 kg is unusual." in answer(client, page).text
    client.post(reverse("imports:commit", args=[Import.objects.get().uuid]), button)
    run_jobs()
    assert sorted(patient.name for patient in Patient.objects.all()) == saved
    assert "Weight 210 kg is unusual." in client.get(Import.objects.get().get_absolute_url()).text


def test_a_danger_is_not_left_out_for_an_unusual_value_beside_it(client, nurse):
    row = f"Ada,F,50,{nurse.facility.today()},210,480"
    answer(client, upload(client, f"Name,Sex,Age,Date,Weight (kg),RBS (mg/dL)\n{row}".encode()))
    client.post(reverse("imports:commit", args=[Import.objects.get().uuid]), {"leave_out_unusual": ""})
    run_jobs()
    assert [item.patient.name for item in read_section(nurse, "urgent").items] == ["Ada"]


def test_a_spanish_register_of_women_dated_once_a_day(client):
    page = upload(client, b"Nombre,Sexo,Edad,Fecha,Pulse\nRosa,M,50,2024-03-14,70\nAna,M,60,,72\nEva,M,40,,74")
    assert page.context["form"]["column_3"].value() == "date_once_a_day"
    assert set(answer(client, page, column_1="sex").context["form"].errors) == {"column_1"}
    answer(client, page, column_1="m_is_female")
    step(client, "commit")
    assert [(visit.patient.sex, visit.date.day) for visit in Visit.objects.all()] == [("female", 14)] * 3
