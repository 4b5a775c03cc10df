"""Random clinic days. After every step, each surface must agree with each patient's care plan."""

from contextlib import suppress
from datetime import timedelta

import pytest
import time_machine
from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from mlops.governance.models import Label
from patients.models import Patient
from patients.services import (
    alerts,
    diagnoses,
    doctor_requests,
    measuring,
    merging,
    orders,
    registration,
    results,
    visits,
)
from patients.sharing.services.transfer import transfer
from predictions import worklists
from predictions.care.plan.actions import EXPIRING_PRIORITIES, LIVE_PERIOD
from predictions.care.presenters.clinician import describe_action
from predictions.care.state import load_care
from predictions.care.work import ITEM_KINDS
from predictions.models import COUNTS, MonthlyCount, Screening, WorkItem
from predictions.services import calls, refresh, reviews
from tests.support.api import Rest
from tests.support.care import is_reassuring
from tests.support.pages import text_of
from tests.support.people import signed_in
from tests.support.records import (
    HIGH_BY_MODEL,
    HIGH_BY_RULE,
    LOW,
    add_result,
    add_visit,
    register,
    result_entry,
    run_jobs,
    visit_entry,
)

NAMES = ("Zainab", "Yusuf")
# What is entered, and the least urgency that must follow at once, whoever the patient is.
VISITS = (
    (LOW, "routine"),
    (LOW | {"systolic": 120, "diastolic": 80}, "routine"),
    (HIGH_BY_MODEL, "routine"),
    (HIGH_BY_RULE, "routine"),
    ({"systolic": 150, "diastolic": 95}, "routine"),
    ({"known_diabetes": "yes"}, "routine"),
    ({"glucose": "5.6 mmol/L", "glucose_timing": "fasting", "pregnant": "yes"}, "routine"),
    (LOW | {"systolic": 176, "diastolic": 106}, "routine"),
    ({"glucose": "15 mmol/L", "thirst": "yes"}, "same_day"),
    ({"glucose": "2.4 mmol/L"}, "emergency"),
    ({"systolic": 220, "diastolic": 130, "chest_pain": "yes"}, "emergency"),
)
RESULTS = (("fasting", "5 mmol/L"), ("fasting", "8 mmol/L"), ("hba1c", "7 %"), ("ogtt", "12 mmol/L"))
URGENCIES = ["routine", "this_week", "same_day", "emergency"]
patient_indexes = st.sampled_from((0, 0, 0, 1))


def read_derived_tables():
    counts = [row for row in MonthlyCount.objects.values() if any(row[name] for name in COUNTS)]
    rows = (*WorkItem.objects.values(), *Label.objects.values(), *counts)
    return sorted(repr(row | {"id": 0}) for row in rows), Screening.objects.count()


