"""One patient's visits as they will be, worked out in memory so that a bundle is saved in a few queries."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime
from uuid import UUID, uuid4

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clinic.accounts.models import Facility
from patients.clinical import checks, danger
from patients.clinical.measure import Observations, Value
from patients.models import Patient, Source, Visit
from patients.record import Record, person
from patients.services import measuring
from patients.services.visits import VisitEntry, check_visit
from predictions.interop import codes
from predictions.interop.outcomes import Skipped, impossible

MOST_VISITS_A_DAY = 50
# Measured more than once in a day. All else describes the person, so each visit of that day shares it.
_REPEATABLE = {"glucose", *codes.QUALIFIERS, "systolic", "diastolic", "pulse", "ketones", "hba1c"}


@dataclass(eq=False)
class Draft:
    taken_at: datetime
    day: date
    values: dict[str, Value]
    origin: UUID = field(default_factory=uuid4)
    stored: Visit | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def is_changed(self) -> bool:
        return self.values != (self.stored.observations if self.stored else {})

    def holds(self, values: Observations) -> bool:
        return values.items() <= self.values.items()

    def has_room(self, values: Observations) -> bool:
        # A glucose brings its own timing and device, or none: it must not take on another's.
        keys = {*values, *(codes.QUALIFIERS if "glucose" in values else ())}
        return not any(key in self.values and (key in _REPEATABLE or self.values[key] != values[key]) for key in keys)

    def entry(self, patient: Patient, more: Observations | None = None) -> VisitEntry:
        entry = VisitEntry(
            patient=patient,
            taken_at=self.taken_at,
            observations={**self.values, **(more or {})},
            origin=self.origin,
            source=Source.FHIR,
            confirmed=True,
        )
        notes = self.notes
        if stored := self.stored:
            entry.site, entry.meter, entry.source = stored.site, stored.meter, Source(stored.source)
            notes = [stored.note, *notes]
        entry.note = "\n".join(dict.fromkeys(filter(None, notes)))
        return entry


class Drafts:
    def __init__(self, record: Record, facility: Facility) -> None:
        self.patient, self.facility = record.patient, facility
        self.by_origin: dict[UUID, Draft] = {}
        self.by_day: defaultdict[date, list[Draft]] = defaultdict(list)
        for visit in record.visits:
            if visit.facility_id == facility.pk:
                self._list(Draft(visit.taken_at, visit.date, dict(visit.observations), visit.origin, visit))

    def add(self, values: Observations, taken_at: datetime, day: date) -> tuple[Draft, bool]:
        """Into that day's visit. Where that has another value, into a further visit, and then the flag is true."""
        others = self.by_day[day]
        with_room = [draft for draft in others if draft.has_room(values)]
        if targets := with_room[:1] if is_repeatable(values) else with_room:
            for draft in targets:
                self.check(draft, values)
            for draft in targets:
                draft.values |= values
            return targets[0], False
        if len(others) >= MOST_VISITS_A_DAY and not self._is_dangerous(values):
            text = _("A patient may have at most %(most)d visits in a day.") % {"most": MOST_VISITS_A_DAY}
            raise Skipped("too-costly", text)
        shared = {key: value for key, value in others[-1].values.items() if key not in _REPEATABLE} if others else {}
        draft = Draft(taken_at, self.facility.date_of(taken_at), {**shared, **values})
        self.check(draft, {})
        is_further = bool(others)
        self._list(draft)
        return draft, is_further

    def remove(self, values: Observations, origin: UUID | None) -> bool:
        """False if the visit has been corrected or voided since, and no longer holds them."""
        if not (origin and (draft := self.by_origin.get(origin)) and draft.holds(values)):
            return False
        for each in [draft] if is_repeatable(values) else self.by_day[draft.day]:
            if each.holds(values):
                gone = {*values, *(codes.QUALIFIERS if "glucose" in values else ())}
                each.values = {key: value for key, value in each.values.items() if key not in gone}
        return True

    def doubts(self, draft: Draft, values: Observations) -> list[str]:
        keys = {*values, *(["bmi"] if {"height", "weight"} & values.keys() else ())}
        body = {key: value for key, value in draft.values.items() if key in ("height", "weight")}
        found = checks.unlikely({**body, **values, **person(self.patient, draft.day)})
        return [doubt for key, doubt in found.items() if key in keys]

    def check(self, draft: Draft, more: Observations) -> None:
        try:
            check_visit(draft.entry(self.patient, more), self.facility)
        except ValidationError as error:
            raise impossible(error) from None

    def _is_dangerous(self, values: Observations) -> bool:
        return any(alert.danger for alert in danger.alerts(values, measuring.alert_limits(self.facility)))

    def _list(self, draft: Draft) -> None:
        self.by_origin[draft.origin] = draft
        self.by_day[draft.day].append(draft)


def is_repeatable(values: Observations) -> bool:
    return not _REPEATABLE.isdisjoint(values)
