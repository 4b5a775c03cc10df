"""A patient's current clinical rows, loaded for any number of patients in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from operator import attrgetter
from typing import Any

from django.db.models import Model

from clinic import prepared
from clinic.accounts.models import Facility
from patients.clinical import diagnosis as criteria
from patients.clinical.criteria import Criteria
from patients.clinical.danger import Alert
from patients.clinical.encounter import merge_observations
from patients.clinical.flags import Band, flags
from patients.clinical.measure import Quantity, Value
from patients.models import (
    AlertAction,
    CareStep,
    Diagnosis,
    DoctorRequest,
    LabOrder,
    LabResult,
    Measured,
    Patient,
    Reading,
    Source,
    Visit,
)

_LIKELY_STILL_PREGNANT = timedelta(weeks=26)
_SAMPLE_BEFORE_ORDER = timedelta(days=7)  # an order is sometimes entered after its sample was taken
_LONGEST_OVERDUE = timedelta(weeks=4)
_CLEARS_FOR = timedelta(days=90)
_REMEMBERED_ANSWERS = ("pregnant", "hypertension", "past_gestational_diabetes")
SUPPORTING_VERDICTS: dict[str, criteria.Verdict] = {
    **dict.fromkeys(Diagnosis.LASTING, criteria.Verdict.DIABETES),
    Diagnosis.Kind.GESTATIONAL: criteria.Verdict.GESTATIONAL,
    Diagnosis.Kind.PREDIABETES: criteria.Verdict.PREDIABETES,
    Diagnosis.Kind.NO_DIABETES: criteria.Verdict.NO_DIABETES,
}


@dataclass(frozen=True)
class Encounter:
    """One day's visits, which are scored together."""

    visits: list[tuple[Visit, dict[str, Value]]]  # each with `Record.get_observations`
    observations: dict[str, Value]  # of all of them


