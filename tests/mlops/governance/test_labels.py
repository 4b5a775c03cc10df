from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from clinic.accounts.services import save_facility
from mlops.governance.models import Label
from mlops.governance.services import cohorts
from mlops.ml.monitoring.cohort import Route
from patients.services import diagnoses, measuring, merging, results, visits
from predictions.care.state import load_care
from predictions.services import refresh, reviews, scoring
from tests.support.records import (
    HIGH_BY_RULE,
    LOW,
    add_result,
    add_visit,
    register,
    result_entry,
    run_jobs,
    visit_entry,
)


def screen(by, typed=HIGH_BY_RULE, days_ago=5, **details):
    patient = register(by, **details)
    visit = add_visit(by, patient, days_ago=days_ago, **typed)
    run_jobs()
    return patient, visit


def test_the_untested_are_unlabelled_and_the_first_valid_test_is_the_label(nurse):
    patient, _ = screen(nurse)
    assert (Label.objects.get().outcome, Label.objects.get().route) == (None, Route.FLAGGED)
    add_result(nurse, patient, value="5.0 mmol/L", days_ago=4, sample="not_fasting")
    add_result(nurse, patient, value="7.0 mmol/L", days_ago=3)
    add_result(nurse, patient, value="5.0 mmol/L", days_ago=1)
    label = Label.objects.get()
    assert (label.outcome, round(label.laboratory_glucose), round(label.inputs["glucose"])) == (True, 126, 148)


@pytest.mark.parametrize(
    "result",
    [
        {"value": "9.0 mmol/L", "days_ago": 6},
        {"value": "8.2 mmol/L", "days_ago": 5},
        {"value": "9.0 mmol/L", "device": "meter"},
        {"value": "9.0 mmol/L", "pregnant": True},
        {"test": "hba1c", "value": "5.0 %", "caveats": ["sickle_cell"]},
    ],
    ids=["before the screening", "the screening sample", "on a meter", "in pregnancy", "unreliable"],
)
def test_a_result_that_cannot_confirm_is_no_label(nurse, result):
    with time_machine.travel(timezone.now().replace(hour=12)):
        add_result(nurse, screen(nurse)[0], **result)
    assert Label.objects.get().outcome is None


def test_labels_follow_a_change_in_whether_a_meter_may_diagnose(nurse, admin, facility):
    add_result(nurse, screen(nurse)[0], value="9.0 mmol/L", device="meter")
    for facility.meter_may_diagnose, outcome in ((True, True), (False, None)):
        save_facility(by=admin, facility=facility)
        run_jobs()
        assert Label.objects.get().outcome is outcome


@pytest.mark.parametrize(("days", "outcome"), [(90, False), (91, None)])
def test_a_test_counts_for_ninety_days(nurse, days, outcome):
    patient, _ = screen(nurse, days_ago=0)
    with time_machine.travel(timezone.now() + timedelta(days=days)):
        add_result(nurse, patient, "hba1c", "47 mmol/mol")
    assert Label.objects.get().outcome is outcome


def test_a_visit_after_the_test_adds_nothing_to_the_label(nurse):
    patient, _ = screen(nurse, LOW)
    add_result(nurse, patient, value="9.0 mmol/L", days_ago=3)
    add_visit(nurse, patient, **HIGH_BY_RULE)
    run_jobs()
    label = Label.objects.get()
    assert (label.flagged, label.outcome, label.route, round(label.inputs["glucose"])) == (
        False,
        True,
        Route.CHOSEN,
        83,
    )


def test_people_with_known_diabetes_and_those_not_scored_are_left_out(nurse, doctor):
    screen(nurse, HIGH_BY_RULE | {"known_diabetes": "yes"})
    screen(nurse, age=15)
    patient, _ = screen(nurse)
    assert Label.objects.count() == 1
    diagnoses.diagnose(by=doctor, patient=patient, kind="type_2", known_before=True, settles=[])
    assert not Label.objects.exists()


def test_the_draw_and_its_chance_are_kept_until_a_doctor_chooses_the_test(nurse, doctor, facility):
    facility.random_check_percent = 100
    facility.save()
    patient, visit = screen(nurse, LOW)
    assert (Label.objects.get().route, Label.objects.get().chance) == (Route.DRAWN, 1)
    reviews.review(
        by=doctor, patient=patient, visit=visit, settles=[], override="high", reason="Thirsty", test="fasting"
    )
    add_result(nurse, patient, value="5.0 mmol/L")
    label = Label.objects.get()
    assert (label.route, label.outcome, label.flagged, label.overridden) == (Route.CHOSEN, False, False, True)


def test_late_entries_are_history(nurse):
    screen(nurse, days_ago=200)
    assert (Label.objects.get().route, Label.objects.get().seconds) == (Route.HISTORY, None)


def test_corrections_carry_through(nurse):
    patient, visit = screen(nurse)
    result = add_result(nurse, patient, value="9.0 mmol/L")
    result = results.correct_result(
        by=nurse, result=result, entry=result_entry(patient, value="5.0 mmol/L"), reason="Typo"
    )
    visit = visits.correct_visit(by=nurse, visit=visit, entry=visit_entry(patient, 5, **LOW), reason="Typo")
    run_jobs()
    assert (Label.objects.get().outcome, Label.objects.get().flagged) == (False, False)
    measuring.void(by=nurse, rows=[result], reason="Wrong patient")
    assert Label.objects.get().outcome is None
    measuring.void(by=nurse, rows=[visit], reason="Wrong patient")
    assert not Label.objects.exists()


def test_a_merge_joins_a_screening_to_its_test_and_the_record_counts_as_seen(nurse):
    (other, _), (kept, _) = screen(nurse), screen(nurse, LOW, days_ago=3)
    add_result(nurse, kept, value="9.0 mmol/L")
    merging.merge_patients(by=nurse, kept=kept, other=other)
    run_jobs()
    label = Label.objects.get()
    assert (label.patient, label.flagged, label.outcome) == (kept, True, True)
    Label.objects.update(held_out=True)
    assert not cohorts.load([]).unseen(last_patient=other.pk).any()


def test_a_failed_score_is_counted(nurse):
    patient = register(nurse)
    add_visit(nurse, patient, **LOW)
    scoring.mark_failed(load_care(patient).screenings[0].job)
    assert cohorts.load([]).scored.tolist() == [False]


def test_an_unchanged_patient_is_not_written_again_and_rebuild_reproduces_the_table(nurse):
    add_result(nurse, screen(nurse)[0], value="9.0 mmol/L")
    before = list(Label.objects.values())
    refresh.rebuild()
    assert list(Label.objects.values()) == before
    Label.objects.all().delete()
    refresh.rebuild()
    assert [row | {"id": before[0]["id"]} for row in Label.objects.values()] == before
