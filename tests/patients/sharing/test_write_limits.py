"""A clinician of another facility reads and adds, and changes only that facility's own visits and results."""

from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.template import Context, Template
from django.urls import reverse

from patients.models import Patient
from patients.record import load_record
from patients.services import diagnoses, orders
from patients.sharing.services import emergency, grants
from tests.support import fhir
from tests.support.api import Rest
from tests.support.pages import fill_in, text_of
from tests.support.people import signed_in
from tests.support.records import add_result, add_visit

DETAILS_REFUSAL = "Only Test Clinic can change this patient"
ENTRY_REFUSAL = "Only Test Clinic can change or withdraw this entry"


@pytest.fixture
def holder(nurse, colleague, patient):
    grants.grant(by=nurse, patient=patient, to=colleague, lasts=timedelta(days=1))
    return colleague


@pytest.fixture
def record(doctor, patient):
    add_result(doctor, patient, "fasting", "8 mmol/L")
    diagnoses.diagnose(by=doctor, patient=patient, kind="type_2", settles=[], note="Clinical", told=True)
    return load_record(patient)


def test_holder_is_refused_on_opening_and_posting_each_form(holder, patient, record):
    client, visit, result = signed_in(holder), record.visits[0].origin, record.results[0].origin
    for name, identifier, expected in (
        ("edit", patient.uuid, DETAILS_REFUSAL),
        ("choose-merge", patient.uuid, "your own facility"),
        ("correct-visit", visit, ENTRY_REFUSAL),
        ("void-visit", visit, ENTRY_REFUSAL),
        ("correct-result", result, ENTRY_REFUSAL),
        ("void-result", result, ENTRY_REFUSAL),
        ("withdraw-diagnosis", record.diagnosis.uuid, ENTRY_REFUSAL),
        ("undo-step", record.steps[0].uuid, ENTRY_REFUSAL),
    ):
        url = reverse(f"patients:{name}", args=[identifier])
        for response in (client.get(url), client.post(url, {"reason": "Mistake"})):
            assert response.status_code == 403 and expected in response.text, name
    assert load_record(patient) == record


def test_holder_is_refused_over_rest(holder, patient, record):
    client = Rest(holder)
    assert DETAILS_REFUSAL in str(client.patch(f"patients/{patient.uuid}/", 403, version=1, name="Bola Ade"))
    assert ENTRY_REFUSAL in str(client.post(f"diagnoses/{record.diagnosis.uuid}/withdraw/", 403, reason="Mistake"))
    for path, row in (("visits", record.visits[0]), ("results", record.results[0])):
        body = {"revision": str(row.uuid), "reason": "Mistake"}
        assert ENTRY_REFUSAL in str(client.patch(f"{path}/{row.origin}/", 403, note="Changed", **body))
        assert ENTRY_REFUSAL in str(client.post(f"{path}/{row.origin}/void/", 403, **body))
    assert load_record(patient) == record


def test_emergency_access_cannot_record_death_in_call(colleague, patient):
    emergency.open_in_emergency(by=colleague, patient=patient, reason="Brought in unconscious")
    response = fill_in(signed_in(colleague), reverse("predictions:call", args=[patient.uuid]), outcome="died")
    assert response.status_code == 403 and DETAILS_REFUSAL in response.text
    assert load_record(patient).patient.died_on is None


def test_holder_corrects_and_voids_entries_of_own_facility(holder, patient):
    client, visit = signed_in(holder), add_visit(holder, patient, pulse=70)
    result = add_result(holder, patient, "fasting", "8 mmol/L")
    fill_in(client, reverse("patients:correct-visit", args=[visit.origin]), pulse="80", reason="Misread")
    fill_in(client, reverse("patients:void-result", args=[result.origin]), reason="Another patient's")
    record = load_record(patient)
    assert (record.visits[-1].observations["pulse"].value, record.results) == (80, [])


