from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from patients.models import Patient, Visit
from predictions.models import Screening
from tests.support.api import Rest, codes
from tests.support.pages import confirm, fields_of, fill_in, text_of
from tests.support.people import signed_in
from tests.support.records import add_visit, register, run_jobs


@pytest.fixture
def patient(nurse):
    return register(nurse)


@pytest.fixture
def client(nurse):
    return signed_in(nurse)


def vitals(patient):
    return reverse("patients:vitals", args=[patient.uuid])


def correction():
    return reverse("patients:correct-visit", args=[Visit.objects.current().get().origin])


def test_a_height_comes_back_as_typed(client, patient):
    assert "Height 177 cm" in text_of(fill_in(client, vitals(patient), height="177"))
    assert fields_of(client.get(correction()))["height"] == "177"


def test_correcting_only_the_time_keeps_every_value_and_unit(client, patient, facility):
    fill_in(
        client,
        vitals(patient),
        glucose="7.0",
        glucose_timing="fasting",
        weight="150 lb",
        family_diabetes="no",
        thirst="on",
    )
    before = Visit.objects.get().observations
    facility.glucose_unit = "mg/dL"
    facility.save()
    earlier = timezone.now().astimezone(facility.zone) - timedelta(hours=2)
    page = fill_in(client, correction(), taken_at=f"{earlier:%Y-%m-%dT%H:%M}", reason="Wrong time")
    assert "Glucose 7.0 mmol/L" in text_of(page)
    assert Visit.objects.current().get().observations == before
    assert Visit.objects.count() == 2


def test_a_correction_keeps_values_that_the_form_does_not_ask_for(client, nurse, patient):
    before = add_visit(nurse, patient, hba1c="52 mmol/mol", bmi="31.5", thirst="no").observations
    fill_in(client, correction(), note="Checked", reason="Note added")
    assert Visit.objects.current().get().observations == before


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"glucose": "110"}, "Did you mean 110 mg/dL?"),
        ({"height": "1.7"}, "Did you mean 1.70 m?"),
        ({"systolic": "0", "diastolic": "0"}, "is not possible"),
        ({"systolic": "80", "diastolic": "120"}, "the first number must be the higher"),
        ({"weight": "seventy"}, "is not a number"),
        ({"height": "60", "weight": "190"}, "BMI of 528"),
        ({"pulse": "70", "taken_at": "2999-01-01T10:00"}, "in the future"),
        ({}, "Nothing was entered"),
    ],
)
def test_impossible_values_are_refused_and_what_was_typed_is_kept(client, patient, typed, message):
    page = fill_in(client, vitals(patient), **typed)
    assert message in text_of(page)
    assert typed.items() <= fields_of(page).items()
    assert not Visit.objects.exists()


@pytest.mark.parametrize("typed", ["70,5", " 70.5 kg", "৭০.৫", "٧٠٫٥"])
def test_a_number_is_read_however_it_is_spelt(client, patient, typed):
    assert "Weight 70.5 kg" in text_of(fill_in(client, vitals(patient), weight=typed))


def test_a_pressure_may_be_typed_in_one_box(client, patient):
    page = text_of(fill_in(client, vitals(patient), systolic="142/88"))
    assert "Raised blood pressure: 142/88" in page


@pytest.mark.parametrize(
    ("typed", "finding", "action"),
    [
        ({"systolic": "260", "diastolic": "155"}, "Very high blood pressure: 260/155", "refer to hospital today"),
        ({"glucose": "25", "glucose_unit": "mg/dL"}, "Very low glucose: 25 mg/dL", "sugar"),
        ({"glucose": "hi"}, "Very high glucose: HI", "refer to hospital today"),
    ],
)
def test_an_emergency_is_saved_with_an_alert_though_no_worker_runs(client, doctor, patient, typed, finding, action):
    page = text_of(fill_in(client, vitals(patient), **typed))
    assert finding in page and action in page
    assert Screening.objects.get().status == "pending"
    assert finding in text_of(signed_in(doctor).get("/"))


def test_an_emergency_is_shown_while_another_value_holds_the_form_up(client, patient):
    page = text_of(fill_in(client, vitals(patient), glucose="2.1", height="1.7"))
    assert "Very low glucose: 2.1 mmol/L" in page and "not saved yet" in page


def test_an_unlikely_value_is_saved_once_confirmed_and_the_tick_covers_no_other(client, patient):
    asked = fill_in(client, vitals(patient), weight="230")
    assert "Weight 230 kg is unusual. Did you mean 230 lb?" in text_of(asked)
    asked.content = asked.content.replace(b'value="230"', b'value="330"')
    asked_again = confirm(client, vitals(patient), asked)
    assert not Visit.objects.exists()
    assert "Weight 330 kg" in text_of(confirm(client, vitals(patient), asked_again))
    assert Visit.objects.count() == 1


def test_a_blank_glucose_is_scored_as_missing_and_says_so(client, doctor, patient):
    fill_in(client, vitals(patient), height="170", weight="70")
    run_jobs()
    assert Screening.objects.get().inputs["glucose"] is None
    for reader in (client, signed_in(doctor)):
        assert "Scored without a glucose" in text_of(reader.get(Visit.objects.get().get_absolute_url()))


