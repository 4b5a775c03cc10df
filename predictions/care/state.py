"""A patient's record joined with its scores and decisions: which flags are open."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

from patients.clinical import stored
from patients.clinical.checks import with_derived
from patients.clinical.criteria import Criteria
from patients.clinical.diagnosis import Evidence
from patients.clinical.flags import Band, Flag, flags, highest
from patients.clinical.measure import Value
from patients.models import Diagnosis, DoctorRequest, LabOrder, LabResult, Patient, Visit
from patients.record import Record, load_records, person, rows_of
from predictions.care.plan.actions import LIVE_PERIOD, CarePlan, Measurement
from predictions.care.plan.builder import build_care_plan
from predictions.care.plan.measurements import get_latest_measurements
from predictions.care.plan.record import Entry, FacilitySettings, OpenFinding, PatientRecord
from predictions.care.plan.rules.findings import build_visit_finding, classify_visit
from predictions.care.plan_input import build_patient_record, get_facility_settings
from predictions.care.presenters.evidence import describe_evidence
from predictions.models import Call, RandomCheck, Review, Screening

_ONE_DAY = timedelta(days=1)


@dataclass
class Screened:
    """A visit with the score of its encounter. The rules need no worker, so they hold while the score is pending."""

    visit: Visit
    observations: dict[str, Value]  # of the whole encounter
    screening: Screening | None = None
    override: Band | None = None  # a doctor's band for the encounter

    @cached_property
    def basis(self) -> str:
        return stored.fingerprint(self.observations)

    @cached_property
    def flags(self) -> list[Flag]:
        return flags(with_derived(self.observations), Criteria(self.visit.criteria))

    @property
    def status(self) -> str:
        return self.screening.status if self.screening else Screening.Status.PENDING

    @property
    def is_done(self) -> bool:
        return self.status == Screening.Status.DONE

    @property
    def risk(self) -> float | None:
        return self.screening.risk if self.screening else None

    @property
    def model_band(self) -> Band | None:
        return Band(self.screening.model_band) if self.screening and self.screening.model_band else None

    @property
    def rule_band(self) -> Band | None:
        return self.flags[0].band if self.flags else None

    @property
    def computed_band(self) -> Band | None:
        """By the model and the rules, whatever a doctor made of it."""
        return highest([self.model_band, self.rule_band])

    @property
    def band(self) -> Band | None:
        return self.override or self.computed_band

    @property
    def is_known_diabetic(self) -> bool:
        return bool(self.observations.get("known_diabetes"))

    @property
    def is_score_live(self) -> bool:
        """False for a visit that was entered late, or scored again over `LIVE_PERIOD` after it."""
        return not self.visit.historical and (
            not self.screening or self.screening.queued_at - self.visit.taken_at <= LIVE_PERIOD + _ONE_DAY
        )


@dataclass(frozen=True)
class Finding:
    """A flagged visit or a result: something that waits for a doctor."""

    row: Visit | LabResult
    details: OpenFinding

    @property
    def token(self) -> str:
        return self.row.token

    @property
    def band(self) -> Band | None:
        return self.details.band

    @property
    def is_result(self) -> bool:
        return isinstance(self.row, LabResult)

    @property
    def texts(self) -> list[str]:
        return [describe_evidence(evidence) for evidence in self.details.evidence]


@dataclass
class Care:
    record: Record
    screenings: list[Screening]  # superseded ones too
    reviews: list[Review]
    checks: list[RandomCheck]
    calls: list[Call]

    @property
    def patient(self) -> Patient:
        return self.record.patient

    @cached_property
    def encounters(self) -> list[list[Screened]]:
        screenings = {(screening.visit_id, screening.basis): screening for screening in self.screenings}
        encounters = []
        for encounter in self.record.encounters:
            visits = [Screened(visit, encounter.observations) for visit, _observations in encounter.visits]
            for screened in visits:
                screened.screening = screenings.get((screened.visit.pk, screened.basis))
            override = self._find_override(visits)
            for screened in visits:
                screened.override = override
            encounters.append(visits)
        return encounters

    @cached_property
    def visits(self) -> list[Screened]:
        visits = [screened for encounter in self.encounters for screened in encounter]
        return sorted(visits, key=lambda screened: screened.visit.taken_at)

    def screened(self, visit: Visit) -> Screened | None:
        return next((screened for screened in self.visits if screened.visit == visit), None)

    @cached_property
    def entries(self) -> dict[Visit | LabResult, Entry]:
        """Each visit and result as the plan's rules read it, oldest first."""
        record = self.record
        observations = {visit: own for encounter in record.encounters for visit, own in encounter.visits}
        pregnant_on = {each.visits[0][0].date for each in record.encounters if each.observations.get("pregnant")}
        entries: dict[Visit | LabResult, Entry] = {}
        for row in record.measured:
            test_values = None
            if isinstance(row, Visit):
                values = observations[row] | ({"pregnant": True} if row.date in pregnant_on else {})
                if "hba1c" in values and values.get("pregnant"):
                    values["caveats"] = "pregnancy"
            else:
                values = person(self.patient, row.date) | {"known_diabetes": record.has_known_diabetes(row)}
                test_values = [_get_test_observations(item) for item in record.get_evidence(row)]
            entries[row] = Entry(
                taken_at=row.taken_at,
                date=row.date,
                observations=values,
                alerts=row.alerts,
                test_values=test_values,
                entered_at=None if row.source_key else row.entered_at,
                origin=row.origin,
                facility_id=row.facility_id,
                is_live=not row.historical,
                is_imported_history=row.is_imported_history,
            )
        return entries

    @property
    def has_diabetes(self) -> bool:
        return self.record.diagnosis is not None and self.record.diagnosis.kind in Diagnosis.LASTING

    @cached_property
    def reviewed(self) -> set[str]:
        return {token for review in self.reviews for token in review.settles}

    @cached_property
    def closed(self) -> set[str]:
        decisions: list[Review | Diagnosis] = [*(r for r in self.reviews if r.rescreen_on), *self.record.diagnoses]
        tokens = {token for decision in decisions for token in decision.settles}
        # A diagnosis that overrules a report has weighed that visit's values too.
        return tokens | {token.removeprefix("reported:") for made in self.record.diagnoses for token in made.settles}

    @cached_property
    def open_findings(self) -> list[Finding]:
        """Oldest first. Only a doctor's decision closes one: never a later score or result."""
        flagged = [] if self.has_diabetes else [f for f in self._find_flagged_visits() if f.token not in self.closed]
        results = [finding for finding in self._find_results() if finding.token not in self.closed]
        # A normal result needs the doctor only as the answer to a flag or to the doctor's own order.
        waiting = flagged + [finding for finding in results if finding.band]
        first_date = min((finding.row.date for finding in waiting), default=None)
        waiting += [
            finding
            for finding in results
            if not finding.band
            and (finding.row in self._ordered_results or (first_date and finding.row.date >= first_date))
        ]
        return sorted(waiting, key=lambda finding: finding.row.taken_at)

    @property
    def open_flags(self) -> list[Finding]:
        return [finding for finding in self.open_findings if finding.band]

    @cached_property
    def unscored(self) -> list[Screened]:
        """Visits whose score has not come, and on which no doctor has decided without it."""
        decided = self.closed | (self.reviewed if self.record.open_orders else set())
        waiting = (screened for screened in self.visits if not screened.is_done and not screened.is_known_diabetic)
        return [] if self.has_diabetes else [s for s in waiting if f"unscored:{s.visit.token}" not in decided]

    @cached_property
    def reported_diabetes(self) -> list[Screened]:
        """Visits left unscreened on the patient's word, which a doctor must confirm or overrule."""
        if self.has_diabetes:
            return []
        record = self.record
        decided = self.closed | (self.reviewed if record.open_orders else set())
        return [
            screened
            for screened in self.visits
            if screened.is_known_diabetic
            if not record.was_diagnosed_by(screened.visit) and f"reported:{screened.visit.token}" not in decided
        ]

    @cached_property
    def open_requests(self) -> list[DoctorRequest]:
        decided = self.closed | self.reviewed
        return [request for request in self.record.doctor_requests if request.token not in decided]

    @property
    def visit_in_question(self) -> Screened | None:
        """What a review is about: the latest visit that is still flagged, or else the latest."""
        flagged = [finding.row for finding in self.open_findings]
        return next((s for s in reversed(self.visits) if s.visit in flagged), self.visits[-1] if self.visits else None)

    @property
    def screening_tokens(self) -> list[str]:
        """The flags, results, failed scores and reports of diabetes that wait for a decision."""
        return [
            *(finding.token for finding in self.open_findings),
            *(f"unscored:{s.visit.token}" for s in self.unscored if s.status == Screening.Status.FAILED),
            *(f"reported:{screened.visit.token}" for screened in self.reported_diabetes),
        ]

    @property
    def open_tokens(self) -> list[str]:
        """What a decision made now would settle."""
        tokens = (token for action in self.plan.actions for token in action.tokens)
        return list(dict.fromkeys((*self.screening_tokens, *tokens)))

    @cached_property
    def patient_record(self) -> PatientRecord:
        return build_patient_record(self)

    @cached_property
    def plan(self) -> CarePlan:
        return build_care_plan(self.patient_record, self.settings, self.patient.facility.today())

    @cached_property
    def settings(self) -> FacilitySettings:
        return get_facility_settings(self.patient.facility)

    @cached_property
    def measurements(self) -> list[Measurement]:
        return list(get_latest_measurements(self.patient_record, self.settings))

    @property
    def shows_risk(self) -> bool:
        """Once diabetes is known, an earlier chance of it would only mislead."""
        return not self.plan.diabetes.is_known_diabetes and not self.patient_record.has_known_diabetes

    def _find_override(self, visits: Sequence[Screened]) -> Band | None:
        """Return the last override of an encounter. One that lowers the band lapses once there is worse news."""
        origins = {screened.visit.origin for screened in visits}
        review = next((r for r in reversed(self.reviews) if r.override and r.visit_origin in origins), None)
        if not review or visits[0].is_known_diabetic:
            return None
        override, computed = Band(review.override), highest(screened.computed_band for screened in visits)
        if not computed or override.rank >= computed.rank:
            return override
        has_risen = not review.band_seen or Band(review.band_seen).rank < computed.rank
        tokens = {finding.token for finding in self._find_encounter_flags(visits, None)}
        return None if has_risen or not tokens <= self.reviewed | self.closed else override

    def _find_flagged_visits(self) -> Iterator[Finding]:
        for visits in self.encounters:
            yield from self._find_encounter_flags(visits, visits[0].override)

    def _find_encounter_flags(self, visits: Sequence[Screened], override: Band | None) -> Iterator[Finding]:
        """Each visit answers for the rules that its own values meet, and one of them for the encounter's score."""
        if visits[0].is_known_diabetic:
            return
        glucose = visits[0].observations.get("glucose")
        scored = next(screened for screened in visits if screened.visit.observations.get("glucose") == glucose)
        overridden = {review.visit_origin for review in self.reviews if review.override == Band.HIGH}
        for screened in visits:
            visit, entry = screened.visit, self.entries[screened.visit]
            own_flags = (
                flags(with_derived(entry.observations), Criteria(visit.criteria)) if visits[1:] else screened.flags
            )
            band = classify_visit(entry, own_flags, screened.model_band if screened is scored else None)
            by_doctor = band != Band.HIGH and override == Band.HIGH and visit.origin in overridden
            if not (band := Band.HIGH if by_doctor else band):
                continue
            details = build_visit_finding(entry, own_flags, band, screened.risk, by_doctor=by_doctor)
            is_by_model = details.risk is not None and band == Band.HIGH
            yield Finding(
                visit,
                replace(
                    details,
                    band=override or band,
                    risk=details.risk if is_by_model and not override else None,
                    is_reviewed=visit.token in self.reviewed,
                    is_live=screened.is_score_live if is_by_model else details.is_live,
                ),
            )

    @cached_property
    def _ordered_results(self) -> list[LabResult]:
        chosen = {review.order_id for review in self.reviews}
        orders = (order for order in self.record.orders if order.reason == LabOrder.Reason.DOCTOR or order.pk in chosen)
        return [result for order in orders if not order.retired_at and (result := self.record.result_of(order))]

    def _find_results(self) -> Iterator[Finding]:
        """Once diabetes is diagnosed, only the answer to a doctor's order is news, until a review has seen it."""
        for result in self.record.results:
            entry, is_ordered = self.entries[result], result in self._ordered_results
            raised = [(flag, values) for values in entry.readings for flag in flags(values, Criteria(result.criteria))]
            # Under a gestational diagnosis, a value in the range of overt diabetes is still news.
            is_overt = any(flag.code.endswith(("_diabetes", "_very_high")) for flag, _values in raised)
            is_monitoring = self.has_diabetes or (self.record.was_diagnosed_by(result) and not is_overt)
            if is_monitoring and not (is_ordered and self.record.was_diagnosed_by(result)):
                continue
            if (is_monitoring and result.token in self.reviewed) or not (raised or result.is_valid):
                continue
            is_unreliable = any("caveats" in values for values in entry.readings)
            band = highest(flag.band for flag, _values in raised) or (Band.MEDIUM if is_unreliable else None)
            described = [(flag.code, values) for flag, values in raised] or [
                ("hba1c_normal" if "hba1c" in values else "glucose_normal", values)
                for values in entry.readings
                if values.get("glucose_timing") != "ogtt_1h"
            ]
            is_answer = is_ordered and (is_monitoring or not band)
            details = OpenFinding(
                entry=entry,
                evidence=tuple(entry.build_evidence(code, values) for code, values in described),
                band=None if is_monitoring else band,
                since=result.entered_at if is_answer and not entry.is_imported_history else result.taken_at,
                by_rule=band == Band.HIGH and not is_monitoring,
                is_reviewed=result.token in self.reviewed,
                is_live=not entry.is_imported_history if is_answer else entry.is_live,
            )
            yield Finding(result, details)


def _get_test_observations(item: Evidence) -> dict[str, Value]:
    return item.observations | ({"caveats": " ".join(item.all_caveats)} if item.all_caveats else {})


def load_care(patient: Patient) -> Care:
    return load_cares([patient.pk])[0]


def load_cares(ids: Collection[int]) -> list[Care]:
    return with_care(load_records(ids))


def with_care(records: Sequence[Record]) -> list[Care]:
    patients = {record.patient.pk: record.patient for record in records}
    screenings = rows_of(Screening, patients)
    reviews = rows_of(Review, patients)
    checks = rows_of(RandomCheck, patients)
    calls = rows_of(Call, patients)
    for record in records:
        closing = (review for review in reviews[record.patient.pk] if review.rescreen_on)
        record.dismissed_tokens = {token for review in closing for token in review.settles}
    return [
        Care(record, screenings[pk], reviews[pk], checks[pk], calls[pk])
        for record in records
        for pk in [record.patient.pk]
    ]
