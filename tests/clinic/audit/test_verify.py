"""Each test changes the database as someone with SQL and no keys could."""

import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db import connection, models, transaction

from clinic.accounts.models import User
from clinic.audit import seals, verifying
from clinic.audit import services as audit
from clinic.audit.models import Event, Seal
from clinic.audit.verifying import rows
from clinic.jobs import services as jobs
from patients.models import Diagnosis, Patient, Reading, Visit
from patients.services import diagnoses, measuring, merging, orders, registration, visits
from predictions.models import ModelVersion, Screening
from predictions.services import calls, reviews
from tests.support.people import signed_in
from tests.support.records import HIGH_BY_RULE, LOW, add_result, add_visit, register, run_jobs, visit_entry


@pytest.fixture
def clinic(nurse, doctor, findings):
    patient, other = register(nurse, phone="0803 555 0100"), register(nurse, name="Bola Eze")
    visit = add_visit(nurse, patient, **HIGH_BY_RULE)
    run_jobs()
    seals.seal_all()
    diagnosis = diagnoses.diagnose(by=doctor, patient=patient, kind="type_2", settles=[], note="Thirst and weight loss")
    seals.seal_all()
    return SimpleNamespace(patient=patient, other=other, visit=visit, diagnosis=diagnosis)


def delete(model, **where):
    for row in model.objects.filter(**where):
        with connection.cursor() as cursor:
            cursor.execute(f"DELETE FROM {model._meta.db_table} WHERE {model._meta.pk.column} = %s", [row.pk])


def copy(row, **changes):
    row = type(row).objects.get(pk=row.pk)
    row.pk = None
    vars(row).update(changes)
    row.save()
    return row


def only(found, *parts):
    assert len(found) == 1 and all(str(part) in found[0] for part in parts), found


def test_a_busy_clinic_passes(clinic, nurse, doctor, findings):
    patient, today = clinic.other, nurse.facility.today()
    visit = add_visit(nurse, patient, **HIGH_BY_RULE | {"weight": "70.50 kg"})
    visit = visits.correct_visit(by=nurse, visit=visit, entry=visit_entry(patient, **HIGH_BY_RULE), reason="A slip")
    run_jobs()
    order = reviews.review(by=doctor, patient=patient, visit=visit, settles=[], test="hba1c", due=today).order
    orders.close_order(by=nurse, order=order, closure="declined", reason="Too far")
    measuring.void(by=nurse, rows=[add_result(nurse, patient, value="6.10 mmol/L")], reason="Another's")
    calls.record_call(by=nurse, patient=patient, outcome="no_answer")
    registration.edit_patient(by=nurse, patient=patient, version=1, changes={"village": "Umuahia"})
    add_visit(nurse, patient, **LOW)
    merging.merge_patients(by=nurse, kept=clinic.patient, other=patient)
    assert Screening.objects.filter(status="pending").exists()
    assert findings() == []
    run_jobs()
    assert findings() == []
    assert verifying.last().events == Event.objects.count() - 1
    assert verifying.last().rows == sum(model.objects.count() for model in rows.audited_models())


def test_every_audited_model_can_be_verified():
    for model in rows.audited_models():
        assert isinstance(model._meta.pk, models.IntegerField), model
        assert all(hasattr(model, name) for name in ("uuid", *model.AUDITED)), model


