"""From a saved visit to what each role reads."""

import re

import pytest
from django.urls import reverse

from clinic.audit.models import Event
from clinic.jobs import running
from clinic.jobs.models import Job
from patients.models import Visit
from patients.services import visits
from predictions.care.state import load_care
from predictions.models import ModelVersion, Screening
from predictions.risk_view import in_words, shown_percent
from predictions.services import scoring, versions
from tests.support.pages import fill_in, text_of
from tests.support.people import signed_in
from tests.support.records import HIGH_BY_MODEL, HIGH_BY_RULE, LOW, add_visit, register, run_jobs, visit_entry

PERCENTAGE = re.compile(r"\d%(?! or more)")


def read(user, visit):
    return text_of(signed_in(user).get(visit.get_absolute_url()))


def test_the_doctor_reads_risk_and_reasons_and_the_nurse_only_the_next_step(nurse, doctor):
    visit = add_visit(nurse, register(nurse, age=60), **HIGH_BY_MODEL)
    run_jobs()
    screening, page = Screening.objects.get(), read(doctor, visit)
    assert screening.version == versions.active_version()
    assert screening.inputs["waist_to_height"] == pytest.approx(125 / 160)
    for expected in (
        "High, provisional",
        "about 1 in",
        "undiagnosed diabetes",
        "US adults",
        "raises the risk",
        "ADA risk test",
        "Not recorded",
    ):
        assert expected in page
    assert shown_percent(screening.risk) in page
    for url in (
        visit.get_absolute_url(),
        visit.patient.get_absolute_url(),
        reverse("predictions:own-entries"),
        reverse("predictions:referral", args=[visit.patient.uuid]),
    ):
        for_nurse = text_of(signed_in(nurse).get(url))
        assert "Flagged" in for_nurse and "1 in" not in for_nurse and not PERCENTAGE.search(for_nurse)
    nurse.facility.standing_order = True  # which puts the flag on the nurse's Today
    nurse.facility.save()
    today = text_of(signed_in(nurse).get("/"))
    assert "Flagged by the risk model" in today and not PERCENTAGE.search(today)


def test_where_a_rule_raises_the_band_it_stands_in_place_of_the_number(nurse, doctor):
    visit = add_visit(nurse, register(nurse, age=25), **LOW, thirst="yes")
    run_jobs()
    assert (Screening.objects.get().model_band, Screening.objects.get().band) == ("low", "high")
    for url in (
        visit.get_absolute_url(),
        visit.patient.get_absolute_url(),
        "/",
        reverse("predictions:report", args=[visit.patient.uuid]),
    ):
        page = text_of(signed_in(doctor).get(url))
        assert "Classic symptoms: unusual thirst" in page and not PERCENTAGE.search(page) and "1 in" not in page


@pytest.mark.parametrize(
    ("age", "typed", "why", "is_flagged"),
    [
        (15, {"glucose": "15 mmol/L"}, "under 18", True),
        (28, {"glucose": "5.6 mmol/L", "glucose_timing": "fasting", "pregnant": "yes"}, "in pregnancy", True),
        (50, {"glucose": "15 mmol/L", "known_diabetes": "yes"}, "already diagnosed", False),
        (50, {"systolic": 120, "diastolic": 80}, "Too little was recorded", False),
    ],
)
def test_no_score_says_why_and_the_rules_still_flag(nurse, doctor, age, typed, why, is_flagged):
    visit = add_visit(nurse, register(nurse, age=age), **typed)
    run_jobs()
    assert Screening.objects.get().risk is None
    assert why in read(doctor, visit) and "No test needed" not in read(nurse, visit)
    assert ("Flag to review" in text_of(signed_in(doctor).get("/"))) == is_flagged


