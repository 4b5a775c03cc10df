"""Carry out entries: read them all, find or register their patients, then save what is new in a few queries."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from operator import attrgetter
from typing import NoReturn
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from clinic.accounts.models import User
from clinic.jobs.pacing import Rests
from patients.clinical import checks
from patients.models import Diagnosis, Measured
from patients.record import load_records, rows_of
from patients.services import changes, measuring
from predictions.interop import codes
from predictions.interop.loading import conditions, people, steps
from predictions.interop.loading.chart import Chart
from predictions.interop.loading.entries import Entry
from predictions.interop.loading.saving import save_charts
from predictions.interop.models import ObservationReceipt, ReportedCondition
from predictions.interop.outcomes import Issue, Problem, Skipped, alert_issue, information, refusal
from predictions.interop.reading.conditions import SentCondition, read_condition
from predictions.interop.reading.observations import AMENDED, WITHDRAWN, SentObservation, read_observation, salvage
from predictions.interop.reading.patients import SentPatient, read_patient
from predictions.interop.reading.structure import last_part
from predictions.interop.serving.observations import is_about, observation_id, parts_of

_MOST_ERRORS_SHOWN = 50


class Load:
    """Reading happens here, before any lock is taken. Each entry is left with what came of it."""

    def __init__(self, by: User, entries: Sequence[Entry]) -> None:
        self.by, self.facility, self.entries = by, by.facility, entries
        self.patients: dict[Entry, SentPatient] = {}
        self.conditions: dict[Entry, SentCondition] = {}
        self.observations: dict[Entry, SentObservation] = {}
        self._salvaged: dict[Entry, SentObservation | None] = {}
        self._origins: dict[Entry, UUID | None] = {}  # of the row that holds each observation
        self._rows: dict[int, dict[UUID, Measured]] = {}  # the current ones, by patient and origin
        for entry in entries:
            if entry.method != "GET" and not entry.is_settled:
                with entry.attempt():
                    self._read(entry)
            if entry.is_settled and entry not in self.observations and entry.issues[0].code != "not-supported":
                self._salvaged[entry] = salvage(entry.resource, self.facility)
        self._check_halves()

    @contextmanager
    def saving_all(self) -> Iterator[None]:
        """As one transaction, which the block is part of. If any entry fails, nothing is saved."""
        self._refuse_if_any_failed()
        about = {sent.subject for entry, sent in (self.conditions | self.observations).items() if not entry.is_settled}
        if problem := steps.too_costly(self.entries, max(len(about), len(self.patients))):
            self._refuse(problem.status, list(problem.issues))
        with transaction.atomic():
            people.load_patients(self.by, self.patients)
            self._save(self._find_subjects())
            self._refuse_if_any_failed()
            self._report()
            yield
            self._refuse_if_any_failed()

    def save_each(self) -> None:
        """In short transactions. A patient's conditions go first, and the readings of a day together."""
        rests = Rests()
        for step in steps.cut(list(self.patients)):
            with rests.step(transaction.atomic()):
                people.load_patients(self.by, {entry: self.patients[entry] for entry in step})
        entries = self._find_subjects()
        for step in steps.cut(entries, together=self._patients_and_days(entries).get):
            with rests.step(transaction.atomic()):
                self._save(step)
        self._report()

    def _refuse_if_any_failed(self) -> None:
        if failed := [entry for entry in self.entries if entry.has_failed]:
            issues = [_located(entry, issue) for entry in failed for issue in entry.issues if not issue.alert]
            self._refuse(failed[0].status, issues[:_MOST_ERRORS_SHOWN])

    def _refuse(self, status: int, issues: list[Issue]) -> NoReturn:
        if self.entries[0].place is not None:
            issues.append(information(_("Nothing was saved.")))
        # A dangerous value must not wait for another entry to be mended.
        issues += [_located(entry, issue) for entry in self.entries for issue in self._unsaved_alerts(entry)]
        raise Problem(status, *issues)

    def _unsaved_alerts(self, entry: Entry) -> list[Issue]:
        sent = self.observations.get(entry) or self._salvaged.get(entry)
        if not sent or sent.status in WITHDRAWN or self.facility.today() - sent.day > measuring.LIVE_FOR:
            return []
        return [alert_issue(alert) for alert in sent.dangers(measuring.alert_limits(self.facility))]

    def _read(self, entry: Entry) -> None:
        if entry.kind == "Patient":
            self.patients[entry] = read_patient(entry.resource, self.facility)
        elif entry.kind == "Condition":
            self.conditions[entry] = read_condition(entry.resource, self.facility)
        elif entry.kind == "Observation":
            sent = self.observations[entry] = read_observation(entry.resource, self.facility)
            if sent.status in WITHDRAWN:
                return
            if sent.is_in_future:
                raise refusal(422, "value", _("This time is in the future."), "Observation.effective")
            if sent.fault:
                raise sent.fault
            if not sent.values:
                raise Skipped("required", _("This observation has no value."))

    def _check_halves(self) -> None:
        """A pressure that is sent as two Observations is kept or skipped whole, like any other."""
        at_once = defaultdict(list)
        for entry, sent in self.observations.items():
            if sent.name == codes.PRESSURE and len(sent.values) < 2 and sent.status not in WITHDRAWN:
                at_once[sent.subject, sent.stamp].append((entry, sent))
        for halves in (halves for halves in at_once.values() if len(halves) == 2):
            both = {key: value for _entry, sent in halves for key, value in sent.values.items()}
            faults = [sent.fault.issues[0].text for _entry, sent in halves if isinstance(sent.fault, Skipped)]
            faults += checks.impossible(both).values()
            for entry, sent in halves if faults else ():
                if not entry.is_settled:
                    with entry.attempt():
                        sent.values = both
                        raise Skipped("value", faults[0])

    def _find_subjects(self) -> list[Entry]:
        """The conditions and observations that have a patient, in the order in which they are taken."""
        illnesses = sorted(self.conditions.items(), key=lambda each: _rank(each[1]))
        originals = (sent for sent in self.observations.values() if sent.identity and sent.status not in AMENDED)
        dated = {(sent.subject, sent.identity): sent.day for sent in sorted(originals, key=attrgetter("day"))}
        observations = sorted(self.observations.items(), key=lambda each: _turn(each[1], dated))
        references = {entry: sent.subject for entry, sent in illnesses} | {e: sent.subject for e, sent in observations}
        references = {entry: reference for entry, reference in references.items() if not entry.is_settled}
        subjects = people.Subjects(self.by, self.entries, set(references.values()))
        for entry, reference in references.items():
            with entry.attempt():
                entry.patient = subjects[reference]
        return sorted((entry for entry in references if entry.patient), key=attrgetter("patient.pk"))

    def _patients_and_days(self, entries: Sequence[Entry]) -> dict[Entry, Hashable]:
        """Conditions with diabetes among them join the first day, or they would be given a visit of their own."""
        days = {entry: self.observations[entry].day for entry in entries if entry in self.observations}
        diabetic = {
            entry.patient for entry, sent in self.conditions.items() if sent.condition.kind in Diagnosis.LASTING
        }
        first = {entry.patient: day for entry, day in reversed(days.items()) if entry.patient in diabetic}
        return {entry: (entry.patient, days.get(entry) or first.get(entry.patient)) for entry in entries}

    def _save(self, entries: Sequence[Entry]) -> None:
        charts = self._open_charts({entry.patient.pk for entry in entries if entry.patient})
        for entry in entries:
            with entry.attempt():
                if not (chart := charts.get(entry.patient.pk) if entry.patient else None):
                    raise refusal(409, "conflict", _("A patient has just been merged into another. Send this again."))
                if entry in self.conditions:
                    chart.conditions.take(entry, self.conditions[entry])
                else:
                    self._origins[entry] = chart.take(entry, self.observations[entry])
        self._rows |= {pk: {} for pk in charts}
        for row in save_charts(self.by, list(charts.values())):
            self._rows[row.patient_id][row.origin] = row

    def _open_charts(self, ids: set[int]) -> dict[int, Chart]:
        if not ids:
            return {}
        changes.lock(ids)
        records = [record for record in load_records(ids) if not record.patient.merged_into_id]
        patients = {record.patient.pk: record.patient for record in records}
        reported = rows_of(ReportedCondition, patients, retired_too=True)
        receipts = rows_of(ObservationReceipt, patients)
        return {
            pk: Chart(conditions.Conditions(self.by, record, reported[pk]), receipts[pk], self.facility)
            for pk, record in zip(patients, records, strict=True)
        }

    def _report(self) -> None:
        """Say where each observation is now, and which alerts it raised."""
        rows = {origin: row for own in self._rows.values() for origin, row in own.items()}
        held: defaultdict[UUID, list[Entry]] = defaultdict(list)
        encounters: dict[str, str] = {}
        for entry in self.entries:
            if entry.is_settled:
                entry.issues += self._unsaved_alerts(entry)
            elif (origin := self._origins.get(entry)) and origin in rows:
                held[origin].append(entry)
        for origin, entries in held.items():
            row, parts = rows[origin], parts_of(rows[origin])
            for entry in entries:
                sent = self.observations[entry]
                name = sent.name if sent.name in parts else sent.values.get("glucose_timing")
                entry.location = f"Observation/{observation_id(row, str(name))}" if name in parts else ""
                if sent.encounter and hasattr(row, "answers"):
                    encounters.setdefault(sent.encounter, f"Encounter/{origin}")
            for alert in [] if self.facility.today() - row.date > measuring.LIVE_FOR else row.alerts:
                causes = [entry for entry in entries if is_about(alert, self.observations[entry].name)]
                for entry in causes or entries[-1:]:
                    entry.issues.append(alert_issue(alert))
        for entry in self.entries:
            if entry.kind == "Encounter" and entry.method != "GET" and not entry.is_settled:
                with entry.attempt():
                    entry.location = next(filter(None, (encounters.get(last_part(n)) for n in entry.names)), "")
                    if not entry.location:
                        raise Skipped("not-supported", _("An encounter is kept only as the visit of its readings."))


def _rank(sent: SentCondition) -> tuple[bool, date]:
    """The earliest diabetes on a list becomes the diagnosis, and not a complication of it or prediabetes."""
    return sent.condition.kind not in Diagnosis.LASTING, sent.condition.since or date.max


def _turn(sent: SentObservation, dated: Mapping[tuple[str, tuple[str, ...]], date]) -> tuple[object, ...]:
    """Amendments follow what they amend, and a test follows the answers that say how to read it.

    An amended pregnancy waits only for the day on which its original is `dated`: later days' alerts depend on it.
    """
    is_amended, is_test, day = sent.status in AMENDED, sent.name in ("glucose", "hba1c"), sent.day
    if is_amended and sent.name == "pregnant":
        day = max(day, dated.get((sent.subject, sent.identity), day))
    return sent.status in WITHDRAWN, is_amended and sent.name != "pregnant", day, is_amended, is_test, sent.taken_at


def _located(entry: Entry, issue: Issue) -> Issue:
    if entry.place is None:
        return issue
    inside = ".resource" + issue.expression.removeprefix(entry.kind) if issue.expression else ""
    return replace(issue, expression=f"Bundle.entry[{entry.place}]{inside}")
