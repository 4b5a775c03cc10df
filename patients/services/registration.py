import copy
import json
import secrets
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _
from stdnum import damm

from clinic import prepared
from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from patients.clinical.catalogue import MEASURES
from patients.models import DuplicatePair, Patient, PatientRevision, Sex
from patients.search import duplicates, index, terms
from patients.services.changes import changed_meanwhile, changing, require_can_edit_details
from patients.services.consistency import check_changes_against_entries


def estimated_birth_date(age: int, on: date) -> date:
    """The middle of the year in which someone of this age was born."""
    return on - timedelta(days=round((age + 0.5) * 365.25))


def check_patient(patient: Patient, today: date) -> None:
    errors = {}
    for name in Patient.IDENTITY:
        limit = vars(Patient._meta.get_field(name))["max_length"]
        if len(getattr(patient, name)) > limit:
            errors[name] = _("At most %(limit)d characters fit here.") % {"limit": limit}
    if not any(character.isalpha() for character in patient.name):
        errors["name"] = _("Enter the patient's name.")
    if patient.sex not in Sex.values:
        errors["sex"] = _("Choose the patient's sex.")
    if patient.birth_date > today:
        errors["birth_date"] = _("The date of birth is in the future.")
    elif patient.age_on(patient.died_on or today) > MEASURES["age"].possible[1]:
        errors["birth_date"] = _("This date of birth is too long ago. Check the year.")
    if patient.died_on and not patient.birth_date <= patient.died_on <= today:
        errors["died_on"] = _("The date of death must be between the birth and today.")
    if patient.phone and not terms.phones(patient.phone):
        errors["phone"] = _("A phone number has at least %(count)d digits.") % {"count": terms.PHONE_TAIL}
    if errors:
        raise ValidationError(errors)


@transaction.atomic
def register_patients(*, by: User, patients: Sequence[Patient]) -> Sequence[Patient]:
    """Save new patients in the actor's facility. Likely duplicates are listed, never refused or joined."""
    access.require(by, Permission.RECORD_CARE)
    today = by.facility.today()
    for patient in patients:
        check_patient(patient, today)
        patient.facility, patient.registered_by = by.facility, by
    give_numbers([patient for patient in patients if not patient.number])
    prepared.insert(patients)
    index.add(patients)
    duplicates.list_pairs(patients)
    audit.record(by, "patient.registered", patients)
    return patients


def void_patients(*, by: User, patients: Sequence[Patient]) -> None:
    """For records that an undone import made and that hold nothing. They end as erased ones, and free their numbers."""
    with changing(by, Permission.RECORD_CARE, patients):
        give_numbers(patients)
        for patient in patients:
            require_can_edit_details(by, patient)
            for name in Patient.IDENTITY:
                setattr(patient, name, "")
            patient.source_key, patient.erased_at = None, timezone.now()
        Patient.objects.bulk_update(patients, [*Patient.IDENTITY, "number", "source_key", "erased_at"])
        index.remove(patients)
        DuplicatePair.objects.filter(Q(first__in=patients) | Q(second__in=patients)).delete()
        audit.record(by, "patient.voided", patients)


def edit_patient(*, by: User, patient: Patient, version: int, changes: Mapping[str, Any], reason: str = "") -> Patient:
    """`version` is the one that the editor saw."""
    with changing(by, Permission.RECORD_CARE, [patient]):
        patient = Patient.objects.get(pk=patient.pk)
        if patient.version != version:
            raise changed_meanwhile()
        revise(by, patient, changes, reason)
    return patient


def check_changes(by: User, patient: Patient, changes: Mapping[str, Any]) -> None:
    """Raise what `revise` would raise for `changes`, without modifying `patient`."""
    require_can_edit_details(by, patient)
    revised = copy.copy(patient)
    for name, value in changes.items():
        setattr(revised, name, value)
    check_patient(revised, patient.facility.today())
    check_changes_against_entries(patient, changes)


def revise(by: User, patient: Patient, changes: Mapping[str, Any], reason: str) -> None:
    """Inside `changing`, on a patient read under its lock."""
    changed = {
        name: [getattr(patient, name), changes[name]]
        for name in Patient.EDITABLE
        if name in changes and changes[name] != getattr(patient, name)
    }
    if not changed:
        return
    check_changes(by, patient, {name: changes[name] for name in changed})
    for name in changed:
        setattr(patient, name, changes[name])
    patient.version += 1
    patient.save()
    revision = PatientRevision.objects.create(
        patient=patient, changes_json=json.dumps(changed, default=str), reason=reason, entered_by=by
    )
    index.renew(patient)
    DuplicatePair.objects.filter(duplicates.pairs_of(patient), dismissed=False).delete()
    duplicates.list_pairs([patient])
    audit.record(by, "patient.edited", [patient, revision], fields=sorted(changed))


def give_numbers(patients: Sequence[Patient]) -> None:
    """Random, so that no counter is locked. The last digit is a check: one slip never gives another's number."""
    numbers: set[str] = set()
    while (short := len(patients) - len(numbers)) > 0:
        stems = [str(10_000_000 + secrets.randbelow(90_000_000)) for _ in range(short)]
        drawn = {stem + damm.calc_check_digit(stem) for stem in stems}
        numbers |= drawn - set(Patient.objects.filter(number__in=drawn).values_list("number", flat=True))
    for patient, number in zip(patients, numbers, strict=True):
        patient.number = number