class ClinicMachine(RuleBasedStateMachine):
    """`staff` maps each facility's key to its nurse and its doctor."""

    def __init__(self, staff):
        super().__init__()
        self.staff = staff
        self.atomic, self.travel = transaction.atomic(), time_machine.travel(timezone.now())
        self.atomic.__enter__()
        self.clock = self.travel.start()

    def teardown(self):
        self.travel.stop()
        transaction.set_rollback(True)
        self.atomic.__exit__(None, None, None)

    @initialize(age=st.sampled_from((12, 28, 60)))
    def register_patients(self, age):
        nurse, _doctor = next(iter(self.staff.values()))
        self.patient_ids = [register(nurse, name, age=age, phone="0803 555 0100").pk for name in NAMES]

    def select_patient(self, index):
        self.patient = Patient.objects.get(pk=self.patient_ids[index % len(self.patient_ids)])
        self.nurse, self.doctor = self.staff[self.patient.facility_id]
        self.care, self.today = load_care(self.patient), self.patient.facility.today()
        return suppress(ValidationError)  # a refused step must leave everything in agreement too

    @rule(index=patient_indexes, case=st.sampled_from(VISITS), days_ago=st.sampled_from((0, 0, 0, 5, 45)))
    def record_visit(self, index, case, days_ago):
        with self.select_patient(index):
            add_visit(self.nurse, self.patient, days_ago=days_ago, **case[0])
            run_jobs()
            if not days_ago:
                assert URGENCIES.index(load_care(self.patient).plan.urgency) >= URGENCIES.index(case[1])

    @rule(index=patient_indexes, case=st.sampled_from(VISITS))
    def record_unscored_visit(self, index, case):
        with self.select_patient(index):
            add_visit(self.nurse, self.patient, **case[0])

    @rule(index=patient_indexes, case=st.sampled_from(RESULTS), days_ago=st.sampled_from((0, 0, 100)))
    def record_result(self, index, case, days_ago):
        with self.select_patient(index):
            add_result(self.nurse, self.patient, *case, days_ago=days_ago)

    @rule(
        index=patient_indexes,
        plan=st.sampled_from(("test", "rescreen", "refer", "none")),
        has_recheck=st.booleans(),
        override=st.sampled_from(("", "", "low", "high")),
    )
    def record_review(self, index, plan, has_recheck, override):
        with self.select_patient(index):
            reviews.review(
                by=self.doctor,
                patient=self.patient,
                visit=self.care.visit_in_question and self.care.visit_in_question.visit,
                settles=self.care.open_tokens,
                override=override,
                reason="Judgement",
                test="fasting" if plan == "test" else "",
                rescreen_on=self.today + timedelta(days=300) if plan == "rescreen" else None,
                recheck_on=self.today + timedelta(days=14) if has_recheck else None,
                refer=plan == "refer",
            )

    @rule(
        index=patient_indexes,
        kind=st.sampled_from(("type_1", "type_2", "gestational", "prediabetes", "no_diabetes")),
        step_count=st.integers(0, 2),
    )
    def record_diagnosis(self, index, kind, step_count):
        with self.select_patient(index):
            diagnosis = diagnoses.diagnose(
                by=self.doctor,
                patient=self.patient,
                kind=kind,
                settles=self.care.open_tokens,
                birth_expected=self.today + timedelta(days=30),
                note="Judgement",
            )
            for step in ("told", "in_care")[:step_count]:
                diagnoses.record_step(by=self.nurse, diagnosis=diagnosis, kind=step, on=self.today)

    @rule(index=patient_indexes, kind=st.sampled_from(("referred", "treated", "refused")))
    def record_alert_action(self, index, kind):
        with self.select_patient(index):
            if tokens := [row.alert_token(alert) for row, alert in self.care.record.open_alerts]:
                alerts.act_on_alerts(by=self.doctor, patient=self.patient, settles=tokens, kind=kind)

    @rule(index=patient_indexes, outcome=st.sampled_from(("agreed", "no_answer", "moved", "declined", "died")))
    def record_call(self, index, outcome):
        with self.select_patient(index):
            expected_on = self.today + timedelta(days=9) if outcome == "agreed" else None
            calls.record_call(by=self.nurse, patient=self.patient, outcome=outcome, on=expected_on)

    @rule(index=patient_indexes)
    def send_to_doctor(self, index):
        with self.select_patient(index):
            doctor_requests.send_to_doctor(by=self.nurse, patient=self.patient, note="Dizzy")

    @rule(index=patient_indexes, case=st.sampled_from(VISITS))
    def correct_entry(self, index, case):
        with self.select_patient(index):
            for visit in self.care.record.visits[-1:]:
                entry = visit_entry(self.patient, **case[0])
                entry.taken_at = visit.taken_at
                visits.correct_visit(by=self.nurse, visit=visit, entry=entry, reason="Misread")
            for result in self.care.record.results[-1:]:
                entry = result_entry(self.patient, "fasting", "5 mmol/L")
                results.correct_result(by=self.nurse, result=result, entry=entry, reason="Misread")

    @rule(index=patient_indexes, subject=st.sampled_from(("entry", "diagnosis", "order", "alert_action", "death")))
    def undo_last(self, index, subject):
        with self.select_patient(index):
            record, reason = self.care.record, "Mistake"
            if subject == "entry" and record.measured:
                measuring.void(by=self.nurse, rows=record.measured[-1:], reason=reason)
            elif subject == "diagnosis" and record.diagnosis:
                diagnoses.withdraw_diagnosis(by=self.doctor, diagnosis=record.diagnosis, reason=reason)
            elif subject == "order" and record.open_orders:
                orders.close_order(by=self.nurse, order=record.open_orders[0], closure="declined", reason=reason)
            elif subject == "alert_action" and record.alert_actions:
                alerts.undo_alert_action(by=self.doctor, action=record.alert_actions[-1], reason=reason)
            else:
                changes = {"died_on": None}
                registration.edit_patient(
                    by=self.nurse, patient=self.patient, version=self.patient.version, changes=changes
                )

    @rule(index=patient_indexes, is_merge=st.booleans())
    def merge_or_transfer(self, index, is_merge):
        with self.select_patient(index):
            others = Patient.objects.filter(pk__in=self.patient_ids, facility=self.patient.facility_id)
            if is_merge and (other := others.exclude(pk=self.patient.pk).first()):
                self.patient_ids = [merging.merge_patients(by=self.nurse, kept=self.patient, other=other).pk]
            else:
                [destination] = (nurse.facility for nurse, _doctor in self.staff.values() if nurse != self.nurse)
                transfer(by=self.nurse, patient=self.patient, to=destination)

    @rule(day_count=st.sampled_from((1, 9, 31, 100)))
    def pass_days(self, day_count):
        run_jobs()
        self.clock.shift(timedelta(days=day_count))

    @invariant()
    def check_surfaces(self):
        for index in range(len(self.patient_ids)):
            self.select_patient(index)
            self.check_lists()
        self.select_patient(0)
        self.check_pages()

    @invariant()
    def check_rebuild_changes_nothing(self):
        before = read_derived_tables()
        refresh.rebuild()
        assert read_derived_tables() == before

    def check_pages(self):
        plan, client = self.care.plan, signed_in(self.doctor)
        routes = ("patients:chart", "predictions:slip", "predictions:referral", "predictions:report")
        chart, slip, *letters = (text_of(client.get(reverse(route, args=[self.patient.uuid]))) for route in routes)
        body = Rest(self.doctor).get(f"patients/{self.patient.uuid}/care/")
        expected = [(action.kind, action.urgency, str(action.due_date), action.role) for action in plan.actions]
        assert [(each["kind"], each["urgency"], each["due_date"], each["role"]) for each in body["actions"]] == expected
        titles = [describe_action(action, plan).title for action in plan.actions]
        assert all(title in chart for title in titles)
        assert all(title in letter for letter in letters for title in titles[:3])
        assert not titles or body["next_step"]["title"] == titles[0]
        if not plan.is_routine:
            assert not is_reassuring(" ".join((chart, slip, *letters, str(body))))
            assert body["next_step"]["tone"] != "low"
        first_heading = slip.partition(self.patient.shown_number)[2].strip()
        if plan.urgency.is_for_today:
            is_referred = plan.actions[0].kind == "refer"
            assert first_heading.startswith("Go to hospital now" if is_referred else "You need to see a doctor today")
            assert "What helps" not in slip
        else:
            assert "doctor today" not in slip and "hospital now" not in slip
        assert plan.is_deceased or f"Where: {self.patient.facility}" in slip

    def check_lists(self):
        plan, rows = self.care.plan, {}
        for user in (self.nurse, self.doctor):
            today = worklists.Today(user)
            pages = {section: today.read_page(section) for section in today.sections}
            rows[user] = [
                (section, items)
                for section, page in pages.items()
                for lead, items in page.rows
                if lead.patient == self.patient
            ]
            assert len(rows[user]) <= 1
        on_today = {item.kind for user_rows in rows.values() for _section, items in user_rows for item in items}
        in_recall = {item.kind for item in worklists.recall(self.nurse).items if item.patient == self.patient}
        assert on_today | in_recall <= {ITEM_KINDS.get(action.kind) for action in plan.actions}
        for action in plan.actions:
            assert action.urgency == "routine" or ITEM_KINDS[action.kind] in on_today | in_recall, action
            is_live = action.priority not in EXPIRING_PRIORITIES or timezone.now() - action.since <= LIVE_PERIOD
            if action.is_on_today and action.urgency.is_for_today and is_live:
                assert [section for user_rows in rows.values() for section, _items in user_rows] == [
                    worklists.Section.URGENT
                ] * 2


@pytest.mark.django_db
def test_every_surface_agrees_with_care_plan(nurse, doctor, make_user, hospital):
    staff = {
        nurse.facility_id: (nurse, doctor),
        hospital.pk: tuple(make_user(f"far-{role}", role, facility=hospital) for role in ("nurse", "doctor")),
    }
    options = settings(max_examples=12, stateful_step_count=20, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(lambda: ClinicMachine(staff), settings=options)