@dataclass
class Record:
    """Every list is oldest first."""

    patient: Patient
    visits: list[Visit]
    results: list[LabResult]
    orders: list[LabOrder]  # closed ones too
    diagnoses: list[Diagnosis]
    steps: list[CareStep]
    alert_actions: list[AlertAction]
    doctor_requests: list[DoctorRequest] = field(default_factory=list)
    withdrawn_diagnoses: list[Diagnosis] = field(default_factory=list)
    dismissed_tokens: set[str] = field(default_factory=set)  # those that reviews closed, once the caller has set them

    @property
    def diagnosis(self) -> Diagnosis | None:
        return self.diagnoses[-1] if self.diagnoses else None

    @cached_property
    def measured(self) -> list[Visit | LabResult]:
        return sorted([*self.visits, *self.results], key=lambda row: row.taken_at)

    @cached_property
    def open_orders(self) -> list[LabOrder]:
        return [order for order in self.orders if not order.retired_at and not self.result_of(order)]

    def result_of(self, order: LabOrder) -> LabResult | None:
        """A result that came in with no order, or for its twin, answers it too."""
        for result in self.results:
            is_later_twin = result.test == order.test and result.taken_at >= order.entered_at
            is_linked = result.order_id == order.pk and can_answer_order(order, result.taken_at)
            if result.is_valid and (is_linked or is_later_twin):
                return result
        return None

    @cached_property
    def open_alerts(self) -> list[tuple[Measured, Alert]]:
        """Dangers with no recorded action."""
        settled = {token for action in self.alert_actions for token in action.settles}
        return [
            (row, alert)
            for row in self.measured
            for alert in row.alerts
            if alert.danger and row.alert_token(alert) not in settled and not self._is_overtaken(row, alert)
        ]

    def _is_overtaken(self, row: Measured, alert: Alert) -> bool:
        """In years of imported history, only the latest pressure or glucose can still be an emergency."""
        if not row.is_imported_history:
            return False
        measure = {"glucose": "glucose", "pressure": "systolic"}.get(alert.code.partition("_")[0])
        later = (other for other in self.measured if other.date > row.date)
        return any(not measure or any(value.measure == measure for value in other.values) for other in later)

    def get_revisions(self, diagnosis: Diagnosis) -> list[Diagnosis]:
        """Return `diagnosis` and the diagnoses of the same condition that it continues, newest first.

        A change of type continues a diagnosis, as does diagnosing again on the day of a withdrawal.
        """
        revisions, date_of = [diagnosis], self.patient.facility.date_of
        for earlier in sorted([*self.diagnoses, *self.withdrawn_diagnoses], key=attrgetter("pk"), reverse=True):
            later = revisions[-1]
            if earlier.pk >= later.pk:
                continue
            is_continued = earlier.is_same_condition(later) and (
                earlier.kind != Diagnosis.Kind.GESTATIONAL
                or later.date <= (earlier.birth_expected or earlier.date)  # within the same pregnancy
            )
            if earlier.retired_at:
                if is_continued and date_of(earlier.retired_at) == date_of(later.entered_at):
                    revisions.append(earlier)
            elif is_continued and (earlier.is_diabetes or earlier.date == later.date):
                revisions.append(earlier)
            else:
                break
        return revisions

    def get_steps(self, diagnosis: Diagnosis) -> list[CareStep]:
        revision_ids = {revision.pk for revision in self.get_revisions(diagnosis)} if self.steps else ()
        return [step for step in self.steps if step.diagnosis_id in revision_ids]

    @property
    def current_steps(self) -> list[CareStep]:
        return self.get_steps(self.diagnosis) if self.diagnosis else []

    def step(self, diagnosis: Diagnosis, kind: CareStep.Kind) -> CareStep | None:
        return next((step for step in reversed(self.get_steps(diagnosis)) if step.kind == kind), None)

    def was_told(self, diagnosis: Diagnosis) -> bool:
        was_known = any(made.known_before and not made.retired_at for made in self.get_revisions(diagnosis))
        return was_known or any(self.step(diagnosis, kind) for kind in (CareStep.Kind.TOLD, CareStep.Kind.IN_CARE))

    @property
    def steps_to_take(self) -> list[CareStep.Kind]:
        if not (diagnosis := self.diagnosis) or self.is_diagnosis_unsupported:
            return []
        wanted = {
            CareStep.Kind.TOLD: not self.was_told(diagnosis),
            CareStep.Kind.IN_CARE: diagnosis.is_diabetes,
            CareStep.Kind.GAVE_BIRTH: diagnosis.kind == Diagnosis.Kind.GESTATIONAL,
        }
        return [kind for kind, is_wanted in wanted.items() if is_wanted and not self.step(diagnosis, kind)]

    @property
    def evidence_tokens(self) -> list[str]:
        return [row.token for row in self.measured if row.evidence or (isinstance(row, Visit) and row.has_symptoms)]

    @property
    def is_diagnosis_unsupported(self) -> bool:
        """True if an entry behind the diagnosis was voided or corrected, and what remains does not support it."""
        diagnosis = self.diagnosis
        if not diagnosis or diagnosis.known_before:
            return False
        # A diagnosis of release 0.1.0 has no `basis`. A token with a prefix refers to no evidence.
        basis = {token for token in diagnosis.basis or diagnosis.settles if token.count(":") == 1}
        if not basis or basis <= {row.token for row in self.measured}:
            return False
        earlier = [row for row in self.measured if row.taken_at <= diagnosis.entered_at]
        return SUPPORTING_VERDICTS[diagnosis.kind] not in (self.support.verdict, self._evaluate(earlier).verdict)

    @property
    def gestational_diagnoses(self) -> list[Diagnosis]:
        """The latest revision of each pregnancy's diagnosis."""
        gestational = [made for made in self.diagnoses if made.kind == Diagnosis.Kind.GESTATIONAL]
        revised = [earlier for made in gestational[1:] for earlier in self.get_revisions(made)[1:]]
        return [made for made in gestational if made not in revised]

    def end_of_pregnancy(self, gestational: Diagnosis) -> date:
        """Return the recorded birth, or else the expected one as later visits correct it."""
        birth = self.step(gestational, CareStep.Kind.GAVE_BIRTH)
        if birth:
            return birth.date
        expected = gestational.birth_expected or gestational.date
        answers = [
            (visit.date, visit.answers["pregnant"])
            for visit in self.visits
            if "pregnant" in visit.answers and gestational.date < visit.date <= expected + _LONGEST_OVERDUE
        ]
        last_yes = max((day for day, is_pregnant in answers if is_pregnant), default=gestational.date)
        ended = [day - timedelta(days=1) for day, _is_pregnant in answers if day > last_yes]
        return min([max(expected, last_yes), *ended])

    def was_diagnosed_by(self, row: Measured) -> bool:
        """Did the patient have a diagnosis of diabetes when this was measured?"""
        for diagnosis in reversed(self.diagnoses):
            if (diagnosis.date, diagnosis.entered_at) < (row.date, row.taken_at) and not _led_to(row, diagnosis):
                if diagnosis.kind == Diagnosis.Kind.GESTATIONAL:
                    return row.date <= self.end_of_pregnancy(diagnosis)
                return diagnosis.is_diabetes
        return False

    @cached_property
    def _diabetes_reports(self) -> list[Visit]:
        return [v for v in self.visits if v.answers.get("known_diabetes") and not self.was_diagnosed_by(v)]

    def find_diabetes_report(self, day: date) -> Visit | None:
        """Return the first report of known diabetes up to `day` that no later diagnosis or review overrules."""
        overruling = [made.entered_at for made in self.diagnoses if made.kind not in Diagnosis.LASTING]
        reports = (
            visit
            for visit in self._diabetes_reports
            if visit.date <= day and f"reported:{visit.token}" not in self.dismissed_tokens
        )
        return next((visit for visit in reports if all(at < visit.taken_at for at in overruling)), None)

    @cached_property
    def _answers(self) -> dict[str, list[tuple[date, bool]]]:
        """The dated answers to each question that holds until a later entry says otherwise, oldest first."""
        answers: dict[str, list[tuple[date, bool]]] = {key: [] for key in _REMEMBERED_ANSWERS}
        for row in self.measured:
            if isinstance(row, Visit):
                for key in answers.keys() & row.answers.keys():
                    answers[key].append((row.date, row.answers[key]))
            elif row.pregnant and not self._is_pregnant(answers["pregnant"], row.date):
                # Only a result that brings the news counts: a presumed pregnancy must not renew itself.
                answers["pregnant"].append((row.date, True))
        return answers

    def get_last_answer(self, key: str, day: date) -> tuple[date, bool] | None:
        return _find_last_answer(self._answers[key], day)

    def may_be_pregnant(self, day: date) -> bool:
        """From what was said before, for a visit at which nobody asked."""
        return self._is_pregnant(self._answers["pregnant"], day)

    def _is_pregnant(self, answers: Sequence[tuple[date, bool]], day: date) -> bool:
        stated_on, is_pregnant = _find_last_answer(answers, day) or (date.min, False)
        spans = [(made.date, self.end_of_pregnancy(made)) for made in self.gestational_diagnoses]
        if any(start <= day <= end and (is_pregnant or stated_on < start) for start, end in spans):
            return True
        has_ended = any(stated_on <= end < day for _start, end in spans)
        return is_pregnant and day - stated_on <= _LIKELY_STILL_PREGNANT and not has_ended

    def get_observations(self, visit: Visit) -> dict[str, Value]:
        """Return what was entered at `visit`, with what follows from the patient's details and other entries."""
        observations = visit.observations | person(self.patient, visit.date)
        if self.has_known_diabetes(visit):
            observations["known_diabetes"] = True
        elif observations.get("known_diabetes"):  # a doctor has overruled the report, so the visit is screened
            observations["known_diabetes"] = False
        if "pregnant" not in observations and self.may_be_pregnant(visit.date):
            observations["pregnant"] = True
        if "hypertension" not in observations and (self.get_last_answer("hypertension", visit.date) or (0, False))[1]:
            observations["hypertension"] = True
        if any(answer and day <= visit.date for day, answer in self._answers["past_gestational_diabetes"]):
            observations.setdefault("past_gestational_diabetes", True)
        if any(self.end_of_pregnancy(made) < visit.date for made in self.gestational_diagnoses):
            observations["past_gestational_diabetes"] = True
        return observations

    def has_known_diabetes(self, row: Measured) -> bool:
        """Was diabetes diagnosed or reported when `row` was measured?"""
        return self.was_diagnosed_by(row) or self.find_diabetes_report(row.date) is not None

    @cached_property
    def encounters(self) -> list[Encounter]:
        """The visits by day. A diagnosis during the day starts a second encounter."""
        groups: defaultdict[tuple[date, bool], list[tuple[Visit, dict[str, Value]]]] = defaultdict(list)
        for visit in self.visits:
            observations = self.get_observations(visit)
            groups[visit.date, bool(observations.get("known_diabetes"))].append((visit, observations))
        return [
            Encounter(group, merge_observations([own for _visit, own in group], Criteria(group[0][0].criteria)))
            for group in groups.values()
        ]

    def get_evidence(self, row: Visit | LabResult) -> list[criteria.Evidence]:
        """Return `row.evidence`, in pregnancy if the record says so and nobody answered for this entry."""
        is_unanswered = "pregnant" not in row.answers if isinstance(row, Visit) else row.source == Source.IMPORT
        if row.evidence and is_unanswered and self.may_be_pregnant(row.date):
            return [replace(item, pregnant=True) for item in row.evidence]
        return row.evidence

    @cached_property
    def support(self) -> criteria.Support:
        return self._evaluate(self.measured)

    def _evaluate(self, rows: Sequence[Visit | LabResult]) -> criteria.Support:
        facility, visits = self.patient.facility, [row for row in rows if isinstance(row, Visit)]
        unwell = [visit.date for visit in visits if visit.has_symptoms]
        evidence = [
            replace(item, symptoms=any(timedelta(0) <= item.date - day <= criteria.SYMPTOMS_LAST for day in unwell))
            for row in rows
            for item in self.get_evidence(row)
        ]
        # To clear someone, a test must follow their last flag by rule, and be recent at their last visit.
        flagged = [v.date for v in visits if any(flag.band == Band.HIGH for flag in flags(v.observations))]
        clears_from = max([date.min, *flagged, *(visit.date - _CLEARS_FOR for visit in visits[-1:])])
        return criteria.support(
            evidence,
            Criteria(facility.criteria),
            meter_may_diagnose=facility.meter_may_diagnose,
            clears_from=clears_from,
        )


