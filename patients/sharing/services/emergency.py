"""Access that a clinician takes without asking, and answers for afterwards."""

import re
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from patients.models import Patient
from patients.search import terms
from patients.services.changes import lock
from patients.sharing.models import Grant
from patients.sharing.services.grants import end_grants
from patients.signals import patients_changed

LASTS = timedelta(hours=4)
SHORTEST_REASON = 10


def in_any_facility(number: str) -> Patient | None:
    found = Patient.objects.filter(number=terms.digits(number), erased_at=None).first()
    return found and (found.merged_into or found)


@transaction.atomic
def open_in_emergency(*, by: User, patient: Patient, reason: str) -> None:
    access.require(by, Permission.VIEW_PATIENTS)
    if len(reason.strip()) < SHORTEST_REASON:
        raise ValidationError({"reason": _("Say in a few words what the emergency is.")})
    lock([patient.pk])
    if not Patient.objects.visible_to(by).filter(pk=patient.pk).exists():
        taken = Grant.objects.create(
            patient=patient, user=by, granted_by=by, reason=reason, is_emergency=True, ends_at=timezone.now() + LASTS
        )
        audit.record(by, "emergency_access.taken", [taken])
        patients_changed.send(Patient, ids={patient.pk})  # what is urgent now shows at this facility too


@transaction.atomic
def review(*, by: User, grant: Grant, justified: bool) -> None:
    """Access that was not justified ends at once."""
    access.require(by, Permission.MANAGE_USERS)
    if not may_review(by, grant):
        raise ValidationError(_("Another admin must review your own emergency access."))
    lock([grant.patient_id])
    if waiting := Grant.objects.to_review().filter(pk=grant.pk).first():
        waiting.reviewed_at, waiting.reviewed_by, waiting.was_justified = timezone.now(), by, justified
        waiting.save(update_fields=["reviewed_at", "reviewed_by", "was_justified"])
        audit.record(by, "emergency_access.reviewed", [waiting], justified=justified)
        if not justified and waiting.is_current:
            end_grants(by, [waiting])


def may_review(by: User, grant: Grant) -> bool:
    return grant.user != by or not any(other.can(Permission.MANAGE_USERS) for other in User.objects.exclude(pk=by.pk))


def reason_for_admin(grant: Grant) -> str:
    """Without the patient's name or any long number, should the clinician have typed them."""
    name = terms.indexed_words(grant.patient.name)
    words = ["…" if name & set(terms.words(word.removesuffix("'s"))) else word for word in grant.reason.split()]
    return re.sub(r"\d[\d ()-]{5,}\d", "…", " ".join(words))
