"""Details typed beside a clinic number must agree with the record that has it."""

from datetime import date

import pytest
from django.urls import reverse

from clinic.audit.models import Event
from patients.record import load_record
from patients.services import merging
from tests.support.pages import confirm, fields_of, fill_in, text_of
from tests.support.people import signed_in
from tests.support.records import register

OUTREACH, REGISTER = reverse("patients:outreach"), reverse("patients:register")


@pytest.fixture
def patient(nurse):
    return register(nurse, "Amina Bello", phone="0803 555 0100")


@pytest.fixture
def client(nurse):
    return signed_in(nurse)


@pytest.mark.parametrize("url", [OUTREACH, REGISTER])
@pytest.mark.parametrize(
    ("details", "expected"),
    [
        ({"name": "Bola Ade"}, "name"),
        ({"name": "Aminu Bello"}, "name"),
        ({"name": "Amina Bello", "sex": "male"}, "sex"),
        ({"age": "19"}, "age"),
        ({"birth_date": "1950-02-01"}, "date of birth"),
    ],
)
def test_mismatch_asks_first_and_keeps_typed_values(client, patient, url, details, expected):
    typed = details | {"number": patient.shown_number, "phone": "0805 555 0200", "glucose": "25"}
    page = fill_in(client, url, **typed)
    assert f"belongs to Amina Bello (45 y · Female), but you typed a different {expected}." in text_of(page)
    assert "Very high glucose" in text_of(page) and typed.items() <= fields_of(page).items()
    record = load_record(patient)
    assert (record.visits, record.patient.phone) == ([], patient.phone)


def test_mismatch_without_readings_asks_before_changing_phone_and_is_audited(client, patient):
    page = fill_in(client, REGISTER, number=patient.number, name="Bola Ade", phone="0805 555 0200")
    assert "belongs to Amina Bello" in text_of(page) and load_record(patient).patient.phone == patient.phone
    assert Event.objects.filter(action="chart.opened", patient=patient.uuid).count() == 1


def test_confirmed_mismatch_saves_to_number_owner_and_keeps_name(client, patient):
    confirm(client, OUTREACH, fill_in(client, OUTREACH, number=patient.number, name="Amina Belo", pulse="70"))
    record = load_record(patient)
    assert (len(record.visits), record.patient.name) == (1, "Amina Bello")


def test_all_questions_appear_with_single_tick(client, patient):
    text = text_of(fill_in(client, OUTREACH, number=patient.number, name="Bola Ade", weight="230", date="2020-01-06"))
    assert "belongs to Amina Bello" in text and "230 kg is unusual" in text and "Check the year" in text


@pytest.mark.parametrize(
    "details", [{"name": "bello amina", "sex": "female", "age": "50"}, {"name": "Amina"}, {"name": "Amina Z. Bello"}]
)
def test_agreeing_details_save_without_question(client, patient, details):
    fill_in(client, OUTREACH, number=patient.number, pulse="70", **details)
    assert len(load_record(patient).visits) == 1


def test_name_and_number_of_merged_record_save_without_question(client, nurse, patient):
    other = register(nurse, "Amina Yusuf")
    merging.merge_patients(by=nurse, kept=patient, other=other)
    fill_in(client, OUTREACH, number=other.number, name=other.name, pulse="70")
    assert len(load_record(patient).visits) == 1


def test_this_is_them_saves_without_second_question(client, patient):
    fill_in(client, OUTREACH, use=patient.number, name="Amina Belo", birth_date=date(1980, 1, 1), pulse="70")
    assert len(load_record(patient).visits) == 1
