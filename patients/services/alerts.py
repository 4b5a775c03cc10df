from collections.abc import Collection, Mapping
from datetime import date, timedelta

from django.core.exceptions import PermissionDenied, ValidationError
from django.utils.translation import gettext as _

from clinic.accounts import services as accounts
from clinic.accounts.models import Facility, User
from clinic.accounts.permissions import Permission
from patients.clinical import danger
from patients.clinical.measure import Quantity
from patients.models import AlertAction, Patient
from patients.services.changes import add, changing, retire

_FURTHEST_RECHECK = timedelta(days=366)


def may_act_on_alerts(user: User) -> bool:
    return user.can(Permission.DECIDE_CARE) or (user.can(Permission.RECORD_CARE) and user.facility.nurses_act_on_alerts)


def check_recheck_date(recheck_on: date | None, today: date) -> None:
    if recheck_on and not today < recheck_on <= today + _FURTHEST_RECHECK:
        raise ValidationError({"recheck_on": _("Choose a day from tomorrow to a year ahead.")})


def act_on_alerts(
    *, by: User, patient: Patient, settles: Collection[str], kind: str, note: str = "", recheck_on: date | None = None
) -> AlertAction:
    """Close the alerts whose tokens are in `settles`, and no other."""
    if not may_act_on_alerts(by):
        raise PermissionDenied
    if kind == AlertAction.Kind.OTHER and not note.strip():
        raise ValidationError({"note": _("Say what was done.")})
    check_recheck_date(recheck_on, patient.facility.today())
    with changing(by, Permission.RECORD_CARE, [patient]):
        action = AlertAction(patient=patient, kind=kind, note=note, settles=sorted(settles), recheck_on=recheck_on)
        add(by, "alert.acted_on", action)
    return action


def undo_alert_action(*, by: User, action: AlertAction, reason: str) -> None:
    """Reopen the alerts that `action` settled."""
    if not may_act_on_alerts(by):
        raise PermissionDenied
    with changing(by, Permission.RECORD_CARE, [action.patient]):
        retire(by, "alert.action_undone", [action], reason)


def set_alert_limits(*, by: User, facility: Facility, limits: Mapping[str, Quantity]) -> None:
    own = {name: bound for name, bound in limits.items() if bound != danger.LIMITS[name].default.like(bound)}
    glucose = [
        cutoff.by_unit["mg/dL"] for name, cutoff in danger.limits_with(own).items() if name.startswith("glucose")
    ]
    if glucose != sorted(glucose):
        raise ValidationError(_("The glucose limits must rise from the first to the last."))
    facility.alert_limits = {name: [str(bound.value), bound.unit] for name, bound in own.items()}
    accounts.save_facility(by=by, facility=facility)