EDITS = {
    "a reading": (Visit, lambda c: Reading.objects.filter(measure="glucose").update(value=5)),
    "a unit": (Visit, lambda c: Reading.objects.filter(measure="glucose").update(unit="mg/dL")),
    "a lost reading": (Visit, lambda c: delete(Reading, measure="glucose")),
    "an added reading": (Visit, lambda c: copy(Reading.objects.first(), measure="pulse")),
    "a visit's patient": (Visit, lambda c: Visit.objects.update(patient=c.other)),
    "a visit's time": (Visit, lambda c: Visit.objects.update(taken_at=c.visit.taken_at - timedelta(microseconds=1))),
    "a risk": (Screening, lambda c: Screening.objects.update(risk=0.001)),
    "a score made pending": (Screening, lambda c: Screening.objects.update(status="pending")),
    "a diagnosis": (Diagnosis, lambda c: Diagnosis.objects.update(kind="no_diabetes")),
    "an emptied note": (Diagnosis, lambda c: Diagnosis.objects.update(note="")),
    "a garbled note": (Diagnosis, lambda c: Diagnosis.objects.update(note=b"x")),
    "a swapped name": (
        Patient,
        lambda c: Patient.objects.filter(pk=c.other.pk).update(name=Patient.objects.values("name").first()["name"]),
    ),
    "a role": (User, lambda c: User.objects.filter(username="nurse").update(roles=["admin"])),
    "a password": (User, lambda c: User.objects.filter(username="nurse").update(password="md5$x$y")),
    "the active model": (ModelVersion, lambda c: ModelVersion.objects.filter(is_active=True).update(is_active=False)),
}


@pytest.mark.parametrize("what", EDITS)
def test_an_edited_row_is_named(clinic, findings, what):
    model, edit = EDITS[what]
    edit(clinic)
    only(findings(), model._meta.db_table, "was edited")


def test_a_value_that_cannot_be_read_is_named_and_stops_nothing(clinic, findings):
    garbled = "'2026-13-45'" if connection.vendor == "sqlite" else "'0001-01-01'"
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE patients_visit SET date = {garbled}")
    only(findings(), clinic.visit.uuid, "was edited")


def test_a_deleted_row_is_named_with_its_patient(clinic, findings):
    delete(Diagnosis)
    only(findings(), clinic.diagnosis.uuid, "was deleted", clinic.patient.uuid)


def test_an_inserted_row_is_named_wherever_its_key_lies(clinic, findings):
    for pk in (-5, 10**15):
        forged = Diagnosis.objects.create(pk=pk, patient=clinic.other, kind="type_1", date=clinic.visit.date)
        only(findings(), forged.uuid, "was inserted")
        delete(Diagnosis, pk=pk)


def test_a_later_merge_does_not_hide_an_edit(clinic, nurse, findings):
    Reading.objects.filter(measure="glucose").update(value=5)
    merging.merge_patients(by=nurse, kept=clinic.other, other=clinic.patient)
    only(findings(), clinic.visit.uuid, "was edited")


def test_a_row_put_back_with_a_copy_of_its_old_event_is_found(clinic, doctor, findings):
    made = Event.objects.get(action="diagnosis.made")
    diagnoses.withdraw_diagnosis(by=doctor, diagnosis=clinic.diagnosis, reason="Wrong patient")
    Diagnosis.objects.update(retired_at=None, retired_by=None, retired_reason="")
    only(findings(), "was edited")
    replay = copy(made, seal=None)
    only(findings(), f"event {replay.pk} was inserted", f"copy of event {made.pk}")


def test_an_edited_deleted_or_inserted_event_is_named(clinic, nurse, doctor, findings):
    audit.note(nurse, "chart.opened", clinic.patient.uuid)
    audit.note(nurse, "list.opened")
    assert findings() == []
    read = Event.objects.get(action="chart.opened")
    Event.objects.filter(pk=read.pk).update(actor=doctor)
    only(findings(), f"event {read.pk} was edited")
    delete(Event, pk=read.pk)
    only(findings(), f"event {read.pk} was deleted")
    for seal in (None, 1):
        forged = copy(Event.objects.filter(action="list.opened").first(), seal=seal, mac=f"{seal}", actor_id=doctor.pk)
        assert f"Audit event {forged.pk} was edited or inserted." in findings()