def test_history_and_height_carry_over_but_readings_and_known_diabetes_do_not(client, nurse, patient):
    add_visit(
        nurse, patient, height="160 cm", weight="70 kg", family_diabetes="yes", known_diabetes="yes", thirst="yes"
    )
    fields = fields_of(client.get(vitals(patient)))
    assert [fields.get(name) for name in ("height", "family_diabetes", "weight", "known_diabetes", "thirst")] == [
        "160",
        "yes",
        "",
        "",
        None,
    ]


@pytest.mark.parametrize("typed", [{}, {"glucose_timing": "fasting"}, {"note": "No strips"}])
def test_form_with_only_carried_over_values_is_refused_as_empty(client, nurse, patient, typed):
    add_visit(nurse, patient, height="5'7\"", weight="70 kg", family_diabetes="yes", smoker="no", pregnant="yes")
    page = fill_in(client, vitals(patient), **typed)
    assert "Nothing was entered" in text_of(page) and typed.items() <= fields_of(page).items()
    assert Visit.objects.count() == 1


@pytest.mark.parametrize("typed", [{"height": "161"}, {"family_diabetes": "no"}, {"thirst": "on"}])
def test_form_with_one_changed_value_is_saved(client, nurse, patient, typed):
    add_visit(nurse, patient, height="160 cm", family_diabetes="yes")
    fill_in(client, vitals(patient), **typed)
    assert Visit.objects.count() == 2


def test_stored_pregnancy_of_male_patient_does_not_block_new_visit(client, nurse, patient):
    add_visit(nurse, patient, pregnant="yes", past_gestational_diabetes="yes")
    Patient.objects.update(sex="male")
    assert "Pulse 70" in text_of(fill_in(client, vitals(patient), pulse="70"))


def test_adding_blank_value_needs_no_reason(client, patient):
    fill_in(client, vitals(patient), glucose="16", weight="150 lb", meter="Meter 2", note="Thin\r\nTired")
    text = text_of(fill_in(client, correction(), ketones="negative"))
    assert "Visit corrected" in text and "Added: Urine ketones" in text
    assert "ketones" in Visit.objects.current().get().observations


@pytest.mark.parametrize(
    "typed", [{"glucose": "6"}, {"glucose": ""}, {"taken_at": "2020-01-01T10:00"}, {"site": "Market"}, {"note": ""}]
)
def test_adding_value_with_another_change_needs_reason(client, patient, typed):
    fill_in(client, vitals(patient), glucose="16", note="Thin")
    assert "Give a reason" in text_of(fill_in(client, correction(), pulse="70", **typed))
    assert Visit.objects.count() == 1


def test_rest_correction_needs_reason_only_for_changed_value(nurse, patient):
    visit, client = add_visit(nurse, patient, glucose="16 mmol/L"), Rest(nurse)
    path, revision = f"visits/{visit.origin}/", str(visit.uuid)
    refusal = client.patch(path, 400, revision=revision, values={"glucose": "6 mmol/L"})
    assert codes(refusal) == {"reason": "required"}
    assert client.patch(path, revision=revision, values={"pulse": 70})["values"].keys() == {"glucose", "pulse"}


def test_two_tabs_save_to_their_own_patients(client, nurse, patient):
    first_tab = fields_of(client.get(vitals(patient)))
    client.get(vitals(register(nurse, "Bola Ade")))
    client.post(vitals(patient), first_tab | {"pulse": "70"})
    assert Visit.objects.get().patient == patient


def test_the_second_of_two_editors_is_told(client, nurse, doctor, patient):
    add_visit(nurse, patient, weight="70 kg")
    stale = fields_of(client.get(correction()))
    fill_in(signed_in(doctor), correction(), weight="71", reason="Misread")
    assert "Someone else changed this" in text_of(
        client.post(correction(), stale | {"weight": "72", "reason": "Misread"})
    )
    assert Visit.objects.current().get().observations["weight"].value == 71


@pytest.mark.django_db(transaction=True)
def test_the_same_form_posted_twice_at_once_makes_one_patient_one_visit_and_one_score(nurse):
    def post_twice(url, **typed):
        clients = [signed_in(nurse), signed_in(nurse)]
        fields = fields_of(clients[0].get(url)) | typed

        def post(client):
            try:
                return client.post(url, fields)["Location"]
            finally:
                connection.close()

        with ThreadPoolExecutor(2) as pool:
            (destination,) = set(pool.map(post, clients))
        return destination

    post_twice(post_twice(reverse("patients:register"), name="Ada Obi", sex="female", age="50"), glucose="5.0")
    run_jobs()
    assert [model.objects.count() for model in (Patient, Visit, Screening)] == [1, 1, 1]


def test_a_form_changed_after_going_back_is_not_taken_for_a_repeat(client, patient):
    fields = fields_of(client.get(vitals(patient)))
    for glucose in ("5.0", "15.0"):
        client.post(vitals(patient), fields | {"glucose": glucose})
    assert Visit.objects.count() == 2


def test_an_admin_can_move_an_alert_limit(client, admin, patient, facility):
    limits = reverse("patients:alert-limits", args=[facility.uuid])
    assert "must rise" in text_of(fill_in(signed_in(admin), limits, glucose_high="3.5"))
    fill_in(signed_in(admin), limits, diastolic="120")
    facility.refresh_from_db()
    assert facility.alert_limits.keys() == {"diastolic"}
    assert "Very high" not in text_of(fill_in(client, vitals(patient), systolic="170", diastolic="115"))
