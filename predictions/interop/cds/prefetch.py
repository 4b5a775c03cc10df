"""What a record system is asked to send with each call, and what it did send."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from clinic.accounts.models import Facility
from patients.models import Patient
from predictions.interop import codes
from predictions.interop.models import ReportedCondition
from predictions.interop.outcomes import Problem, Skipped, refusal
from predictions.interop.reading.conditions import SentCondition, read_condition
from predictions.interop.reading.observations import WITHDRAWN, SentObservation, read_observation, salvage
from predictions.interop.reading.patients import birth_and_sex
from predictions.interop.reading.structure import checked, kind_of, last_part

MOST_RESOURCES = 2000
_TESTS = ("glucose", "hba1c", "ketones")
_OTHERS = ("height", "weight", "bmi", "waist", codes.PRESSURE, "systolic", "diastolic", "cholesterol", "pregnant")


def _search(keys: tuple[str, ...], count: int) -> str:
    systems = (codes.LOINC, codes.SNOMED)
    wanted = ",".join(
        f"{s}|{code}" for s in systems for code, meaning in codes.BY_SYSTEM[s].items() if meaning.key in keys
    )
    return f"Observation?patient={{{{context.patientId}}}}&code={wanted}&_sort=-date&_count={count}"


# Tests are asked for apart, so that a ward's many pressures do not crowd out a glucose.
TEMPLATES = {
    "patient": "Patient/{{context.patientId}}",
    "tests": _search(_TESTS, 200),
    "observations": _search(_OTHERS, 200),
    "conditions": "Condition?patient={{context.patientId}}&_count=200",
}


@dataclass
class Prefetch:
    patient: Patient  # never saved
    is_dead: bool
    observations: list[SentObservation] = field(default_factory=list)  # latest first, unreadable ones too
    conditions: list[ReportedCondition] = field(default_factory=list)
    salvaged: list[SentObservation] = field(default_factory=list)  # from those with no subject or time, say
    absent: list[str] = field(default_factory=list)  # keys of TEMPLATES
    gaps: list[str] = field(default_factory=list)  # why the rest is not the whole story


def read_prefetch(body: Any, facility: Facility) -> Prefetch:
    patient_id, sent = _patient_id(body), body.get("prefetch") or {}
    if not isinstance(sent, dict):
        raise refusal(400, "structure", _("The prefetch must be an object."))
    if kind_of(sent.get("patient")) != "Patient":
        raise lacking(["patient"])
    person = checked(sent["patient"], "Patient")
    if person.id != patient_id:
        raise _another_patient()
    if not person.birthDate:
        raise refusal(412, "required", _("The patient has no date of birth."))
    born, sex = birth_and_sex(person, facility)
    if not 0 <= (facility.today() - born).days <= 121 * 365 and not (person.deceasedBoolean or person.deceasedDateTime):
        raise refusal(412, "value", _("The patient's date of birth is not possible."))
    found = Prefetch(Patient(birth_date=born, sex=sex), bool(person.deceasedBoolean or person.deceasedDateTime))
    for key in ("tests", "observations"):
        read = _read(found, _resources(found, sent, key, "Observation"), read_observation, facility, patient_id)
        found.observations += [each for each in read if each.status not in WITHDRAWN]
    if any(each.is_in_future for each in found.observations):
        found.gaps.append(_("An observation is dated in the future."))
    found.observations.sort(key=lambda each: each.taken_at, reverse=True)
    conditions = _read(found, _resources(found, sent, "conditions", "Condition"), read_condition, facility, patient_id)
    found.conditions = [each.condition for each in conditions if not each.is_withdrawn]
    return found


def lacking(keys: list[str]) -> Problem:
    text = _("The prefetch lacks: %(keys)s. DiaScreen fetches nothing itself.") % {"keys": ", ".join(keys)}
    return refusal(412, "required", text)


def _patient_id(body: Any) -> str:
    if not isinstance(body, dict) or body.get("hook") != "patient-view":
        raise refusal(400, "structure", _("This service answers the hook patient-view."))
    context = body.get("context")
    patient_id = context.get("patientId") if isinstance(context, dict) else None
    if not (body.get("hookInstance") and patient_id and isinstance(patient_id, str)):
        raise refusal(400, "required", _("Send a hookInstance, and a context with a patientId."))
    return last_part(patient_id)


def _another_patient() -> Problem:
    return refusal(400, "invariant", _("The prefetch is about someone other than context.patientId."))


def _resources(found: Prefetch, sent: dict[str, Any], key: str, kind: str) -> list[Any]:
    """Null says that there are none. A key that is left out, or holds an error, says nothing."""
    if (bundle := sent.get(key, {})) is None:
        return []
    if kind_of(bundle) != "Bundle" or not isinstance(entries := bundle.get("entry") or [], list):
        found.absent.append(key)
        return []
    if len(entries) > MOST_RESOURCES:
        raise refusal(
            413, "too-long", _("A prefetch key may hold %(most)s resources.") % {"most": f"{MOST_RESOURCES:,}"}
        )
    listed = [entry.get("resource") if isinstance(entry, dict) else None for entry in entries]
    resources = [resource for resource in listed if kind_of(resource) == kind]
    links, total = bundle.get("link"), bundle.get("total")
    has_next = isinstance(links, list) and any(isinstance(k, dict) and k.get("relation") == "next" for k in links)
    is_cut = has_next or (isinstance(total, int) and total > len(resources))
    if is_cut or any(kind_of(resource) in ("", "OperationOutcome") for resource in listed):
        found.gaps.append(_("Only some of the %(key)s were sent.") % {"key": key})
    return resources


def _read[Sent: (SentObservation, SentCondition)](
    found: Prefetch, resources: list[Any], read: Callable[[Any, Facility], Sent], facility: Facility, patient_id: str
) -> Iterator[Sent]:
    for resource in resources:
        try:
            sent = read(resource, facility)
        except Skipped:
            continue
        except Problem as problem:
            subject = resource.get("subject")
            _require_own(subject.get("reference") if isinstance(subject, dict) else subject, patient_id)
            shown = {"kind": resource["resourceType"], "why": problem.issues[0].text}
            found.gaps.append(_("One %(kind)s could not be read: %(why)s") % shown)
            found.salvaged += filter(None, [salvage(resource, facility)])
            continue
        _require_own(sent.subject, patient_id)
        yield sent


def _require_own(reference: Any, patient_id: str) -> None:
    if reference and isinstance(reference, str) and "?" not in reference and last_part(reference) != patient_id:
        raise _another_patient()
