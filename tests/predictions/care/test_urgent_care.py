"""Blood pressure, known diabetes, referrals and requests."""

from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.urls import reverse

from patients.models import AlertAction, DoctorRequest, Patient, Source
from patients.record import load_record
from patients.services import alerts, diagnoses, doctor_requests, measuring, orders, visits
from patients.sharing.models import Grant
from patients.sharing.services import emergency, grants, transfer
from predictions.services import calls
from tests.support.care import (
    diagnose,
    get_actions,
    get_plan,
    is_reassuring,
    read_page,
    read_section,
    read_slip,
    submit_form,
    travel_days,
)
from tests.support.pages import fields_of
from tests.support.people import signed_in
from tests.support.records import (
    HIGH_BY_RULE,
    LOW,
    add_result,
    add_visit,
    register,
    visit_entry,
)

SEVERE = {"systolic": 176, "diastolic": 106}
RAISED = {"systolic": 150, "diastolic": 95}
NORMAL = {"systolic": 120, "diastolic": 80}
SAME_DAY_PRESSURE = ("review_blood_pressure", "same_day")


@pytest.mark.parametrize(
    ("systolic", "diastolic", "expected"),
    [
        (160, 80, SAME_DAY_PRESSURE),
        (130, 100, SAME_DAY_PRESSURE),
        (159, 99, ("recheck_blood_pressure", "routine")),
        (139, 89, ("rescreen", "routine")),
    ],
)
def test_pressure_action_follows_thresholds(nurse, patient, systolic, diastolic, expected):
    add_visit(nurse, patient, **LOW, systolic=systolic, diastolic=diastolic)
    assert get_actions(patient)[0] == expected


def test_severe_pressure_leads_chart_and_nothing_reassures(nurse, doctor, patient):
    add_visit(nurse, patient, **LOW, **SEVERE)
    chart, slip = read_page(doctor, "patients:chart", patient), read_slip(nurse, patient)
    assert chart.index("176/106 Very high") < chart.index("see the doctor today") < chart.index("Risk on")
    assert "see a doctor today" in slip and "Walk" not in slip and not is_reassuring(chart + slip)
    markup = signed_in(doctor).get(patient.get_absolute_url()).text
    assert "notice low" not in markup and "badge low" not in markup


@pytest.mark.parametrize(("first", "last", "is_same_day"), [(SEVERE, NORMAL, False), (NORMAL, SEVERE, True)])
def test_last_pressure_of_day_counts(nurse, patient, first, last, is_same_day):
    add_visit(nurse, patient, **LOW, **first)
    add_visit(nurse, patient, **last)
    assert (SAME_DAY_PRESSURE in get_actions(patient)) == is_same_day


@pytest.mark.parametrize(
    ("days_ago", "urgency"), [(0, "routine"), (1, "this_week"), (90, "this_week"), (91, "routine")]
)
def test_raised_pressure_on_two_days_within_90_is_for_this_week(nurse, patient, days_ago, urgency):
    add_visit(nurse, patient, days_ago=days_ago, **RAISED)
    add_visit(nurse, patient, **RAISED)
    assert get_plan(patient).urgency == urgency


def test_pressure_action_stays_until_decision_with_recheck_date(nurse, doctor, patient, today):
    add_visit(nurse, patient, days_ago=2, **LOW, **SEVERE)
    add_visit(nurse, patient, **NORMAL)
    submit_form(doctor, "predictions:review", patient, plan="rescreen", recheck_on="")
    assert SAME_DAY_PRESSURE in get_actions(patient)
    submit_form(doctor, "predictions:review", patient, recheck_on=today + timedelta(days=21))
    plan = get_plan(patient)
    assert plan.is_routine and plan.find_action("recheck_blood_pressure").due_date == today + timedelta(days=21)
    with travel_days(20):
        add_visit(nurse, patient, **NORMAL)
        assert get_actions(patient) == [("rescreen", "routine"), ("monitor_blood_pressure", "routine")]


def test_repeat_after_decision_reopens_only_if_more_severe(nurse, doctor, patient):
    add_visit(nurse, patient, days_ago=5, **RAISED)
    add_visit(nurse, patient, **RAISED)
    submit_form(doctor, "predictions:review", patient)
    add_visit(nurse, patient, systolic=152, diastolic=96)
    assert get_plan(patient).is_routine
    add_visit(nurse, patient, **SEVERE)
    assert get_actions(patient)[0] == SAME_DAY_PRESSURE


