from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from time import sleep

import pytest
import time_machine
from django.urls import reverse
from django.utils import timezone

from clinic.accounts.models import Facility
from patients.models import Patient
from patients.services import diagnoses, orders
from predictions import worklists
from predictions.care.state import load_care
from predictions.models import WorkItem
from predictions.services import calls
from predictions.templatetags import care
from predictions.views.lists import get_or_render
from tests.support.care import read_section
from tests.support.pages import fill_in, text_of
from tests.support.people import signed_in
from tests.support.records import HIGH_BY_MODEL, HIGH_BY_RULE, LOW, add_result, add_visit, register, run_jobs

RECALL = reverse("predictions:recall")
PHONE = {"phone": "0803 555 0100"}


def days_later(days):
    return time_machine.travel(timezone.now() + timedelta(days=days))


def recalled(user, **filters):
    return [(item.patient.name, item.kind) for item in worklists.recall(user, **filters).items]


def screened(nurse, name, typed, age=45, **details):
    patient = register(nurse, name, age=age, **details)
    add_visit(nurse, patient, **typed)
    run_jobs()
    return patient


def test_today_puts_danger_first_then_risk_then_waiting_time(nurse, doctor):
    screened(nurse, "Model", HIGH_BY_MODEL, age=60)
    screened(nurse, "Longest", HIGH_BY_RULE)
    screened(nurse, "Latest", HIGH_BY_RULE)
    screened(nurse, "Emergency", {"systolic": 230, "diastolic": 130})
    screened(nurse, "Healthy", LOW)
    page = text_of(signed_in(doctor).get("/"))
    assert sorted(("Model", "Longest", "Latest", "Emergency"), key=lambda name: page.index(f"{name} ")) == [
        "Emergency",
        "Longest",
        "Latest",
        "Model",
    ]
    assert "Healthy" not in page


def test_each_kind_of_recall_falls_due_on_its_day(nurse, doctor):
    today = nurse.facility.today()
    orders.order_test(by=doctor, patient=register(nurse, "Booked"), test="fasting", due=today)
    add_result(nurse, register(nurse, "Unread"), "fasting", "8 mmol/L")
    screened(nurse, "Pressure", {"systolic": 140, "diastolic": 80})
    screened(nurse, "Medium", LOW | {"glucose": "5.8 mmol/L"}, age=25)
    screened(nurse, "Low", LOW, age=25)
    mother = register(nurse, "Mother", age=30)
    add_result(nurse, mother, "fasting", "5.5 mmol/L", pregnant=True)
    diagnosis = diagnoses.diagnose(
        by=doctor,
        patient=mother,
        kind="gestational",
        settles=load_care(mother).open_tokens,
        birth_expected=today + timedelta(70),
    )
    diagnoses.record_step(by=nurse, diagnosis=diagnosis, kind="in_care", on=today)
    expected = {
        1: ("Booked", "test"),
        3: ("Unread", "result"),
        14: ("Pressure", "pressure"),
        28: ("Mother", "follow_up"),
        98: ("Mother", "postnatal"),
        365: ("Medium", "rescreen"),
        1095: ("Low", "rescreen"),
    }
    for days, item in expected.items():
        assert item not in recalled(nurse, until=today + timedelta(days - 1))
        assert item in recalled(nurse, until=today + timedelta(days))
    with days_later(2000):
        names = [name for name, kind in recalled(nurse) if kind != "follow_up"]
        assert names == ["Unread", "Mother", "Pressure", "Medium", "Booked", "Low"]
        assert recalled(nurse, kind="pressure") == [("Pressure", "pressure")]
        assert len(recalled(nurse, flagged_only=True)) == 2
    with days_later(100):
        add_result(nurse, mother, "ogtt", "6 mmol/L")
    assert list(WorkItem.objects.filter(patient=mother).values_list("kind", flat=True)) == ["rescreen"]


def test_a_low_score_does_not_put_off_a_rescreen_that_had_a_reason(nurse):
    patient = screened(nurse, "Medium", LOW | {"glucose": "5.8 mmol/L"}, age=25)
    due = WorkItem.objects.get().due
    with days_later(30):
        add_visit(nurse, patient, height="170 cm", weight="60 kg")
        run_jobs()
    assert WorkItem.objects.get().due == due


@pytest.fixture
def overdue(nurse, doctor):
    patient = screened(nurse, "Ada Okafor", HIGH_BY_RULE | {"systolic": 150, "diastolic": 95}, **PHONE)
    fill_in(signed_in(doctor), reverse("predictions:review", args=[patient.uuid]))
    with days_later(20):
        yield patient


def call(nurse, patient, outcome, **more):
    return fill_in(signed_in(nurse), reverse("predictions:call", args=[patient.uuid]), outcome=outcome, **more)


