"""Registers as clinics keep them."""

from datetime import date, timedelta

import pytest

from clinic.jobs.models import Job
from patients.imports import running, template
from patients.imports.source import Choices, open_file, read_source
from patients.models import LabResult, Patient, Visit
from patients.tables.limits import TableError
from predictions.models import Screening, WorkItem
from tests.support.records import add_visit, observed, register


def patient(name):
    (found,) = [patient for patient in Patient.objects.current() if patient.name == name]
    return found


def visits_of(name):
    return list(Visit.objects.current().filter(patient=patient(name)).order_by("taken_at"))


def preview(by, text, **choices):
    choices = Choices(**choices)
    return running.preview(by, read_source(open_file(text.encode(), choices), choices, by.facility.today()))


def test_an_outreach_register(bring_in, registers):
    outcome = bring_in(registers / "outreach.csv")
    assert outcome.added == (6, 8, 0, 2)
    assert [(row.line, row.text[:21]) for row in outcome.rejected] == [
        (10, "Blood pressure 80/120"),
        (15, "The visit has no date"),
    ]
    ngozi, (first, second) = patient("Ngozi Ọkafọ"), visits_of("Ngozi Ọkafọ")
    assert (ngozi.phone, ngozi.birth_date_estimated, ngozi.age_on(first.date)) == ("0803 555 0199", True, 52)
    assert (first.date, first.note, second.date) == (date(2024, 3, 14), "Counselled", date(2024, 9, 2))
    assert first.observations == observed(
        weight="81.5 kg", height="1.62 m", systolic=150, diastolic=95, glucose="7.8 mmol/L", glucose_timing="fasting"
    )
    assert patient("Musa Bello").phone == ""
    assert [visit.note for visit in Visit.objects.all() if visit.has_symptoms] == ["Thirsty, referred"]
    assert patient("Ifeanyi Okafo").folder_number == ngozi.folder_number


def test_a_second_glucose_in_a_row_is_kept_with_the_rest_of_the_row(bring_in):
    bring_in(
        "Name,Sex,Age,Date,Pregnant,FBS (mmol/L),RBS (mmol/L),BP 1,BP 2\nAda,F,30,2024-03-14,Y,4.4,HI,150/90,130/80"
    )
    fasting, random = visits_of("Ada")
    assert fasting.observations == observed(
        pregnant="Y", glucose="4.4 mmol/L", glucose_timing="fasting", systolic=150, diastolic=90
    )
    assert random.observations == observed(
        pregnant="Y", glucose=">33.3 mmol/L", glucose_timing="random", systolic=130, diastolic=80
    )


def test_a_practice_export_then_its_laboratory_list(bring_in, registers, facility):
    outcome = bring_in(registers / "practice.csv")
    assert outcome.added == (3, 4, 0, 1)
    assert [(row.line, row.text) for row in outcome.unusual] == [(5, "Weight 455 lb is unusual.")]
    assert "Did you mean 5.4 mmol/L?" in outcome.rejected[0].text
    assert visits_of("Rosa Alvarez")[1].taken_at.astimezone(facility.zone).isoformat() == "2025-04-29T14:05:00+01:00"

    outcome = bring_in(registers / "laboratory.csv")
    assert outcome.added == (0, 1, 3, 2)
    assert {(r.patient.name, r.test, str(r.evidence[0].result.unit)) for r in LabResult.objects.all()} == {
        ("Rosa Alvarez", "fasting", "mg/dL"),
        ("Rosa Alvarez", "hba1c", "mmol/mol"),
        ("Thanh Nguyen", "ogtt", "mmol/L"),
    }
    assert bring_in(registers / "laboratory.csv").added == (0, 0, 0, 2)


def test_a_french_register_in_a_windows_encoding(bring_in, registers):
    assert bring_in((registers / "dispensaire.csv").read_text("utf-8").encode("cp1252")).added == (3, 3, 0, 0)
    assert (patient("Sékou Diallo").birth_date.year, patient("Sékou Diallo").birth_date_estimated) == (1958, True)
    assert visits_of("Sékou Diallo")[0].observations.items() >= observed(height="174.5 cm").items()


def test_columns_of_tests_are_results_only_when_said_to_be(bring_in):
    text = "Name,Sex,DOB,Date,FPG (mg/dL),OGTT 2h (mg/dL),HbA1c\n{},F,1970-01-31,2024-03-14,110,205,6.1%"
    assert bring_in(text.format("Ada")).added == (1, 2, 0, 0)
    assert bring_in(text.format("Eve"), results=True).added == (1, 0, 2, 0)
    assert {result.test: list(result.quantities) for result in LabResult.objects.all()} == {
        "ogtt": ["fasting", "ogtt_2h"],
        "hba1c": ["hba1c"],
    }


def test_a_list_with_random_glucoses_is_screening_and_its_unit_is_never_guessed(bring_in, nurse):
    text = "Name,Sex,Age,Date,Test,Result\nAda,F,50,2024-03-14,FBS,{}\nEve,F,50,2024-03-14,RBS,{}"
    with pytest.raises(TableError, match="names no unit"):
        preview(nurse, text.format(25, 30))
    assert bring_in(text.format(7.2, 25)).added == (2, 2, 0, 0)
    assert visits_of("Eve")[0].observations == observed(glucose="25 mmol/L", glucose_timing="random")


def test_a_result_column_of_verdicts_is_not_read_as_values(bring_in):
    bring_in('Name,Sex,Age,Village,Test type,Glucose (mmol/L),Result\nAda,F,50,"""",FBS,7.4,High')
    assert [visit.observations for visit in visits_of("Ada")] == [
        observed(glucose="7.4 mmol/L", glucose_timing="fasting")
    ]
    assert patient("Ada").village == ""


