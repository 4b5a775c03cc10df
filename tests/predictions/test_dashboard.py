import csv
import io
from datetime import date, datetime, timedelta

import time_machine
from django.urls import reverse

from clinic.accounts.models import Facility
from patients.services import diagnoses, measuring, visits
from predictions.care.state import load_care
from tests.support.pages import text_of
from tests.support.people import signed_in
from tests.support.records import HIGH_BY_RULE, LOW, add_result, add_visit, register, run_jobs


def table(user, **query):
    content = signed_in(user).get(reverse("predictions:dashboard-csv"), {"start": "2020-01"} | query).content
    return {next(iter(row.values())): row for row in csv.DictReader(io.StringIO(content.decode("utf-8-sig")))}


def test_the_funnel_and_its_losses(nurse, doctor, admin):
    today = nurse.facility.today()
    for steps in range(6):
        patient = register(nurse, "Zubeda" + "x" * steps)
        add_visit(nurse, patient, days_ago=10, **HIGH_BY_RULE if steps else LOW)
        if steps > 1:
            add_result(nurse, patient, "fasting", "8 mmol/L", days_ago=6)
            add_result(nurse, patient, "hba1c", "7 %", days_ago=5)
        if steps > 2:
            settles = load_care(patient).open_tokens
            diagnosis = diagnoses.diagnose(by=doctor, patient=patient, kind="type_2", settles=settles, told=steps > 3)
        if steps > 4:
            diagnoses.record_step(by=nurse, diagnosis=diagnosis, kind="in_care", on=today)
    run_jobs()
    funnel = table(admin, funnel=1).values()
    assert [(row["Count"], row["Lost"]) for row in funnel] == [
        ("6", ""),
        ("5", ""),
        ("4", "1"),
        ("3", "1"),
        ("2", "1"),
        ("1", "1"),
    ]
    assert (table(admin)["All"]["Mean days to test"], table(admin)["All"]["Tests per case"]) == ("4.0", "2.7")
    assert "Zubeda" not in text_of(signed_in(admin).get(reverse("predictions:dashboard")))


def test_a_visit_just_after_local_midnight_counts_in_the_new_month_and_people_count_once(nurse, facility):
    with time_machine.travel(datetime(2026, 1, 20, 9, tzinfo=facility.zone)) as clock:
        returning, new = (
            register(nurse, birth_date=date(1970, 2, 1)),
            register(nurse, "Bola", birth_date=date(1990, 1, 1)),
        )
        add_visit(nurse, returning, **LOW)
        clock.move_to(datetime(2026, 2, 1, 0, 30, tzinfo=facility.zone))
        for patient in (returning, new, new):
            add_visit(nurse, patient, **LOW)
    assert {month: row["Screened"] for month, row in table(nurse).items()} == {
        "Jan 2026": "1",
        "Feb 2026": "1",
        "All": "2",
    }
    page = text_of(signed_in(nurse).get(reverse("predictions:monthly-return"), {"month": "2026-02"}))
    assert "Female, 30-44 1 0 1" in page and "Female, 45-59 0 1 0" in page


def test_counts_follow_a_void_and_a_new_episode(nurse):
    patient = register(nurse)
    add_visit(nurse, patient, days_ago=91, **LOW)
    second = add_visit(nurse, patient, **LOW)
    assert table(nurse)["All"]["Screened"] == "2"
    measuring.void(by=nurse, rows=[second], reason="Mistake")
    assert table(nurse)["All"]["Screened"] == "1"


def test_clinicians_count_their_own_facility_and_admins_all(nurse, admin, make_user):
    far = make_user("far", "nurse", facility=Facility.objects.create(name="Far"))
    add_visit(far, register(far), **LOW)
    add_visit(nurse, register(nurse), site=visits.site_named(nurse.facility, "=1+1"), **LOW)
    assert table(admin, by="facility_id").keys() == {"Far", "Test Clinic", "All"}
    assert table(nurse, by="site_id").keys() == {"'=1+1", "All"}
    assert "Select a valid choice" in text_of(
        signed_in(nurse).get(reverse("predictions:dashboard"), {"facility": far.facility_id})
    )
    assert table(nurse, end=f"{nurse.facility.today() - timedelta(days=40):%Y-%m}")["All"]["Screened"] == "0"
