"""Reports, encounters, orders, diagnoses, overrides and calls."""

from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.db.models import Sum
from django.urls import reverse

from patients.models import Diagnosis, LabOrder, Visit
from patients.record import load_record
from patients.services import diagnoses, measuring, orders, results, visits
from patients.sharing.services import transfer
from predictions.care.state import load_care
from predictions.models import MonthlyCount, Screening
from predictions.services import calls
from tests.support.api import Rest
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
from tests.support.pages import confirm, fields_of, fill_in, text_of
from tests.support.people import signed_in
from tests.support.records import (
    HIGH_BY_MODEL,
    HIGH_BY_RULE,
    LOW,
    add_result,
    add_visit,
    register,
    result_entry,
    run_jobs,
    visit_entry,
)


def get_counts(*names):
    run_jobs()
    return tuple(MonthlyCount.objects.aggregate(total=Sum(name, default=0))["total"] for name in names)


def add_two_high_results(nurse, patient):
    add_visit(nurse, patient, days_ago=3, **HIGH_BY_RULE)
    return [add_result(nurse, patient, "fasting", "8 mmol/L", days_ago=days_ago) for days_ago in (2, 1)]


@pytest.mark.parametrize("days_ago", [0, 40])
@pytest.mark.parametrize("values", [LOW, HIGH_BY_RULE, LOW | {"known_diabetes": "no"}])
def test_reported_diabetes_holds_until_doctor_says_otherwise(nurse, doctor, patient, days_ago, values):
    add_visit(nurse, patient, days_ago=days_ago, known_diabetes="yes")
    visit = add_visit(nurse, patient, **values)
    slip = read_slip(nurse, patient)
    assert "you have diabetes" in slip and "may have diabetes" not in slip and not is_reassuring(slip)
    assert load_care(patient).screened(visit).risk is None
    diagnose(doctor, patient, "no_diabetes", note="She meant her mother")
    visit = add_visit(nurse, patient, **LOW)
    run_jobs()
    assert load_care(patient).screened(visit).risk is not None


def test_pressure_recheck_joins_first_visit_in_one_encounter(nurse):
    patient = register(nurse, age=45)
    body = {"height": "160 cm", "weight": "80 kg", "waist": "95 cm", "family_diabetes": "yes"}
    add_visit(nurse, patient, **body, systolic=152, diastolic=94, glucose="4.8 mmol/L", glucose_timing="fasting")
    run_jobs()
    add_visit(nurse, patient, **body, systolic=148, diastolic=92)
    assert get_actions(patient) == [("recheck_blood_pressure", "routine"), ("rescreen", "routine")]
    first, second = Screening.objects.filter(is_current=True)
    assert first.risk == second.risk and not second.is_provisional and Visit.objects.current().count() == 2
    assert get_counts("screened", "flagged") == (1, 0)


def test_glucose_added_later_that_day_replaces_provisional_flag(nurse):
    patient = register(nurse, age=45)
    add_visit(nurse, patient, **HIGH_BY_MODEL | {"weight": "80 kg", "waist": "100 cm"})
    assert get_plan(patient).find_action("confirm_diabetes")
    add_visit(nurse, patient, glucose="4.4 mmol/L", glucose_timing="fasting")
    assert not get_plan(patient).find_action("confirm_diabetes")


def test_milder_glucose_later_that_day_leaves_flag_open(nurse, patient):
    add_visit(nurse, patient, **HIGH_BY_RULE)
    add_visit(nurse, patient, **LOW)
    assert get_actions(patient) == [("confirm_diabetes", "this_week")]
    assert {screened.band for screened in load_care(patient).visits} == {"high"}


@pytest.mark.parametrize("is_voided", [True, False])
def test_diagnosis_returns_to_doctor_when_its_results_change(nurse, doctor, patient, today, is_voided):
    last = add_two_high_results(nurse, patient)[-1]
    diagnosis = diagnose(doctor, patient, "type_2")
    if is_voided:
        measuring.void(by=nurse, rows=[last], reason="Another patient's")
    else:
        entry = result_entry(patient, "fasting", "5 mmol/L", days_ago=1)
        results.correct_result(by=nurse, result=last, entry=entry, reason="Misread")
    assert get_actions(patient) == [("review_diagnosis", "this_week")]
    assert "Diagnosis to review" in read_page(doctor, "home") and "type 2" not in read_slip(nurse, patient).lower()
    with pytest.raises(ValidationError, match="must review it first"):
        diagnoses.record_step(by=nurse, diagnosis=diagnosis, kind="told", on=today)
    diagnose(doctor, patient, "type_2", note="The picture is typical")
    assert get_actions(patient) == [("tell_diagnosis", "this_week")]


