from datetime import timedelta

import pytest
import time_machine
from axes.models import AccessAttempt
from django.contrib.auth.hashers import make_password
from django.core import serializers
from django.test import Client
from django.utils import timezone

from clinic.accounts import services
from clinic.accounts.models import SignIn, User
from clinic.api import tokens
from clinic.audit.models import Event
from clinic.settings import security
from tests.support.api import with_token
from tests.support.people import PASSWORD, signed_in


def sign_in(name, password=PASSWORD, client=None, **more):
    return (client or Client()).post("/sign-in/", {"username": name, "password": password, **more})


def is_in(client):
    return client.get("/profile/").status_code == 200


def test_passwords_are_hashed_with_argon2(settings):
    settings.PASSWORD_HASHERS = security.PASSWORD_HASHERS
    assert make_password(PASSWORD).startswith("argon2$argon2id$")


def test_a_name_is_taken_as_a_phone_types_it(nurse, client):
    assert sign_in(" Nurse ", client=client, next="/profile/").url == "/profile/"
    assert is_in(client)


def test_sign_in_leads_to_no_other_site(nurse):
    assert sign_in("nurse", next="https://elsewhere.example/").url == "/"


def test_five_mistakes_lock_one_account_and_not_the_ward(nurse, doctor):
    for _ in range(4):
        assert "name or password is wrong" in sign_in("nurse", "mistyped").text
    assert "locked for 15 minutes" in sign_in("NURSE", "mistyped").text
    assert "locked for 15 minutes" in sign_in("nurse").text
    assert sign_in("doctor").status_code == 302
    with time_machine.travel(timezone.now() + timedelta(minutes=14)):
        assert "locked" in sign_in("nurse").text
    with time_machine.travel(timezone.now() + timedelta(minutes=16)):
        assert sign_in("nurse").status_code == 302


def test_a_good_sign_in_forgives_earlier_mistakes(nurse):
    for _ in range(2):
        for _ in range(4):
            sign_in("nurse", "mistyped")
        assert sign_in("nurse").status_code == 302


def test_an_admin_sees_and_lifts_a_lock(nurse, admin):
    for _ in range(5):
        sign_in("nurse", "mistyped")
    office = signed_in(admin)
    assert "Locked out" in office.get("/users/").text
    assert "Locked out" not in office.post(f"/users/{nurse.uuid}/unlock/", follow=True).text
    assert sign_in("nurse").status_code == 302


def test_a_password_typed_as_the_name_is_not_stored_and_locks_like_any_name(nurse, caplog):
    caplog.set_level("DEBUG")
    answers = [sign_in("hunter2secret", "nurse") for _ in range(5)]
    assert "locked" in answers[-1].text
    stored = serializers.serialize("json", [*AccessAttempt.objects.all(), *Event.objects.all()])
    assert "user.sign_in_failed" in stored
    assert "hunter2" not in stored + caplog.text


def test_a_first_password_must_be_changed_before_anything_else(admin, nurse, client):
    services.set_password(by=admin, user=nurse, password="chosen by the admin")
    sign_in("nurse", "chosen by the admin", client)
    assert client.get("/profile/").url == "/password/"
    change = {"current": "chosen by the admin", "password": "my very own words", "password_again": "my very own words"}
    assert client.post("/password/", change).url == "/"
    assert is_in(client)


@pytest.mark.parametrize(
    ("password", "problem"),
    [
        ("too short", "at least 10"),
        ("qwertyuiop", "too common"),
        ("83920174652", "entirely numeric"),
        ("chiamaka.obi1", "too similar"),
        (PASSWORD, "must differ"),
    ],
)
def test_weak_passwords_are_refused(make_user, password, problem):
    nurse = make_user("chiamaka.obi", "nurse")
    change = {"current": PASSWORD, "password": password, "password_again": password}
    assert problem in str(signed_in(nurse).post("/password/", change).context["form"].errors["password"])


def test_guessing_the_current_password_at_an_open_screen_locks_too(nurse):
    client = signed_in(nurse)
    for _ in range(5):
        client.post("/password/", {"current": "a guess", "password": "brand new words", "password_again": "x"})
    assert "locked" in sign_in("nurse").text
    assert not any(AccessAttempt.objects.values_list("post_data", flat=True).get().strip("\n-"))


def test_a_new_password_ends_the_other_sign_ins(nurse):
    here, elsewhere = signed_in(nurse), signed_in(nurse)
    here.post("/password/", {"current": PASSWORD, "password": "brand new words", "password_again": "brand new words"})
    assert is_in(here) and not is_in(elsewhere)


def test_a_copied_cookie_dies_with_the_sign_out(nurse, settings):
    client, copy = signed_in(nurse), Client()
    copy.cookies[settings.SESSION_COOKIE_NAME] = client.cookies[settings.SESSION_COOKIE_NAME].value
    assert is_in(copy)
    client.post("/sign-out/")
    assert not is_in(copy)


def test_deactivation_ends_sign_ins_and_tokens_for_good(admin, nurse):
    browser, token = signed_in(nurse), tokens.issue(by=None, user=nurse, name="Laboratory")
    for active in (False, True):
        nurse.is_active = active
        services.save_user(by=admin, user=nurse)
        assert (sign_in("nurse").status_code == 302) == active
    assert not is_in(browser)
    assert not tokens.check(token)


def test_a_reset_ends_tokens_and_ones_own_change_keeps_them(admin, nurse):
    taken, recovered = (tokens.issue(by=None, user=user, name="Laboratory") for user in (nurse, admin))
    services.set_password(by=nurse, user=nurse, password="brand new words")
    assert tokens.check(taken)
    passwords = {"password": "chosen by the admin", "password_again": "chosen by the admin"}
    signed_in(admin).post(f"/users/{nurse.uuid}/password/", passwords)
    assert not tokens.check(taken) and tokens.check(recovered)
    services.recover_admin(admin)
    assert not tokens.check(recovered)


def test_the_profile_shows_and_ends_own_sign_ins_only(nurse, doctor):
    phone, desk = Client(headers={"User-Agent": "Mozilla/5.0 (Android 14) Firefox/130"}), signed_in(nurse)
    sign_in("nurse", "mistyped")
    sign_in("nurse", client=phone)
    with_token(nurse)
    page = desk.get("/profile/").text
    assert "Firefox, Android" in page and "Wrong password or code" in page and "Test</bdi>" in page
    end = f"/profile/sign-ins/{SignIn.objects.get(browser='Firefox, Android').uuid}/end/"
    colleague = signed_in(doctor)
    assert "Firefox" not in colleague.post(end, follow=True).text and is_in(phone)
    desk.post(end)
    assert is_in(desk) and not is_in(phone)


def test_the_command_lines_user_cannot_sign_in(nurse):
    user = services.command_line_user(nurse.facility)
    assert "wrong" in sign_in(user.username, user.password).text
    assert user not in User.objects.people()
