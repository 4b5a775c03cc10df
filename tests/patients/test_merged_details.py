import pytest
from django.urls import reverse

from patients.models import Patient, PatientRevision
from patients.record import load_record
from patients.services import merging, orders
from patients.sharing.services import erasure
from tests.support.pages import text_of
from tests.support.people import signed_in
from tests.support.records import register

KEPT = {
    "name": "Ada Okafor",
    "phone": "0803 555 0100",
    "village": "Hilltop",
    "second_contact": "Son 0803 555 0111",
    "folder_number": "F-100",
}
OTHER = {
    "name": "Ada Nwali",
    "phone": "0805 555 0200",
    "village": "Riverside",
    "second_contact": "Sister 0805 555 0222",
    "folder_number": "G-200",
}


def merge_details(user, kept_details, other_details):
    return merging.merge_patients(by=user, kept=register(user, **kept_details), other=register(user, **other_details))


@pytest.mark.parametrize("page", ["chart", "recall", "call"])
def test_merge_leaves_details_of_both_records_readable(doctor, page):
    patient = merge_details(doctor, KEPT, OTHER)
    orders.order_test(by=doctor, patient=patient, test="fasting", due=doctor.facility.today())
    url = {
        "chart": patient.get_absolute_url(),
        "recall": "/recall/?until=2999-01-01",
        "call": reverse("predictions:call", args=[patient.uuid]),
    }[page]
    text = text_of(signed_in(doctor).get(url))
    expected = [KEPT["name"], KEPT["phone"], KEPT["second_contact"], *OTHER.values()]
    assert [value for value in expected if value not in text] == []


def test_merge_does_not_repeat_equivalent_details(nurse):
    respelled = {"name": "OKAFOR Ada", "phone": "+234 803 555 0100", "village": "hilltop", "folder_number": "f100"}
    assert merge_details(nurse, KEPT, KEPT | respelled).second_contact == KEPT["second_contact"]


def test_second_merge_carries_details_of_first_once(nurse):
    merged = merge_details(nurse, KEPT, OTHER)
    patient = merging.merge_patients(by=nurse, kept=register(nurse, **KEPT), other=merged)
    assert patient.second_contact == merged.second_contact


def test_details_beyond_maximum_length_are_announced_and_stay_in_history(nurse):
    kept, other = register(nurse, **KEPT | {"second_contact": "x" * 170}), register(nurse, **OTHER)
    client = signed_in(nurse)
    preview = text_of(client.get(reverse("patients:merge", args=[kept.uuid, other.uuid])))
    assert f"only under History of changes: {OTHER['second_contact']}" in preview
    merging.merge_patients(by=nurse, kept=kept, other=other)
    assert OTHER["phone"] in load_record(kept).patient.second_contact
    history = text_of(client.get(reverse("patients:history", args=[kept.uuid])))
    assert [value for value in OTHER.values() if value not in history] == []


def test_erasure_clears_details_of_both_records(nurse, admin):
    erasure.erase(by=admin, patient=merge_details(nurse, KEPT, OTHER))
    assert {getattr(patient, name) for patient in Patient.objects.all() for name in Patient.IDENTITY} == {""}
    assert [revision.changes_json for revision in PatientRevision.objects.all()] == [""]