def test_correction_that_still_supports_diagnosis_changes_nothing(nurse, doctor, patient):
    last = add_two_high_results(nurse, patient)[-1]
    diagnose(doctor, patient, "type_2")
    entry = result_entry(patient, "fasting", "9 mmol/L", days_ago=1)
    results.correct_result(by=nurse, result=last, entry=entry, reason="Misread")
    assert get_actions(patient) == [("tell_diagnosis", "this_week")]


@pytest.mark.parametrize(
    ("route", "answers", "stays_open"),
    [
        ("predictions:review", {"plan": "rescreen"}, False),
        ("predictions:diagnose", {"kind": "type_2", "note": "Typical"}, False),
        ("predictions:diagnose", {"kind": "type_2", "note": "Typical", "keep_orders": "on"}, True),
    ],
)
def test_closing_decision_cancels_booked_test(nurse, doctor, patient, route, answers, stays_open):
    add_visit(nurse, patient, **HIGH_BY_RULE)
    submit_form(doctor, "predictions:review", patient)
    submit_form(doctor, route, patient, **answers)
    assert bool(load_record(patient).open_orders) == stays_open
    assert get_actions(patient)[0][0] in ("rescreen", "tell_diagnosis")


def test_old_result_is_history_and_leaves_order_open(nurse, doctor, patient, today):
    order = orders.order_test(by=doctor, patient=patient, test="fasting", due=today)
    taken_at = f"{today - timedelta(days=300)}T08:00"
    page = submit_form(nurse, "patients:enter-result", order, fasting="5.0", device="laboratory", taken_at=taken_at)
    assert "stays open" in page and load_record(patient).open_orders == [order]


@pytest.mark.parametrize("has_diabetes", [False, True])
def test_normal_result_of_doctors_order_returns_to_doctor(nurse, doctor, patient, today, has_diabetes):
    if has_diabetes:
        diagnose(doctor, patient, "type_2", known_before=True)
    orders.order_test(by=doctor, patient=patient, test="fasting", due=today)
    add_result(nurse, patient, "fasting", "5.0 mmol/L")
    assert "Result to review" in read_page(doctor, "home")
    submit_form(doctor, "predictions:review", patient)
    assert "Result to review" not in read_page(doctor, "home") and not load_record(patient).open_orders


@pytest.mark.parametrize("is_withdrawn_first", [False, True])
def test_change_of_type_keeps_steps_and_counts(nurse, doctor, patient, today, is_withdrawn_first):
    add_two_high_results(nurse, patient)
    diagnosis = diagnose(doctor, patient, "type_2", told=True)
    diagnoses.record_step(by=nurse, diagnosis=diagnosis, kind="in_care", on=today)
    if is_withdrawn_first:
        diagnoses.withdraw_diagnosis(by=doctor, diagnosis=diagnosis, reason="Wrong type")
    diagnose(doctor, patient, "type_1")
    assert get_actions(patient) == [("follow_up", "routine")]
    assert "Seen in diabetes care" in read_page(nurse, "patients:chart", patient)
    assert get_counts("diagnosed", "told", "in_care") == (1, 1, 1)


@pytest.mark.parametrize("values", [HIGH_BY_RULE, {"systolic": 176, "diastolic": 106}])
@pytest.mark.parametrize("outcome", ["declined", "moved"])
def test_refusal_of_late_entry_reaches_doctor(nurse, doctor, patient, values, outcome):
    add_visit(nurse, patient, days_ago=100, **values)
    assert patient.name not in read_page(doctor, "home")
    calls.record_call(by=nurse, patient=patient, outcome=outcome)
    assert read_section(doctor, "doctor").items


def test_unreliable_hba1c_carries_caveat_everywhere(nurse, doctor, patient):
    add_result(nurse, patient, "hba1c", "7.1 %", caveats=["sickle_cell"])
    routes = ("patients:chart", "predictions:slip", "predictions:referral", "predictions:report", "patients:history")
    texts = [read_page(doctor, route, patient) for route in routes]
    texts += [read_page(doctor, "home"), str(Rest(doctor).get(f"patients/{patient.uuid}/care/"))]
    for text in texts:
        mentions = text.split("7.1 %")[1:]
        assert mentions and all("unreliable: Sickle-cell" in mention[:70] for mention in mentions)


@pytest.mark.parametrize("is_pregnancy_known", [True, False])
def test_milder_result_does_not_lower_verdict_in_pregnancy(nurse, patient, is_pregnancy_known):
    values = {"glucose": "280 mg/dL", "glucose_timing": "random", "glucose_device": "laboratory", "thirst": "yes"}
    add_visit(nurse, patient, days_ago=2, **values, **({"pregnant": "yes"} if is_pregnancy_known else {}))
    add_result(nurse, patient, "fasting", "110 mg/dL", pregnant=True)
    assert load_record(patient).support.verdict == "diabetes"


