from datetime import timedelta

from django.urls import reverse

from patients.models import Patient, Visit
from tests.support.pages import confirm, fields_of, fill_in, text_of
from tests.support.people import signed_in
from tests.support.records import register

OUTREACH = reverse("patients:outreach")
ADA = {"name": "Ada Okafor", "sex": "female", "age": "45"}


def test_save_and_next_keeps_the_date_site_and_meter_and_shows_the_last_alert(nurse):
    day = nurse.facility.today() - timedelta(days=2)
    kept = {"date": day.isoformat(), "site": "Market", "meter": "Meter 2"}
    page = fill_in(signed_in(nurse), OUTREACH, **ADA, glucose="25", **kept)
    assert "Saved: Ada Okafor" in text_of(page) and "Very high glucose" in text_of(page)
    assert (kept | {"name": "", "glucose": ""}).items() <= fields_of(page).items()
    visit = Visit.objects.get()
    assert (visit.date, visit.site.name, visit.meter) == (day, "Market", "Meter 2")


def test_a_refused_value_leaves_no_half_registered_patient(nurse):
    fill_in(signed_in(nurse), OUTREACH, **ADA, systolic="80", diastolic="120")
    assert not Patient.objects.exists()


def test_someone_with_a_card_needs_only_the_number(nurse):
    patient, client = register(nurse), signed_in(nurse)
    assert "No patient has this number" in text_of(fill_in(client, OUTREACH, number="123456789", pulse="70"))
    fill_in(client, OUTREACH, number=patient.shown_number, pulse="70")
    assert Visit.objects.get().patient == patient


def test_a_likely_duplicate_can_be_chosen_or_declared_someone_else(nurse):
    patient, client = register(nurse), signed_in(nurse)
    asked = fill_in(client, OUTREACH, **ADA, weight="230")
    assert "already registered" in text_of(asked) and "230 kg is unusual" in text_of(asked)
    confirm(client, OUTREACH, asked)
    assert Visit.objects.get().patient != patient
    fill_in(client, OUTREACH, **ADA, pulse="70", use=patient.number)
    assert Visit.objects.latest("pk").patient == patient


def test_this_is_them_is_remembered_through_a_confirmation(nurse):
    patient, client = register(nurse), signed_in(nurse)
    confirm(client, OUTREACH, fill_in(client, OUTREACH, **ADA, weight="230", use=patient.number))
    assert Visit.objects.get().patient == patient
