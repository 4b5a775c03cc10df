from collections.abc import Collection
from datetime import date, timedelta

from django.core.exceptions import ValidationError
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from patients.models import CareStep, Diagnosis, Patient
from patients.record import SUPPORTING_VERDICTS, Record, load_record
from patients.services.changes import add, changing, require_can_retire, retire
from patients.services.orders import cancel_orders

_SCREENING_ROUND = timedelta(days=90)
_LONGEST_PREGNANCY = timedelta(weeks=43)


def diagnose(
    *,
    by: User,
    patient: Patient,
    kind: str,
    settles: Collection[str],
    on: date | None = None,
    known_before: bool = False,
    birth_expected: date | None = None,
    note: str = "",
    told: bool = False,
    keep_orders: bool = False,
    confirmed: bool = False,
) -> Diagnosis:
    """The doctor decides, but says why where the results do not support it.

    `settles` holds the tokens of the flags and results that the doctor saw (`Care.open_tokens`). Booked tests are
    cancelled unless `keep_orders` is true or diabetes was already diagnosed. `confirmed` accepts a date that is before
    the screening.
    """
    with changing(by, Permission.DECIDE_CARE, [patient]):
        record = load_record(patient)
        diagnosis = Diagnosis(
            patient=patient,
            kind=kind,
            date=on or patient.facility.today(),
            known_before=known_before,
            birth_expected=birth_expected if kind == Diagnosis.Kind.GESTATIONAL else None,
            note=note,
            settles=sorted(settles),
            basis=sorted(record.evidence_tokens),
        )
        _check(diagnosis, record)
        if (current := record.diagnosis) and current.is_diabetes and not diagnosis.is_diabetes:
            require_can_retire(by, current)  # it undoes that diagnosis, as a withdrawal does
        if not confirmed:
            _check_not_before_screening(diagnosis, record)
        if not keep_orders and would_cancel_orders(record):
            cancel_orders(by, record, _("A diagnosis was recorded"))
        add(by, "diagnosis.made", diagnosis)
        if told:
            today = patient.facility.today()
            add(by, "care.told", CareStep(patient=patient, diagnosis=diagnosis, kind=CareStep.Kind.TOLD, date=today))
    return diagnosis


def would_cancel_orders(record: Record) -> bool:
    """A test booked after diabetes was diagnosed is for follow-up, so a change of type keeps it."""
    is_diagnosed = record.diagnosis is not None and record.diagnosis.kind in Diagnosis.LASTING
    return bool(record.open_orders) and (not is_diagnosed or record.is_diagnosis_unsupported)


def withdraw_diagnosis(*, by: User, diagnosis: Diagnosis, reason: str) -> None:
    with changing(by, Permission.DECIDE_CARE, [diagnosis.patient]):
        retire(by, "diagnosis.withdrawn", [diagnosis], reason)


def record_step(*, by: User, diagnosis: Diagnosis, kind: str, on: date, note: str = "") -> CareStep:
    patient = diagnosis.patient
    with changing(by, Permission.RECORD_CARE, [patient]):
        record = load_record(patient)
        if diagnosis == record.diagnosis and record.is_diagnosis_unsupported:
            raise ValidationError(_("A result behind this diagnosis has changed. A doctor must review it first."))
        if diagnosis != record.diagnosis or kind not in record.steps_to_take:
            raise ValidationError(_("This is already recorded, or the diagnosis has changed."))
        if not min(made.date for made in record.get_revisions(diagnosis)) <= on <= patient.facility.today():
            raise ValidationError({"on": _("Choose a day from the diagnosis to today.")})
        step = CareStep(patient=patient, diagnosis=diagnosis, kind=kind, date=on, note=note)
        add(by, f"care.{kind}", step)
    return step


def undo_step(*, by: User, step: CareStep, reason: str) -> None:
    with changing(by, Permission.RECORD_CARE, [step.patient]):
        retire(by, "care.undone", [step], reason)


def _check_not_before_screening(diagnosis: Diagnosis, record: Record) -> None:
    """Raise a `confirm` error if `diagnosis.date` precedes a screening and follows none."""
    screened_on = [visit.date for visit in record.visits if not record.has_known_diabetes(visit)]
    later = [day for day in screened_on if day > diagnosis.date]
    follows_screening = any(timedelta(0) <= diagnosis.date - day <= _SCREENING_ROUND for day in screened_on)
    if later and not follows_screening and not diagnosis.known_before:
        message = _(
            "This is before the screening of %(day)s. If the patient already had the diagnosis, tick “Known before”. "
            "Otherwise check the date: the case is counted with that screening."
        ) % {"day": date_format(later[0], "j M Y")}
        raise ValidationError({"on": ValidationError(message, code="confirm")})


def _check(diagnosis: Diagnosis, record: Record) -> None:
    errors = {}
    if not record.patient.birth_date <= diagnosis.date <= record.patient.facility.today():
        errors["on"] = _("Choose a day from the patient's birth to today.")
    if diagnosis.kind == Diagnosis.Kind.GESTATIONAL:
        if record.patient.sex == "male":
            errors["kind"] = _("This is not possible for a man.")
        elif not diagnosis.birth_expected:
            errors["birth_expected"] = _("Give the expected date of birth, so that the test after it is not missed.")
        elif not timedelta(0) <= diagnosis.birth_expected - diagnosis.date <= _LONGEST_PREGNANCY:
            errors["birth_expected"] = _("The birth must be within 43 weeks after the diagnosis.")
    current = record.diagnosis
    is_change_of_type = current and current.kind in Diagnosis.LASTING and current.is_same_condition(diagnosis)
    is_supported = record.support.verdict == SUPPORTING_VERDICTS[diagnosis.kind] or (
        is_change_of_type and not record.is_diagnosis_unsupported
    )
    if diagnosis.known_before and diagnosis.kind == Diagnosis.Kind.NO_DIABETES:
        errors["known_before"] = _("“Known before” goes with diabetes or prediabetes.")
    elif not (is_supported or (diagnosis.known_before and diagnosis.is_diabetes) or diagnosis.note.strip()):
        errors["note"] = _("The results do not support this. %(statement)s Say why you decide so.") % {
            "statement": record.support.statement
        }
    if errors:
        raise ValidationError(errors)