@pytest.mark.parametrize("values", [SEVERE, {"known_diabetes": "yes", "glucose": "16 mmol/L"}])
@pytest.mark.parametrize(("days_ago", "days_later", "is_on_today"), [(30, 0, True), (31, 0, False), (0, 31, False)])
def test_reading_over_30_days_old_is_in_recall_only(nurse, patient, values, days_ago, days_later, is_on_today):
    add_visit(nurse, patient, days_ago=days_ago, **values)
    with travel_days(days_later):
        assert bool(read_section(nurse, "urgent").items) == is_on_today
        assert patient.name in read_page(nurse, "predictions:recall")
        assert get_plan(patient).urgency == ("same_day" if is_on_today else "this_week")


@pytest.mark.parametrize(
    ("values", "is_same_day"),
    [({"glucose": "13.9 mmol/L"}, True), ({"glucose": "249 mg/dL"}, False), ({"polyuria": "yes"}, True)],
)
def test_known_diabetes_with_very_high_glucose_or_symptoms_is_same_day(nurse, doctor, patient, values, is_same_day):
    diagnose(doctor, patient, "type_2", known_before=True)
    add_visit(nurse, patient, **values)
    assert (("review_diabetes", "same_day") in get_actions(patient)) == is_same_day
    if is_same_day:
        submit_form(doctor, "predictions:review", patient)
        assert get_actions(patient) == [("start_care", "this_week"), ("follow_up", "routine")]


def test_today_has_one_row_per_patient_in_order_of_urgency(nurse, doctor, today):
    normal, child, several = (register(nurse, name, age=age) for name, age in (("Aaa", 40), ("Bbb", 12), ("Ccc", 50)))
    orders.order_test(by=doctor, patient=normal, test="fasting", due=today)
    add_result(nurse, normal, "fasting", "5.0 mmol/L")
    add_visit(nurse, child, glucose="15 mmol/L", thirst="yes")
    add_visit(nurse, several, **HIGH_BY_RULE, **SEVERE, chest_pain="yes")
    orders.order_test(by=doctor, patient=several, test="fasting", due=today)
    page = read_page(doctor, "home")
    assert [page.count(name) for name in ("Aaa", "Bbb", "Ccc")] == [1, 1, 1]
    assert page.index("Ccc") < page.index("Emergency") < page.index("Bbb") < page.index("Same day") < page.index("Aaa")
    nurse_page = read_page(nurse, "home")
    assert nurse_page.count("Ccc") == 1 and "Test due" in nurse_page


@pytest.mark.parametrize(
    ("route", "answer"), [("patients:act-on-alerts", {"kind": "referred"}), ("predictions:review", {"plan": "refer"})]
)
def test_referral_leads_slip_until_doctor_sees_patient_again(nurse, doctor, patient, route, answer):
    add_visit(nurse, patient, **LOW, systolic=220, diastolic=130, chest_pain="yes")
    submit_form(doctor, route, patient, **answer)
    slip = read_slip(nurse, patient)
    assert slip.partition(patient.shown_number)[2].strip().startswith("Go to hospital now")
    assert "Chest pain" in slip and "Walk" not in slip and not is_reassuring(slip)
    assert not load_record(patient).open_alerts and "Referred to hospital" in read_page(nurse, "predictions:recall")
    assert read_section(nurse, "referred").items and not read_section(nurse, "urgent").items
    with travel_days(5):
        assert "If you have not been yet" in read_slip(nurse, patient)
        add_visit(nurse, patient, **NORMAL)
        assert "Back after a referral" in read_page(doctor, "home") and not is_reassuring(read_slip(nurse, patient))
        submit_form(doctor, "predictions:review", patient)
        assert get_plan(patient).is_routine


@pytest.mark.parametrize("kind", ["treated", "refused"])
def test_settled_danger_gives_no_reassurance_and_a_return_date(nurse, doctor, patient, kind):
    add_visit(nurse, patient, **LOW, chest_pain="yes")
    submit_form(doctor, "patients:act-on-alerts", patient, kind=kind)
    slip = read_slip(nurse, patient)
    assert "your follow-up visit" in slip and "Walk" not in slip and not is_reassuring(slip)
    assert (patient.name in read_page(nurse, "predictions:recall")) == (kind == "refused")


def test_undone_alert_action_reopens_alert_and_voided_visit_ends_referral(nurse, doctor, patient):
    visit = add_visit(nurse, patient, chest_pain="yes")
    submit_form(doctor, "patients:act-on-alerts", patient, kind="referred")
    submit_form(doctor, "patients:undo-alert-action", AlertAction.objects.get(), reason="Wrong patient")
    assert get_actions(patient)[0] == ("act_on_alert", "emergency")
    submit_form(doctor, "patients:act-on-alerts", patient, kind="referred")
    measuring.void(by=nurse, rows=[visit], reason="Wrong patient")
    assert get_actions(patient) == []


