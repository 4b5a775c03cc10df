from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clinic.accounts.models import Facility, User
from clinic.audit import services as audit
from patients.models import DuplicatePair, Patient
from patients.search import duplicates, index
from patients.sharing.services.grants import as_keeper, end_grants


def transfer(*, by: User, patient: Patient, to: Facility) -> None:
    """The record and its open work move. The old facility, and those whom it let in, lose sight of it."""
    with as_keeper(by, patient) as patient:
        if to == by.facility:
            raise ValidationError({"facility": _("The patient is already at this facility.")})
        end_grants(by, patient.grants.current().filter(is_emergency=False))
        records = [patient, *patient.merged.all()]  # an old number must lead to the record at its new facility
        for record in records:
            record.facility = to
            record.version += 1
            record.save(update_fields=["facility", "version"])
        index.renew(patient)
        DuplicatePair.objects.filter(duplicates.pairs_of(patient)).delete()
        duplicates.list_pairs([patient])
        audit.record(by, "patient.transferred", records, source=by.facility.name, to=to.name)