@pytest.mark.parametrize(("criteria", "is_marked"), [("ada", True), ("who", False)])
def test_gestational_verdict_marks_own_rule_under_ada(nurse, facility, patient, criteria, is_marked):
    facility.criteria = criteria
    facility.save()
    add_result(nurse, patient, "fasting", "5.3 mmol/L", pregnant=True)
    assert ("DiaScreen's own rule" in load_record(patient).support.statement) == is_marked


def test_gestational_verdict_survives_visit_with_pregnancy_unknown(nurse, patient):
    add_result(nurse, patient, "fasting", "5.5 mmol/L", days_ago=7, pregnant=True)
    add_visit(nurse, patient, glucose="5.0 mmol/L")
    assert load_record(patient).support.verdict == "gestational"


def test_lowering_override_moves_badge_slip_and_counts_until_worse_news(nurse, doctor):
    patient = register(nurse, age=60)
    visit = add_visit(nurse, patient, **HIGH_BY_MODEL)
    submit_form(doctor, "predictions:review", patient, override="low", reason="Waist over a coat", plan="rescreen")
    assert "Low, by the doctor" in read_page(doctor, "patients:chart", patient)
    assert "low chance" in read_slip(nurse, patient) and get_counts("flagged", "low") == (0, 1)
    visits.correct_visit(by=nurse, visit=visit, entry=visit_entry(patient, **HIGH_BY_RULE), reason="Glucose added")
    assert "may have diabetes" in read_slip(nurse, patient) and get_counts("flagged", "low") == (1, 0)


@pytest.mark.parametrize(("override", "count_name"), [("medium", "medium"), ("high", "flagged")])
def test_raising_override_moves_slip_and_counts(nurse, doctor, patient, override, count_name):
    add_visit(nurse, patient, **LOW)
    submit_form(doctor, "predictions:review", patient, override=override, reason="Acanthosis", plan="rescreen")
    assert "raised chance" in read_slip(nurse, patient) and get_counts("low", count_name) == (0, 1)
    assert get_plan(patient).find_action("rescreen").due_date == nurse.facility.today() + timedelta(days=365)


def test_diagnosis_dated_before_screening_asks_and_keeps_counts(nurse, doctor, patient, today):
    add_two_high_results(nurse, patient)
    client, url = signed_in(doctor), reverse("predictions:diagnose", args=[patient.uuid])
    response = fill_in(client, url, kind="type_2", on=today - timedelta(days=40))
    assert "before the screening" in text_of(response) and not Diagnosis.objects.exists()
    confirm(client, url, response)
    assert get_counts("screened", "flagged", "tested", "diagnosed") == (1, 1, 1, 1)


@pytest.mark.parametrize("route", ["predictions:review", "patients:order"])
def test_form_opened_before_diagnosis_is_refused_as_stale(nurse, doctor, patient, route):
    add_visit(nurse, patient, **HIGH_BY_RULE)
    run_jobs()
    client, url = signed_in(doctor), reverse(route, args=[patient.uuid])
    fields = fields_of(client.get(url))
    diagnose(doctor, patient, "type_2", note="Typical")
    assert "Someone else changed" in text_of(client.post(url, fields)) and not LabOrder.objects.exists()


@pytest.mark.parametrize("has_test", [True, False])
def test_patient_who_agreed_on_a_date_is_expected_that_day(nurse, doctor, patient, today, has_test):
    add_visit(nurse, patient, systolic=150, diastolic=95)
    if has_test:
        orders.order_test(by=doctor, patient=patient, test="fasting", due=today)
    with travel_days(15):
        calls.record_call(by=nurse, patient=patient, outcome="agreed", on=today + timedelta(days=16))
    with travel_days(16):
        pages = [
            read_page(nurse, "home"),
            read_page(nurse, "predictions:recall"),
            read_page(nurse, "patients:chart", patient),
        ]
        assert all("expected today" in page and "days late" not in page for page in pages)
    with travel_days(18):
        assert "2 days late" in read_page(nurse, "predictions:recall")


def test_diagnosed_patient_who_moved_leaves_recall_until_seen_or_transferred(
    nurse, doctor, patient, make_user, hospital
):
    diagnose(doctor, patient, "type_2", note="Typical")
    calls.record_call(by=nurse, patient=patient, outcome="moved")
    assert "Nobody is overdue" in read_page(nurse, "predictions:recall")
    add_visit(nurse, patient, weight="70 kg")
    assert patient.name in read_page(nurse, "predictions:recall")
    calls.record_call(by=nurse, patient=patient, outcome="moved")
    transfer.transfer(by=nurse, patient=patient, to=hospital)
    assert patient.name in read_page(make_user("far", "nurse", facility=hospital), "predictions:recall")


