"""Run the live audit and the drift checks, and store their totals."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as events
from clinic.serialization import serialize_dataclass
from mlops.governance.models import DriftAlert, LiveAudit
from mlops.governance.services import cohorts, serving
from mlops.ml.monitoring import audit, drift, meters, retraining, thresholds
from mlops.ml.monitoring.cohort import Cohort
from predictions.services import versions

SAME_ALERT_WITHIN = timedelta(days=30)


def run_audit(progress: serving.Progress = serving.unwatched) -> LiveAudit:
    progress(0.05, _("Reading the screenings"))
    active, today = versions.active_version(), cohorts.day_of(timezone.localdate())
    inputs = serving.inputs_of(active)
    cohort = cohorts.load(inputs)
    progress(0.4, _("Looking for drift"))
    changes = drift.changes(cohort, inputs, today) + meters.against_laboratory(cohort, today)
    _keep_alerts(drift.alerts(changes))

    progress(0.6, _("Measuring the model"))
    results = _as_served(cohort, today) | {"changes": [serialize_dataclass(change) for change in changes]}
    scored, cohort = int(cohort.scored.sum()), cohorts.trusted(cohort[cohort.scored])
    model = serving.scored_by_active(cohort, active, progress)
    cohort = cohort.without_inputs()
    rows = cohort.unseen(serving.last_patient(active))
    unseen, risk = cohort[rows], model.risk[rows]
    results |= {
        "active": unseen.counts | audit.accuracy(unseen, risk, unseen.flags(risk, model.cutoffs)),
        "calibration": audit.calibration_points(unseen, risk),
        "doubtful": scored - len(cohort),
        "thresholds": thresholds.trade_off(cohort, model.risk, model.cutoffs),
        "training": cohort[retraining.training_rows(cohort)].counts,
    }
    with transaction.atomic():
        done = LiveAudit.objects.create(version=active, results=results)
        LiveAudit.objects.filter(pk__lt=done.pk).delete()
    return done


def _as_served(cohort: Cohort, today: int) -> dict[str, Any]:
    plain = cohort.without_inputs()
    return {
        "served": audit.figures(plain),
        "lately": audit.figures(plain[plain.day > today - 30]),
        "breakdown": audit.breakdown(plain),
        "meters": meters.by_month(cohort),
    }


def latest() -> LiveAudit | None:
    return LiveAudit.objects.select_related("version").defer("version__payload").order_by("pk").last()


@transaction.atomic
def acknowledge(*, by: User, alert: DriftAlert) -> None:
    access.require(by, Permission.MANAGE_MODELS)
    alert.acknowledged_by, alert.acknowledged_at = by, timezone.now()
    unanswered = DriftAlert.objects.filter(pk=alert.pk, acknowledged_at=None)
    if unanswered.update(acknowledged_by=by, acknowledged_at=alert.acknowledged_at):
        events.record(by, "drift.acknowledged", [alert])


@transaction.atomic
def _keep_alerts(changes: Sequence[drift.Change]) -> None:
    versions.lock()  # two audits at once would both raise the alert
    today = timezone.localdate()
    for change in changes:
        place = change.place
        what = {"kind": change.kind, "measure": change.measure, "is_up": change.size > 0}
        where = {"facility_id": place.facility, "setting": place.setting}
        figures = {"before": change.before, "now": change.now, "count": change.count, "last_seen": today}
        same = DriftAlert.objects.filter(
            meter__iexact=place.meter, last_seen__gte=today - SAME_ALERT_WITHIN, **what, **where
        )
        if not same.update(**figures):
            since = cohorts.date_of(change.since)
            alert = DriftAlert.objects.create(meter=place.meter, since=since, **what, **where, **figures)
            events.record(None, "drift.raised", [alert])
