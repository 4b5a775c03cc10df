"""Fixtures: a facility and its staff."""

import pytest
from django.test import Client

PASSWORD = "a long test password"


@pytest.fixture
def facility(db):
    from clinic.accounts.models import Facility
    from clinic.audit import services as audit

    made = Facility.objects.create(name="Test Clinic", time_zone="Africa/Lagos", random_check_percent=0)
    audit.record(None, "facility.added", [made])
    return made


@pytest.fixture
def make_user(facility):
    from clinic.accounts.models import User
    from clinic.audit import services as audit

    def make(username, *roles, facility=facility):
        user = User(username=username, full_name=username.title(), roles=list(roles), facility=facility)
        user.set_password(PASSWORD)
        user.save()
        audit.record(None, "user.added", [user])
        return user

    return make


@pytest.fixture
def nurse(make_user):
    return make_user("nurse", "nurse")


@pytest.fixture
def doctor(make_user):
    return make_user("doctor", "doctor")


@pytest.fixture
def admin(make_user):
    return make_user("admin", "admin")


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client
