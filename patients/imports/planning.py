"""What a file's people add to the clinic's records. Nothing is written here."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from stdnum import damm

from clinic.accounts.models import User
from patients.clinical import danger
from patients.imports import carried, held, matching
from patients.imports.entries import Entry, content
from patients.imports.known import Known
from patients.imports.outcome import Finding, Outcome, Rejection
from patients.imports.people import Person
from patients.imports.rows import Row
from patients.imports.source import Source
from patients.models import ClinicalRow, LabOrder, Patient
from patients.services import measuring
from patients.services.registration import check_patient
from patients.services.results import ResultEntry, check_result, result_alerts
from patients.services.visits import VisitEntry, check_visit

UNCONFIRMED = gettext_lazy("If it is right, import the row again and confirm it.")


@dataclass
class Plan:
    outcome: Outcome
    patients: list[Patient] = field(default_factory=list)
    decisions: list[ClinicalRow] = field(default_factory=list)
    entries: list[tuple[Row, Entry]] = field(default_factory=list)


@dataclass
class _Draft:
    """One person's part of a plan."""

    patient: Patient
    held: list[held.Held]  # those that no row of the file has turned out to be
    seen: set[Hashable] = field(default_factory=set)
    decisions: dict[str, ClinicalRow] = field(default_factory=dict)  # by their id in the file


