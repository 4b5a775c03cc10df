from enum import StrEnum, auto

from django.db import models
from django.utils.translation import gettext_lazy as _


class Role(models.TextChoices):
    NURSE = "nurse", _("Nurse")
    DOCTOR = "doctor", _("Doctor")
    ADMIN = "admin", _("Admin")


class Permission(StrEnum):
    SIGNED_IN = auto()
    VIEW_TOTALS = auto()
    VIEW_MODELS = auto()
    VIEW_PATIENTS = auto()
    RECORD_CARE = auto()  # register, enter and correct vitals and results, call patients
    VIEW_RISK = auto()
    DECIDE_CARE = auto()  # review, order, diagnose, close alerts
    MERGE_PATIENTS = auto()
    MANAGE_USERS = auto()  # and facilities
    MANAGE_MODELS = auto()
    MANAGE_SYSTEM = auto()


_EVERYONE = {Permission.SIGNED_IN, Permission.VIEW_TOTALS}
_CLINICIAN = _EVERYONE | {Permission.VIEW_PATIENTS, Permission.RECORD_CARE, Permission.MERGE_PATIENTS}
GRANTED = {
    Role.NURSE: _CLINICIAN,
    Role.DOCTOR: _CLINICIAN | {Permission.VIEW_RISK, Permission.DECIDE_CARE, Permission.VIEW_MODELS},
    Role.ADMIN: _EVERYONE
    | {Permission.VIEW_MODELS, Permission.MANAGE_USERS, Permission.MANAGE_MODELS, Permission.MANAGE_SYSTEM},
}
