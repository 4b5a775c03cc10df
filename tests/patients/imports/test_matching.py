"""Nobody is doubled, and nobody is joined on a guess."""

import csv
import io
from datetime import date

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clinic.accounts.models import Facility
from patients.models import DuplicatePair, Patient, Visit
from patients.services import measuring, merging, registration, visits
from patients.tables.writing import excel_bytes, in_blocks
from tests.support.records import add_visit, register, visit_entry

HEADER = "Name,Sex,Age,DOB,Phone,Village,Folder No,Date,Pulse"
PAIRS = [
    ("Ada Okafor,F,,1970-01-31,,,", "okafor ada,F,,1970-01-31,,,", 1),
    ("Ada Okafor,F,54,,0803 555 0100,,", "Ada Okafor,F,55,,+2348035550100,,", 1),
    ("Ada Okafor,F,54,,0803 555 0100,,", "Ada Okafor,F,,1970-01-31,8035550100,,", 1),
    ("Ada N. Okafor,F,54,,0803 555 0100,,0012", "Ada Okafor,F,54,,0803 555 0199,,12", 1),
    ("Ada Okafor,F,54,,,,F/12", "Ada Okafo,F,54,,,,f-12", 1),
    ("Ada Okafor,F,54,,,,12", ",,,,,,12", 1),
    ("Ada Okafor,F,54,,,,", "Ada Okafor,F,54,,,,", 2),
    ("Ada Okafor,F,54,,,Ihite,", "Ada Okafor,F,54,,,Ihite,", 2),
    ("Ada Okafor,F,54,,,,new", "Ada Okafor,F,54,,,,new", 2),
    ("Ada Okafor,F,54,,9999999999,,", "Ada Okafor,F,54,,9999999999,,", 2),
    ("Ada Okafor,F,,1970-01-31,,,", "Ada Okafor,F,,1970-02-13,,,", 2),
    ("Ada Okafor,F,,1970-01-01,,Ihite,", "Ada Okafor,F,,1970-01-01,,Umuaka,", 2),
    ("Ada Okafor,F,,1970-01-31,0803 555 0100,,", "Ada Okafor,F,,1970-01-31,0803 555 0199,,", 2),
    ("Ada Okafor,F,,1970-01-31,,,12", "Ada Okafor,F,,1970-01-31,,,13", 2),
    ("Sam Okafor,M,60,,0803 555 0100,,12", "Sam Okafor,M,30,,0803 555 0100,,12", 2),
    ("Sam Okafor,M,30,,0803 555 0100,,", "Sam Okafor,F,30,,0803 555 0100,,", 2),
    ("Taiwo Ade,F,,1990-01-31,0803 555 0100,,12", "Kehinde Ade,F,,1990-01-31,0803 555 0100,,12", 2),
    ("Hassan Musa,M,,1990-01-31,,,12", "Hassam Musa,M,,1990-01-31,,,13", 2),
]


@pytest.mark.parametrize("together", [True, False], ids=["one file", "two files"])
def test_who_is_joined(bring_in, together):
    for first, second, people in PAIRS:
        rows = [f"{first},2024-03-14,70", f"{second},2024-09-02,80"]
        with transaction.atomic():
            for part in [rows] if together else [rows[:1], rows[1:]]:
                bring_in("\n".join([HEADER, *part]))
            assert (Patient.objects.count(), Visit.objects.count()) == (people, 2), (first, second)
            transaction.set_rollback(True)


def test_namesakes_are_counted_and_listed_as_likely_duplicates(bring_in):
    outcome = bring_in(f"{HEADER}\nAda Okafor,F,54,,,,,2024-03-14,70\nAda Okafor,F,54,,,,,2024-09-02,80")
    assert (outcome.counts["namesakes"], DuplicatePair.objects.count()) == (2, 1)


def test_a_row_that_fits_two_people_joins_neither(bring_in, nurse):
    for phone in ("0803 555 0100", "0803 555 0199"):
        register(nurse, birth_date=date(1970, 1, 31), phone=phone, folder_number="12")
    outcome = bring_in(f"{HEADER}\nAda Okafor,F,,1970-01-31,,,,2024-03-14,70\n,,,,,,12,2024-03-14,80")
    assert outcome.added == (1, 1, 0, 1)
    assert "Several patients" in outcome.rejected[0].text


def test_a_clinic_number_finds_its_patient_and_no_one_else(bring_in, nurse):
    ada = register(nurse)
    rows = [f"{ada.shown_number},,,,70", f"{ada.number},Eve Bello,F,40,80", "C/77,Joy Uche,F,40,90"]
    outcome = bring_in("\n".join(["Clinic No,Name,Sex,Age,Pulse", *rows]))
    assert outcome.added == (1, 2, 0, 1)
    assert Visit.objects.filter(patient=ada).count() == 1
    assert Patient.objects.last().folder_number == "C/77"


def test_another_facilitys_patients_are_neither_found_nor_touched(bring_in, make_user):
    other = make_user("other", "nurse", facility=Facility.objects.create(name="Other"))
    text = f"{HEADER}\nAda Okafor,F,,1970-01-31,0803 555 0100,,12,2024-03-14,70"
    assert bring_in(text, by=other).added == bring_in(text).added == (1, 1, 0, 0)


def test_a_visit_typed_on_the_page_is_not_imported_again(bring_in, nurse):
    visit = add_visit(nurse, register(nurse), days_ago=3, pulse=70, weight="81.5 kg")
    outcome = bring_in(f"Name,Sex,Age,Date,Pulse,Weight (kg)\nAda Okafor,F,45,{visit.date},70,81.50")
    assert (outcome.added, outcome.counts["already_there"]) == ((0, 0, 0, 0), 1)


