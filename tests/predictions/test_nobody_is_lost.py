"""Random clinic days. After every action, a ledger kept apart from the product's logic says who must be listed."""

from collections import Counter
from contextlib import suppress
from datetime import date, timedelta
from itertools import pairwise

import pytest
import time_machine
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Sum
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from patients.models import CareStep, Diagnosis, LabOrder, LabResult, Patient, Visit
from patients.record import load_record
from patients.services import alerts, diagnoses, measuring, merging, orders, registration, visits
from predictions import worklists
from predictions.care.state import load_care
from predictions.models import Call, MonthlyCount, Screening, WorkItem
from predictions.services import calls, refresh, reviews
from tests.support.care import read_section
from tests.support.records import HIGH_BY_RULE, LOW, add_result, add_visit, register, run_jobs, visit_entry

# What is typed, and whether it must flag the patient whoever they are.
VISITS = (
    (LOW, False),
    ({"systolic": 150, "diastolic": 95}, False),
    (HIGH_BY_RULE, True),
    ({"glucose": "HI"}, True),
    ({"thirst": "yes"}, True),
    ({"glucose": "5.6 mmol/L", "glucose_timing": "fasting", "pregnant": "yes"}, True),
    (HIGH_BY_RULE | {"days_ago": 120}, True),
)
RESULTS = (
    ("fasting", "5 mmol/L", False),
    ("fasting", "6.3 mmol/L", True),
    ("hba1c", "7 %", True),
    ("ogtt", "12 mmol/L", True),
)
DIAGNOSES = ("type_2", "gestational", "prediabetes", "no_diabetes")
OUTCOMES = ("agreed", "no_answer", "call_later", "moved", "declined", "died")
ACTIONS = (
    *(
        "visit",
        "visit",
        "visit",
        "result",
        "result",
        "spoil",
        "score",
        "order",
        "decline",
        "review_test",
        "review_close",
    ),
    *("diagnose", "withdraw", "step", "act", "call", "correct", "void", "merge", "edit", "wait"),
)


