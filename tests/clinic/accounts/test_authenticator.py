from datetime import timedelta

import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from clinic.accounts import services
from clinic.accounts.models import User
from tests.support.authenticator import code_for, enrol
from tests.support.people import PASSWORD, signed_in


@pytest.fixture(autouse=True)
def clock():
    with time_machine.travel(timezone.now(), tick=False) as clock:
        yield clock


def after_password(name="nurse"):
    client = Client()
    client.post("/sign-in/", {"username": name, "password": PASSWORD})
    return client


def gets_in(code):
    client = after_password()
    client.post("/sign-in/code/", {"code": code})
    return client.get("/").status_code == 200


def set_up(client, steps_ahead=0, password=PASSWORD, **options):
    secret = client.get("/profile/authenticator/", **options).context["form"]["secret"].value()
    typed = {"secret": secret, "code": code_for(secret, steps_ahead), "current": password}
    return secret, client.post("/profile/authenticator/", typed, **options)


def test_once_it_is_set_up_the_password_is_not_enough(nurse, clock):
    secret, page = set_up(signed_in(nurse))
    assert len(set(page.context["codes"])) == 10
    assert after_password().get("/").url.startswith("/sign-in/")
    clock.shift(30)
    code = code_for(secret)
    assert gets_in(f"{code[:3]} {code[3:]}")
    assert not gets_in(code)


def test_setting_up_needs_the_password_and_a_right_code(nurse):
    client = signed_in(nurse)
    assert "not your password" in set_up(client, password="a guess")[1].text
    assert "code is wrong" in set_up(client, steps_ahead=100)[1].text
    assert not User.objects.get(pk=nurse.pk).has_authenticator


def test_a_pc_whose_clock_is_minutes_out_still_takes_codes(nurse, clock):
    secret, _ = set_up(signed_in(nurse), steps_ahead=14)
    for drift in (15, 16):
        clock.shift(timedelta(days=30))
        assert gets_in(code_for(secret, drift))


def test_a_recovery_code_works_once_and_new_ones_end_the_old(nurse):
    codes = enrol(nurse)
    assert gets_in(codes[0].upper()) and not gets_in(codes[0])
    fresh = signed_in(nurse).post("/profile/recovery-codes/", {"current": PASSWORD}).context["codes"]
    assert not gets_in(codes[1]) and gets_in(fresh[1])


def test_the_database_holds_neither_the_secret_nor_the_codes(nurse):
    codes = enrol(nurse)
    stored = repr(User.objects.filter(pk=nurse.pk).values().get())
    assert not [text for text in (nurse.authenticator_secret, *codes) if text.replace("-", "") in stored]


def test_wrong_codes_lock_the_account_even_with_the_right_password(nurse):
    codes = enrol(nurse)
    waiting = after_password()
    for _ in range(5):
        assert not gets_in("not a code")
    assert "locked" in waiting.post("/sign-in/code/", {"code": codes[0]}).text


def test_the_code_page_needs_a_recent_and_still_valid_password(nurse, admin, clock):
    codes = enrol(nurse)
    late = after_password()
    clock.shift(timedelta(minutes=6))
    assert late.post("/sign-in/code/", {"code": codes[0]}).url == "/sign-in/"
    outdated = after_password()
    services.set_password(by=admin, user=nurse, password="reset by the admin")
    for client in (outdated, Client()):
        assert client.post("/sign-in/code/", {"code": codes[0]}).url == "/sign-in/"


def test_on_a_network_an_admin_must_have_one(admin, nurse, settings):
    settings.PUBLIC_HOSTS = ["clinic.example"]
    assert signed_in(nurse).get("/").status_code == 200
    client = signed_in(admin)
    assert client.get("/users/").url == "/profile/authenticator/"
    set_up(client)
    client.post("/profile/authenticator/remove/", {"current": PASSWORD})
    assert client.get("/users/").status_code == 200


def test_it_is_removed_by_its_user_or_after_a_lost_phone_by_an_admin(nurse, admin):
    for client, url in ((nurse, "/profile/authenticator/remove/"), (admin, f"/users/{nurse.uuid}/authenticator/")):
        enrol(nurse)
        signed_in(client).post(url, {"current": PASSWORD})
        assert after_password().get("/").status_code == 200
