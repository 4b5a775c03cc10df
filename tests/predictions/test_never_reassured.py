"""Sequences of ordinary actions after which nobody may be told that all is well."""

from datetime import timedelta

import pytest
import time_machine
from django.core.exceptions import ValidationError
from django.urls import reverse
from django.utils import timezone

from patients.models import Diagnosis, Source
from patients.record import load_record
from patients.services import diagnoses, merging, orders, visits
from predictions.care.state import load_care
from predictions.models import WorkItem
from predictions.services import calls, versions
from tests.support.pages import fields_of, fill_in, text_of
from tests.support.people import signed_in
from tests.support.records import HIGH_BY_RULE, LOW, add_result, add_visit, register, run_jobs, visit_entry

WEIGH_IN = {"height": "170 cm", "weight": "60 kg"}


@pytest.fixture
def patient(nurse):
    return register(nurse, age=28)


def later(days):
    return time_machine.travel(timezone.now() + timedelta(days=days))


def url(route, patient):
    return reverse(route, args=[patient.uuid])


def read(user, route, patient):
    run_jobs()
    return text_of(signed_in(user).get(url(route, patient)))


def work(patient):
    run_jobs()
    return {item.kind: item for item in WorkItem.objects.filter(patient=patient)}


def retest_in(days, doctor, patient):
    run_jobs()
    due = doctor.facility.today() + timedelta(days=days)
    fill_in(signed_in(doctor), url("predictions:review", patient), plan="rescreen", rescreen_on=due.isoformat())
    return due


def diagnose(doctor, patient, kind):
    birth, settles = doctor.facility.today() + timedelta(days=60), load_care(patient).open_tokens
    return diagnoses.diagnose(by=doctor, patient=patient, kind=kind, settles=settles, birth_expected=birth, note="Seen")


@pytest.mark.parametrize(("days_ago", "typed"), [(5, {"thirst": "yes"}), (330, {"glucose": "10.9 mmol/L"})])
def test_an_earlier_normal_result_does_not_clear_a_new_flag(nurse, doctor, patient, days_ago, typed):
    add_result(nurse, patient, "fasting", "5.0 mmol/L", days_ago=days_ago)
    add_visit(nurse, patient, **typed)
    assert load_record(patient).support.verdict == "undecided"
    assert "kind" not in fields_of(signed_in(doctor).get(url("predictions:diagnose", patient)))


def test_a_normal_hba1c_does_not_clear_a_high_glucose_of_years_ago(nurse, patient):
    add_visit(nurse, patient, days_ago=400, **HIGH_BY_RULE)
    add_result(nurse, patient, "hba1c", "5.2 %")
    assert load_record(patient).support.verdict == "undecided"


def test_one_very_high_result_after_symptoms_is_enough(nurse, patient):
    add_visit(nurse, patient, days_ago=1, thirst="yes")
    add_result(nurse, patient, "fasting", "15 mmol/L")
    assert load_record(patient).support.verdict == "diabetes"


@pytest.mark.parametrize("typed", [{"ketoacidosis_signs": "yes"}, {"ketones": "3+"}])
def test_suspected_ketoacidosis_stays_flagged_and_on_the_letter_after_referral(nurse, doctor, patient, typed):
    add_visit(nurse, patient, **WEIGH_IN, **typed)
    fill_in(signed_in(doctor), url("patients:act-on-alerts", patient), kind="referred")
    add_visit(nurse, patient, systolic=110, diastolic=70)
    assert "flag" in work(patient) and "low chance" not in read(nurse, "predictions:slip", patient)
    assert "keto" in read(nurse, "predictions:referral", patient).partition("Found here:")[2][:40]


def test_the_doctors_retest_of_a_high_result_needs_a_blood_test(nurse, doctor, patient):
    add_visit(nurse, patient, days_ago=2, **LOW)
    add_result(nurse, patient, "fasting", "7.8 mmol/L")
    due = retest_in(90, doctor, patient)
    assert "raised chance" in read(nurse, "predictions:slip", patient)
    with later(95):
        add_visit(nurse, patient, **WEIGH_IN)
        assert work(patient)["rescreen"].due == due
        assert "low chance" not in read(nurse, "predictions:slip", patient)
        add_visit(nurse, patient, **LOW)
        assert work(patient)["rescreen"].due > due


@pytest.mark.parametrize("at_outreach", [True, False])
def test_a_pregnancy_recorded_last_week_still_holds(nurse, patient, at_outreach):
    add_visit(nurse, patient, days_ago=7, pregnant="yes")
    typed = {"glucose": "5.2 mmol/L", "glucose_timing": "fasting", "systolic": "145", "diastolic": "92"}
    if at_outreach:
        fill_in(signed_in(nurse), reverse("patients:outreach"), number=patient.number, **typed)
    else:
        add_visit(nurse, patient, **typed)
    assert {"danger", "flag"} <= work(patient).keys()


