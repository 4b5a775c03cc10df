from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.utils.translation import gettext as _

from clinic.accounts.models import Facility
from patients.models import Diagnosis
from predictions.interop import codes
from predictions.interop.models import ReportedCondition
from predictions.interop.outcomes import Skipped, refusal
from predictions.interop.reading.structure import checked, codings, day_of, first_code, subject_of

_ACTIVE, _ENDED = ("", "active", "recurrence", "relapse"), ("inactive", "remission", "resolved")
_CERTAIN, _UNCERTAIN = ("", "confirmed"), ("unconfirmed", "provisional", "differential")
_WITHDRAWN = ("refuted", "entered-in-error")
_ONCE_IS_ENOUGH = ("past_gestational_diabetes", "past_high_glucose", "stroke", "cardiovascular_disease")
_LONGEST_PREGNANCY = timedelta(weeks=42)


@dataclass
class SentCondition:
    condition: ReportedCondition  # not saved
    subject: str
    is_withdrawn: bool


def read_condition(resource: Any, facility: Facility) -> SentCondition:
    sent = checked(resource, "Condition")
    if not (kind := _kind(sent.code)):
        raise Skipped("not-supported", _("DiaScreen does not keep conditions with this code."))
    clinical, certainty = first_code(sent.clinicalStatus), first_code(sent.verificationStatus)
    if clinical not in (*_ACTIVE, *_ENDED) or certainty not in (*_CERTAIN, *_UNCERTAIN, *_WITHDRAWN):
        raise refusal(422, "code-invalid", _("The clinical or verification status is not one of FHIR's."), "Condition")
    if certainty in _UNCERTAIN:
        raise Skipped("not-supported", _("A condition that is not confirmed is not kept, so screening goes on."))
    onset = sent.onsetDateTime or (sent.onsetPeriod and sent.onsetPeriod.start) or sent.recordedDate
    end = sent.abatementDateTime or (sent.abatementPeriod and sent.abatementPeriod.start)
    since, until = (day_of(moment, facility) if moment else None for moment in (onset, end))
    if since and since > facility.today():
        raise refusal(422, "value", _("This time is in the future."), "Condition.onset")
    has_ended = clinical in _ENDED or bool(until and until <= facility.today())
    condition = ReportedCondition(kind=kind, since=since, until=until, has_ended=has_ended)
    return SentCondition(condition, subject_of(sent, "Condition"), certainty in _WITHDRAWN)


def answer_on(condition: ReportedCondition, day: date) -> str | None:
    """The question to which this condition says yes on that day."""
    answer, since = codes.ILLNESSES[condition.kind].answer, condition.since
    if answer == "pregnant":
        since = since or condition.entered_at.date() - timedelta(days=1)
        if day > since + _LONGEST_PREGNANCY:
            return None
    if since and day < since:
        return None
    if answer in _ONCE_IS_ENOUGH or not (day > condition.until if condition.until else condition.has_ended):
        return answer
    return "past_high_glucose" if condition.kind in Diagnosis.LASTING else None


def _kind(concept: Any) -> str | None:
    for system, code in codings(concept):
        for kind, illness in codes.ILLNESSES.items():
            in_icd = system.startswith(codes.ICD_10) and code.replace(".", "").startswith(illness.icd_10)
            if in_icd or (system == codes.SNOMED and code in illness.snomed):
                return str(kind)
    return None
