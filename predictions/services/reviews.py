import hashlib
from collections.abc import Collection, Sequence
from datetime import date, timedelta

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from patients.clinical.flags import Band
from patients.models import AlertAction, LabOrder, Patient, Visit
from patients.services.alerts import act_on_alerts, check_recheck_date
from patients.services.changes import add, changed_meanwhile, changing
from patients.services.orders import cancel_orders, close_order, place_order
from predictions.care.plan.actions import ActionKind
from predictions.care.plan.rules.findings import is_acute
from predictions.care.plan.rules.urgent import find_open_referral
from predictions.care.state import Care, load_care
from predictions.models import Review

_FURTHEST_RESCREEN = timedelta(days=5 * 366)


def compute_decision_fingerprint(care: Care) -> str:
    """Return a value that changes with every decision, booked test or death, so that a stale form can be refused."""
    record = care.record
    orders = [order for order in record.open_orders if order.reason != LabOrder.Reason.RANDOM_CHECK]
    rows = (*record.diagnoses[-1:], *care.reviews[-1:], *record.alert_actions[-1:], *orders)
    state = " ".join([str(care.patient.died_on), *(row.uuid.hex for row in rows)])
    return hashlib.sha256(state.encode()).hexdigest()[:16]


def review(
    *,
    by: User,
    patient: Patient,
    visit: Visit | None,
    settles: Collection[str],
    override: str = "",
    reason: str = "",
    note: str = "",
    test: str = "",
    due: date | None = None,
    caveats: Sequence[str] | None = None,
    rescreen_on: date | None = None,
    recheck_on: date | None = None,
    refer: bool = False,
    fingerprint: str | None = None,
) -> Review:
    """Agree with a visit's band or override it, and decide what happens next.

    `test` orders a test, or keeps the booked one. `rescreen_on` closes the flags and cancels the booked tests.
    `recheck_on` closes the blood pressure and known-diabetes actions. `refer` sends the patient to hospital now.
    `settles` holds the tokens that the doctor saw (`Care.open_tokens`): a flag that came since stays unreviewed.
    `fingerprint`, if given, must still equal `compute_decision_fingerprint`.
    """
    with changing(by, Permission.DECIDE_CARE, [patient]):
        care, today = load_care(patient), patient.facility.today()
        screened = care.screened(visit) if visit else None
        if (visit and not screened) or fingerprint not in (None, compute_decision_fingerprint(care)):
            raise changed_meanwhile()
        override = "" if not screened or override == screened.band else override
        if override and not reason.strip():
            raise ValidationError({"reason": _("Say why you override the band.")})
        if sum(map(bool, (test, rescreen_on, refer))) > 1:
            raise ValidationError({"plan": _("Order a test, set a rescreen date or refer, but only one of these.")})
        if rescreen_on and not today < rescreen_on <= today + _FURTHEST_RESCREEN:
            raise ValidationError({"rescreen_on": _("Choose a day from tomorrow to five years ahead.")})
        check_recheck_date(recheck_on, today)
        closing = (finding.details.entry for finding in care.open_flags if rescreen_on and finding.token in settles)
        if not note.strip() and any(is_acute(care.patient_record, entry) for entry in closing):
            raise ValidationError(
                {"note": _("This may be type 1 diabetes or a crisis. Say why it needs no test or referral.")}
            )
        tokens = {*settles, *([visit.token] if visit and override == Band.HIGH else [])}
        unseen = care.plan.find_action(ActionKind.REFER, ActionKind.FOLLOW_UP_REFUSAL)
        if unseen and not (unseen.is_refused or note.strip()):  # it takes a note to close these with the patient unseen
            tokens -= set(unseen.tokens)
        if refer:
            kind = AlertAction.Kind.REFERRED
            act_on_alerts(by=by, patient=patient, settles=tokens, kind=kind, note=note, recheck_on=recheck_on)
        if not (test or rescreen_on or override or care.has_diabetes):  # nothing is decided about the flags
            tokens -= set(care.screening_tokens)
        if not (test or rescreen_on or refer or recheck_on or override or note.strip() or _answers(care, tokens)):
            raise ValidationError({"plan": _("Order a test, or set a rescreen or a recheck date.")})
        if rescreen_on:
            cancel_orders(by, care.record, _("A review chose no test now"))
        decision = Review(
            patient=patient,
            visit_origin=visit.origin if visit else None,
            screening=screened.screening if screened else None,
            band_seen=(screened and screened.computed_band) or "",
            override=override,
            reason=reason,
            note="" if refer else note,
            order=_book_test(by, care, test, due, caveats) if test else None,
            rescreen_on=rescreen_on,
            recheck_on=None if refer else recheck_on,
            settles=sorted(tokens),
        )
        add(by, "review.made", decision)
    return decision


def _answers(care: Care, tokens: Collection[str]) -> bool:
    """Return whether a review of `tokens` settles something even with no test and no date."""
    referral = find_open_referral(care.patient_record)
    if referral and referral.token in tokens and referral.date < care.plan.today:
        return True
    return any(
        token in tokens for token in (*(request.token for request in care.open_requests), *care.screening_tokens)
    )


def _book_test(by: User, care: Care, test: str, due: date | None, caveats: Sequence[str] | None) -> LabOrder:
    """Return the open order for `test`, booked again if `due` or `caveats` differ."""
    today = care.patient.facility.today()
    order = next((booked for booked in care.record.open_orders if booked.test == test), None)
    if not order:
        return place_order(by, care.record, test, due or today, caveats or ())
    if due in (None, order.due) and (caveats is None or sorted(caveats) == order.caveats):
        return order
    close_order(by=by, order=order, closure=LabOrder.Closure.CANCELLED, reason=_("Booked again at a review"))
    care.record.open_orders.remove(order)
    return place_order(
        by, care.record, test, due or max(order.due, today), order.caveats if caveats is None else caveats
    )