def test_so_does_one_in_the_same_file(nurse, patient):
    entries = [visit_entry(patient, systolic=165, diastolic=100), visit_entry(patient, days_ago=20, pregnant="yes")]
    assert [alert.code for alert in visits.record_visits(by=nurse, entries=entries)[0].alerts] == ["pressure"]


def test_caveats_and_a_date_given_at_review_replace_the_booked_ones(nurse, doctor, patient):
    today = nurse.facility.today()
    orders.order_test(by=doctor, patient=patient, test="hba1c", due=today)
    fill_in(signed_in(doctor), url("predictions:review", patient))
    assert len(load_record(patient).orders) == 1
    fill_in(signed_in(doctor), url("predictions:review", patient), caveats="sickle_cell", due=today + timedelta(3))
    assert [(order.caveats, order.due) for order in load_record(patient).open_orders] == [
        (["sickle_cell"], today + timedelta(3))
    ]


def test_a_child_with_a_raised_glucose_sees_the_doctor_today(nurse):
    child = register(nurse, age=12)
    add_visit(nurse, child, glucose="10.9 mmol/L", glucose_timing="random")
    assert work(child)["flag"].lane == "doctor"
    slip = read(nurse, "predictions:slip", child)
    assert "see a doctor today" in slip and "Within a week" not in slip


def test_a_failed_score_returns_when_the_test_ordered_for_it_is_declined(nurse, doctor, patient, monkeypatch):
    monkeypatch.setattr(versions, "load", lambda version: 1 / 0)
    add_visit(nurse, patient, **LOW)
    run_jobs()
    fill_in(signed_in(doctor), url("predictions:review", patient))
    assert work(patient).keys() == {"test"}
    calls.record_call(by=nurse, patient=patient, outcome="declined")
    assert "score_failed" in work(patient)


def test_gestational_diabetes_hides_nothing_and_is_followed_up(nurse, doctor, patient):
    add_visit(nurse, patient, pregnant="yes")
    diagnose(doctor, patient, "gestational")
    with later(5):
        add_result(nurse, patient, "fasting", "7.2 mmol/L", pregnant=True)
        assert "result" in work(patient)
        retest_in(200, doctor, patient)
    with later(100):
        assert not load_record(patient).may_be_pregnant(nurse.facility.today())
        add_result(nurse, patient, "hba1c", "5.0 %")
        assert "postnatal" in work(patient)
        add_visit(nurse, patient, known_diabetes="yes", glucose="14 mmol/L")
        assert "says_diagnosed" in work(patient)
        add_result(nurse, patient, "ogtt", "6 mmol/L")
        diagnose(doctor, patient, "no_diabetes")
        assert work(patient)["rescreen"].due == nurse.facility.today() + timedelta(days=365)


def test_a_merge_does_not_undo_gestational_diabetes(nurse, doctor, patient):
    twin = register(nurse, age=28)
    diagnose(doctor, patient, "gestational")
    diagnose(doctor, twin, "no_diabetes")
    with pytest.raises(ValidationError, match="diagnoses disagree"):
        merging.merge_patients(by=nurse, kept=patient, other=twin)


@pytest.mark.parametrize(
    ("source", "since", "is_open"),
    [
        (Source.PAGE, {"systolic": 120, "diastolic": 80}, True),
        (Source.IMPORT, WEIGH_IN, True),
        (Source.IMPORT, {"systolic": 120, "diastolic": 80}, False),
    ],
)
def test_only_in_imported_history_does_a_later_reading_close_a_danger(nurse, patient, source, since, is_open):
    entry = visit_entry(patient, days_ago=35, systolic=260, diastolic=155)
    entry.source = source
    visits.record_visits(by=nurse, entries=[entry])
    add_visit(nurse, patient, **since)
    assert ("danger" in work(patient)) == is_open


def test_a_stale_form_does_not_replace_a_colleagues_diagnosis(doctor, patient):
    client, address = signed_in(doctor), url("predictions:diagnose", patient)
    stale = fields_of(client.get(address))
    diagnose(doctor, patient, "type_2")
    assert "Someone else changed" in text_of(client.post(address, stale | {"kind": "prediabetes", "note": "Mine"}))
    assert Diagnosis.objects.count() == 1


def test_a_low_result_is_not_called_normal(nurse, patient):
    page = text_of(signed_in(nurse).get(add_result(nurse, patient, "fasting", "2.1 mmol/L").get_absolute_url()))
    assert "Too low" in page and "Normal range" not in page


def test_a_call_made_a_little_ahead_counts(nurse, patient):
    add_visit(nurse, patient, **LOW)
    run_jobs()
    with later(1080):
        calls.record_call(by=nurse, patient=patient, outcome="moved")
    assert not work(patient)


def test_the_chart_of_a_diagnosed_patient_does_not_open_with_an_earlier_low_risk(nurse, doctor, patient):
    add_visit(nurse, patient, days_ago=30, **LOW)
    assert "Risk on" in read(doctor, "patients:chart", patient)
    diagnoses.diagnose(by=doctor, patient=patient, kind="type_1", settles=[], note="Ketoacidosis in hospital")
    assert "Risk on" not in read(doctor, "patients:chart", patient)