def test_cleared_death_restores_calls(nurse, patient):
    add_visit(nurse, patient, days_ago=20, systolic=150, diastolic=95)
    run_jobs()
    calls.record_call(by=nurse, patient=patient, outcome="died")
    submit_form(nurse, "patients:edit", patient, died_on="")
    assert read_section(nurse, "calls").items


@pytest.mark.parametrize("corrected", [HIGH_BY_RULE, LOW | {"pregnant": "yes"}, None])
def test_random_check_is_cancelled_when_its_visit_changes(nurse, facility, patient, corrected):
    facility.random_check_percent = 100
    facility.save()
    visit = add_visit(nurse, patient, **LOW)
    assert get_actions(patient) == [("take_test", "routine")]
    if corrected:
        visits.correct_visit(by=nurse, visit=visit, entry=visit_entry(patient, **corrected), reason="Misread")
    else:
        measuring.void(by=nurse, rows=[visit], reason="Wrong patient")
    assert not get_plan(patient).find_action("take_test") and LabOrder.objects.get().closure == "cancelled"


def test_try_other_values_reads_pressure_pair_and_ends_with_diagnosis(nurse, doctor, patient):
    visit = add_visit(nurse, patient, **LOW, systolic=120, diastolic=80)
    run_jobs()
    client, url = signed_in(doctor), reverse("predictions:try", args=[visit.origin])
    assert "With these values" in text_of(fill_in(client, url, systolic="140/90"))
    diagnose(doctor, patient, "type_2", known_before=True)
    assert client.get(url).status_code == 302 and "Try other" not in text_of(client.get(visit.get_absolute_url()))
    assert "undiagnosed" not in read_page(doctor, "predictions:report", patient)


def test_recall_with_invalid_date_does_not_say_nobody_is_overdue(nurse):
    page = read_page(nurse, "predictions:recall", until="31/31/2026")
    assert "valid date" in page and "Nobody" not in page


def test_review_can_rule_out_reported_diabetes(nurse, doctor, patient):
    add_visit(nurse, patient, days_ago=5, known_diabetes="yes")
    submit_form(doctor, "predictions:review", patient, plan="rescreen")
    add_visit(nurse, patient, **HIGH_BY_RULE)
    assert get_actions(patient) == [("confirm_diabetes", "this_week")]


def test_gestational_care_ends_with_pregnancy_but_not_with_its_due_date(nurse, doctor, patient, today):
    add_result(nurse, patient, "fasting", "5.5 mmol/L", pregnant=True)
    diagnose(doctor, patient, "gestational", birth_expected=today + timedelta(days=10), told=True)
    with travel_days(15):
        add_visit(nurse, patient, pregnant="yes")
        assert get_plan(patient).diabetes.status == "diagnosed"
    with travel_days(60):
        add_result(nurse, patient, "fasting", "4.8 mmol/L")
        assert get_actions(patient) == [("rescreen", "routine")]


def test_visit_with_wrong_report_is_screened_once_review_rules_it_out(nurse, doctor, patient):
    add_visit(nurse, patient, known_diabetes="yes", glucose="16 mmol/L", thirst="yes")
    submit_form(doctor, "predictions:review", patient, plan="rescreen")
    assert get_actions(patient)[0] == ("confirm_diabetes", "same_day")


def test_visit_that_ends_pregnancy_early_is_flagged_again(nurse, doctor, patient, today):
    add_result(nurse, patient, "fasting", "5.5 mmol/L", pregnant=True)
    diagnose(doctor, patient, "gestational", birth_expected=today + timedelta(days=150), told=True)
    with travel_days(30):
        add_visit(nurse, patient, pregnant="no", glucose="12.5 mmol/L", glucose_timing="fasting")
        assert get_actions(patient)[0] == ("confirm_diabetes", "this_week")


def test_gestational_verdict_names_higher_meter_value_and_is_not_preselected(nurse, doctor, patient):
    add_visit(nurse, patient, days_ago=1, pregnant="yes", glucose="280 mg/dL", thirst="yes")
    add_result(nurse, patient, "fasting", "110 mg/dL", pregnant=True)
    assert "overt diabetes is not ruled out" in load_record(patient).support.statement
    assert "kind" not in fields_of(signed_in(doctor).get(reverse("predictions:diagnose", args=[patient.uuid])))