def test_a_pending_or_failed_score_never_looks_low_and_stays_listed(nurse, doctor, monkeypatch):
    visit = add_visit(nurse, register(nurse), **LOW)
    slip = reverse("predictions:slip", args=[visit.patient.uuid])

    def assert_unknown(listed_as):
        for page in (read(doctor, visit), read(nurse, visit), text_of(signed_in(nurse).get(slip))):
            assert not re.search(r"\b[Ll]ow\b|No test needed", page)
        assert listed_as in text_of(signed_in(doctor).get("/"))

    assert_unknown("Waiting for a score")
    with monkeypatch.context() as broken:
        broken.setattr(versions, "load", lambda version: 1 / 0)
        run_jobs()
    assert_unknown("Score failed")
    signed_in(nurse).post(reverse("predictions:score-again", args=[visit.patient.uuid]))
    run_jobs()
    assert "No test needed now" in read(nurse, visit)


def test_a_job_that_runs_twice_stores_one_result(nurse):
    add_visit(nurse, register(nurse), **LOW)
    job = Job.objects.get(kind="score")
    running.run(job.pk)
    scored_at = Screening.objects.get().scored_at
    scoring.score_job(job)
    assert Screening.objects.get().scored_at == scored_at
    assert Event.objects.filter(action="screening.scored").count() == 1


def test_a_later_visit_never_hides_an_earlier_flag(nurse, doctor):
    patient = register(nurse)
    add_visit(nurse, patient, days_ago=3, **HIGH_BY_RULE)
    add_visit(nurse, patient, days_ago=1, systolic=120, diastolic=80)
    last = add_visit(nurse, patient, **LOW)
    run_jobs()
    for user in (nurse, doctor):
        for url in (
            patient.get_absolute_url(),
            last.get_absolute_url(),
            reverse("predictions:slip", args=[patient.uuid]),
        ):
            page = text_of(signed_in(user).get(url))
            assert "Fasting glucose 8.2 mmol/L is in the diabetes range" in page
            assert "No test needed" not in page and "low chance" not in page


def test_a_new_model_closes_no_flag_even_when_the_visit_is_corrected(nurse, admin):
    visit = add_visit(nurse, register(nurse, age=60), days_ago=1, **HIGH_BY_MODEL)
    run_jobs()
    timid = versions.active_model().recalibrated(-10)
    versions.activate(
        by=admin, version=versions.add_version(by=admin, model=timid, name="Timid", origin="imported"), reason="Test"
    )
    visits.correct_visit(
        by=nurse, visit=visit, entry=visit_entry(visit.patient, days_ago=1, **HIGH_BY_MODEL, pulse=70), reason="Pulse"
    )
    later = add_visit(nurse, visit.patient, **HIGH_BY_MODEL)
    run_jobs()
    assert Screening.objects.get(visit=later).band == "low"
    assert [finding.row.origin for finding in load_care(visit.patient).open_flags] == [visit.origin]
    assert ModelVersion.objects.filter(is_active=True).count() == 1


def test_a_doctor_tries_other_values_and_nothing_is_saved(nurse, doctor):
    visit = add_visit(nurse, register(nurse), **LOW)
    run_jobs()
    url = reverse("predictions:try", args=[visit.origin])
    assert re.search(r"\(not saved\) High .* As recorded: Low", text_of(fill_in(signed_in(doctor), url, glucose="9.5")))
    assert "not possible" in text_of(fill_in(signed_in(doctor), url, systolic="80", diastolic="120"))
    assert (Visit.objects.count(), Screening.objects.count()) == (1, 1)


def test_the_model_page_says_whom_it_knows_and_its_limits(admin):
    page = text_of(signed_in(admin).get(reverse("predictions:active-model")))
    for expected in ("US adults", "not been validated at this clinic", "Sex: Female", "Age: 70+", "Race: Black"):
        assert expected in page


@pytest.mark.parametrize(
    ("risk", "percent", "words"),
    [
        (0.0004, "<0.1%", "fewer than 1 in 1,000"),
        (0.0299, "2.9%", "about 1 in 33"),
        (0.125, "12%", "about 1 in 8"),
        (0.0042, "0.4%", "about 1 in 240"),
        (0.8, "80%", "about 8 in 10"),
        (0.9999, "99%", "more than 9 in 10"),
    ],
)
def test_a_risk_in_figures_and_words(risk, percent, words):
    assert (shown_percent(risk), in_words(risk)) == (percent, words)