def test_nurse_acts_on_alert_only_with_facility_setting(nurse, facility, patient):
    add_visit(nurse, patient, glucose="2.4 mmol/L")
    with pytest.raises(PermissionDenied):
        alerts.act_on_alerts(by=nurse, patient=patient, settles=[], kind="treated")
    assert "Record action" not in read_page(nurse, "home")
    facility.nurses_act_on_alerts = True
    facility.save()
    assert "Record action" in read_page(nurse, "home") and get_plan(patient).actions[0].role == "nurse"
    submit_form(nurse, "patients:act-on-alerts", patient, kind="treated")
    assert not load_record(patient).open_alerts


def test_nurse_request_reaches_doctor_chart_and_letter(nurse, doctor, patient):
    add_visit(nurse, patient, **LOW)
    assert "required" in submit_form(nurse, "patients:send-to-doctor", patient, note=" ")
    submit_form(nurse, "patients:send-to-doctor", patient, note="Swollen <b>ankles</b>")
    assert "Sent by a nurse" in read_page(doctor, "home") and not is_reassuring(read_slip(nurse, patient))
    submit_form(doctor, "predictions:review", patient)
    assert get_plan(patient).is_routine
    for route in ("patients:chart", "predictions:referral"):
        assert "Swollen <b>ankles</b>" in read_page(nurse, route, patient)


def test_cancelled_request_leaves_doctors_list(nurse, doctor, patient):
    submit_form(nurse, "patients:send-to-doctor", patient, note="Dizzy")
    submit_form(nurse, "patients:cancel-request", DoctorRequest.objects.get(), reason="Wrong patient")
    assert not read_section(doctor, "urgent").items


def test_review_of_acute_child_proposes_no_test_and_keeps_same_day_care(nurse, doctor):
    child = register(nurse, age=12)
    add_visit(nurse, child, glucose="14.2 mmol/L", thirst="yes")
    assert "plan" not in fields_of(signed_in(doctor).get(reverse("predictions:review", args=[child.uuid])))
    submit_form(doctor, "predictions:review", child, plan="fasting")
    slip = read_slip(nurse, child)
    assert "see a doctor today" in slip and "Only water" not in slip and read_section(doctor, "urgent").items
    diagnose(doctor, child, "type_1", note="Typical")
    assert get_actions(child)[0] == ("start_care", "same_day")


@pytest.mark.parametrize("is_emergency", [True, False])
def test_alert_under_grant_shows_and_is_acted_on_where_patient_is(nurse, patient, make_user, hospital, is_emergency):
    holder, colleague = (make_user(f"far-{role}", role, facility=hospital) for role in ("nurse", "doctor"))
    if is_emergency:
        emergency.open_in_emergency(by=holder, patient=patient, reason="Collapsed in the queue")
    else:
        grants.grant(by=nurse, patient=patient, to=holder, lasts=timedelta(days=1))
    add_visit(holder, patient, **NORMAL)
    assert not Patient.objects.visible_to(colleague).exists()
    add_visit(holder, patient, glucose="2.4 mmol/L")
    assert "a patient of Test Clinic" in read_page(colleague, "home")
    assert "found at District Hospital" in read_page(nurse, "home")
    submit_form(colleague, "patients:act-on-alerts", patient, kind="referred")
    letter = read_page(colleague, "predictions:referral", patient)
    assert "Referral District Hospital" in letter and "Their own facility is Test Clinic" in letter
    grants.revoke(by=nurse, grant=Grant.objects.get(facility=None))
    assert not Patient.objects.visible_to(colleague).exists()


def test_transfer_with_open_alert_leaves_old_facility_no_access(nurse, patient, make_user, hospital):
    add_visit(nurse, patient, glucose="2.4 mmol/L")
    transfer.transfer(by=nurse, patient=patient, to=hospital)
    assert not read_section(nurse, "urgent").items and not Patient.objects.visible_to(nurse).exists()
    assert read_section(make_user("far", "doctor", facility=hospital), "urgent").items


def test_much_higher_repeat_after_decision_reopens_action(nurse, doctor, patient):
    add_visit(nurse, patient, systolic=162, diastolic=100)
    submit_form(doctor, "predictions:review", patient)
    add_visit(nurse, patient, systolic=198, diastolic=110)
    assert get_actions(patient)[0] == SAME_DAY_PRESSURE


