"""A candidate scores live visits on the slow queue, into a table that no clinical page reads."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as events
from clinic.jobs import services as jobs
from clinic.jobs.models import Job
from mlops.governance.models import Shadow, ShadowScore
from mlops.governance.services import labels, serving
from patients.clinical import stored
from patients.clinical.checks import with_derived
from patients.clinical.criteria import Criteria
from patients.clinical.flags import Band, flags, highest
from predictions.models import ModelVersion, Screening
from predictions.services import versions

SHADOW = "governance.shadow"
AT_ONCE = 500
SHOWN = 2000  # the latest scores, so that the page stays quick however long a shadow runs


@transaction.atomic
def start(*, by: User, version: ModelVersion) -> Shadow:
    """It takes the place of any other."""
    access.require(by, Permission.MANAGE_MODELS)
    versions.lock()
    if version == versions.active_version():
        raise ValidationError(_("This version is already the active one."))
    Shadow.objects.filter(is_running=True).update(is_running=False)
    events.note(by, "shadow.started", version=version.pk)
    return Shadow.objects.create(version=version)


@transaction.atomic
def stop(*, by: User, version: ModelVersion) -> None:
    access.require(by, Permission.MANAGE_MODELS)
    if version.shadows.filter(is_running=True).update(is_running=False):
        events.note(by, "shadow.stopped", version=version.pk)


def queue(screenings: Sequence[Screening], **kwargs: Any) -> None:
    live = [screening.pk for screening in screenings if screening.risk is not None and not screening.visit.historical]
    if live and (running := Shadow.objects.filter(is_running=True).values_list("pk", flat=True).first()):
        jobs.enqueue(SHADOW, {"shadow": running, "screenings": live})


def score(shadow: int, screenings: list[int]) -> None:
    """With those of the jobs that wait behind it: a joblib model takes seconds to load, however few it scores."""
    spell = Shadow.objects.get(pk=shadow)
    done = spell.scores.filter(screening__in=screenings).values_list("screening", flat=True)
    if not spell.is_running or not (wanted := {*screenings} - {*done}):
        return
    waiting = Job.objects.filter(status=Job.Status.PENDING, kind=SHADOW, payload__shadow=shadow)
    for payload in waiting.values_list("payload", flat=True)[:AT_ONCE]:
        if len(wanted) < AT_ONCE:
            wanted.update(payload["screenings"])
    model = versions.load(spell.version)
    rows = list(Screening.objects.filter(pk__in=wanted).select_related("visit"))
    observed = [stored.from_json(row.observations) for row in rows]
    known = [labels.known_inputs(observations) for observations in observed]
    risks = serving.risks(model, {name: np.array([row.get(name) for row in known], float) for name in model.inputs})
    scores = []
    for row, observations, risk in zip(rows, observed, risks.tolist(), strict=True):
        by_rule = [flag.band for flag in flags(with_derived(observations), Criteria(row.visit.criteria))]
        band = highest([model.cutoffs.band(risk), *by_rule])
        scores.append(ShadowScore(shadow_id=shadow, screening=row, risk=risk, band=str(band)))
    ShadowScore.objects.bulk_create(scores, ignore_conflicts=True)


def band_changes(shadow: Shadow) -> list[list[int]]:
    """Counts by the band that was served, then by the candidate's."""
    latest = shadow.scores.filter(screening__is_current=True).order_by("-screening_id")[:SHOWN]
    counts = Counter(latest.values_list("screening__band", "band"))
    return [[counts[served, own] for own in Band] for served in Band]
