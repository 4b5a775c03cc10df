"""The input of `build_care_plan`. Every sequence is oldest first."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from patients.clinical import stored
from patients.clinical.criteria import Criteria
from patients.clinical.danger import DEFAULT_LIMITS, Alert, Limits
from patients.clinical.flags import Band
from patients.clinical.measure import Observations
from predictions.care.plan.actions import Evidence

NO_ORIGIN = UUID(int=0)  # of values that belong to no record


@dataclass(frozen=True, slots=True, kw_only=True)
class FacilitySettings:
    facility_id: int = 0
    standing_order: bool = False
    nurses_act_on_alerts: bool = False
    criteria: Criteria = Criteria.ADA
    limits: Limits = field(default_factory=lambda: DEFAULT_LIMITS)


@dataclass(slots=True, kw_only=True, eq=False)
class Entry:
    """A visit or a result."""

    taken_at: dt.datetime
    date: dt.date
    observations: Observations  # with age, pregnancy and known diabetes
    alerts: Sequence[Alert] = ()  # as raised, settled or not
    test_values: Sequence[Observations] | None = None  # of a result, one for each part of the test
    entered_at: dt.datetime | None = None  # of this revision, unless it came from a file or another system
    origin: UUID = NO_ORIGIN
    facility_id: int = 0
    is_live: bool = True  # False if it was entered too late to be today's work
    is_imported_history: bool = False

    @property
    def is_result(self) -> bool:
        return self.test_values is not None

    @property
    def readings(self) -> Sequence[Observations]:
        return (self.observations,) if self.test_values is None else self.test_values

    def build_token(self, subject: str, keys: Iterable[str]) -> str:
        """Return a token for the values under `keys`. Correcting another value of the entry does not change it."""
        if self.origin == NO_ORIGIN:  # no decision can refer to it
            return subject
        values = {key: reading[key] for key in keys for reading in self.readings if key in reading}
        return f"{subject}:{self.origin.hex}:{stored.fingerprint(values)}"

    def build_evidence(self, code: str, values: Observations) -> Evidence:
        return Evidence(code, self.date, values, self.origin, self.is_result)

    def build_alert_evidence(self, alert: Alert) -> Evidence:
        return self.build_evidence("alert", {"code": alert.code, "value": alert.value})


@dataclass(frozen=True, slots=True, kw_only=True)
class OpenFinding:
    """A flagged visit or a result that no doctor has closed."""

    entry: Entry
    evidence: tuple[Evidence, ...]
    band: Band | None  # None for a result that raises no flag
    since: dt.datetime
    by_rule: bool = False
    risk: float | None = None
    is_reviewed: bool = False
    is_live: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Order:
    uuid: UUID
    test: str
    due: dt.date
    entered_at: dt.datetime
    is_open: bool
    closure: str = ""
    is_random_check: bool = False
    has_unusable_sample: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class DiagnosisState:
    uuid: UUID
    kind: str
    date: dt.date
    entered_at: dt.datetime
    entered_on: dt.date
    is_diabetes: bool
    is_known_before: bool
    in_childhood: bool
    is_unsupported: bool
    is_told: bool
    in_care_on: dt.date | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    """A review, or an action on danger alerts."""

    outcome: str  # "review", or the kind of the alert action
    entered_at: dt.datetime
    date: dt.date
    tokens: frozenset[str]
    recheck_on: dt.date | None = None
    alerts: Sequence[tuple[Entry, Alert]] = ()  # those that it settled

    @property
    def token(self) -> str:
        """How a later review refers to this decision. An export keeps `entered_at`, but no key."""
        return f"decision:{NO_ORIGIN.hex}:{int(self.entered_at.timestamp()):016}"

    @property
    def is_referral(self) -> bool:
        return self.outcome == "referred"


@dataclass(frozen=True, slots=True, kw_only=True)
class OpenRequest:
    """A nurse has sent the patient to the doctor."""

    token: str
    entered_at: dt.datetime
    date: dt.date
    facility_id: int


@dataclass(frozen=True, slots=True, kw_only=True)
class CallOutcome:
    outcome: str
    entered_at: dt.datetime
    date: dt.date
    call_again_on: dt.date
    expected_on: dt.date | None


@dataclass(frozen=True, slots=True)
class Rescreen:
    """The rescreen date that one screening, result or decision proposes."""

    due: dt.date
    band: Band
    set_at: dt.datetime
    by_doctor: bool = False
    from_blood_test: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class LastScreening:
    entry: Entry
    band: Band | None  # after the rules and a doctor's override
    not_scored: str = ""
    is_provisional: bool = False
    is_overridden: bool = False


@dataclass(slots=True, kw_only=True)
class PatientRecord:
    entries: Sequence[Entry] = ()
    open_alerts: Sequence[tuple[Entry, Alert]] = ()
    findings: Sequence[OpenFinding] = ()
    failed_scores: Sequence[Entry] = ()
    pending_scores: Sequence[Entry] = ()
    unconfirmed_reports: Sequence[Entry] = ()  # visits left unscreened because diabetes was reported
    last_screening: LastScreening | None = None
    rescreens: Sequence[Rescreen] = ()
    orders: Sequence[Order] = ()
    diagnosis: DiagnosisState | None = None
    decisions: Sequence[Decision] = ()
    requests: Sequence[OpenRequest] = ()
    calls: Sequence[CallOutcome] = ()
    has_lasting_diabetes: bool = False  # diagnosed
    diabetes_reported_on: dt.date | None = None
    hypertension_reported_on: dt.date | None = None
    gestational_diabetes: tuple[dt.datetime, dt.date] | None = (
        None  # when it was entered, and the end of that pregnancy
    )
    is_pregnant: bool = False
    is_child: bool = False
    is_deceased: bool = False
    can_be_called: bool = False

    @property
    def open_orders(self) -> list[Order]:
        return [order for order in self.orders if order.is_open]

    @property
    def visits(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.is_result]

    @property
    def has_known_diabetes(self) -> bool:
        return self.has_lasting_diabetes or self.diabetes_reported_on is not None

    def is_referred_since(self, moment: dt.datetime) -> bool:
        return any(decision.is_referral and decision.entered_at >= moment for decision in self.decisions)
