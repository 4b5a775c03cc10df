from datetime import date, timedelta

import pytest
from django.apps import apps
from django.core.exceptions import PermissionDenied
from django.urls import reverse

from clinic.crypto.fields import encrypted_fields
from clinic.crypto.keys import search_hash
from patients.models import Patient, Reading, SearchTerm, WordKey
from patients.search import query
from patients.services import diagnoses, measuring, merging, registration, visits
from patients.sharing.services import erasure, grants
from predictions.models import WorkItem
from predictions.services import calls
from tests.support.people import signed_in
from tests.support.records import LOW, register, run_jobs, visit_entry


def ask(admin, patient, **changes):
    typed = {"number": patient.shown_number, "name": "okafor ada", "is_sure": "on"}
    return signed_in(admin).post(reverse("sharing:erase"), typed | changes)


def all_texts():
    return {
        getattr(row, name)
        for model in apps.get_models()
        for row in (model._base_manager.all() if encrypted_fields(model) else ())
        for name in encrypted_fields(model)
    } - {""}


def test_nothing_that_says_who_they_were_is_left_and_verify_passes(nurse, doctor, admin, colleague, patient, findings):
    neighbour = register(nurse, name="Bola Okafor")
    twin = register(nurse, name="Adaeze Nwali", village="Umuahia", folder_number="F-77", birth_date=date(1980, 3, 9))
    registration.edit_patient(by=nurse, patient=twin, version=1, changes={"name": "Adaeze Eze"}, reason="Married")
    entry = visit_entry(twin, **LOW)
    entry.note = "Came with her sister"
    measuring.void(by=nurse, rows=visits.record_visits(by=nurse, entries=[entry]), reason="Was the sister's")
    calls.record_call(by=nurse, patient=twin, outcome="no_answer", note="Try the shop")
    diagnoses.diagnose(by=doctor, patient=patient, kind="type_2", settles=[], note="Her mother too")
    grants.grant(by=nurse, patient=patient, to=colleague, lasts=timedelta(days=1), reason="Lives near you")
    merging.merge_patients(by=nurse, kept=patient, other=twin)
    readings = list(Reading.objects.values())

    assert ask(admin, twin).status_code == 302
    run_jobs()

    assert all_texts() == {"Bola Okafor"}
    assert set(SearchTerm.objects.values_list("patient", flat=True)) == {neighbour.pk}
    assert set(WordKey.objects.values_list("word", flat=True)) == {search_hash("bola"), search_hash("okafor")}
    assert not Patient.objects.filter(number__in=[patient.number, twin.number]).exists()
    assert Patient.objects.get(pk=twin.pk).birth_date == date(1980, 7, 1)
    assert query.find(nurse, "Okaf") == [neighbour] and not WorkItem.objects.exists()
    assert signed_in(doctor).get(patient.get_absolute_url()).status_code == 404
    assert list(Reading.objects.values()) == readings
    assert findings() == []


@pytest.mark.parametrize("mistake", [{"name": "Bola Okafor"}, {"name": "Ada"}, {"is_sure": ""}, {"number": "1"}])
def test_a_mistake_erases_nobody_and_shows_no_name(admin, patient, mistake):
    page = ask(admin, patient, **mistake)
    assert page.status_code == 200 and "Ada Okafor" not in page.text
    assert Patient.objects.get().name == "Ada Okafor"


def test_only_an_admin_erases(doctor, patient):
    with pytest.raises(PermissionDenied):
        erasure.erase(by=doctor, patient=patient)