def test_half_a_pressure_does_not_replace_severe_one(nurse, patient):
    add_visit(nurse, patient, **LOW, **SEVERE)
    add_visit(nurse, patient, diastolic=88)
    assert get_actions(patient)[0] == SAME_DAY_PRESSURE and "176/106" in read_slip(nurse, patient)


def test_very_low_pressure_is_same_day(nurse, doctor, patient):
    add_visit(nurse, patient, **LOW, systolic=72, diastolic=40)
    assert get_actions(patient)[0] == ("review_low_pressure", "same_day")
    submit_form(doctor, "predictions:review", patient)
    slip = read_slip(nurse, patient)
    assert get_plan(patient).is_routine and "Walk" not in slip and not is_reassuring(slip)


@pytest.mark.parametrize("outcome", ["declined", "moved"])
@pytest.mark.parametrize("kind", ["treated", "referred", "refused"])
def test_patient_who_will_not_come_after_danger_reaches_doctor(nurse, doctor, patient, kind, outcome):
    add_visit(nurse, patient, systolic=220, diastolic=130)
    submit_form(doctor, "patients:act-on-alerts", patient, kind=kind)
    with travel_days(9):
        calls.record_call(by=nurse, patient=patient, outcome=outcome)
        calls.record_call(by=nurse, patient=patient, outcome="no_answer")
        assert read_section(doctor, "doctor").items
        submit_form(doctor, "predictions:review", patient)
        assert get_plan(patient).is_routine


def test_alert_closed_as_measured_again_needs_that_reading(nurse, doctor, patient):
    add_visit(nurse, patient, systolic=220, diastolic=130)
    submit_form(doctor, "patients:act-on-alerts", patient, kind="repeated")
    assert get_actions(patient)[0] == SAME_DAY_PRESSURE
    add_visit(nurse, patient, **NORMAL)
    assert get_plan(patient).is_routine


def test_closing_acute_flag_needs_note(nurse, doctor):
    child = register(nurse, age=9)
    add_visit(nurse, child, glucose="15 mmol/L", thirst="yes")
    assert "Say why it needs no test" in submit_form(doctor, "predictions:review", child, plan="rescreen")
    assert get_plan(child).urgency == "same_day"


def test_glucose_recheck_is_met_only_by_glucose(nurse, doctor, patient, today):
    diagnosis = diagnose(doctor, patient, "type_2", known_before=True)
    diagnoses.record_step(by=nurse, diagnosis=diagnosis, kind="in_care", on=today)
    add_visit(nurse, patient, glucose="17 mmol/L")
    submit_form(doctor, "predictions:review", patient)
    with travel_days(3):
        add_visit(nurse, patient, **NORMAL)
        assert get_plan(patient).find_action("follow_up").due_date == today + timedelta(days=3)
        add_visit(nurse, patient, glucose="8 mmol/L")
        assert get_plan(patient).find_action("follow_up").due_date == today + timedelta(days=93)


def test_very_high_hba1c_in_known_diabetes_reaches_doctor(nurse, doctor, patient):
    diagnose(doctor, patient, "type_2", known_before=True)
    add_result(nurse, patient, "hba1c", "14 %")
    assert "HbA1c 14.0 % is very high" in read_page(doctor, "home")


def test_referral_does_not_cover_value_corrected_later(nurse, doctor, patient):
    visit = add_visit(nurse, patient, **NORMAL, foot_ulcer="yes")
    submit_form(doctor, "patients:act-on-alerts", patient, kind="referred")
    entry = visit_entry(patient, **SEVERE, foot_ulcer="yes")
    entry.taken_at = visit.taken_at
    visits.correct_visit(by=nurse, visit=visit, entry=entry, reason="Misread")
    assert SAME_DAY_PRESSURE in get_actions(patient)


def test_diagnosis_after_acute_visit_keeps_same_day_care(nurse, doctor, patient):
    add_visit(nurse, patient, glucose="17.5 mmol/L", thirst="yes")
    diagnose(doctor, patient, "other", note="Typical", told=True)
    assert get_actions(patient) == [("start_care", "same_day")]


@pytest.mark.parametrize("values", [SEVERE, HIGH_BY_RULE, {"systolic": 220, "diastolic": 130}])
def test_visit_today_brings_old_action_from_recall_to_today(nurse, doctor, patient, values):
    add_visit(nurse, patient, days_ago=400, **values)
    assert patient.name not in read_page(doctor, "home") and "today" not in read_slip(nurse, patient)
    add_visit(nurse, patient, **NORMAL)
    assert patient.name in read_page(doctor, "home").partition("Your latest entries")[0]