class Planner:
    def __init__(self, by: User, people: Sequence[Person], source: Source) -> None:
        self.by, self.facility, self.people = by, by.facility, people
        self.headers, self.today = source.table.headers, source.today
        self._takes_unusual = source.choices.unusual_confirmed
        self._known = Known(by, people)
        self.limits = measuring.alert_limits(by.facility)
        self._origins: dict[UUID, int] = {}  # the line that has each, since someone may have copied a row

    def plan(self, people: Sequence[Person], last_patient: int) -> Plan:
        plan = Plan(Outcome(headers=self.headers))
        plan.outcome.counts["rows"] = sum(len(person.rows) for person in people)
        for person in people:
            if (row := person.rows[0]).problem:
                self._refuse(plan, row, row.problem)
        people = [person for person in people if not person.rows[0].problem]
        matches = matching.find(self.by, people, last_patient)
        self._known.load([row for person in people for row in person.rows], matches)
        for person, match in zip(people, matches, strict=True):
            try:
                draft = self._draft(person, match)
            except ValidationError as error:
                for row in person.rows:
                    self._refuse(plan, row, " ".join(error.messages))
                continue
            self._add_rows(plan, person, draft, has_namesake=bool(person.has_namesake or match.same or match.possible))
        return plan

    def _draft(self, person: Person, match: matching.Match) -> _Draft:
        if match.problem:
            raise ValidationError(match.problem)
        found = match.same
        if not match.is_certain and len(found) != 1:
            found = [patient for patient in found or match.possible if self._known.has_a_row_of(person, patient)]
        if not found:
            if len(match.same) > 1 and not person.whos[0].words:
                raise ValidationError(_("Several patients have this folder number. Add the name."))
            return _Draft(self._new_patient(person), [])
        if found[0].pk not in self._known.visible:
            raise ValidationError(_("This patient has moved to another facility."))
        if found[0].erased_at and not person.rows[0].key:
            raise ValidationError(_("This patient's identity has been erased at their request."))
        return _Draft(found[0], [earlier for patient in found for earlier in self._known.held[patient.pk]])

    def _new_patient(self, person: Person) -> Patient:
        patient, first = person.as_patient(), person.rows[0]
        check_patient(patient, self.today)
        patient.source_key = matching.source_key(person, first, self.facility.pk)
        if first.key and damm.is_valid(number := matching.clinic_number(first)) and number not in self._known.taken:
            patient.number = number
            self._known.taken.add(number)
        return patient

    def _add_rows(self, plan: Plan, person: Person, draft: _Draft, *, has_namesake: bool) -> None:
        counts, is_new, accepted = plan.outcome.counts, draft.patient.pk is None, 0
        for row in sorted(person.rows, key=lambda row: row.decision.place if row.decision else (len(carried.KINDS),)):
            try:
                added = (
                    self._add_decision(plan, row.decision, draft)
                    if row.decision
                    else self._add_entries(plan, row, draft)
                )
            except ValidationError as error:
                self._refuse(plan, row, " ".join(error.messages))
                continue
            describes_new_patient = is_new and not (row.entries or row.decision) and (row.key or not accepted)
            counts["already_there"] += not (added or describes_new_patient)
            accepted += 1
        if accepted and is_new:
            plan.patients.append(draft.patient)
            counts.update(patients=1, namesakes=int(has_namesake))
        elif accepted:
            counts["known_patients"] += 1

    def _add_decision(self, plan: Plan, decision: carried.Decision, draft: _Draft) -> bool:
        row = decision.build(draft.patient, draft.decisions)
        twin = self._known.decided.get((draft.patient.pk, carried.mark(decision.kind, row)))
        if twin or decision.details["id"] in draft.decisions:
            draft.decisions.setdefault(decision.details["id"], twin or row)
            return False
        if not carried.may_carry(self.by):
            raise ValidationError(_("Only a doctor can import diagnoses, orders and other decisions."))
        draft.decisions[decision.details["id"]] = row
        plan.decisions.append(row)
        plan.outcome.counts["decisions"] += 1
        return True

    def _add_entries(self, plan: Plan, row: Row, draft: _Draft) -> bool:
        new = [entry for entry in row.entries if self._is_new(row, entry, draft)]
        doubts = [doubt for entry in new for doubt in self._checked(entry, draft.patient)]
        # An export's were confirmed when they were entered, and a danger must reach Today whatever stands beside it.
        if doubts and not (self._takes_unusual or row.key or self._dangers(row, new)):
            raise ValidationError([*dict.fromkeys(doubts), str(UNCONFIRMED)])
        draft.seen.update(_mark(row, entry) for entry in row.entries)
        outcome, uuid = plan.outcome, str(draft.patient.uuid)
        for entry in new:
            if entry.origin and (
                entry.origin in self._known.taken or self._origins.setdefault(entry.origin, row.line) != row.line
            ):
                entry.origin = None
            if isinstance(entry, ResultEntry):
                order = draft.decisions.get(row.order)
                entry.order = order if isinstance(order, LabOrder) and order.test == entry.test else None
            plan.entries.append((row, entry))
            outcome.counts["visits" if isinstance(entry, VisitEntry) else "results"] += 1
            outcome.counts["live"] += self._is_live(row)
        outcome.counts["undated"] += bool(new) and not row.is_dated
        if doubts:
            outcome.unusual.append(Finding(row.line, row.name, " ".join(dict.fromkeys(doubts)), uuid))
        settled = {
            token[:32]
            for decision in draft.decisions.values()
            if decision._meta.model_name == "alertaction"
            for token in vars(decision)["settles"]
        }
        if dangers := self._dangers(row, [e for e in new if not (e.origin and e.origin.hex in settled)]):
            outcome.dangers.append(Finding(row.line, row.name, dangers, uuid))
        return bool(new)

    def _is_new(self, row: Row, entry: Entry, draft: _Draft) -> bool:
        if _mark(row, entry) in draft.seen:
            return False
        if twin := next((earlier for earlier in draft.held if held.is_same(earlier, row, entry)), None):
            draft.held.remove(twin)
        elif earlier := next((earlier for earlier in draft.held if self._known.is_edited(earlier, row, entry)), None):
            raise ValidationError(
                _(
                    "This row was imported before with other values: %(differences)s. Correct the entry on the "
                    "patient's chart or, if this is a second one, give the row its own time."
                )
                % {"differences": held.differences(earlier, entry)}
            )
        return not twin

    def _checked(self, entry: Entry, patient: Patient) -> list[str]:
        """Raises what the services would. Returns the unusual values."""
        entry.patient, entry.confirmed, doubts = patient, False, []
        try:
            if isinstance(entry, VisitEntry):
                check_visit(entry, self.facility)
            else:
                entry.order = None
                check_result(entry, self.facility)
        except ValidationError as error:
            if any(found.code != "confirm" for errors in error.error_dict.values() for found in errors):
                raise
            doubts = error.messages
        entry.confirmed = True
        return doubts

    def _refuse(self, plan: Plan, row: Row, reason: str) -> None:
        plan.outcome.counts["rejected"] += 1
        plan.outcome.rejected.append(Rejection(row.line, row.name, reason, row.cells))
        if dangers := self._dangers(row, row.entries):  # a slip in another cell must not hide it
            text = _("%(danger)s. The row is refused, so this is on no list.") % {"danger": dangers}
            plan.outcome.dangers.append(Finding(row.line, row.name, text))

    def _is_live(self, row: Row) -> bool:
        return not row.day or self.today - row.day <= measuring.LIVE_FOR

    def _dangers(self, row: Row, entries: Sequence[Entry]) -> str:
        alerts = (alert for entry in entries for alert in self._alerts(entry)) if self._is_live(row) else ()
        return "; ".join(dict.fromkeys(alert.finding for alert in alerts if alert.danger))

    def _alerts(self, entry: Entry) -> list[danger.Alert]:
        if isinstance(entry, VisitEntry):
            return danger.alerts(entry.observations, self.limits)
        return result_alerts(entry.values, self.limits)


def _mark(row: Row, entry: Entry) -> Hashable:
    """The same for a row that a file repeats."""
    return row.is_timed and entry.taken_at, row.day, content(entry), entry.origin
