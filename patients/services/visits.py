from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.core.exceptions import NON_FIELD_ERRORS
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic.accounts.models import Facility, User
from clinic.accounts.permissions import Permission
from patients.clinical import checks, danger
from patients.clinical.measure import Observations, Quantity
from patients.clinical.stored_alerts import serialize_alert
from patients.models import Site, Visit
from patients.record import load_records, person
from patients.services import measuring
from patients.services.changes import changing, retire

_KEPT_ELSEWHERE = ("age", "sex", "glucose_timing", "glucose_device")  # on the patient, or on the glucose reading


@dataclass(kw_only=True)
class VisitEntry(measuring.Entry):
    observations: Observations
    site: Site | None = None


def site_named(facility: Facility, name: str) -> Site | None:
    """None for a blank name, which means the clinic itself."""
    name = " ".join(name.split())
    if not name:
        return None
    known = next((site for site in facility.sites.all() if site.name.casefold() == name.casefold()), None)
    return known or Site.objects.get_or_create(facility=facility, name=name)[0]


def check_visit(entry: VisitEntry, facility: Facility) -> None:
    observations = {**entry.observations, **person(entry.patient, (entry.taken_at or timezone.now()).date())}
    impossible = checks.impossible(observations)
    if not entry.observations.keys() - _KEPT_ELSEWHERE:
        impossible[NON_FIELD_ERRORS] = _("Nothing was entered. Record at least one value.")
    unlikely = {key: doubt for key, doubt in checks.unlikely(observations).items() if key != "age"}
    measuring.check_entry(entry, facility, impossible, unlikely)


def record_visits(*, by: User, entries: Sequence[VisitEntry]) -> list[Visit]:
    """Each visit comes back with its `alerts`, which need no worker."""
    with changing(by, Permission.RECORD_CARE, [entry.patient for entry in entries]):
        limits = measuring.alert_limits(by.facility)
        visits = [_build(by, entry, limits) for entry in entries]
        _mind_pregnancies(visits, limits)
        measuring.save(by, "visit.recorded", visits)
    return visits


def correct_visit(*, by: User, visit: Visit, entry: VisitEntry, reason: str) -> Visit:
    return correct_visits(by=by, corrections=[(visit, entry)], reason=reason)[0]


def correct_visits(*, by: User, corrections: Sequence[tuple[Visit, VisitEntry]], reason: str) -> list[Visit]:
    old = [visit for visit, _entry in corrections]
    with changing(by, Permission.RECORD_CARE, [visit.patient for visit in old]):
        corrected = [
            _build(by, replace(entry, patient=visit.patient), measuring.alert_limits(visit.facility), replaces=visit)
            for visit, entry in corrections
        ]
        retire(by, "visit.superseded", old, reason)
        _mind_pregnancies(corrected, measuring.alert_limits(by.facility))
        measuring.save(by, "visit.corrected", corrected)
    return corrected


def _mind_pregnancies(new: Sequence[Visit], limits: danger.Limits) -> None:
    """A raised pressure is an emergency in pregnancy, which may be known only from another visit, saved or new."""
    unasked = [
        visit
        for visit in new
        if not visit.historical and visit.patient.sex != "male" and "pregnant" not in visit.answers
        if danger.needs_pressure_recheck(visit.observations, limits)
    ]
    for record in load_records({visit.patient.pk for visit in unasked}):
        own = [visit for visit in new if visit.patient == record.patient]
        record.visits = sorted([*record.visits, *own], key=lambda visit: visit.taken_at)
        for visit in unasked:
            if visit.patient == record.patient and record.may_be_pregnant(visit.date):
                alerts = danger.alerts(visit.observations | {"pregnant": True}, limits)
                visit.raised_alerts = list(map(serialize_alert, alerts))


def _build(by: User, entry: VisitEntry, limits: danger.Limits, replaces: Visit | None = None) -> Visit:
    check_visit(entry, by.facility)
    visit = Visit(site=entry.site)
    measuring.fill(visit, entry, by, danger.alerts(entry.observations, limits), replaces)
    qualifiers = {name: entry.observations.get(f"glucose_{name}", "") for name in ("timing", "device")}
    visit.values = []
    for key, value in entry.observations.items():
        if key in _KEPT_ELSEWHERE:
            continue
        if isinstance(value, Quantity):
            visit.values.append(measuring.reading(key, value, visit=visit, **(qualifiers if key == "glucose" else {})))
        else:
            visit.answers[key] = value
    return visit
