"""Removes who a patient is, for good. The clinical values stay for counts and training, but cannot be opened."""

from collections.abc import Sequence
from datetime import date

from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.db.models import ForeignKey, Min, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from clinic.crypto.fields import encrypted_fields
from patients.models import DuplicatePair, Patient, Visit
from patients.search import index, terms
from patients.services.changes import lock
from patients.services.registration import give_numbers
from patients.sharing.services.grants import end_grants
from patients.sharing.signals import patient_erased
from patients.signals import patients_changed


def is_named(patient: Patient, name: str) -> bool:
    """An admin cannot see the record, so the name guards against a wrong number. A middle name may be left out."""
    typed = set(terms.words(name))
    known = (set(terms.words(record.name)) for record in (patient, *patient.merged.all()))
    return any(typed and typed <= words and len(typed) >= min(2, len(words)) for words in known)


@transaction.atomic
def erase(*, by: User, patient: Patient) -> None:
    access.require(by, Permission.MANAGE_SYSTEM)
    lock([patient.pk])
    patient = Patient.objects.get(pk=patient.pk)
    if patient.merged_into_id or patient.erased_at:
        raise ValidationError(_("This record has just been merged or erased. Enter the number again."))
    records = [patient, *patient.merged.all()]
    patient_erased.send(Patient, patients=records)
    end_grants(by, patient.grants.current())
    _clear_texts(by, records)
    _clear_search(records)
    first_visit = Visit.objects.filter(patient=patient).aggregate(first=Min("date"))["first"]
    give_numbers(records)  # the old ones are on cards and slips
    for record in records:
        for name in encrypted_fields(Patient):
            setattr(record, name, "")
        mid_year = date(record.birth_date.year, 7, 1)
        record.birth_date = min(filter(None, (mid_year, first_visit, record.died_on, record.facility.today())))
        record.birth_date_estimated, record.consent_to_call, record.erased_at = True, False, timezone.now()
        record.version += 1
        record.save()
    audit.record(by, "patient.erased", records)
    patients_changed.send(Patient, ids={patient.pk})
    transaction.on_commit(_empty_journal, robust=True)


def _clear_texts(by: User, records: Sequence[Patient]) -> None:
    """In every table that points at a patient."""
    for relation in Patient._meta.get_fields(include_hidden=True):
        link = getattr(relation, "field", None)
        if not isinstance(link, ForeignKey) or link.model is Patient or not (texts := encrypted_fields(link.model)):
            continue
        blank = dict.fromkeys(texts, "")
        ids = link.model._base_manager.filter(**{f"{link.name}__in": records}).exclude(**blank).values_list("pk")
        rows = link.model._base_manager.filter(pk__in=[pk for (pk,) in ids])
        rows.update(**blank)
        if hasattr(link.model, "AUDITED"):
            audit.record(by, "row.erased", rows)


def _clear_search(records: Sequence[Patient]) -> None:
    index.remove(records)
    DuplicatePair.objects.filter(Q(first__in=records) | Q(second__in=records)).delete()


def _empty_journal() -> None:
    """SQLite zeroes what is deleted, but its journal still holds the pages as they were."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
