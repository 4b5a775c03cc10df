import getpass
import re

import pytest
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError, call_command
from django.test import Client

from clinic.accounts import services
from clinic.accounts.models import Facility, User
from clinic.accounts.views.sign_in import setup_code
from tests.support.pages import text_of
from tests.support.people import PASSWORD, signed_in

FIRST_RUN = {
    **{"name": "Hill Post", "time_zone": "Asia/Dhaka", "glucose_unit": "mg/dL", "hba1c_unit": "%"},
    **{"body_units": "metric", "full_name": "Rina Das", "username": "Rina", "roles": ["doctor"]},
    **{"password": PASSWORD, "password_again": PASSWORD},
}


def details(user, **changes):
    fields = {"full_name": user.full_name, "username": user.username, "roles": user.roles, "is_active": True}
    return {"facility": user.facility_id, **fields, **changes}


def test_the_first_run_makes_one_admin_and_then_closes(db, client):
    assert client.get("/", follow=True).redirect_chain[-1][0] == "/setup/"
    client.post("/setup/", FIRST_RUN)
    assert client.get("/profile/").status_code == 200
    assert Client().post("/setup/", FIRST_RUN | {"username": "second"}).url == "/sign-in/"
    user = User.objects.get()
    assert (user.username, user.roles, user.facility.time_zone) == ("rina", ["admin", "doctor"], "Asia/Dhaka")


def test_the_first_run_refuses_a_weak_password(db, client):
    page = client.post("/setup/", FIRST_RUN | {"password": "demo", "password_again": "demo"})
    assert "too short" in page.text and not Facility.objects.exists()


def test_on_a_network_the_first_run_needs_the_printed_code(db, client, settings):
    settings.PUBLIC_HOSTS = ["clinic.example"]
    assert client.post("/setup/?code=guess", FIRST_RUN).status_code == 403
    assert client.post(f"/setup/?code={setup_code()}", FIRST_RUN).status_code == 302
    assert User.objects.count() == 1


def test_djangos_own_commands_make_an_admin_and_change_a_password(findings, monkeypatch):
    call_command("createsuperuser", username="Root", interactive=False, verbosity=0)
    with pytest.raises(CommandError, match="taken"):
        call_command("createsuperuser", username="ROOT", interactive=False, verbosity=0)
    monkeypatch.setattr(getpass, "getpass", lambda prompt: PASSWORD)
    call_command("changepassword", "Root")
    assert Client().login(username="root", password=PASSWORD)
    assert User.objects.get().roles == ["admin"]
    assert findings() == []


def test_an_added_user_must_change_the_password_and_a_name_is_taken_once(admin):
    client = signed_in(admin)
    new = details(admin, username="Joy", roles=["nurse"], password=PASSWORD, password_again=PASSWORD)
    assert client.post("/users/new/", new).url == "/users/"
    assert User.objects.get(username="joy").must_change_password
    assert "already exists" in client.post("/users/new/", new | {"username": "JOY"}).text


def test_a_change_of_role_holds_at_once(admin, doctor):
    at_work = signed_in(doctor)
    signed_in(admin).post(f"/users/{doctor.uuid}/", details(doctor, roles=["admin"]))
    assert at_work.get("/users/").status_code == 200


@pytest.mark.parametrize("change", [{"roles": ["nurse"]}, {"is_active": False}])
def test_the_last_admin_stays(admin, make_user, change):
    client, url = signed_in(admin), f"/users/{admin.uuid}/"
    assert "only admin" in client.post(url, details(admin, **change)).text
    make_user("second", "admin")
    assert client.post(url, details(admin, **change)).status_code == 302


def test_a_reset_signs_the_user_out_and_is_not_for_ones_own_password(admin, nurse):
    at_work, office = signed_in(nurse), signed_in(admin)
    new = {"password": "brand new words", "password_again": "brand new words"}
    office.post(f"/users/{nurse.uuid}/password/", new)
    assert at_work.get("/").url.startswith("/sign-in/")
    assert office.post(f"/users/{admin.uuid}/password/", new).url == "/password/"
    assert User.objects.get(pk=admin.pk).check_password(PASSWORD)


def test_the_services_refuse_anyone_but_an_admin(nurse, doctor):
    for attempt in (
        lambda: services.save_user(by=doctor, user=nurse),
        lambda: services.set_password(by=doctor, user=nurse, password=PASSWORD),
        lambda: services.remove_authenticator(by=doctor, user=nurse),
        lambda: services.unlock(by=doctor, user=nurse),
        lambda: services.save_facility(by=doctor, facility=nurse.facility),
    ):
        with pytest.raises(PermissionDenied):
            attempt()


def test_many_users_come_in_pages_and_are_found_by_name(admin, facility):
    User.objects.bulk_create(
        User(username=f"staff{number:02}", full_name=f"Ọla {number}", roles=["nurse"], facility=facility)
        for number in range(60)
    )
    client = signed_in(admin)

    def listed(**query):
        return re.findall(r"staff(\d\d)", text_of(client.get("/users/", query)))

    assert len(listed()) == 49 and listed(page=2) == [str(number) for number in range(49, 60)]
    assert listed(q="ọLA 17") == listed(q="Staff17") == ["17"]
    assert 'href="?q=staff&amp;page=2"' in client.get("/users/", {"q": "staff"}).text
    assert "No user has such a name" in text_of(client.get("/users/", {"q": "\x00%"}))