class Day:
    def __init__(self, nurse, doctor, clock):
        self.nurse, self.doctor, self.clock = nurse, doctor, clock
        self.people = [
            register(nurse, name, age=age, phone="0803 555 0100") for name, age in (("Adult", 50), ("Child", 12))
        ]
        self.abnormal = set()  # origins of flagged visits and abnormal results
        self.decided = {}  # a closing decision -> the origins that existed when it was made

    @property
    def today(self):
        return self.nurse.facility.today()

    def rows(self, patient):
        return [*Visit.objects.current().filter(patient=patient), *LabResult.objects.current().filter(patient=patient)]

    def note(self, row, is_abnormal, patient):
        self.abnormal.discard(row.origin)
        # Once diabetes has been diagnosed there is nothing to screen for.
        if is_abnormal and not Diagnosis.objects.filter(patient=patient, kind__in=("type_2", "gestational")).exists():
            self.abnormal.add(row.origin)

    def visit(self, patient, pick):
        typed, flags = pick(VISITS)
        self.note(add_visit(self.nurse, patient, **typed), flags, patient)

    def result(self, patient, pick):
        test, value, is_abnormal = pick(RESULTS)
        self.note(add_result(self.nurse, patient, test, value), is_abnormal, patient)

    def spoil(self, patient, pick):
        add_result(self.nurse, patient, "fasting", sample="spoiled")

    def score(self, patient, pick):
        run_jobs()

    def order(self, patient, pick):
        orders.order_test(
            by=self.doctor, patient=patient, test=pick(("fasting", "ogtt")), due=self.today + timedelta(pick((0, 3)))
        )

    def decline(self, patient, pick):
        for order in load_record(patient).open_orders[:1]:
            orders.close_order(by=self.nurse, order=order, closure=pick(("declined", "cancelled")), reason="No")

    def review_test(self, patient, pick):
        reviews.review(
            by=self.doctor, patient=patient, visit=None, settles=load_care(patient).open_tokens, test="fasting"
        )

    def review_close(self, patient, pick):
        settles, later = load_care(patient).open_tokens, self.today + timedelta(300)
        review = reviews.review(by=self.doctor, patient=patient, visit=None, settles=settles, rescreen_on=later)
        self.decided[review] = {row.origin for row in self.rows(patient)}

    def diagnose(self, patient, pick):
        diagnosis = diagnoses.diagnose(
            by=self.doctor,
            patient=patient,
            kind=pick(DIAGNOSES),
            settles=load_care(patient).open_tokens,
            birth_expected=self.today + timedelta(30),
            note="Judgement",
        )
        self.decided[diagnosis] = {row.origin for row in self.rows(patient)}

    def withdraw(self, patient, pick):
        if diagnosis := load_record(patient).diagnosis:
            diagnoses.withdraw_diagnosis(by=self.doctor, diagnosis=diagnosis, reason="Wrong")
            del self.decided[diagnosis]

    def step(self, patient, pick):
        record = load_record(patient)
        for kind in record.steps_to_take[:1]:
            diagnoses.record_step(by=self.nurse, diagnosis=record.diagnosis, kind=kind, on=self.today)

    def act(self, patient, pick):
        seen = [row.alert_token(alert) for row, alert in load_record(patient).open_alerts]
        alerts.act_on_alerts(by=self.doctor, patient=patient, settles=seen, kind="treated")

    def call(self, patient, pick):
        calls.record_call(by=self.nurse, patient=patient, outcome=pick(OUTCOMES))

    def correct(self, patient, pick):
        for visit in load_record(patient).visits[:1]:
            typed, flags = pick(VISITS[:-1])
            corrected = visits.correct_visit(
                by=self.nurse, visit=visit, entry=visit_entry(patient, **typed), reason="Typo"
            )
            self.note(corrected, flags, patient)

    def void(self, patient, pick):
        if rows := self.rows(patient):
            measuring.void(by=self.nurse, rows=[pick(rows)], reason="Mistake")

    def merge(self, patient, pick):
        if len(self.people) > 1:
            (other,) = set(self.people) - {patient}
            self.people = [merging.merge_patients(by=self.nurse, kept=patient, other=other)]

    def edit(self, patient, pick):
        changes = {"birth_date": self.today - timedelta(365 * pick((10, 70))), "died_on": None}
        registration.edit_patient(
            by=self.nurse, patient=patient, version=Patient.objects.get(pk=patient.pk).version, changes=changes
        )

    def wait(self, patient, pick):
        self.clock.shift(timedelta(days=pick((1, 9, 100))))

    def must_be_listed(self, patient):
        diagnosis = Diagnosis.objects.current().filter(patient=patient).order_by("pk").last()
        decided = set().union(*self.decided.values())
        by_model = Screening.objects.filter(patient=patient, is_current=True, band="high").values_list(
            "visit__origin", flat=True
        )
        unresolved = ({row.origin for row in self.rows(patient)} & {*self.abnormal, *by_model}) - decided
        answers = LabResult.objects.current().filter(patient=patient, sample="valid")
        has_open_order = any(
            not answers.filter(test=order.test, taken_at__gte=order.entered_at).exists()
            for order in LabOrder.objects.current().filter(patient=patient)
        )
        # A merge can bring a diagnosis of diabetes to visits that were flagged on the other record.
        had_diabetes = Diagnosis.objects.current().filter(patient=patient, kind__in=("type_2", "gestational")).exists()
        # Who has moved away cannot be told.
        has_moved = Call.objects.filter(patient=patient, outcome="moved").exists()
        was_told = CareStep.objects.filter(patient=patient).exists()
        is_untold = diagnosis is not None and not was_told and not has_moved
        return has_open_order or is_untold or (bool(unresolved) and not had_diabetes)

    def check_lists(self):
        pages = [read_section(self.doctor, name) for name in ("urgent", "doctor")]
        pages += [read_section(self.nurse, "tests"), worklists.recall(self.doctor)]
        shown = [item for page in pages for _lead, items in page.rows for item in items]
        for patient in Patient.objects.all():
            if patient.died_on or patient.merged_into_id:
                assert not WorkItem.objects.filter(patient=patient).exists()
            elif self.must_be_listed(patient):
                assert any(
                    item.patient_id == patient.pk and item.kind not in ("rescreen", "pressure", "score_pending")
                    for item in shown
                )

    def later_steps(self, patient, start, end):
        diagnoses = Diagnosis.objects.current().filter(patient=patient).order_by("pk")

        def had_diabetes(result):
            earlier = diagnoses.filter(entered_at__lt=result.taken_at).last()
            if earlier and earlier.kind == "gestational":
                birth = earlier.steps.filter(kind="gave_birth").first()
                return result.date <= (birth.date if birth else earlier.birth_expected)
            return earlier is not None and earlier.kind == "type_2"

        within = {"date__gte": start, "date__lt": end}
        if all(map(had_diabetes, LabResult.objects.current().filter(patient=patient, sample="valid", **within))):
            return []
        diagnosis = None
        for made in diagnoses.filter(**within):
            if not (diagnosis and diagnosis.kind == "gestational" and made.kind in ("prediabetes", "no_diabetes")):
                diagnosis = made
        if not diagnosis or diagnosis.kind not in ("type_2", "gestational"):
            return ["tested"]
        return ["tested", "diagnosed", *diagnosis.steps.exclude(kind="gave_birth").values_list("kind", flat=True)]

    def check_counts(self):
        """Count from the rows themselves, without the product's episodes."""
        expected = Counter()
        for patient in Patient.objects.current():
            own = list(Visit.objects.current().filter(patient=patient).order_by("taken_at", "pk"))
            months = {visit.date.replace(day=1) for visit in own}
            expected.update(new=bool(months), repeat=max(0, len(months) - 1))
            rounds = []
            for visit in own:
                screening = Screening.objects.get(visit=visit, is_current=True)
                if screening.not_scored == "diagnosed":
                    continue
                if not rounds or (visit.date - rounds[-1][0]).days > 90:
                    rounds.append((visit.date, set()))
                rounds[-1][1].add(screening.band)
            for (start, bands), (end, _) in pairwise([*rounds, (date.max, None)]):
                top = next((band for band in ("high", "medium", "low") if band in bands), "none")
                expected.update(["screened", "flagged" if top == "high" else top])
                if top == "high":
                    expected.update(self.later_steps(patient, start, end))
        names = ("new", "repeat", "screened", "flagged", "medium", "low", "tested", "diagnosed", "told", "in_care")
        counted = MonthlyCount.objects.aggregate(**{f"all_{name}": Sum(name, default=0) for name in names})
        assert counted == {f"all_{name}": expected[name] for name in names}


def derived_tables():
    counts = [row for row in MonthlyCount.objects.values() if row["new"] or row["repeat"] or row["screened"]]
    return sorted(repr(row | {"id": 0}) for row in (*WorkItem.objects.values(), *counts))


@pytest.mark.django_db
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 1), st.integers(0, 83)), min_size=8, max_size=20))
def test_everyone_unresolved_is_on_a_list_and_the_counts_are_right(nurse, doctor, steps):
    with transaction.atomic(), time_machine.travel(timezone.now()) as clock:
        day = Day(nurse, doctor, clock)
        for action, who, choice in steps:
            with suppress(ValidationError):
                getattr(day, action)(
                    day.people[who % len(day.people)], lambda options, n=choice: options[n % len(options)]
                )
            day.check_lists()
        run_jobs()
        day.check_lists()
        day.check_counts()
        kept = derived_tables()
        WorkItem.objects.all().delete()
        MonthlyCount.objects.update(screened=99)
        refresh.rebuild()
        assert derived_tables() == kept
        transaction.set_rollback(True)
