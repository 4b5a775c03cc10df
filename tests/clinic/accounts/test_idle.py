from datetime import timedelta

import pytest
import time_machine
from axes.models import AccessAttempt
from django.test import Client
from django.utils import timezone

from clinic.accounts.models import Facility
from tests.support.people import PASSWORD, signed_in

POLL = {"HX-Request": "true"}
SCRIPT = {"Accept": "application/json"}


@pytest.fixture
def wait():
    with time_machine.travel(timezone.now()) as clock:
        yield lambda minutes: clock.shift(timedelta(minutes=minutes))


def is_locked(client):
    return client.get("/", headers=POLL).get("HX-Trigger", "") == '{"locked": {}}'


@pytest.mark.parametrize("headers", [POLL, {"Sec-Fetch-Dest": "image"}])
def test_polling_does_not_keep_a_sign_in_alive(nurse, wait, headers):
    client = signed_in(nurse)
    for _ in range(3):
        wait(3)
        assert client.get("/", headers=headers).status_code == 200
    wait(2)
    assert is_locked(client)
    assert "Screen locked" in client.get("/profile/").text and "Recent sign-ins" not in client.get("/profile/").text


def test_opening_pages_and_typing_keep_it_alive(nurse, wait):
    client = signed_in(nurse)
    wait(8)
    client.get("/")
    wait(8)
    assert client.post("/activity/").json()["seconds"] > 500
    wait(8)
    assert not is_locked(client)


def test_only_the_password_unlocks(nurse, wait):
    client = signed_in(nurse)
    client.post("/activity/", {"lock": ""})
    assert client.post("/activity/").json() == {"seconds": 0}
    assert "not your password" in client.post("/unlock/", {"unlock_password": "x"}, headers=SCRIPT).json()["problem"]
    assert is_locked(client)
    assert client.post("/unlock/", {"unlock_password": PASSWORD, "unlock_next": "/profile/"}).url == "/profile/"
    assert not is_locked(client)


def test_guessing_at_a_locked_screen_locks_the_account(nurse, wait):
    client = signed_in(nurse)
    wait(11)
    for _ in range(5):
        client.post("/unlock/", {"unlock_password": "a guess", "name": "Ada Okafor"})
    assert "Too many" in client.post("/unlock/", {"unlock_password": PASSWORD}).text
    assert "Okafor" not in AccessAttempt.objects.get().post_data


def test_a_form_posted_after_the_lock_is_carried_through_the_unlock(admin, wait):
    client = signed_in(admin)
    typed = {
        **{"name": "Hill Post", "time_zone": "Africa/Lagos", "glucose_unit": "mg/dL", "hba1c_unit": "%"},
        **{"body_units": "metric", "criteria": "who", "random_check_percent": "5"},
    }
    wait(11)
    page = client.post("/facilities/new/", typed)
    for password in ("mistyped", PASSWORD):
        assert not Facility.objects.filter(name="Hill Post").exists()
        fields = dict(page.context["carried"]) | {"unlock_next": page.context["next"], "unlock_password": password}
        page = client.post("/unlock/", fields, follow=True)
    assert Facility.objects.get(name="Hill Post").criteria == "who"


def test_a_tab_of_one_person_is_not_unlocked_by_the_next(nurse, doctor):
    shared = Client()
    shared.force_login(nurse)
    old_tab = f"?of={nurse.sign_ins.get().uuid}"
    shared.force_login(doctor)
    assert shared.post(f"/activity/{old_tab}").json() == {"seconds": 0}
    assert shared.post(f"/unlock/{old_tab}", {"unlock_password": PASSWORD}, headers=SCRIPT).json() == {"ended": True}


def test_a_screen_left_overnight_needs_a_full_sign_in(nurse, wait):
    client = signed_in(nurse)
    wait(13 * 60)
    assert client.post("/unlock/", {"unlock_password": PASSWORD}).url == "/sign-in/"
    assert client.get("/").url.startswith("/sign-in/")


def test_a_screen_in_use_for_weeks_locks_each_week_and_never_signs_out(nurse, wait, settings):
    settings.IDLE_LOCK = timedelta(days=2)
    client, locked_on = signed_in(nurse), []
    for day in range(1, 17):
        wait(24 * 60 + 1)
        if not client.post("/activity/").json()["seconds"]:
            locked_on.append(day)
            assert client.post("/unlock/", {"unlock_password": PASSWORD}, headers=SCRIPT).json()["seconds"]
    assert locked_on == [7, 14]
