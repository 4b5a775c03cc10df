"""A care plan and its work items with links and buttons, ready for templates to print."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from patients.clinical.levels import Level
from patients.models import ClinicalRow, DoctorRequest, LabOrder, Patient
from patients.services.alerts import may_act_on_alerts
from patients.services.changes import can_retire
from predictions.care.plan.actions import ActionKind, CareAction, Evidence, Role, Status, Urgency
from predictions.care.presenters import clinician
from predictions.care.presenters.evidence import describe_evidence, format_date, format_measurement, join_evidence
from predictions.care.state import Care
from predictions.care.work import ITEM_KINDS, deserialize_evidence
from predictions.models import Call, WorkItem

Kind = WorkItem.Kind

_MAX_NOTE_COUNT = 10
_REVIEW = (gettext_lazy("Review"), "predictions:review", False, Permission.DECIDE_CARE)
_VITALS = (gettext_lazy("Vitals"), "patients:vitals", False, Permission.RECORD_CARE)
# By kind: the button's label, its route, whether the route takes the target or the patient, and who may use it.
_BUTTONS: dict[str, tuple[Any, str, bool, Permission]] = {
    Kind.DANGER: (gettext_lazy("Record action"), "patients:act-on-alerts", False, Permission.RECORD_CARE),
    Kind.REFERRED: (gettext_lazy("Referral letter"), "predictions:referral", False, Permission.VIEW_PATIENTS),
    Kind.DIAGNOSIS: (gettext_lazy("Decide"), "predictions:diagnose", False, Permission.DECIDE_CARE),
    Kind.SAYS_DIAGNOSED: (gettext_lazy("Confirm"), "predictions:diagnose", False, Permission.DECIDE_CARE),
    Kind.BOOK: (gettext_lazy("Book test"), "patients:order", False, Permission.RECORD_CARE),
    Kind.TEST: (gettext_lazy("Enter result"), "patients:enter-result", True, Permission.RECORD_CARE),
    Kind.TELL: (gettext_lazy("Record told"), "patients:care-step", True, Permission.RECORD_CARE),
    Kind.CARE: (gettext_lazy("Record care"), "patients:care-step", True, Permission.RECORD_CARE),
    **dict.fromkeys((Kind.FLAG, Kind.RESULT, Kind.SCORE_FAILED, Kind.REQUEST), _REVIEW),
    **dict.fromkeys((Kind.HIGH_PRESSURE, Kind.LOW_PRESSURE, Kind.UNCONTROLLED, Kind.RETURNED, Kind.REFUSED), _REVIEW),
    **dict.fromkeys((Kind.PRESSURE, Kind.FOLLOW_UP, Kind.RESCREEN), _VITALS),
}
_MEASUREMENT_NAMES = {
    "pressure": gettext_lazy("Blood pressure"),
    "glucose": gettext_lazy("Glucose"),
    "hba1c": gettext_lazy("HbA1c"),
}
_LEVEL_TONES = {Level.LOW: "high", Level.RAISED: "medium", Level.HIGH: "high", Level.VERY_HIGH: "danger"}


class Link(NamedTuple):
    label: str
    url: str


class DatedText(NamedTuple):
    text: str
    date: date
    url: str


class MeasurementView(NamedTuple):
    name: str
    value: str
    date: date
    url: str
    level: str  # empty for a normal value
    tone: str


class NoteView(NamedTuple):
    entered_at: datetime
    author: str
    text: str
    label: str
    cancel_url: str


class ActionView(NamedTuple):
    action: CareAction
    advice: clinician.Advice
    urgency_label: str
    evidence: list[DatedText]
    remarks: list[str]
    buttons: list[Link]


@dataclass
class PlanPresenter:
    care: Care
    user: User

    @property
    def conditions(self) -> list[tuple[str, date | None]]:
        described = ((clinician.describe_condition(each), each) for each in self.care.plan.conditions)
        is_dated = (Status.DIAGNOSED, Status.UNDER_REVIEW)
        return [(text, each.since if each.status in is_dated else None) for text, each in described if text]

    @property
    def measurements(self) -> list[MeasurementView]:
        return [
            MeasurementView(
                str(_MEASUREMENT_NAMES[measurement.evidence.code]),
                format_measurement(measurement.evidence),
                measurement.evidence.date,
                _get_evidence_url(measurement.evidence),
                _(clinician.LEVEL_LABELS[measurement.level]) if measurement.level in _LEVEL_TONES else "",
                _LEVEL_TONES.get(measurement.level, ""),
            )
            for measurement in self.care.measurements
            if measurement.evidence.code in _MEASUREMENT_NAMES
        ]

    @property
    def unmeasured(self) -> list[str]:
        measured = {measurement.evidence.code for measurement in self.care.measurements}
        return [str(_MEASUREMENT_NAMES[code]) for code in ("pressure", "glucose") if code not in measured]

    @cached_property
    def actions(self) -> list[ActionView]:
        """A test to book stands for its flag, unless the user can review the flag."""
        actions, can_review = self.care.plan.actions, self.user.can(Permission.DECIDE_CARE)
        has_booking = any(action.kind == ActionKind.BOOK_TEST for action in actions)
        hidden = ActionKind.CONFIRM_DIABETES if has_booking and not can_review else ActionKind.BOOK_TEST
        return [self._present_action(action) for action in actions if action.kind != hidden]

    @property
    def open_orders(self) -> list[tuple[LabOrder, str]]:
        """Each with when the patient is due or expected."""
        actions = {action.target: action for action in self.care.plan.actions}
        return [
            (order, f"{format_date(action.due_date)} ({self._describe_timing(action)})" if action else "")
            for order in self.care.record.open_orders
            for action in [actions.get(order.uuid)]
        ]

    @cached_property
    def notes(self) -> list[NoteView]:
        """The latest notes on visits, results and requests."""
        return self._present_notes([*self.care.record.measured, *self.care.record.doctor_requests])

    @cached_property
    def letter_notes(self) -> list[NoteView]:
        """As `notes`, with those on alert actions and, for a doctor, on reviews."""
        record = self.care.record
        reviews = self.care.reviews if self.user.can(Permission.VIEW_RISK) else []
        return self._present_notes([*record.measured, *record.doctor_requests, *record.alert_actions, *reviews])

    def _present_notes(self, rows: list[ClinicalRow]) -> list[NoteView]:
        latest = sorted((row for row in rows if row.note), key=lambda row: row.entered_at)[-_MAX_NOTE_COUNT:]
        authors = User.objects.in_bulk({row.entered_by_id for row in latest if row.entered_by_id})
        return [
            NoteView(
                row.entered_at,
                str(authors.get(row.entered_by_id or 0, "")),
                row.note,
                _("Sent to the doctor") if isinstance(row, DoctorRequest) else "",
                reverse("patients:cancel-request", args=[row.uuid])
                if row in self.care.open_requests and can_retire(self.user, row)
                else "",
            )
            for row in reversed(latest)
        ]

    def _present_action(self, action: CareAction) -> ActionView:
        evidence = [
            DatedText(describe_evidence(each), each.date, _get_evidence_url(each))
            for each in action.evidence
            if each.code not in ("random_check", "no_glucose")  # the title says so
        ]
        remarks = [_("Doctor") if action.role == Role.DOCTOR else _("Nurse")]
        if action.expected_on or (action.is_recalled and action.due_date < self.care.plan.today):
            remarks.append(self._describe_timing(action))
        urgency_label = _(clinician.URGENCY_LABELS[action.urgency])
        advice = clinician.describe_action(action, self.care.plan)
        return ActionView(action, advice, urgency_label, evidence, remarks, self._get_buttons(action))

    def _describe_timing(self, action: CareAction) -> str:
        return describe_timing(action.due_date, action.expected_on, self.care.plan.today)

    def _get_buttons(self, action: CareAction) -> list[Link]:
        kind = _get_button_kind(ITEM_KINDS.get(action.kind, ""), action.is_on_today)
        # Alerts have their own buttons, and a routine visit is entered from the patient's banner.
        has_button = kind != Kind.DANGER and _BUTTONS.get(kind) != _VITALS
        button = get_button(kind, action.target, self.care.patient, self.user) if has_button else None
        buttons = [button] if button else []
        if action.kind == ActionKind.TAKE_TEST:
            buttons.append(Link(_("Print instructions"), reverse("patients:instructions", args=[action.target])))
        if action.has_evidence("random_check"):
            buttons.append(Link(_("They decline"), reverse("patients:close-order", args=[action.target])))
        if action.kind == ActionKind.REFER:
            buttons.append(Link(_("Result slip"), reverse("predictions:slip", args=[self.care.patient.uuid])))
        return buttons


@dataclass
class WorkItemPresenter:
    """`item.patient` must be loaded for the button."""

    item: WorkItem
    user: User

    @cached_property
    def urgency(self) -> Urgency:
        return Urgency(self.item.urgency).evaluate_on(self.user.facility.today(), self.item.urgent_until)

    @property
    def urgency_label(self) -> str:
        return _(clinician.URGENCY_LABELS[self.urgency])

    @property
    def label(self) -> str:
        # Not `get_kind_display`, which translates every choice on each call.
        return str(Kind(self.item.kind).label)

    @cached_property
    def detail(self) -> str:
        texts = [join_evidence(deserialize_evidence(self.item.evidence))]
        if self.item.facility_id != self.user.facility_id:
            texts.append(_("a patient of %(facility)s") % {"facility": self.item.facility})
        elif self.item.seen_at_id:
            texts.append(_("found at %(facility)s") % {"facility": self.item.seen_at})
        return "; ".join(filter(None, texts))

    @property
    def timing(self) -> str:
        return describe_timing(self.item.due, self.item.expected_on, self.user.facility.today())

    @property
    def last_call(self) -> str:
        return str(Call.Outcome(self.item.last_call).label)

    @property
    def is_call_due(self) -> bool:
        return self.item.call_on is not None and self.item.call_on <= self.user.facility.today()

    @cached_property
    def button(self) -> Link:
        item = self.item
        return get_button(
            _get_button_kind(item.kind, item.lane == WorkItem.Lane.DOCTOR), item.target, item.patient, self.user
        ) or Link(_("Open"), item.patient.get_absolute_url())


def _get_button_kind(kind: str, is_for_doctor: bool) -> str:
    """A nurse's action that a call has handed to the doctor needs a review."""
    return Kind.FLAG if is_for_doctor and kind in (Kind.REFERRED, Kind.PRESSURE, Kind.FOLLOW_UP) else kind


def get_button(kind: str, target: UUID | None, patient: Patient, user: User) -> Link | None:
    """Return the link by which `user` acts on a work item of `kind`, or None if they may not."""
    if kind not in _BUTTONS:
        return None
    label, route, takes_target, permission = _BUTTONS[kind]
    if not user.can(permission) or (kind == Kind.DANGER and not may_act_on_alerts(user)):
        return None
    return Link(str(label), reverse(route, args=[target if takes_target else patient.uuid]))


def describe_timing(due_date: date, expected_on: date | None, today: date) -> str:
    if expected_on and expected_on >= today:
        return (
            _("expected today") if expected_on == today else _("expected %(day)s") % {"day": format_date(expected_on)}
        )
    days = (today - due_date).days
    if days == 0:
        return _("today")
    if days < 0:
        return ngettext("in %(count)d day", "in %(count)d days", -days) % {"count": -days}
    return ngettext("%(count)d day late", "%(count)d days late", days) % {"count": days}


def _get_evidence_url(evidence: Evidence) -> str:
    if not evidence.origin:
        return ""
    return reverse("patients:result" if evidence.is_result else "patients:visit", args=[evidence.origin])