def _find_last_answer(answers: Sequence[tuple[date, bool]], day: date) -> tuple[date, bool] | None:
    return next((answer for answer in reversed(answers) if answer[0] <= day), None)


def _led_to(row: Measured, diagnosis: Diagnosis) -> bool:
    """Return whether `row` is part of the screening that found `diagnosis`, whatever date the diagnosis was given."""
    if diagnosis.known_before or row.taken_at > diagnosis.entered_at:
        return False
    return not row.historical or any(token.startswith(row.origin.hex) for token in diagnosis.settles)


def can_answer_order(order: LabOrder, taken_at: datetime) -> bool:
    """Return False for a sample that was taken too long before `order` was placed: it is history."""
    return taken_at >= order.entered_at - _SAMPLE_BEFORE_ORDER


def person(patient: Patient, day: date) -> dict[str, Value]:
    return {"age": Quantity(Decimal(patient.age_on(day)), "years"), "sex": patient.sex}


def load_record(patient: Patient) -> Record:
    return load_records([patient.pk])[0]


def load_records(ids: Collection[int]) -> list[Record]:
    found = prepared.rows(Patient, "id", ids)
    facilities = {
        facility.pk: facility for facility in prepared.rows(Facility, "id", {patient.facility_id for patient in found})
    }
    for patient in found:
        patient.facility = facilities[patient.facility_id]
    patients = {patient.pk: patient for patient in found}
    visits, results = rows_of(Visit, patients), rows_of(LabResult, patients)
    attach_readings("visit_id", [visit for rows in visits.values() for visit in rows])
    attach_readings("result_id", [result for rows in results.values() for result in rows])
    orders, diagnoses = rows_of(LabOrder, patients, retired_too=True), rows_of(Diagnosis, patients, retired_too=True)
    steps, actions = rows_of(CareStep, patients if diagnoses else {}), rows_of(AlertAction, patients)
    requests = rows_of(DoctorRequest, patients)
    by_time = attrgetter("taken_at")
    return [
        Record(
            patient,
            sorted(visits[pk], key=by_time),
            sorted(results[pk], key=by_time),
            orders[pk],
            [diagnosis for diagnosis in diagnoses[pk] if not diagnosis.retired_at],
            steps[pk],
            actions[pk],
            requests[pk],
            [diagnosis for diagnosis in diagnoses[pk] if diagnosis.retired_at],
        )
        for pk, patient in patients.items()
    ]


def rows_of[Row: Model](
    model: type[Row], patients: Mapping[int, Patient], retired_too: bool = False
) -> defaultdict[int, list[Row]]:
    grouped = defaultdict(list)
    row: Any
    for row in prepared.rows(model, "patient_id", patients):
        if retired_too or not getattr(row, "retired_at", None):
            row.patient = patients[row.patient_id]
            grouped[row.patient_id].append(row)
    return grouped


def attach_readings(link: str, rows: Collection[Measured]) -> None:
    readings = defaultdict(list)
    for reading in prepared.rows(Reading, link, [row.pk for row in rows]):
        readings[getattr(reading, link)].append(reading)
    for row in rows:
        row.values = readings[row.pk]
