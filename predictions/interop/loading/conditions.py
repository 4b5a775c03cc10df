"""Conditions become diagnoses where a doctor sends them, and otherwise answers on visits."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from patients.models import Diagnosis, Patient
from patients.record import Record
from patients.services import changes, diagnoses
from patients.services.consistency import EntrySummary, entry_summaries_requested
from predictions.interop import codes
from predictions.interop.loading.entries import Entry, require_retirable
from predictions.interop.models import ReportedCondition
from predictions.interop.outcomes import Skipped, information, warning
from predictions.interop.reading.conditions import SentCondition, answer_on

_AFTER_A_BIRTH = timedelta(weeks=26)
_OF_WOMEN = ("pregnancy", Diagnosis.Kind.GESTATIONAL)


class Conditions:
    """What other systems have reported of one patient, whose lock the caller holds."""

    def __init__(self, by: User, record: Record, rows: Sequence[ReportedCondition]) -> None:
        self.by, self.record = by, record
        self.rows = list(rows)  # retired ones too, so that an old bundle does not bring them back
        self.added: list[ReportedCondition] = []
        self.retired: list[ReportedCondition] = []

    @property
    def reports_diabetes(self) -> bool:
        return any(map(self.is_open_report, self.rows))

    def is_open_report(self, row: ReportedCondition) -> bool:
        """Diabetes on which no doctor here has decided."""
        last = self.record.diagnosis
        is_decided = last is not None and (last.kind in Diagnosis.LASTING or last.entered_at > row.entered_at)
        return row.kind in Diagnosis.LASTING and not (row.retired_at or row.has_ended or row.diagnosis_id or is_decided)

    def answers(self, day: date) -> set[str]:
        """All but known diabetes, which depends on what the doctors have decided."""
        found = {answer_on(row, day) for row in self.rows if not row.retired_at}
        return {answer for answer in found if answer and answer != "known_diabetes"}

    def has_just_given_birth(self, day: date) -> bool:
        pregnancies = (row for row in self.rows if row.kind == "pregnancy" and not row.retired_at)
        return any(row.until and row.until < day <= row.until + _AFTER_A_BIRTH for row in pregnancies)

    def take(self, entry: Entry, sent: SentCondition) -> None:
        new, patient = sent.condition, self.record.patient
        same = [row for row in self.rows if (row.kind, row.since) == (new.kind, new.since)]
        current = [row for row in same if not row.retired_at]
        if sent.is_withdrawn:
            if not current:
                raise Skipped("not-found", _("This condition is withdrawn, and DiaScreen does not hold it."))
            if self._diagnoses_of(current) and not self.by.can(Permission.DECIDE_CARE):
                raise Skipped("forbidden", _("The diagnosis stands until a doctor withdraws it."))
            require_retirable(self.by, [*current, *self._diagnoses_of(current)])
            for diagnosis in self._diagnoses_of(current):
                diagnoses.withdraw_diagnosis(by=self.by, diagnosis=diagnosis, reason=_("Withdrawn over FHIR"))
                self.record.diagnoses.remove(diagnosis)
            self._retire(current, _("Withdrawn over FHIR"))
            entry.issues.append(information(_("The condition was withdrawn.")))
            return
        if (new.since and new.since < patient.birth_date) or (new.kind in _OF_WOMEN and patient.sex == "male"):
            raise Skipped("value", _("This is not possible for a patient of this sex or date of birth."))
        made_here = [each for each in self.record.diagnoses if (each.kind, each.date) == (new.kind, new.since)]
        if any(row.course == new.course for row in same) or (made_here and not same):
            entry.issues.append(information(_("This condition is already recorded."), "duplicate"))
            entry.location = self._location(current[0]) if current else ""
            return
        if current:
            require_retirable(self.by, current)
            self._retire(current, _("Updated over FHIR"))
        if new.has_ended and self._diagnoses_of(current):
            entry.issues.append(warning(_("The diagnosis stands until a doctor withdraws it.")))
        new.patient, new.entered_by = patient, self.by
        new.diagnosis = next((row.diagnosis for row in current if row.diagnosis_id), None) or self._diagnose(new)
        self.rows.append(new)
        self.added.append(new)
        held = self.record.diagnosis
        if new.kind in Diagnosis.LASTING and not new.diagnosis and held and held.kind in Diagnosis.LASTING:
            # It adds nothing to the diagnosis, and must not outlive it. It is kept only to be recognised again.
            new.retired_at, new.retired_by = timezone.now(), self.by
            entry.location = f"Condition/{held.uuid}"
            entry.issues.append(information(_("Diabetes is already diagnosed."), "duplicate"))
            return
        entry.status, entry.location = 201, self._location(new)
        if self.is_open_report(new):
            text = _("Only a doctor records a diagnosis. Until one does, visits say that diabetes is already known.")
            entry.issues.append(warning(text))

    def _location(self, row: ReportedCondition) -> str:
        if not row.diagnosis_id:
            return f"Condition/{row.uuid}"
        return next((f"Condition/{each.uuid}" for each in self._diagnoses_of([row])), "")

    def _diagnose(self, new: ReportedCondition) -> Diagnosis | None:
        """Never over a diagnosis of diabetes, nor over a decision that was made here later."""
        last, day = self.record.diagnosis, new.since or self.by.facility.today()
        if new.has_ended or not self.by.can(Permission.DECIDE_CARE):
            return None
        if new.kind in Diagnosis.LASTING:
            is_news = not last or (last.kind not in Diagnosis.LASTING and (last.known_before or last.date <= day))
        else:
            is_news = new.kind == Diagnosis.Kind.PREDIABETES and not last and not self.reports_diabetes
        if not is_news:
            return None
        diagnosis = diagnoses.diagnose(
            by=self.by,
            patient=self.record.patient,
            kind=new.kind,
            settles=(),
            on=max(day, self.record.patient.birth_date),
            known_before=True,
            note=_("Recorded in another system, and sent over FHIR."),
        )
        self.record.diagnoses.append(diagnosis)
        return diagnosis

    def _diagnoses_of(self, rows: Sequence[ReportedCondition]) -> list[Diagnosis]:
        return [each for each in self.record.diagnoses if any(each.pk == row.diagnosis_id for row in rows)]

    def _retire(self, rows: Sequence[ReportedCondition], reason: str) -> None:
        save([self])
        changes.retire(self.by, "condition.retired", rows, reason)
        self.retired += rows


def save(all_conditions: Sequence[Conditions]) -> None:
    if rows := [row for conditions in all_conditions for row in conditions.added if not row.pk]:
        ReportedCondition.objects.bulk_create(rows)
        audit.record(all_conditions[0].by, "condition.reported", rows)


@receiver(entry_summaries_requested)
def summarize_reported_conditions(patient: Patient, **kwargs: Any) -> list[EntrySummary]:
    """Return the current conditions of `patient`, which may be on no visit, for validating an edit of the details."""
    findings = {"pregnancy": _("Pregnancy"), Diagnosis.Kind.GESTATIONAL: str(Diagnosis.Kind.GESTATIONAL.label)}
    return [
        EntrySummary(
            _("Condition sent over FHIR"),
            row.since or patient.facility.date_of(row.entered_at),
            pregnancy_finding=findings.get(row.kind, ""),
        )
        for row in ReportedCondition.objects.current().filter(patient=patient)
    ]


def question(row: ReportedCondition) -> str:
    return codes.ILLNESSES[row.kind].answer
