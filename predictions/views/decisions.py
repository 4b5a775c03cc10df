from datetime import date, timedelta
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.web.forms import posted, submit
from patients.clinical.diagnosis import Verdict
from patients.clinical.flags import Band
from patients.forms.results import NO_CAVEATS, answered_caveats
from patients.models import Diagnosis, LabTest
from patients.record import load_record
from patients.services import diagnoses
from patients.services.changes import changed_meanwhile, changing
from patients.views import lookup
from patients.views.pages import patient_form
from predictions.care.plan.actions import ActionKind
from predictions.care.plan.rules.pressure import RECHECK_PERIOD
from predictions.care.plan.rules.rescreening import RESCREEN_AFTER
from predictions.care.plan.rules.urgent import find_open_referral
from predictions.care.state import Care, Screened, load_care
from predictions.forms.decisions import NO_CHANGE, RECHECK_PERIODS, REFER, RESCREEN, DiagnosisForm, ReviewForm
from predictions.services import reviews

_ROUTINE_KINDS = (ActionKind.RECHECK_BLOOD_PRESSURE, ActionKind.FOLLOW_UP)
# The type of diabetes is never proposed: the results cannot tell it.
_PROPOSED = {
    Verdict.GESTATIONAL: Diagnosis.Kind.GESTATIONAL,
    Verdict.PREDIABETES: Diagnosis.Kind.PREDIABETES,
    Verdict.NO_DIABETES: Diagnosis.Kind.NO_DIABETES,
}


@requires(Permission.DECIDE_CARE)
def review(request: Request, patient: UUID) -> HttpResponse:
    care = load_care(lookup.patient(request, patient))
    screened = care.visit_in_question
    form = ReviewForm(posted(request), care=care, initial=_build_initial_review(care, screened))

    def save() -> str:
        data = form.cleaned_data
        visit = next((visit for visit in care.record.visits if visit.uuid == data["revision"]), None)
        if data["revision"] and not visit:
            raise changed_meanwhile()
        test = data["plan"] if data["plan"] in LabTest.values else ""
        if data["plan"] == RESCREEN and not data["rescreen_on"]:
            raise ValidationError({"rescreen_on": _("Give the date of the rescreen.")})
        # The proposed date is that of the band as scored, which an override outdates.
        if data.get("override") and "rescreen_on" not in form.changed_data:
            data["rescreen_on"] = care.plan.today + RESCREEN_AFTER[Band(data["override"])]
        reviews.review(
            by=request.user,
            patient=care.patient,
            visit=visit,
            settles=data["seen"],
            test=test,
            caveats=answered_caveats(form, test),
            rescreen_on=data["rescreen_on"] if data["plan"] == RESCREEN else None,
            refer=data["plan"] == REFER,
            override=data.get("override", ""),
            reason=data.get("reason", ""),
            **{name: data[name] for name in ("note", "due", "recheck_on", "fingerprint")},
        )
        return reverse("predictions:referral", args=[care.patient.uuid]) if data["plan"] == REFER else reverse("home")

    return submit(request, form, save, _("Review saved.")) or patient_form(
        request,
        care.patient,
        form,
        title=_("Review"),
        template="predictions/review.html",
        care=care,
        record=care.record,
        screened=screened,
    )


@requires(Permission.DECIDE_CARE)
def diagnose(request: Request, patient: UUID) -> HttpResponse:
    care = load_care(lookup.patient(request, patient))
    initial = {
        "seen": " ".join(care.open_tokens),
        "standing": care.record.diagnosis and care.record.diagnosis.uuid,
        "on": care.patient.facility.today(),
        "kind": None if care.record.support.needed else _PROPOSED.get(care.record.support.verdict),
        "known_before": bool(care.reported_diabetes),
    }
    form = DiagnosisForm(posted(request), record=care.record, initial=initial)

    def save() -> str:
        data = dict(form.cleaned_data)
        with changing(request.user, Permission.DECIDE_CARE, [care.patient]):
            standing = load_record(care.patient).diagnosis
            if data.pop("standing") != (standing.uuid if standing else None):
                raise changed_meanwhile()
            diagnoses.diagnose(
                by=request.user, patient=care.patient, settles=data.pop("seen"), confirmed=form.is_confirmed, **data
            )
        return care.patient.get_absolute_url()

    return submit(request, form, save, _("Diagnosis recorded.")) or patient_form(
        request,
        care.patient,
        form,
        title=_("Diagnosis"),
        template="predictions/diagnose.html",
        care=care,
        record=care.record,
    )


def _build_initial_review(care: Care, screened: Screened | None) -> dict[str, Any]:
    today, record = care.patient.facility.today(), care.record
    is_low = screened is not None and screened.band == Band.LOW and not care.open_flags
    alert_tokens = [row.alert_token(alert) for row, alert in record.open_alerts]  # only a referral settles these
    initial: dict[str, Any] = {
        "seen": " ".join([*care.open_tokens, *alert_tokens]),
        "revision": screened and screened.visit.uuid,
        "fingerprint": reviews.compute_decision_fingerprint(care),
        "plan": _propose_plan(care),
        "due": today if _has_same_day_flag(care) else today + timedelta(days=1),
        "rescreen_on": today + RESCREEN_AFTER[Band.LOW if is_low else Band.MEDIUM],
        "recheck_on": _propose_recheck_date(care),
    }
    for order in record.open_orders[:1]:
        initial["due"] = order.due if order.due >= today else initial["due"]
        initial["caveats"] = (order.caveats or [NO_CAVEATS]) if order.test == LabTest.HBA1C else []
    return initial


def _has_same_day_flag(care: Care) -> bool:
    action = care.plan.find_action(ActionKind.CONFIRM_DIABETES, ActionKind.REVIEW_RESULT)
    return action is not None and action.urgency.is_for_today


def _propose_plan(care: Care) -> str | None:
    """Return None where a default could send home someone who needs care today."""
    record = care.record
    if _has_same_day_flag(care) or (care.open_flags and find_open_referral(care.patient_record)):
        return None
    if record.open_orders:
        return record.open_orders[0].test
    if care.open_flags or care.plan.find_action(ActionKind.REVIEW_FAILED_SCORE, ActionKind.REVIEW_DIAGNOSIS):
        return LabTest.OGTT if record.may_be_pregnant(care.plan.today) else LabTest.FASTING
    is_about_screening = care.open_findings or (care.plan.is_routine and not _propose_recheck_date(care))
    return RESCREEN if is_about_screening and not care.patient_record.has_known_diabetes else NO_CHANGE


def _propose_recheck_date(care: Care) -> date | None:
    plan = care.plan
    dates = [plan.today + period for kind, period in RECHECK_PERIODS.items() if plan.find_action(kind)]
    dates += [
        plan.today + RECHECK_PERIOD for action in plan.actions if action.is_refused and action.kind in _ROUTINE_KINDS
    ]
    # The new date replaces a follow-up that is already set, so it must not put that off.
    if dates and (follow_up := plan.find_action(ActionKind.FOLLOW_UP)) and follow_up.due_date > plan.today:
        dates.append(follow_up.due_date)
    return min(dates, default=None)