def test_a_row_deleted_with_its_event_is_found(clinic, findings):
    delete(Diagnosis)
    delete(Event, action="diagnosis.made")
    only(findings(), "was deleted from seal 2")
    Seal.objects.filter(number=2).update(runs=[], content=seals.content_of([]))
    only(findings(), "Seal 2 was edited")
    delete(Seal, number=2)
    only(findings(), "Seals 2 to 2 were deleted")


def test_events_swapped_in_time_are_found(clinic, findings):
    first, second = Event.objects.filter(action="patient.registered")
    first.pk, second.pk = second.pk, first.pk
    first.save()
    second.save()
    only(findings(), "seal 1", "swapped")


def cut_the_tail():
    delete(Diagnosis)
    delete(Event, seal=2)
    delete(Seal, number=2)


def test_a_cut_off_tail_is_found_however_much_is_sealed_after_it(clinic, nurse, findings):
    cut_the_tail()
    for _ in range(3):
        audit.note(nurse, "list.opened")
        seals.seal_all()
        only(findings(), "cut off", "seal 2")


def test_the_last_event_cannot_be_cut_off_after_a_verification(clinic, findings):
    assert findings() == []
    delete(Event, pk=(last := Event.objects.latest("pk").pk))
    only(findings(), f"event {last} was deleted")


def test_without_the_seal_file_it_says_so_and_takes_a_written_seal(clinic, findings):
    written = seals.latest()
    cut_the_tail()
    seals.outside_path().unlink()
    assert findings() == [] and not verifying.last().tail_checked
    only(findings(known_seals=[written]), "cut off")


def test_an_event_that_commits_late_is_still_sealed(clinic, nurse, findings):
    for _ in range(3):
        audit.note(nurse, "list.opened")
    late = Event.objects.filter(seal=None).order_by("pk")[1]
    delete(Event, pk=late.pk)
    seals.seal_all()
    late.save()
    assert findings() == [] and Event.objects.get(pk=late.pk).seal == 4


def test_small_batches_give_the_same_answer(clinic, nurse, findings, monkeypatch):
    monkeypatch.setattr(rows, "BATCH", 1)
    monkeypatch.setattr(seals, "BATCH", 2)
    patients = [register(nurse, name=f"Patient {letter}") for letter in "abcdefg"]
    jobs.enqueue("seal")
    run_jobs()
    assert not Event.objects.filter(seal=None).exists()
    Patient.objects.filter(pk=patients[4].pk).update(sex="male")
    only(findings(), patients[4].uuid)


def test_a_write_between_its_two_reads_is_no_finding(clinic, doctor, findings, monkeypatch):
    real = rows._writes

    def busy(model, *span):
        if model is Diagnosis and not clinic.diagnosis.retired_at:
            diagnoses.withdraw_diagnosis(by=doctor, diagnosis=clinic.diagnosis, reason="Wrong patient")
        return real(model, *span)

    monkeypatch.setattr(rows, "_writes", busy)
    assert findings() == [] and clinic.diagnosis.retired_at


def test_two_verifiers_pass_beside_a_working_nurse(transactional_db, nurse, findings):
    patient, outcomes, done = register(nurse), [], threading.Event()

    def verify():
        while not done.is_set():
            outcomes.append(findings())
        connection.close()

    threads = [threading.Thread(target=verify) for _ in range(2)]
    for thread in threads:
        thread.start()
    for version in range(1, 11):
        with transaction.atomic():
            add_visit(nurse, patient, **LOW)
            registration.edit_patient(by=nurse, patient=patient, version=version, changes={"village": str(version)})
    done.set()
    for thread in threads:
        thread.join()
    assert len(outcomes) >= 2 and not any(outcomes) and findings() == []


def test_the_daily_job_puts_a_failure_on_the_admins_home_page(clinic, admin):
    office = signed_in(admin)
    assert "changed outside" not in office.get("/").text
    Diagnosis.objects.update(kind="no_diabetes")
    office.post("/verification/")
    run_jobs()
    assert "changed outside" in office.get("/").text
    assert str(clinic.diagnosis.uuid) in office.get("/verification/").text
