import csv
import io
from datetime import date, timedelta

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction

from clinic.accounts.models import Facility
from clinic.audit.models import Event
from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Kind
from patients.imports import carried, exporting, services
from patients.models import ClinicalRow, Patient
from patients.services import alerts, diagnoses, doctor_requests, orders, results, visits
from patients.tables.writing import csv_bytes, excel_bytes, in_blocks
from predictions.care.state import load_care, load_cares
from predictions.models import WorkItem
from predictions.services import calls, reviews
from tests.support.records import (
    HIGH_BY_RULE,
    LOW,
    add_result,
    add_visit,
    observed,
    register,
    result_entry,
    run_jobs,
    visit_entry,
)

NOTE = '=1+1, "quoted"; two\r\nlines \x07 _x0041_ Ọkafọ  NA '
# Who entered a row, and when and how it came into this clinic, are facts of the clinic and not of the patient.
LOCAL = {"id", "uuid", "entered_by", "retired_by", "registered_by", "registered_at", "source", "source_key", "version"}


def exported(by, contents="everything", write=csv_bytes):
    table = exporting.export(by=by, contents=contents)
    return b"".join(write(table.headers, in_blocks(table.rows)))


def as_dicts(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def described(row):
    values = {}
    for field in row._meta.fields:
        value = getattr(row, field.name)
        if field.name in LOCAL | {"patient", "facility", "screening"} or (
            field.name == "entered_at" and hasattr(row, "taken_at")
        ):
            continue
        values[field.name] = described(value) if isinstance(value, ClinicalRow) else getattr(value, "name", value)
    return values | {"readings": getattr(row, "audited_readings", None)}


def whole_clinic():
    """Every field of every current row, each visit's risk, and each patient's place on the lists."""
    clinic = {}
    for care in load_cares(Patient.objects.filter(erased_at=None).values_list("pk", flat=True)):
        record = care.record
        rows = [*record.measured, *record.orders, *record.diagnoses, *record.steps, *record.alert_actions]
        rows += record.doctor_requests
        rows += [*care.reviews, *care.checks, *care.calls]
        work = WorkItem.objects.filter(patient=care.patient).values_list("kind", "lane", "due", "recall_on", "evidence")
        scores = [(screened.risk, screened.band) for screened in care.visits]
        clinic[care.patient.number] = (described(care.patient), list(map(described, rows)), scores, set(work))
    return clinic


def fill_clinic(nurse, doctor):
    today = doctor.facility.today()
    details = {"phone": "0803 555 0100", "village": "NA", "second_contact": "Son, +234 803 555 0101"}
    ada = register(
        nurse, "=Ada Ọkafọ", birth_date=date(1970, 2, 1), folder_number="0012", consent_to_call=False, **details
    )
    for place in range(3):  # every measure, in each of its units
        typed = {}
        for key, measure in MEASURES.items():
            if measure.kind == Kind.NUMBER:
                usual = {"height": 170, "weight": 80, "glucose": 100, "hba1c": 5.5, "systolic": 130, "diastolic": 80}
                value = measure.from_base(
                    usual.get(key, sum(measure.likely) / 2), measure.units[place % len(measure.units)].code
                )
                typed[key] = measure.show(value)
            else:
                typed[key] = (
                    measure.choices[place % len(measure.choices)].code if measure.choices else ("no", "yes", "")[place]
                )
        entry = visit_entry(
            ada,
            400 + place,
            visits.site_named(nurse.facility, "Market, north"),
            **{k: v for k, v in typed.items() if v},
        )
        entry.note, entry.meter = NOTE, "007"
        visits.record_visits(by=nurse, entries=[entry])
    register(nurse, "Nan", age=55, sex="other", died_on=today)
    for _ in range(2):
        add_visit(nurse, register(nurse, "Mary Eze"), days_ago=2, **LOW)

    diagnosed = register(nurse, "Musa Bello", sex="male")
    visit = add_visit(nurse, diagnosed, glucose=">33.3 mmol/L", systolic=210, diastolic=120)
    add_visit(nurse, diagnosed, glucose="LO", days_ago=1)
    run_jobs()
    tokens = [row.alert_token(alert) for row, alert in load_care(diagnosed).record.open_alerts]
    alerts.act_on_alerts(by=doctor, patient=diagnosed, settles=tokens, kind="treated", note=NOTE)
    seen = {"by": doctor, "patient": diagnosed}
    order = reviews.review(**seen, visit=visit, settles=load_care(diagnosed).open_tokens, test="hba1c").order
    add_result(nurse, diagnosed, "hba1c", sample="spoiled", order=order)
    add_result(nurse, diagnosed, "hba1c", "64 mmol/mol", order=order, caveats=["anaemia"], note=NOTE)
    add_result(nurse, diagnosed, "fasting", "140 mg/dL", sample="not_fasting", device="meter")
    diagnoses.diagnose(**seen, kind="prediabetes", settles=[], note="At first")
    diagnosis = diagnoses.diagnose(
        **seen,
        kind="type_2",
        settles=load_care(diagnosed).open_tokens,
        on=today - timedelta(days=9),
        confirmed=True,
        note=NOTE,
        told=True,
    )
    diagnoses.record_step(by=nurse, diagnosis=diagnosis, kind="in_care", on=today)

    reviewed = register(nurse, "Joy Uche", age=30)
    visit = add_visit(nurse, reviewed, days_ago=5, **HIGH_BY_RULE)
    entry = result_entry(reviewed, "ogtt", "7.0 mmol/L", pregnant=True)
    entry.values = {
        "fasting": observed(glucose="85 mg/dL")["glucose"],
        "ogtt_1h": observed(glucose="HI")["glucose"],
        **entry.values,
    }
    results.record_results(by=nurse, entries=[entry])
    run_jobs()
    order = orders.order_test(by=doctor, patient=reviewed, test="fasting", due=today)
    orders.close_order(by=nurse, order=order, closure="declined", reason=NOTE)
    settled = {"visit": visit, "settles": load_care(reviewed).open_tokens, "rescreen_on": today + timedelta(days=90)}
    reviews.review(by=doctor, patient=reviewed, override="medium", reason=NOTE, **settled)
    doctor_requests.send_to_doctor(by=nurse, patient=reviewed, note=NOTE)
    calls.record_call(by=nurse, patient=reviewed, outcome="no_answer", note=NOTE)
    run_jobs()


@pytest.mark.parametrize("write", [csv_bytes, excel_bytes])
def test_an_export_imports_into_an_empty_clinic_with_nothing_lost(bring_in, undo, nurse, doctor, facility, write):
    facility.random_check_percent = 100
    facility.save()
    with transaction.atomic():
        fill_clinic(nurse, doctor)
        before, content = whole_clinic(), exported(doctor, write=write)
        assert all(carried.standing(kind).exists() for kind in carried.KINDS)
        assert bring_in(content, by=doctor).counts["already_there"] == len(as_dicts(exported(doctor)))
        transaction.set_rollback(True)
    facility.criteria = "who"
    facility.save()
    assert not Patient.objects.exists()

    outcome = bring_in(content, by=doctor)
    assert (outcome.rejected, whole_clinic()) == ([], before)
    assert [row.name for row in outcome.dangers] == ["Joy Uche"]  # Musa's have been acted on
    assert not bring_in(content, by=doctor).adds_anything

    with pytest.raises(ValidationError, match="only a doctor"):
        services.undo(by=nurse, run=outcome.run)
    undo(outcome.run, by=doctor)
    assert (whole_clinic(), as_dicts(exported(doctor))) == ({}, [])
    bring_in(content, by=doctor)
    assert whole_clinic() == before


def test_decisions_need_a_doctor_and_an_unedited_cell(bring_in, nurse, doctor):
    with transaction.atomic():
        patient = register(nurse)
        diagnoses.diagnose(by=doctor, patient=patient, kind="type_2", known_before=True, settles=[])
        assert [row["Entry"] for row in as_dicts(exported(nurse))] == ["patient"]
        content = exported(doctor)
        transaction.set_rollback(True)
    assert "Only a doctor" in bring_in(content).rejected[0].text
    assert "has been changed" in bring_in(content.replace(b"type_2", b"type_1"), by=doctor).rejected[0].text


def test_the_three_partial_exports_add_up(bring_in, nurse):
    with transaction.atomic():
        patient = register(nurse)
        add_visit(nurse, patient, **LOW)
        add_result(nurse, patient, "hba1c", "5.4%")
        run_jobs()
        before, parts = whole_clinic(), [exported(nurse, only) for only in ("results", "visits", "patients")]
        transaction.set_rollback(True)
    assert [bring_in(part).added for part in parts] == [(1, 0, 1, 0), (0, 1, 0, 0), (0, 0, 0, 0)]
    assert whole_clinic() == before


def test_an_export_is_audited_and_holds_only_the_users_own_patients(nurse, admin, make_user):
    register(make_user("other", "nurse", facility=Facility.objects.create(name="Other")), "Eve Elsewhere")
    register(nurse, "@Ada")
    assert [row["Name"] for row in as_dicts(exported(nurse))] == ["'@Ada"]
    assert Event.objects.get(action="patients.exported").detail == {"contents": "everything", "patients": 1}
    with pytest.raises(PermissionDenied):
        exporting.export(by=admin, contents="research")


def test_too_many_rows_for_excel_are_refused_before_the_first(nurse):
    add_visit(nurse, register(nurse), **LOW)
    with pytest.raises(ValidationError, match="Choose CSV"):
        exporting.export(by=nurse, contents="everything", excel_rows=1)


def test_the_research_export_holds_no_identifier_or_day(nurse):
    patient = register(nurse, age=97, phone="0803 555 0100", village="Ihite", folder_number="F12")
    entry = visit_entry(patient, 40, visits.site_named(nurse.facility, "Market"), weight="150 lb", glucose="HI")
    entry.note, entry.meter = "Lives by the church", "M-7"
    first = visits.record_visits(by=nurse, entries=[entry])[0]
    result = add_result(nurse, patient, "fasting", "7.0 mmol/L")
    shared = {"Person": "1", "Sex": "female", "Age (years)": "90"}
    assert [{key: cell for key, cell in row.items() if cell} for row in as_dicts(exported(nurse, "research"))] == [
        shared
        | {"Entry": "visit", "Year": str(first.date.year), "Days since first entry": "0"}
        | {"Weight (kg)": "68.04", "Glucose (mg/dL)": ">600"},
        shared
        | {"Entry": "result", "Year": str(result.date.year), "Days since first entry": "40", "Pregnant now": "no"}
        | {"Confirmatory test": "fasting", "Sample": "valid", "Glucose device": "laboratory"}
        | {"Fasting glucose (mg/dL)": "126.11"},
    ]
