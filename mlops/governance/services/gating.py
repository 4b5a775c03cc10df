"""Check a candidate against the active version, switch to it, and switch back."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as events
from mlops.governance.groups import GroupNames
from mlops.governance.models import GateReport, Shadow, Switch
from mlops.governance.services import cohorts, requests, serving
from mlops.ml.monitoring import gate
from predictions.models import Activation, ModelVersion
from predictions.scoring.stored import InvalidModel
from predictions.services import versions


def run_gate(version: ModelVersion, progress: serving.Progress = serving.unwatched) -> GateReport:
    progress(0.1, _("Reading the screenings"))
    active, model = versions.active_version(), versions.load(version)
    cohort = cohorts.trusted(cohorts.load({*model.inputs, *serving.inputs_of(active)}))
    progress(0.5, _("Comparing the two models"))
    results: dict[str, Any] = gate.judge(
        cohort,
        serving.scored(cohort, model, progress),
        serving.scored_by_active(cohort, active, progress),
        cohort.unseen(serving.last_patient(version, active)),
        GroupNames(),
    )
    verdict = results["verdict"]
    is_harmless = (
        version.origin == ModelVersion.Origin.RECALIBRATED and version.parent == active and results["keeps_bands"]
    )
    is_allowed = verdict == gate.Verdict.PASSED or (verdict == gate.Verdict.TOO_LITTLE and is_harmless)
    with transaction.atomic():
        report = GateReport.objects.create(
            version=version, against=active, verdict=verdict.value, needs_override=not is_allowed, results=results
        )
        events.record(None, "model.checked", [report])
    return report


@transaction.atomic
def activate(*, by: User, report: GateReport, reason: str, override: bool = False) -> Activation:
    """`report` is the one that the admin read."""
    access.require(by, Permission.MANAGE_MODELS)
    versions.lock()
    report = GateReport.objects.get(pk=report.pk)
    if not report.against.is_active:
        raise ValidationError(
            _("Someone has just changed the active model, so nothing was done. Check this one again.")
        )
    if not report.is_current or report != report.version.gate_reports.first():
        raise ValidationError(_("This check is out of date, so nothing was done. Read the latest, or check again."))
    if report.verdict == gate.Verdict.UNSAFE:
        raise ValidationError(_("This model fails the safety cases, which no override can waive."))
    if report.needs_override and not override:
        raise ValidationError({"override": _("The gate does not allow this model. Tick this to activate it anyway.")})
    if not reason.strip():
        raise ValidationError({"reason": _("Give a reason.")})
    grounds = Switch.Grounds.OVERRIDE if report.needs_override else Switch.Grounds.GATE
    return _switch(by, report.version, reason, grounds, report)


def way_back() -> tuple[Activation, ModelVersion | None]:
    """The latest activation, and where a rollback would lead: never to a version that was itself rolled back."""
    trail: list[ModelVersion] = []
    history = Activation.objects.select_related("switch", "version").defer("version__payload").order_by("pk")
    for activation in history:
        if hasattr(activation, "switch") and activation.switch.grounds == Switch.Grounds.ROLLBACK:
            trail = [version for version in trail if version != trail[-1]]
        else:
            trail.append(activation.version)
    return activation, next((version for version in reversed(trail) if version != trail[-1]), None)


@transaction.atomic
def roll_back(*, by: User, undoing: Activation, reason: str = "") -> Activation:
    """With no gate, since that version has served here before and the need may be urgent."""
    access.require(by, Permission.MANAGE_MODELS)
    versions.lock()
    latest, earlier = way_back()
    if latest != undoing:
        raise ValidationError(_("Someone has just changed the active model, so nothing was done."))
    if not earlier:
        raise ValidationError(_("There is no earlier version to go back to."))
    reason = reason.strip() or _("In place of %(version)s") % {"version": latest.version}
    return _switch(by, earlier, reason, Switch.Grounds.ROLLBACK, None)


def _switch(by: User, version: ModelVersion, reason: str, grounds: str, report: GateReport | None) -> Activation:
    if version.is_active:
        raise ValidationError(_("This version is already the active one."))
    try:
        versions.load(version)
    except InvalidModel as problem:
        raise ValidationError(str(problem)) from None
    activation = versions.activate(by=by, version=version, reason=reason)
    switch = Switch.objects.create(activation=activation, grounds=grounds, report=report)
    action = {Switch.Grounds.OVERRIDE: "model.gate_overridden", Switch.Grounds.ROLLBACK: "model.rolled_back"}
    events.record(by, action.get(Switch.Grounds(grounds), "model.gate_passed"), [switch], version=version.pk)
    Shadow.objects.filter(version=version).update(is_running=False)
    requests.ask(requests.AUDIT, by=by)
    return activation