@pytest.mark.parametrize(("outcome", "pause"), [("no_answer", 2), ("call_later", 1), ("agreed", 7)])
def test_a_call_pauses_the_calling_but_the_patient_stays_in_recall(nurse, overdue, outcome, pause):
    assert read_section(nurse, "calls").items
    page = text_of(call(nurse, overdue, outcome))
    assert overdue.phone in page and "Test due" in page
    for days, is_due in ((pause - 1, False), (pause, True)):
        with days_later(days):
            assert bool(read_section(nurse, "calls").items) == is_due


@pytest.mark.parametrize("outcome", ["declined", "moved"])
def test_a_no_hands_the_flag_back_to_the_doctor(nurse, doctor, overdue, outcome):
    call(nurse, overdue, outcome)
    assert [item.kind for item in read_section(doctor, "doctor").items] == ["flag"]
    assert recalled(nurse) == [("Ada Okafor", "flag")]


def test_a_dead_patient_is_on_no_list_until_the_mistake_is_undone(nurse, overdue):
    call(nurse, overdue, "died")
    assert not WorkItem.objects.exists()
    fill_in(signed_in(nurse), reverse("patients:edit", args=[overdue.uuid]), died_on="")
    assert len(recalled(nurse)) == 2


def test_someone_who_refused_calls_is_recalled_without_their_number(nurse):
    screened(nurse, "Private", {"systolic": 150, "diastolic": 95}, consent_to_call=False, **PHONE)
    with days_later(20):
        page = text_of(signed_in(nurse).get(RECALL, {"print": "1"}))
        assert "Do not call" in page and PHONE["phone"] not in page
        assert not read_section(nurse, "calls").items


def test_paging_shows_everyone_once_while_work_is_being_done(nurse, doctor):
    for number in range(7):
        screened(nurse, "P" + "x" * number, HIGH_BY_RULE if number % 2 else HIGH_BY_MODEL, age=60)
    seen, after = [], ""
    with days_later(10):
        while (page := worklists.recall(nurse, size=2, after=after)).items:
            seen += [item.patient for item in page.items]
            after = page.next_key
            calls.record_call(by=nurse, patient=page.items[0].patient, outcome="died")
    assert sorted(patient.pk for patient in seen) == sorted(Patient.objects.values_list("pk", flat=True))


@pytest.mark.parametrize(("name", "pressure"), [("urgent", 230), ("doctor", 120), ("tests", 120)])
def test_a_list_read_page_by_page_is_the_whole_list(nurse, doctor, name, pressure):
    for number in range(7):
        patient = screened(nurse, "P" + "x" * number, HIGH_BY_RULE | {"systolic": pressure, "diastolic": 80})
        if number % 4:
            with days_later(-2):
                orders.order_test(
                    by=doctor, patient=patient, test="fasting", due=nurse.facility.today() + timedelta(number)
                )
        else:
            screened(nurse, "Q" + "x" * number, HIGH_BY_MODEL, age=60)
    seen, after, user = [], "", nurse if name == "tests" else doctor
    while (page := read_section(user, name, after=after, size=2)).items:
        seen, after = seen + page.items, page.next_key
    assert seen == read_section(user, name).items and len(seen) > 3


def test_what_does_not_fit_on_today_is_one_link_away(nurse, doctor, monkeypatch):
    monkeypatch.setattr(care, "_ON_TODAY", 1)
    for name in ("Earlier", "Later"):
        screened(nurse, name, {"systolic": 230, "diastolic": 130})
    client, whole = signed_in(doctor), reverse("predictions:whole-list", args=["dangers"])
    today = client.get(reverse("predictions:waiting"))
    assert "Earlier" not in text_of(today) and whole in today.text
    assert "Earlier" in text_of(client.get(whole))
    assert signed_in(nurse).get(reverse("predictions:whole-list", args=["doctor"])).status_code == 403


def test_concurrent_polls_render_the_lists_once():
    render_calls = []

    def render_html():
        render_calls.append(None)
        sleep(0.1)
        return "lists"

    with ThreadPoolExecutor(4) as executor:
        futures = [executor.submit(get_or_render, "concurrent-polls", render_html) for _ in range(4)]
    assert [future.result() for future in futures] == ["lists"] * 4
    assert len(render_calls) == 1


def test_a_poll_is_shared_only_within_a_facility_and_role_and_for_two_seconds(nurse, doctor, make_user):
    def poll(user):
        return text_of(signed_in(user).get(reverse("predictions:waiting")))

    screened(nurse, "Flagged", HIGH_BY_MODEL, age=60)
    colleague = make_user("colleague", "doctor")
    elsewhere = make_user("far", "doctor", facility=Facility.objects.create(name="Far"))
    with time_machine.travel(timezone.now(), tick=False) as clock:
        assert ["Flagged" in poll(user) for user in (doctor, elsewhere)] == [True, False]
        assert "%" in poll(doctor) and "%" not in poll(nurse)
        screened(nurse, "Emergency", {"systolic": 230, "diastolic": 130})
        assert "Emergency" not in poll(colleague) and "Emergency" in text_of(signed_in(colleague).get("/"))
        clock.shift(2.1)
        assert "Emergency" in poll(colleague)
