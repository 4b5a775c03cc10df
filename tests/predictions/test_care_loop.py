"""Review, orders, results and diagnoses, through the pages."""

from datetime import timedelta

import pytest
from django.urls import reverse

from patients.models import Diagnosis, LabOrder, LabResult
from patients.record import load_record
from patients.services import visits
from predictions.care.state import load_care
from predictions.models import RandomCheck, Review, WorkItem
from predictions.services import random_check
from tests.support.pages import fields_of, fill_in, text_of
from tests.support.people import signed_in
from tests.support.records import HIGH_BY_RULE, LOW, add_result, add_visit, register, run_jobs, visit_entry


@pytest.fixture
def flagged(nurse):
    patient = register(nurse)
    add_visit(nurse, patient, **HIGH_BY_RULE)
    run_jobs()
    return patient


def work(patient):
    return sorted(WorkItem.objects.filter(patient=patient).exclude(kind="book").values_list("kind", flat=True))


def do(user, route, target, **changes):
    return text_of(fill_in(signed_in(user), reverse(route, args=[target]), **changes))


def open_order(patient):
    return load_record(patient).open_orders[0].uuid


def test_from_flag_to_care(nurse, doctor, flagged):
    assert work(flagged) == ["flag"]
    do(doctor, "predictions:review", flagged.uuid, note="Fasting test")
    assert work(flagged) == ["test"] and load_care(flagged).open_flags
    yesterday = f"{nurse.facility.today() - timedelta(days=1)}T08:00"
    page = do(
        nurse,
        "patients:enter-result",
        open_order(flagged),
        fasting="126",
        fasting_unit="mg/dL",
        device="laboratory",
        taken_at=yesterday,
    )
    assert "Diabetes range" in page and "Still needed: The same test again on another day" in page
    assert work(flagged) == ["result"]
    do(doctor, "predictions:review", flagged.uuid)
    assert "Two results support diabetes" in do(
        nurse, "patients:enter-result", open_order(flagged), fasting="7.4", device="laboratory"
    )
    do(doctor, "predictions:diagnose", flagged.uuid, kind="type_2")
    diagnosis = Diagnosis.objects.get().uuid
    for listed_as in ("tell", "care"):
        assert work(flagged) == [listed_as]
        do(nurse, "patients:care-step", diagnosis)
    assert work(flagged) == ["follow_up"]

    do(doctor, "patients:withdraw-diagnosis", diagnosis, reason="Wrong patient")
    assert work(flagged) == ["result"]


@pytest.mark.parametrize("sample", [{"sample": "spoiled"}, {"sample": "not_fasting", "fasting": "6.9"}])
def test_an_unusable_sample_reopens_the_order(nurse, doctor, flagged, sample):
    do(doctor, "predictions:review", flagged.uuid)
    page = do(nurse, "patients:enter-result", open_order(flagged), device="laboratory", **sample)
    assert "order is open again" in page and "Prediabetes range" not in page
    assert work(flagged) == ["test"]


def test_a_dangerous_value_in_a_non_fasting_sample_still_alerts(nurse, doctor, flagged):
    do(doctor, "predictions:review", flagged.uuid)
    assert "Very high glucose" in do(
        nurse, "patients:enter-result", open_order(flagged), device="meter", sample="not_fasting", fasting="24"
    )
    assert work(flagged) == ["danger", "result", "test"]


def test_voiding_a_result_reopens_its_order_and_correcting_one_needs_a_new_decision(nurse, doctor, flagged):
    do(doctor, "predictions:review", flagged.uuid)
    do(nurse, "patients:enter-result", open_order(flagged), fasting="5.0", device="laboratory")
    do(doctor, "predictions:diagnose", flagged.uuid, told="on")
    assert (Diagnosis.objects.get().kind, work(flagged)) == ("no_diabetes", ["rescreen"])
    origin = LabResult.objects.get().origin
    assert "Fasting glucose 5.0 mmol/L" in do(
        nurse, "patients:correct-result", origin, fasting="15.0", reason="Misread"
    )
    assert work(flagged) == ["diagnosis", "result"]
    do(nurse, "patients:void-result", origin, reason="Another patient's")
    assert work(flagged) == ["diagnosis", "test"]


def test_a_declined_test_goes_back_to_the_doctor_who_alone_closes_the_flag(nurse, doctor, flagged):
    do(doctor, "predictions:review", flagged.uuid)
    do(nurse, "patients:close-order", open_order(flagged), closure="declined", reason="Afraid of needles")
    assert "test declined" in text_of(signed_in(doctor).get("/"))
    do(doctor, "predictions:review", flagged.uuid, plan="rescreen")
    assert work(flagged) == ["rescreen"] and not load_care(flagged).open_flags


def test_a_review_does_not_close_a_flag_that_came_while_it_was_open(nurse, doctor, flagged):
    url, client = reverse("predictions:review", args=[flagged.uuid]), signed_in(doctor)
    fields = fields_of(client.get(url))
    newer = add_visit(nurse, flagged, glucose="14 mmol/L")
    client.post(url, fields | {"plan": "rescreen"})
    assert [finding.row for finding in load_care(flagged).open_flags] == [newer]


def test_an_override_needs_a_reason_and_can_raise_a_flag(nurse, doctor):
    patient = register(nurse)
    add_visit(nurse, patient, **LOW)
    run_jobs()
    assert "Say why" in do(doctor, "predictions:review", patient.uuid, override="high", plan="fasting")
    assert not LabOrder.objects.exists()
    do(doctor, "predictions:review", patient.uuid, override="high", plan="fasting", reason="Acanthosis")
    assert (Review.objects.get().band_seen, work(patient)) == ("low", ["test"])
    do(nurse, "patients:close-order", open_order(patient), closure="cancelled", reason="No reagent")
    assert work(patient) == ["flag"]