def test_recent_rows_are_live_and_old_ones_go_to_recall(bring_in, facility):
    recent, old = facility.today() - timedelta(days=30), facility.today() - timedelta(days=31)
    rows = [f"Old Danger,F,50,{old},25,", f"Old Flag,F,50,{old},8,", f"New Flag,F,50,{recent},8,"]
    rows += [f"New Danger,F,50,{recent},HI,", f"Bad Phone,F,50,{recent},2.1,123"]
    outcome = bring_in("\n".join(["Name,Sex,Age,Date,FBS (mmol/L),Phone", *rows]))
    assert [(row.name, row.text, bool(row.patient)) for row in outcome.dangers] == [
        ("New Danger", "Very high glucose: HI", True),
        ("Bad Phone", "Very low glucose: 2.1 mmol/L. The row is refused, so this is on no list.", False),
    ]
    assert {item.patient.name for item in WorkItem.objects.filter(lane="doctor")} == {"New Flag", "New Danger"}
    recalled = WorkItem.objects.filter(recall_on__lte=facility.today(), kind="flag", lane="")
    assert {item.patient.name for item in recalled} == {"Old Danger", "Old Flag"}
    assert Screening.objects.filter(status="done").count() == 4
    assert set(Job.objects.filter(kind="score").values_list("queue", flat=True)) == {"slow"}


def test_a_pressure_that_is_a_danger_only_with_the_record_is_reported(bring_in, nurse):
    ada = register(nurse, age=30)
    add_visit(nurse, ada, days_ago=20, pregnant="yes")
    outcome = bring_in(f"Clinic number,BP\n{ada.number},165/100")
    assert [row.text for row in outcome.dangers] == ["Very high blood pressure: 165/100"]


def test_a_file_with_no_dates_is_dated_today_unless_a_column_may_hold_them(bring_in, nurse, time_machine):
    for day in ("14/03/2024", "45365"):
        with pytest.raises(TableError, match=r"“Tarehe”.*may hold the visits' dates"):
            preview(nurse, f"Name,Sex,Age,Tarehe,BP\nAda,F,50,{day},120/80")
    text, today = "Name,Sex,Age,BP\nAda,F,50,120/80", nurse.facility.today()
    assert bring_in(text).counts["undated"] == 1
    assert visits_of("Ada")[0].date == today
    time_machine.move_to(today + timedelta(days=400))
    assert bring_in(text).added == (0, 0, 0, 0)
    bring_in(text.replace("Ada", "Eve"), date="2024-03-14")
    assert visits_of("Eve")[0].date == date(2024, 3, 14)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (",F,50,,2024-03-14,", "needs a name."),
        ("Ada,,,,2024-03-14,", "needs a sex and an age or birth date."),
        ("Ada,F,60,1990-02-01,2024-03-14,", "Age 60 does not fit a birth in 1990"),
        ("Ada,F,,1990-02-01,2999-03-14,", "in the future"),
        ("Ada,F,,1990-02-01,1989-03-14,", "Birth date"),
        (f"{'a' * 151},F,50,,2024-03-14,", "At most 150"),
        (f"Ada,F,50,,2024-03-14,{'a' * 81}", "at most 80"),
    ],
)
def test_a_bad_row_is_refused_whole_with_its_reason(bring_in, row, reason):
    outcome = bring_in(f"Name,Sex,Age,DOB,Date,Site,Pulse\n{row},70\nEve,F,50,,2024-03-14,Market,70")
    assert outcome.added == (1, 1, 0, 1)
    assert reason in outcome.rejected[0].text
    assert visits_of("Eve")[0].site.name == "Market"


def test_a_table_about_nobody_is_refused(nurse):
    with pytest.raises(TableError, match="who each row is about"):
        preview(nurse, "Sex,Age,BP\nF,50,120/80")


@pytest.mark.parametrize("units", [{}, {"body_units": "imperial", "glucose_unit": "mg/dL", "hba1c_unit": "mmol/mol"}])
def test_every_column_of_the_template_is_read_in_the_facilitys_units(facility, units):
    vars(facility).update(units)
    table = open_file(
        ",".join(template.headers(facility)).replace("Parent, sibling", "Parent sibling").encode(), Choices()
    )
    source = read_source(table, Choices(), facility.today())
    source.require_usable()
    assert all(column.key for column in source.layout.columns)
    assert all(column.unit == facility.units[column.key] for column in source.layout.holding(*facility.units))


@pytest.mark.parametrize("later", ["Date 2", "Review date"])
def test_readings_after_a_second_date_do_not_take_the_first(bring_in, nurse, later):
    today = nurse.facility.today()
    text = f"Name,Sex,Age,Folder No,Date,FBS,{later},FBS 2\nAda,F,50,12,2024-03-14,5.1,{today},24"
    with pytest.raises(TableError, match=f"“FBS 2” may be of the date in “{later}”"):
        preview(nurse, text)
    assert bring_in(text, columns={"FBS 2": "ignore"}).added == (1, 1, 0, 0)
    outcome = bring_in(
        text, columns={"Date": "ignore", "FBS": "ignore", later: "visit_date"}, units={"FBS 2": "mmol/L"}
    )
    assert (outcome.added, len(outcome.dangers)) == ((0, 1, 0, 0), 1)


def test_another_date_alone_asks_nothing(bring_in):
    text = "Date,Name,Sex,Age,LMP,BP 1,BP 2,Next visit\n2024-03-14,Ada,F,30,2024-03-01,120/80,122/80,2024-06-14"
    assert bring_in(text).added == (1, 2, 0, 0)
