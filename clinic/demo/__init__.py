"""The demo's fictional clinic. Its history goes in through the real services, with the clock set back."""

import logging
import random
from datetime import timedelta

import time_machine
from django.db import transaction
from django.utils import timezone
from tzlocal import get_localzone_name

from clinic.accounts import services as accounts
from clinic.accounts.models import Facility, User
from clinic.accounts.permissions import Role
from clinic.demo import governance, history, showcase
from clinic.demo.history import Clinic
from predictions.services import random_check

SEED = 11


@transaction.atomic
def fill() -> None:
    now = timezone.now()
    random_check.dice.seed(SEED)
    logging.disable(logging.INFO)  # a year of job logs would bury the address
    with time_machine.travel(now - timedelta(days=370)) as clock:
        admin, nurse, doctor = make_staff()
        clinic = Clinic(nurse, doctor, random.Random(SEED), clock, now)
        history.fill(clinic)
        showcase.fill(clinic)
    random_check.dice.seed()
    governance.fill(admin)


def make_staff() -> list[User]:
    facility = Facility(
        name="Demo Clinic (fictional)",
        time_zone=get_localzone_name() or "UTC",
        standing_order=True,
        random_check_percent=10,
    )
    admin = User(username="admin", full_name="Demo Admin")
    staff = [accounts.create_admin(user=admin, password="demo", facility=facility)]
    for role in (Role.NURSE, Role.DOCTOR):
        user = User(
            username=role.value,
            full_name=f"Demo {role.label}",
            roles=[role],
            facility=facility,
            password=admin.password,
        )
        staff.append(accounts.save_user(by=admin, user=user))
    # With a second facility there is someone to share a patient with.
    hospital = accounts.save_facility(
        by=admin, facility=Facility(name="Demo Hospital (fictional)", time_zone=facility.time_zone)
    )
    colleague = User(
        username="specialist",
        full_name="Demo Specialist",
        roles=[Role.DOCTOR],
        facility=hospital,
        password=admin.password,
    )
    accounts.save_user(by=admin, user=colleague)
    return staff
