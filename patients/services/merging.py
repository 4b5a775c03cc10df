from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import ForeignKey
from django.utils.translation import gettext as _

from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from patients.models import Diagnosis, DuplicatePair, Patient
from patients.record import load_records
from patients.search import duplicates, index
from patients.services.changes import can_edit_details, changing
from patients.services.consistency import check_changes_against_entries
from patients.services.merged_details import combine_second_contacts
from patients.services.registration import revise


def details_after_merge(kept: Patient, other: Patient) -> dict[str, Any]:
    """The kept record's, with blanks filled. An exact birth date beats an estimate, and a refusal beats consent."""
    details = {name: getattr(kept, name) or getattr(other, name) for name in (*Patient.IDENTITY, "sex", "died_on")}
    born = other if kept.birth_date_estimated and not other.birth_date_estimated else kept
    answers = {kept.consent_to_call, other.consent_to_call} - {None}
    return details | {
        "second_contact": combine_second_contacts(kept, other)[0],
        "birth_date": born.birth_date,
        "birth_date_estimated": born.birth_date_estimated,
        "consent_to_call": all(answers) if answers else None,
    }


def merge_patients(*, by: User, kept: Patient, other: Patient) -> Patient:
    """Move every row of `other` to `kept`. The other's number, name and phone then lead to the kept record."""
    if kept == other:
        raise ValidationError(_("Choose two different records."))
    with changing(by, Permission.MERGE_PATIENTS, [kept, other]):
        kept, other = Patient.objects.get(pk=kept.pk), Patient.objects.get(pk=other.pk)
        require_own_patients(by, kept, other)
        _require_agreeing_diagnoses(kept, other)
        details = details_after_merge(kept, other)
        # `revise` checks only what changes on `kept`; the entries of `other` also get the details that do not.
        check_changes_against_entries(other, details)
        for relation in Patient._meta.get_fields(include_hidden=True):
            link = getattr(relation, "field", None)
            # Derived tables are rebuilt from the rows that move.
            if isinstance(link, ForeignKey) and not getattr(link.model, "DERIVED", False):
                _move(by, link, other, kept)
        other.merged_into = kept
        other.save(update_fields=["merged_into"])
        audit.record(by, "patient.merged", [other], into=str(kept.uuid))
        index.remove([other])
        DuplicatePair.objects.filter(duplicates.pairs_of(other)).delete()
        revise(by, kept, details, _("Merged with %(number)s") % {"number": other.shown_number})
        index.renew(kept)
    return kept


def dismiss_pair(*, by: User, one: Patient, other: Patient) -> None:
    """They are two people."""
    with changing(by, Permission.MERGE_PATIENTS, [one, other]):
        require_own_patients(by, one, other)
        DuplicatePair.objects.filter(duplicates.pairs_of(one) & duplicates.pairs_of(other)).update(dismissed=True)
        audit.note(by, "patient.not_a_duplicate", one.uuid, of=str(other.uuid))


def require_own_patients(by: User, *patients: Patient) -> None:
    """Raise `PermissionDenied` unless all `patients` are of the facility of `by`: a grant does not allow a merge."""
    if not all(can_edit_details(by, patient) for patient in patients):
        raise PermissionDenied(_("Only the records of your own facility can be merged."))


def _require_agreeing_diagnoses(*patients: Patient) -> None:
    """The later diagnosis holds after a merge, and one made without the other record must not undo diabetes."""
    made = [(record.diagnosis, record) for record in load_records([p.pk for p in patients]) if record.diagnosis]
    if len(made) < 2:
        return
    (earlier, record), (later, _record) = sorted(made, key=lambda pair: pair[0].pk)
    is_over = earlier.kind == Diagnosis.Kind.GESTATIONAL and (
        later.is_diabetes or record.end_of_pregnancy(earlier) < later.date
    )
    if earlier.is_diabetes and later.kind not in Diagnosis.LASTING and not is_over:
        raise ValidationError(_("The two diagnoses disagree. A doctor must first withdraw the wrong one."))


def _move(by: User, link: ForeignKey[Any, Any], source: Patient, target: Patient) -> None:
    rows = link.model._base_manager.filter(**{link.name: source})
    moved = list(rows)
    rows.update(**{link.name: target})
    for row in moved:
        setattr(row, link.name, target)
    audit.record(by, "row.moved", [row for row in moved if hasattr(row, "AUDITED")], source=str(source.uuid))
