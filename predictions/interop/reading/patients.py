import unicodedata
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clinic.accounts.models import Facility
from patients.models import Patient, Sex
from patients.services.registration import check_patient
from predictions.interop.outcomes import Issue, Problem, Skipped, refusal, warning
from predictions.interop.reading.structure import checked, day_of, first_code

MOST_IDENTIFIERS = 20
LONGEST_IDENTIFIER = 300
_ELEMENTS = {"name": "name", "sex": "gender", "birth_date": "birthDate", "died_on": "deceased"}
_OPTIONAL = ("phone", "village", "folder_number")


@dataclass
class SentPatient:
    patient: Patient  # not saved
    id: str
    identifiers: list[tuple[str, str]]  # system and value
    family: str
    given: str
    details: tuple[str, ...]  # who this is, as it was written
    warnings: list[Issue] = field(default_factory=list)


def read_patient(resource: Any, facility: Facility) -> SentPatient:
    sent = checked(resource, "Patient")
    name = next(iter(sorted(_current(sent.name), key=lambda name: name.use != "official")), None)
    family, given = (_tidy(name.family), _tidy(*name.given or ())) if name else ("", "")
    born, sex = birth_and_sex(sent, facility)
    phones = (point.value for point in _current(sent.telecom) if point.system in ("phone", "sms"))
    identifiers = [identifier for identifier in sent.identifier or () if _tidy(identifier.value)]
    patient = Patient(
        facility=facility,
        name=_tidy(given, family) if given and family else _tidy(name and name.text) or given or family,
        sex=sex,
        birth_date=born,
        birth_date_estimated=isinstance(sent.birthDate, str),
        phone=_tidy(next(phones, "")),
        village=_tidy(next((place.city or place.district or place.text for place in _current(sent.address)), "")),
        folder_number=_tidy(next((each.value for each in identifiers if first_code(each.type) == "MR"), "")),
    )
    pairs = list(dict.fromkeys((each.system or "", each.value.strip()) for each in identifiers))
    if len(pairs) > MOST_IDENTIFIERS or any(len(part) > LONGEST_IDENTIFIER for pair in pairs for part in pair):
        limits = {"count": MOST_IDENTIFIERS, "length": LONGEST_IDENTIFIER}
        text = _("A patient may have %(count)d identifiers, of at most %(length)d characters.") % limits
        raise refusal(422, "too-long", text, "Patient.identifier")
    details = tuple(map(str, (patient.name, sex, sent.birthDate, sent.deceasedDateTime or bool(sent.deceasedBoolean))))
    found = SentPatient(patient, sent.id or "", pairs, family, given, details)
    if sent.deceasedDateTime:
        patient.died_on = _day(sent.deceasedDateTime, facility, "deceased")
    elif sent.deceasedBoolean:
        patient.died_on = facility.today()
        found.warnings.append(warning(_("No date of death was sent, so the day of its report stands in for it.")))
    _check(found, facility)
    return found


def birth_and_sex(sent: Any, facility: Facility) -> tuple[date, str]:
    """The sex is blank if it is unknown."""
    if not sent.birthDate:
        raise refusal(422, "required", _("Give the date of birth, or just its year."), "Patient.birthDate")
    return _day(sent.birthDate, facility, "birthDate"), sent.gender if sent.gender in Sex.values else ""


def _day(moment: date | str, facility: Facility, element: str) -> date:
    try:
        return day_of(moment, facility)
    except Skipped as skipped:
        raise refusal(422, "value", skipped.issues[0].text, f"Patient.{element}") from None


def _check(sent: SentPatient, facility: Facility) -> None:
    """A detail that a patient can do without is left out if it is wrong."""
    try:
        check_patient(sent.patient, facility.today())
    except ValidationError as error:
        errors = []
        for name, (text, *_more) in error.message_dict.items():
            if name in _OPTIONAL:
                label = vars(Patient._meta.get_field(name))["verbose_name"]
                sent.warnings.append(warning(_("%(label)s was left out. %(why)s") % {"label": label, "why": text}))
                setattr(sent.patient, name, "")
            else:
                errors.append(Issue("error", "value", text, f"Patient.{_ELEMENTS[name]}"))
        if errors:
            raise Problem(422, *errors) from None


def _current(items: Any) -> list[Any]:
    """Those that are out of use come last."""
    return sorted(items or (), key=lambda item: item.use in ("old", "maiden") or bool(item.period and item.period.end))


def _tidy(*parts: str | None) -> str:
    return unicodedata.normalize("NFC", " ".join(word for part in parts if part for word in part.split()))
