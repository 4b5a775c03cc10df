"""Validate a patient's sex, date of birth and date of death against their current clinical entries."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from operator import attrgetter
from typing import Any, cast

from django.core.exceptions import ValidationError
from django.dispatch import Signal
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from patients.clinical.catalogue import MEASURES
from patients.models import Diagnosis, DoctorRequest, LabResult, Patient, Sex, Visit

PREGNANCY_MEASURES = ("pregnant", "past_gestational_diabetes")

# Sent with `patient`. Each receiver returns the `EntrySummary` list of its own app's rows.
entry_summaries_requested = Signal()


@dataclass(frozen=True)
class EntrySummary:
    """What one clinical entry implies about the patient's details."""

    label: str
    day: date
    is_measurement: bool = False  # a diagnosis may follow a death; a measurement may not
    pregnancy_finding: str = ""

    def __str__(self) -> str:
        return _("%(label)s, %(day)s") % {"label": self.label, "day": date_format(self.day, "j M Y")}


def check_changes_against_entries(patient: Patient, changes: Mapping[str, Any]) -> None:
    """Raise `ValidationError`, by field and naming the entry, if `changes` contradict a current entry of `patient`.

    Values equal to those of `patient` are not checked, so a stored contradiction does not block other edits.
    """
    birth_date, died_on, sex = (
        changes.get(name) if changes.get(name) != getattr(patient, name) else None
        for name in ("birth_date", "died_on", "sex")
    )
    if not (birth_date or died_on or sex == Sex.MALE):
        return
    entries = sorted(_load_entry_summaries(patient), key=attrgetter("day"))
    errors = {}
    if birth_date and entries and entries[0].day < birth_date:
        errors["birth_date"] = _(
            "This patient has an entry from before that date of birth (%(entry)s). "
            "Check the date, or first correct that entry."
        ) % {"entry": entries[0]}
    if died_on and (later := [entry for entry in entries if entry.is_measurement and entry.day > died_on]):
        errors["died_on"] = _(
            "This patient has an entry from after that date of death (%(entry)s). "
            "Check the date and the patient, or first correct or void that entry."
        ) % {"entry": later[-1]}
    if sex == Sex.MALE and (pregnancies := [entry for entry in entries if entry.pregnancy_finding]):
        errors["sex"] = _(
            "The sex cannot be male, because an entry (%(entry)s) records “%(finding)s”. "
            "Check the patient, or first correct that entry."
        ) % {"entry": pregnancies[-1], "finding": pregnancies[-1].pregnancy_finding}
    if errors:
        raise ValidationError(errors)


def _load_entry_summaries(patient: Patient) -> Iterator[EntrySummary]:
    for visit in Visit.objects.current().filter(patient=patient):
        finding = next((MEASURES[key].name for key in PREGNANCY_MEASURES if visit.answers.get(key)), "")
        yield EntrySummary(_("Visit"), visit.date, is_measurement=True, pregnancy_finding=finding)
    for result in LabResult.objects.current().filter(patient=patient):
        label = _("%(test)s result") % {"test": result.get_test_display()}
        finding = _("Pregnant at the time") if result.pregnant else ""
        yield EntrySummary(label, result.date, is_measurement=True, pregnancy_finding=finding)
    for diagnosis in Diagnosis.objects.current().filter(patient=patient):
        finding = diagnosis.get_kind_display() if diagnosis.kind == Diagnosis.Kind.GESTATIONAL else ""
        yield EntrySummary(_("Diagnosis"), diagnosis.date, pregnancy_finding=finding)
    for request in DoctorRequest.objects.current().filter(patient=patient):
        yield EntrySummary(_("Sent to the doctor"), patient.facility.date_of(request.entered_at), is_measurement=True)
    for _receiver, summaries in entry_summaries_requested.send(Patient, patient=patient):
        yield from cast(list[EntrySummary], summaries)