@pytest.mark.parametrize(("later_days_ago", "is_open"), [(199, True), (100, False)])
def test_imported_severe_pressure_is_superseded_only_after_90_days(nurse, patient, later_days_ago, is_open):
    entries = [visit_entry(patient, days_ago=200, **SEVERE), visit_entry(patient, days_ago=later_days_ago, **NORMAL)]
    for entry in entries:
        entry.source = Source.IMPORT
    visits.record_visits(by=nurse, entries=entries)
    assert bool(get_plan(patient).find_action("review_blood_pressure")) == is_open


def test_emergency_access_shows_alert_that_is_already_open(nurse, patient, make_user, hospital):
    holder, colleague = (make_user(f"far-{role}", role, facility=hospital) for role in ("nurse", "doctor"))
    add_visit(nurse, patient, glucose="2.4 mmol/L")
    emergency.open_in_emergency(by=holder, patient=patient, reason="Collapsed in the queue")
    assert "Very low glucose" in read_page(colleague, "home")


def test_facility_access_lasts_while_urgent_and_respects_revocation(nurse, patient, make_user, hospital):
    holder, colleague = (make_user(f"far-{role}", role, facility=hospital) for role in ("nurse", "doctor"))
    grants.grant(by=nurse, patient=patient, to=holder, lasts=timedelta(days=30))
    request = doctor_requests.send_to_doctor(by=holder, patient=patient, note="Dizzy")
    with travel_days(3):
        assert read_section(colleague, "urgent").items
        doctor_requests.cancel_doctor_request(by=holder, request=request, reason="Better now")
    with travel_days(3.1):
        assert not Patient.objects.visible_to(colleague).exists()
        add_visit(holder, patient, glucose="2.4 mmol/L")
        grants.revoke(by=nurse, grant=Grant.objects.current().get(facility=hospital))
        add_visit(nurse, patient, weight="60 kg")
        assert not Patient.objects.visible_to(colleague).exists()


@pytest.mark.parametrize(("glucose", "urgency"), [("13.8 mmol/L", "this_week"), ("13.9 mmol/L", "same_day")])
def test_very_high_glucose_without_diagnosis_is_same_day_until_reviewed(nurse, doctor, patient, glucose, urgency):
    add_visit(nurse, patient, glucose=glucose)
    assert get_actions(patient) == [("confirm_diabetes", urgency)]
    submit_form(doctor, "predictions:review", patient, plan="fasting")
    assert get_actions(patient) == [("take_test", "this_week")]


def test_review_of_unseen_patient_closes_referral_only_with_note(nurse, doctor, patient):
    add_visit(nurse, patient, **HIGH_BY_RULE, chest_pain="yes")
    submit_form(doctor, "patients:act-on-alerts", patient, kind="referred")
    with travel_days(1):
        submit_form(doctor, "predictions:review", patient, plan="hba1c", caveats="none")
        assert get_plan(patient).find_action("refer")
        submit_form(doctor, "predictions:review", patient, plan="none", note="The ward rang: admitted")
        assert not get_plan(patient).find_action("refer")


def test_acute_child_back_from_referral_keeps_same_day_care(nurse, doctor):
    child = register(nurse, age=10)
    add_visit(nurse, child, glucose="14.2 mmol/L", thirst="yes")
    submit_form(doctor, "predictions:review", child, plan="refer")
    with travel_days(1):
        add_visit(nurse, child, weight="30 kg")
        assert get_plan(child).urgency == "same_day"
        submit_form(doctor, "predictions:review", child, plan="fasting")
        assert get_plan(child).urgency == "same_day" and "Only water" not in read_slip(nurse, child)


def test_decision_on_pressure_does_not_replace_glucose_recheck(nurse, doctor, patient, today):
    add_visit(nurse, patient, glucose="2.4 mmol/L")
    submit_form(doctor, "patients:act-on-alerts", patient, kind="treated", recheck_on=today + timedelta(days=1))
    add_visit(nurse, patient, systolic=220, diastolic=130)
    submit_form(doctor, "patients:act-on-alerts", patient, kind="treated")
    assert get_plan(patient).find_action("follow_up").due_date == today + timedelta(days=1)


def test_grant_holder_cannot_replace_diabetes_with_no_diabetes(nurse, doctor, patient, make_user, hospital):
    diagnose(doctor, patient, "type_1", known_before=True)
    holder = make_user("far", "doctor", facility=hospital)
    grants.grant(by=nurse, patient=patient, to=holder, lasts=timedelta(days=1))
    with pytest.raises(PermissionDenied):
        diagnose(holder, patient, "no_diabetes", note="Looks well")
