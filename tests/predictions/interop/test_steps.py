import pytest
from django.db import connection

from patients.models import Patient, Visit
from predictions.interop.loading import steps
from predictions.interop.loading.entries import Entry
from tests.support.fhir import (
    FASTING,
    GLUCOSE,
    HEIGHT,
    HYPERTENSION,
    TYPE_2,
    WEIGHT,
    Fhir,
    ago,
    bundle,
    condition,
    observation,
    patient,
    pressure,
    statuses,
    texts,
)


def test_a_single_pc_refuses_a_long_transaction_and_takes_it_as_a_batch(as_nurse):
    weights = [observation(WEIGHT, 70, "kg", at=ago(day)) for day in range(2, steps.MOST_IN_A_TRANSACTION + 1)]
    sent = [patient(), observation(GLUCOSE, 30, "mmol/L"), *weights]
    if connection.vendor != "sqlite":  # Postgres locks only the bundle's own patients
        assert set(statuses(as_nurse.load(*sent))) == {201}
        return
    refusal = texts(as_nurse.post("", bundle(*sent), 413))
    assert "type batch" in refusal and "DANGER" in refusal and not Patient.objects.exists()
    as_nurse.post("", bundle(*(patient(str(number)) for number in range(1, steps.MOST_PATIENTS + 2))), 413)
    assert set(statuses(as_nurse.load(*sent, type="batch"))) == {201}
    assert Visit.objects.count() == steps.MOST_IN_A_TRANSACTION


def test_a_batch_in_steps_leaves_what_one_transaction_would(as_nurse, make_user, facility, monkeypatch):
    sent = []
    for family in ("Eze", "Musa", "Bello", "Okoye"):
        subject = f"Patient/{family}"
        sent += [patient(family, family=family, id=family), observation("pregnant", True, None, subject, ago(30))]
        for day in (1, 40, 20):
            values = ((HEIGHT, 160, "cm"), (WEIGHT, 80, "kg"), (FASTING, 25 if day == 1 else 5.3, "mmol/L"))
            sent += [observation(*each, subject, ago(day)) for each in values]
        sent += [condition(HYPERTENSION, subject=subject)]
    whole = as_nurse.load(*sent)
    monkeypatch.setattr(steps, "ENTRIES_A_STEP", 3)
    other = type(facility).objects.create(name="Other")
    in_steps = Fhir(make_user("other", "nurse", facility=other)).load(*sent, type="batch")

    def held(where):
        visits = Visit.objects.filter(facility=where)  # corrected ones too, so a day that was split would show
        return sorted((each.patient.name, each.date, sorted(each.observations.items()), each.alerts) for each in visits)

    assert held(other) == held(facility)
    assert (statuses(in_steps), list(map(texts, in_steps))) == (statuses(whole), list(map(texts, whole)))


def test_no_step_has_too_many_entries_or_patients():
    of_one = [Entry(place=place) for place in range(170)]
    cut = steps.cut(of_one, together=lambda entry: min(entry.place // 30, 2))
    assert [len(step) for step in cut] == [30, 30, 50, 50, 10]
    assert [len(step) for step in steps.cut([Entry(patient=Patient(pk=pk)) for pk in range(1, 26)])] == [10, 10, 5]
    assert [len(step) for step in steps.cut([Entry("Patient") for _ in range(25)])] == [10, 10, 5]


@pytest.mark.parametrize("first_dated", [None, 20, 10])
def test_a_corrected_pregnancy_is_saved_before_a_later_pressure(as_nurse, monkeypatch, first_dated):
    monkeypatch.setattr(steps, "ENTRIES_A_STEP", 1)
    same = {"identifier": [{"value": "7"}]}
    sent = [pressure(150, 100), observation("pregnant", True, at=ago(20), status="corrected", **same)]
    sent += [observation("pregnant", False, at=ago(first_dated), **same)] if first_dated else []
    assert "DANGER" in texts(as_nurse.load(patient(), *sent, type="batch")[1])
    assert all(visit.observations.get("pregnant", True) for visit in Visit.objects.current())


def test_a_step_that_fills_at_a_report_of_diabetes_invents_no_visit(as_nurse, monkeypatch):
    monkeypatch.setattr(steps, "ENTRIES_A_STEP", 3)
    sent = [patient(), observation(WEIGHT, 70, "kg"), observation(HEIGHT, 160, "cm")]
    sent += [patient("2", "Bisi", "Musa", id="2"), condition(TYPE_2, subject="Patient/2")]
    as_nurse.load(*sent, observation(WEIGHT, 80, "kg", "Patient/2"), type="batch")
    assert sorted(sorted(visit.observations) for visit in Visit.objects.all()) == [
        ["height", "weight"],
        ["known_diabetes", "weight"],
    ]