def test_a_file_saved_again_sorted_and_added_to_doubles_nothing(bring_in, registers):
    bring_in(registers / "outreach.csv")
    header, *rows = list(csv.reader(io.StringIO((registers / "outreach.csv").read_text("utf-8"))))[3:]
    rows = [row for row in reversed(rows) if row[0].isdigit()]
    for row in rows:
        row[1], row[6] = "-".join(reversed(row[1].split("/"))), row[6].replace(" ", "").lstrip("0")
    rows.insert(0, ["10", "2024-03-14", "Mary Eze", "41", "F", "Ihite", "", "", "55", "1.50", "100/60", "4.4", "", ""])
    rows.insert(0, ["11", "2024-10-01", "Musa Bello", "60", "M", "", "", "0013/24", "65", "1.71", "", "", "", ""])
    outcome = bring_in(b"".join(excel_bytes(header, in_blocks(rows))))
    assert (outcome.added, outcome.counts["already_there"]) == ((1, 2, 0, 2), 7)


def test_nothing_comes_back_after_a_correction_a_void_a_merge_or_an_edit(bring_in, registers, nurse):
    bring_in(registers / "outreach.csv")
    first, second, *_ = Visit.objects.order_by("pk")
    visits.correct_visit(by=nurse, visit=first, entry=visit_entry(first.patient, pulse=70), reason="Wrong")
    measuring.void(by=nurse, rows=[second], reason="Wrong")
    kept, other = [patient for patient in Patient.objects.all() if patient.name == "Mary Eze"]
    merging.merge_patients(by=nurse, kept=kept, other=other)
    for patient in Patient.objects.current():
        changes = {"name": f"Renamed {patient.pk}x", "phone": "", "folder_number": "", "birth_date": date(1940, 1, 1)}
        registration.edit_patient(by=nurse, patient=patient, version=patient.version, changes=changes)
    assert bring_in(registers / "outreach.csv").added == (0, 0, 0, 2)


@pytest.mark.parametrize("who", ["Ada,F,54,", "Ada,F,54,12"])
def test_a_row_edited_since_is_refused_and_a_second_reading_is_added(bring_in, who):
    text = f"Name,Sex,Age,Folder No,Date,Weight (kg),Height (cm),FBS (mmol/L)\n{who},2024-03-14,70,160,"
    bring_in(text + "5.1")
    outcome = bring_in(text + "15.1")
    assert outcome.added == (0, 0, 0, 1)
    assert "Glucose was 5.1 mmol/L and is 15.1 mmol/L" in outcome.rejected[0].text
    assert bring_in(f"{text}15.1\n{who},2024-03-14,70,160,5.1").added[1:] == (1, 0, 0)


def test_a_list_of_bare_names_keeps_each_line_once(bring_in):
    text = "Name,Sex,Age\nMary Eze,F,40\nMary Eze,F,40"
    assert [bring_in(each).counts["patients"] for each in (text, text, text + "\nMary Eze,F,40")] == [2, 0, 1]


ROWS = st.tuples(
    st.sampled_from(["Ada Okafor", "Okafor Ada", "Ada N Okafor", "Eve Bello"]),
    st.just("F"),
    st.sampled_from(["54,", "56,", ",1970-01-31", ",1970-02-13"]),
    st.sampled_from(["", "", "08035550100", "08035550199"]),
    st.sampled_from(["", "Ihite", "Umuaka"]),
    st.sampled_from(["", "", "12", "13"]),
    st.sampled_from(["2024-03-14", "2024-09-02"]),
).map(",".join)


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(ROWS, min_size=2, max_size=9), st.randoms(use_true_random=False))
def test_a_growing_register_ends_with_each_row_once(bring_in, people, random):
    rows = [f"{who},{60 + place}" for place, who in enumerate(people)]
    with transaction.atomic():
        bring_in("\n".join([HEADER, *rows[: len(rows) // 2]]))
        for _ in range(2):
            random.shuffle(rows)
            last = bring_in("\n".join([HEADER, *rows]))
        pulses = sorted(int(visit.values[0].value) for visit in Visit.objects.all())
        transaction.set_rollback(True)
    assert last.added == (0, 0, 0, 0)
    assert pulses == list(range(60, 60 + len(rows)))


def test_a_bare_id_joins_rows_only_if_it_does_not_just_count_them(bring_in):
    text = "ID,Name,Sex,DOB,Age,Date,Pulse\n1,{name},F,{born},2024-03-14,70\n{id},{name},F,{born},2024-09-02,80"
    assert bring_in(text.format(name="Ada", born=",54", id=1)).added == (1, 2, 0, 0)
    assert bring_in(text.format(name="Eve", born="1970-01-31,", id=2)).added == (1, 2, 0, 0)


def test_a_placeholder_birthday_does_not_join_namesakes(bring_in):
    text = "Name,Sex,DOB,Date,Pulse\nAmina Bello,F,1970-01-01,2024-03-14,70\nAmina Bello,F,1970-01-01,2024-05-14,80"
    outcome = bring_in(text)
    assert (outcome.added, outcome.counts["namesakes"]) == ((2, 2, 0, 0), 2)
    assert bring_in(text).added == (0, 0, 0, 0)
    assert bring_in("Name,Sex,DOB,Date,Pulse\nAmina Bello,F,1970-01-01,2024-07-14,90").added == (1, 1, 0, 0)