def test_ordering_hba1c_asks_what_makes_it_unreliable_and_a_normal_one_then_clears_nobody(nurse, doctor):
    patient = register(nurse)
    assert "Tick what applies" in do(doctor, "patients:order", patient.uuid, test="hba1c")
    do(doctor, "patients:order", patient.uuid, test="hba1c", caveats="sickle_cell")
    assert "does not clear the patient" in do(
        nurse, "patients:enter-result", open_order(patient), hba1c="5.1", device="laboratory"
    )
    assert work(patient) == ["result"]
    assert "do not support this" in do(doctor, "predictions:diagnose", patient.uuid, kind="no_diabetes")


def test_the_facility_chooses_the_criteria(nurse, facility):
    result = add_result(nurse, register(nurse), "fasting", "5.8 mmol/L")
    for criteria, expected in (("ada", "Prediabetes range"), ("who", "Normal range")):
        facility.criteria = criteria
        facility.save()
        assert expected in text_of(signed_in(nurse).get(result.get_absolute_url()))


def test_under_a_standing_order_a_nurse_books_and_the_flag_stays_with_the_doctor(nurse, facility, flagged):
    assert "Book test" not in text_of(signed_in(nurse).get("/"))
    facility.standing_order = True
    facility.save()
    assert "Book test" in text_of(signed_in(nurse).get("/"))
    assert "Eat nothing for at least 8 hours" in do(nurse, "patients:order", flagged.uuid)
    assert (LabOrder.objects.get().reason, work(flagged)) == ("standing_order", ["flag", "test"])
    assert "already booked" in do(nurse, "patients:order", flagged.uuid)


def test_a_flagged_child_is_sent_to_the_doctor_not_booked(nurse, facility):
    facility.standing_order = True
    facility.save()
    visit = add_visit(nurse, register(nurse, age=15), glucose="15 mmol/L")
    page = text_of(signed_in(nurse).get(visit.get_absolute_url()))
    assert "see the doctor today" in page and "Book" not in page


def test_a_danger_stays_until_acted_on_and_only_a_changed_reading_raises_it_again(nurse, doctor):
    patient = register(nurse)
    visit = add_visit(nurse, patient, systolic=220, diastolic=120)
    add_visit(nurse, patient, systolic=120, diastolic=80)
    run_jobs()
    assert work(patient) == ["danger"]
    do(doctor, "patients:act-on-alerts", patient.uuid, kind="repeated")
    do(nurse, "patients:correct-visit", visit.origin, pulse="80", reason="Pulse added")
    assert "danger" not in work(patient)
    do(nurse, "patients:correct-visit", visit.origin, systolic="250", reason="Misread")
    assert "danger" in work(patient)


def test_correcting_a_mistyped_value_takes_its_flag_and_alert_away(nurse):
    patient = register(nurse)
    visit = add_visit(nurse, patient, **LOW | {"glucose": "25 mmol/L"})
    run_jobs()
    assert work(patient) == ["danger", "flag"]
    assert "Glucose 25.0 mmol/L" in do(
        nurse, "patients:correct-visit", visit.origin, glucose="5.2", reason="Keys swapped"
    )
    run_jobs()
    assert work(patient) == ["rescreen"]


def test_reported_diabetes_goes_to_the_doctor_and_known_diabetes_is_not_screened_again(nurse, doctor):
    patient = register(nurse)
    add_visit(nurse, patient, glucose="12 mmol/L", known_diabetes="yes")
    run_jobs()
    assert work(patient) == ["says_diagnosed"]
    do(doctor, "predictions:diagnose", patient.uuid, kind="type_2")
    add_visit(nurse, patient, glucose="20 mmol/L")
    run_jobs()
    assert Diagnosis.objects.get().known_before
    assert work(patient) == ["care", "danger"]


def test_an_old_register_reaches_recall_and_not_today(nurse, doctor):
    patient = register(nurse)
    add_visit(nurse, patient, days_ago=400, glucose="20 mmol/L")
    run_jobs()
    assert patient.name not in text_of(signed_in(doctor).get("/"))
    assert "Flag to review" in text_of(signed_in(nurse).get(reverse("predictions:recall")))


def test_the_random_check_is_drawn_once_an_episode_among_the_unflagged_and_keeps_its_chance(nurse, facility):
    facility.random_check_percent = 100
    facility.save()
    patient, flagged = register(nurse), register(nurse, "Bola Ade")
    visit = add_visit(nurse, patient, **LOW)
    add_visit(nurse, flagged, **HIGH_BY_RULE)
    run_jobs()
    assert "Offer a random check" in text_of(signed_in(nurse).get(visit.get_absolute_url()))
    do(nurse, "patients:close-order", open_order(patient), closure="declined", reason="Busy")
    do(nurse, "patients:correct-visit", visit.origin, weight="61", reason="Misread")
    add_visit(nurse, patient, **LOW)
    run_jobs()
    assert list(RandomCheck.objects.values_list("patient", "percent")) == [(patient.pk, 100)]


def test_about_the_set_share_is_drawn(nurse, facility):
    facility.random_check_percent = 20
    facility.save()
    random_check.dice.seed(1)
    visits.record_visits(by=nurse, entries=[visit_entry(register(nurse, f"P{'x' * n}"), **LOW) for n in range(100)])
    run_jobs()
    assert RandomCheck.objects.count() == 100
    assert 10 <= LabOrder.objects.filter(reason="random_check").count() <= 30