def test_home_facility_voids_entry_of_holder(nurse, holder, patient):
    visit = add_visit(holder, patient, pulse=70)
    fill_in(signed_in(nurse), reverse("patients:void-visit", args=[visit.origin]), reason="Another patient's")
    assert visit not in load_record(patient).visits


def test_holder_cannot_withdraw_own_diagnosis(holder, patient):
    diagnosis = diagnoses.diagnose(by=holder, patient=patient, kind="type_2", settles=[], note="Clinical")
    with pytest.raises(PermissionDenied, match=ENTRY_REFUSAL):
        diagnoses.withdraw_diagnosis(by=holder, diagnosis=diagnosis, reason="Mistake")


@pytest.mark.parametrize("page", ["patients:outreach", "patients:register"])
def test_holder_enters_vitals_by_number_and_typed_phone_goes_to_note(holder, patient, page):
    typed = {"number": patient.number, "pulse": "70", "phone": "0805 555 0200", "consent_to_call": "no"}
    assert "they are in the visit's note" in text_of(fill_in(signed_in(holder), reverse(page), **typed))
    record = load_record(patient)
    assert record.visits[-1].note == "Phone: 0805 555 0200; Agrees to be called: No"
    assert record.patient.phone == patient.phone


def test_holder_cannot_change_phone_by_number_without_readings(holder, patient):
    client, url = signed_in(holder), reverse("patients:register")
    assert DETAILS_REFUSAL in text_of(fill_in(client, url, number=patient.number, phone="0805 555 0200"))
    opened = fill_in(client, url, number=patient.number, phone=patient.phone)
    assert opened.redirect_chain[-1][0] == reverse("patients:vitals", args=[patient.uuid])


def test_holder_records_declined_test(doctor, holder, patient):
    order = orders.order_test(by=doctor, patient=patient, test="fasting", due=doctor.facility.today())
    fill_in(signed_in(holder), reverse("patients:close-order", args=[order.uuid]), closure="declined", reason="Afraid")
    assert load_record(patient).open_orders == []


def test_fhir_refuses_each_change_by_holder_and_saves_addition(doctor, colleague):
    home_client = fhir.Fhir(doctor)
    patient = Patient.objects.get(uuid=home_client.post("Patient", fhir.patient(), 201)["id"])
    subject = f"Patient/{patient.uuid}"
    weight = fhir.observation(fhir.WEIGHT, 70, "kg", subject=subject, id="weight-1")
    home_client.load(weight, fhir.condition(fhir.TYPE_2, subject=subject))
    grants.grant(by=doctor, patient=patient, to=colleague, lasts=timedelta(days=1))
    before = load_record(patient)

    death, *changes, addition = fhir.Fhir(colleague).load(
        fhir.patient(deceasedBoolean=True),
        weight | {"status": "entered-in-error"},
        weight | {"status": "amended"} | fhir.quantity(90, "kg"),
        fhir.condition(fhir.TYPE_2, subject=subject, verification="entered-in-error"),
        fhir.condition(fhir.TYPE_2, subject=subject, clinical="resolved"),
        fhir.pressure(120, 80, subject=subject),
        type="batch",
    )

    assert fhir.statuses([death, addition]) == [403, 201] and DETAILS_REFUSAL in fhir.texts(death)
    assert [ENTRY_REFUSAL in fhir.texts(entry) for entry in changes] == [True] * 4
    after = load_record(patient)
    assert after.patient.died_on is None and after.diagnoses == before.diagnoses
    assert set(before.visits) < set(after.visits)


def test_template_filters_follow_facility(nurse, holder, patient):
    template = Template("{% load sharing %}{{ user|can_edit_details:patient }} {{ user|can_retire:row }}")
    home_visit, holder_visit = load_record(patient).visits[0], add_visit(holder, patient, pulse=70)
    rendered = [
        template.render(Context({"user": user, "patient": patient, "row": row}))
        for user, row in ((nurse, home_visit), (holder, home_visit), (holder, holder_visit))
    ]
    assert rendered == ["True True", "False False", "False True"]
