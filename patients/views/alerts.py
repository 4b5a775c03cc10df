from datetime import timedelta
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext as _

from clinic.accounts.access import Request, requires
from clinic.accounts.models import Facility
from clinic.accounts.permissions import Permission
from clinic.web.forms import form_page, posted, submit
from patients.clinical.measure import Quantity
from patients.forms.care import AlertActionForm, LimitsForm
from patients.models import AlertAction
from patients.record import load_record
from patients.services import alerts
from patients.views import lookup
from patients.views.pages import ask_reason, patient_form

_RECHECK_PERIOD = timedelta(days=7)


@requires(Permission.RECORD_CARE)
def act(request: Request, patient: UUID) -> HttpResponse:
    found = lookup.patient(request, patient)
    if not alerts.may_act_on_alerts(request.user):
        raise PermissionDenied
    record = load_record(found)
    initial = {
        "seen": " ".join(row.alert_token(alert) for row, alert in record.open_alerts),
        "recheck_on": found.facility.today() + _RECHECK_PERIOD,
    }
    form = AlertActionForm(posted(request), initial=initial)

    def save() -> str:
        data = dict(form.cleaned_data)
        alerts.act_on_alerts(by=request.user, patient=found, settles=data.pop("seen"), **data)
        return found.get_absolute_url()

    return submit(request, form, save, _("Action recorded.")) or patient_form(
        request, found, form, title=_("Record the action"), template="patients/alert_action.html", record=record
    )


@requires(Permission.RECORD_CARE)
def undo_action(request: Request, alert_action: UUID) -> HttpResponse:
    action = lookup.row(request, AlertAction, alert_action)
    if not alerts.may_act_on_alerts(request.user):
        raise PermissionDenied
    return ask_reason(
        request,
        action,
        lambda reason: alerts.undo_alert_action(by=request.user, action=action, reason=reason),
        title=_("Undo this action"),
        lead=_("“%(action)s” was recorded by mistake. Its alerts open again.") % {"action": action.get_kind_display()},
        done=_("Undone."),
    )


@requires(Permission.MANAGE_USERS)
def limits(request: Request, facility: UUID) -> HttpResponse:
    found = get_object_or_404(Facility, uuid=facility)
    form = LimitsForm(posted(request), facility=found)

    def save() -> str:
        bounds = {name: value for name, value in form.values.items() if isinstance(value, Quantity)}
        alerts.set_alert_limits(by=request.user, facility=found, limits=bounds)
        return reverse("accounts:facilities")

    return submit(request, form, save, _("Alert limits saved.")) or form_page(
        request, form, title=_("Alert limits"), template="patients/limits.html", facility=found
    )
