from datetime import date, timedelta

import pytest
import time_machine
from django.db import connection
from django.urls import reverse
from django.utils import timezone
from stdnum import damm

from patients.models import DuplicatePair, Patient, Visit
from predictions.models import Screening
from tests.support.pages import confirm, fields_of, fill_in, text_of
from tests.support.people import signed_in
from tests.support.records import LOW, add_visit, register, run_jobs

REGISTER = reverse("patients:register")


def edit(patient):
    return reverse("patients:edit", args=[patient.uuid])


def test_one_name_and_an_estimated_age_are_enough_and_the_patient_ages(nurse):
    assert "about 55" in text_of(fill_in(signed_in(nurse), REGISTER, name="Musa", sex="male", age="About 55"))
    patient = Patient.objects.get()
    assert damm.is_valid(patient.number)
    with time_machine.travel(timezone.now() + timedelta(days=2 * 365)):
        fill_in(signed_in(nurse), edit(patient), village="Hilltop")
        edited = Patient.objects.get()
        assert (edited.age, edited.birth_date, edited.village) == (57, patient.birth_date, "Hilltop")


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"age": ""}, "Enter an age or a date of birth"),
        ({"age": "150"}, "from 0 to 120"),
        ({"age": "", "birth_date": "2999-01-01"}, "in the future"),
        ({"birth_date": "1950-01-01"}, "disagree"),
        ({"name": "123"}, "Enter the patient's name"),
        ({"phone": "12"}, "at least 7 digits"),
    ],
)
def test_bad_details_are_refused(nurse, typed, message):
    assert message in text_of(
        fill_in(signed_in(nurse), REGISTER, **{"name": "Musa", "sex": "male", "age": "30"} | typed)
    )
    assert not Patient.objects.exists()


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_a_birthday_is_the_same_in_every_zone(nurse, facility, zone):
    facility.time_zone = zone
    facility.save()
    patient = register(nurse, birth_date=date(1970, 2, 1))
    assert "1 Feb 1970" in text_of(signed_in(nurse).get(patient.get_absolute_url()))


@pytest.mark.parametrize("name", ["Okafor Ada", "Ada Okafo", "Ada Grace Okafor", "ADA ỌKAFỌR"])
def test_a_likely_duplicate_is_shown_before_it_is_registered(nurse, name):
    first, client = register(nurse, "Ada Okafor", age=45), signed_in(nurse)
    asked = fill_in(client, REGISTER, name=name, sex="female", age="47")
    assert first.shown_number in text_of(asked)
    assert Patient.objects.count() == 1
    confirm(client, REGISTER, asked)
    assert (Patient.objects.count(), DuplicatePair.objects.count()) == (2, 1)


def test_relatives_who_share_a_phone_and_namesakes_of_another_age_are_not_duplicates(nurse):
    register(nurse, "Ada Okafor", age=45, phone="0803 555 0100")
    register(nurse, "Ngozi Okafor", age=44, phone="0803 555 0100")
    register(nurse, "Ada Okafor", age=20)
    assert not DuplicatePair.objects.exists()


def test_an_edit_that_makes_two_records_alike_lists_the_pair(nurse):
    first, second, client = register(nurse, "Ada Okafor"), register(nurse, "Bola Ade"), signed_in(nurse)
    fill_in(client, edit(second), name="Ada Okafor")
    listed = text_of(client.get(reverse("patients:duplicates")))
    assert first.shown_number in listed and second.shown_number in listed
    assert "Name: Bola Ade → Ada Okafor" in text_of(client.get(reverse("patients:history", args=[second.uuid])))


def test_the_second_of_two_editors_is_told(nurse, doctor):
    patient, client = register(nurse), signed_in(nurse)
    stale = fields_of(client.get(edit(patient)))
    fill_in(signed_in(doctor), edit(patient), phone="0803 555 0100")
    assert "Someone else changed this" in text_of(client.post(edit(patient), stale | {"village": "Hilltop"}))
    assert Patient.objects.get().phone == "0803 555 0100"


def test_a_corrected_birth_year_changes_the_age_and_the_current_score(nurse):
    patient = register(nurse, birth_date=date(1990, 1, 1))
    add_visit(nurse, patient, **LOW)
    run_jobs()
    before = Screening.objects.get()
    fill_in(signed_in(nurse), edit(patient), birth_date="1960-01-01")
    run_jobs()
    after = Screening.objects.get(is_current=True)
    assert after.inputs["age"] == before.inputs["age"] + 30
    assert after.risk > before.risk


def test_identity_is_unreadable_in_the_database_and_stays_text_on_pages(nurse):
    patient = register(nurse, "<b>Zubeda</b> Quartey", phone="0803 555 0100", village="Kwamekrom")
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM patients_patient")
        stored = repr([bytes(cell) if isinstance(cell, memoryview) else cell for cell in cursor.fetchone()])
    assert not any(secret in stored for secret in ("Zubeda", "555 0100", "Kwamekrom"))
    assert b"&lt;b&gt;Zubeda" in signed_in(nurse).get(patient.get_absolute_url()).content


def test_a_patient_and_their_readings_are_saved_together_or_not_at_all(nurse):
    client, ada = signed_in(nurse), {"name": "Ada Okafor", "sex": "female", "age": "45"}
    refused = fill_in(client, REGISTER, **ada, glucose="25", height="1.7")
    assert "Very high glucose" in text_of(refused) and not Patient.objects.exists()
    assert "Nothing was entered" in text_of(fill_in(client, REGISTER, **ada, note="Would be lost"))
    assert "Very high glucose" in text_of(fill_in(client, REGISTER, **ada, glucose="25", folder_number="F7"))
    assert Visit.objects.get().patient.folder_number == "F7"


def test_this_is_them_takes_a_new_phone_and_a_refusal_but_not_the_name(nurse):
    patient = register(nurse, phone="0803 555 0100", village="Hilltop", consent_to_call=True)
    again = {"name": "Ada Okafo", "sex": "female", "age": "45", "use": patient.number, "weight": "70"}
    fill_in(signed_in(nurse), REGISTER, **again, phone="0706 555 0199", consent_to_call="no")
    kept = Patient.objects.get()
    assert (kept.name, kept.phone, kept.village, kept.consent_to_call) == (
        "Ada Okafor",
        "0706 555 0199",
        "Hilltop",
        False,
    )


def test_this_is_them_asks_about_a_pregnancy_on_the_record(nurse):
    patient, client = register(nurse, age=30), signed_in(nurse)
    add_visit(nurse, patient, days_ago=30, pregnant=True, weight="60 kg")
    again = {"name": "Ada Okafor", "sex": "female", "age": "30", "use": patient.number, "weight": "62"}
    assert "may be pregnant" in text_of(fill_in(client, REGISTER, **again)) and Visit.objects.count() == 1
    fill_in(client, REGISTER, **again, pregnant="no")
    assert Visit.objects.latest("pk").answers["pregnant"] is False


def test_this_is_them_keeps_the_readings_that_were_typed(nurse):
    patient, client = register(nurse), signed_in(nurse)
    again = {"name": "Ada Okafor", "sex": "female", "age": "45", "use": patient.number}
    assert fill_in(client, REGISTER, **again).request["PATH_INFO"] == reverse("patients:vitals", args=[patient.uuid])
    confirm(client, REGISTER, fill_in(client, REGISTER, **again, weight="230"))
    assert Visit.objects.get().patient == Patient.objects.get() == patient
