"""A year of screening rounds, each followed by its tests, diagnoses and losses."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from random import Random
from typing import Any

from django.utils import timezone

from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.demo.people import Person, invent, typed
from clinic.jobs import running
from clinic.jobs.models import Job
from clinic.jobs.registry import Queue
from patients.clinical.diagnosis import Verdict
from patients.clinical.measure import Quantity
from patients.models import Diagnosis, LabTest, Patient
from patients.services import diagnoses, registration, results, visits
from patients.services.changes import changing
from predictions.care.state import Care, load_cares
from predictions.services import calls, reviews

# Days ago on which a round began, and its size. The last ones are still under way.
_ROUNDS = (*((days, 70) for days in range(362, 20, -19)), (12, 50), (7, 30))
_METER_B_READS_HIGH_SINCE = timedelta(days=185)
_RETURNING = 7
_SITES = ("", "", "Riverside market", "Hilltop church")
_DIAGNOSES = {
    Verdict.DIABETES: Diagnosis.Kind.TYPE_2,
    Verdict.PREDIABETES: Diagnosis.Kind.PREDIABETES,
    Verdict.NO_DIABETES: Diagnosis.Kind.NO_DIABETES,
}


@dataclass
class Clinic:
    nurse: User
    doctor: User
    dice: Random
    clock: Any
    now: datetime

    @property
    def today(self) -> date:
        return self.nurse.facility.today()

    def go_to(self, days_ago: float) -> None:
        self.clock.move_to(self.now - timedelta(days=days_ago))

    def enter(self, entries: Sequence[visits.VisitEntry]) -> None:
        visits.record_visits(by=self.nurse, entries=entries)
        self.score()

    def score(self) -> None:
        waiting = Job.objects.filter(status=Job.Status.PENDING, kind="score")
        waiting.update(queue=Queue.QUICK)  # the slow queue's pauses would only delay the start
        for job in waiting:
            running.run(job.pk)

    def fasting_result(self, patient: Patient, glucose: float, **fields: Any) -> results.ResultEntry:
        value = typed(glucose=f"{glucose:.1f} mmol/L")["glucose"]
        assert isinstance(value, Quantity)
        return results.ResultEntry(patient=patient, test=LabTest.FASTING, values={"fasting": value}, **fields)

    @contextmanager
    def going_through(self, people: Sequence[Person]) -> Iterator[list[Care]]:
        """Lists and counts follow once, at the end."""
        with changing(self.doctor, Permission.DECIDE_CARE, [person.patient for person in people]):
            yield sorted(load_cares([person.patient.pk for person in people]), key=lambda care: care.patient.pk)


def fill(clinic: Clinic) -> None:
    unflagged: list[Person] = []
    for began, size in _ROUNDS:
        returning = [unflagged.pop(0) for _ in range(_RETURNING)] if len(unflagged) > 40 * _RETURNING else []
        unflagged += hold_round(clinic, began, size - len(returning), returning)


def hold_round(clinic: Clinic, began: int, newcomers: int, returning: list[Person]) -> list[Person]:
    """Returns those who were left with nothing to follow up."""
    clinic.go_to(began - 3)
    screened = _screen(clinic, newcomers, returning)
    people = _with_work(screened)
    for days_later, step in ((4, _review), (6, _test), (8, _review), (10, _test), (11, _decide), (16, _follow_up)):
        if days_later < began:
            clinic.go_to(began - days_later)
            step(clinic, people)
    return [person for person in screened if person not in people]


def _screen(clinic: Clinic, size: int, returning: list[Person]) -> list[Person]:
    dice = clinic.dice
    people = [invent(dice, clinic.today) for _ in range(size)]
    registration.register_patients(by=clinic.nurse, patients=[person.patient for person in people])
    people += returning
    sites = [visits.site_named(clinic.nurse.facility, name) for name in _SITES]
    entries = []
    for person in people:
        taken_at, meter = (
            timezone.now() - timedelta(days=dice.randint(0, 3), minutes=dice.randint(1, 90)),
            dice.choice(("Meter A", "Meter B")),
        )
        is_fasting = dice.random() < 0.35
        glucose = person.fasting_glucose * (1 if is_fasting else dice.uniform(1, 1.3)) * dice.gauss(1, 0.04)
        if meter == "Meter B" and clinic.now - taken_at < _METER_B_READS_HIGH_SINCE:
            glucose *= 1.18
        reading = {
            "glucose": f"{min(max(glucose, 4), 17):.1f} mmol/L",
            "glucose_timing": "fasting" if is_fasting else "random",
            "glucose_device": "meter",
        }
        has_strips = dice.random() < 0.95
        entries.append(
            visits.VisitEntry(
                patient=person.patient,
                observations=typed(**person.body, **(reading if has_strips else {})),
                taken_at=taken_at,
                site=dice.choice(sites),
                meter=meter if has_strips else "",
                confirmed=True,
            )
        )
    clinic.enter(entries)
    return people


def _with_work(people: Sequence[Person]) -> list[Person]:
    cares = load_cares([person.patient.pk for person in people])
    waiting = {care.patient.pk for care in cares if care.open_findings or care.record.open_orders}
    return [person for person in people if person.patient.pk in waiting]


def _review(clinic: Clinic, people: Sequence[Person]) -> None:
    with clinic.going_through(people) as cares:
        for care in cares:
            if care.open_findings and not care.record.open_orders and care.record.support.verdict == Verdict.UNDECIDED:
                visit, due = care.record.visits[-1], clinic.today + timedelta(days=2 + (clinic.dice.random() < 0.3))
                reviews.review(
                    by=clinic.doctor,
                    patient=care.patient,
                    visit=visit,
                    settles=care.open_tokens,
                    override="medium"
                    if not care.open_findings[0].details.by_rule and care.patient.pk % 12 == 0
                    else "",
                    reason="The waist was measured over heavy clothes." * (care.patient.pk % 12 == 0),
                    test=LabTest.FASTING,
                    due=due,
                )


def _test(clinic: Clinic, people: Sequence[Person]) -> None:
    truth = {person.patient.pk: person.fasting_glucose for person in people}
    entries = [
        clinic.fasting_result(
            care.patient, truth[care.patient.pk] * clinic.dice.gauss(1, 0.025), order=care.record.open_orders[0]
        )
        for care in sorted(load_cares(truth), key=lambda care: care.patient.pk)
        if care.record.open_orders and clinic.dice.random() < (0.9 if care.record.results else 0.62)
    ]
    results.record_results(by=clinic.nurse, entries=entries)


def _decide(clinic: Clinic, people: Sequence[Person]) -> None:
    with clinic.going_through(people) as cares:
        for care in cares:
            if not care.open_findings or care.record.open_orders:
                continue
            if kind := _DIAGNOSES.get(care.record.support.verdict):
                told = kind != Diagnosis.Kind.TYPE_2 or clinic.dice.random() < 0.9
                diagnoses.diagnose(
                    by=clinic.doctor, patient=care.patient, kind=kind, settles=care.open_tokens, told=told
                )
            else:
                later = clinic.today + timedelta(days=120)
                reviews.review(
                    by=clinic.doctor, patient=care.patient, visit=None, settles=care.open_tokens, rescreen_on=later
                )


def _follow_up(clinic: Clinic, people: Sequence[Person]) -> None:
    with clinic.going_through(people) as cares:
        for care in cares:
            diagnosis = care.record.diagnosis
            if diagnosis and diagnosis.is_diabetes and care.record.was_told(diagnosis) and clinic.dice.random() < 0.85:
                diagnoses.record_step(by=clinic.nurse, diagnosis=diagnosis, kind="in_care", on=clinic.today)
            elif care.record.open_orders and care.patient.phone and care.patient.consent_to_call:
                outcome = clinic.dice.choice(("no_answer", "agreed", "call_later"))
                calls.record_call(by=clinic.nurse, patient=care.patient, outcome=outcome)
