"""The scoring job."""

from collections import defaultdict
from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from clinic.jobs import pacing
from clinic.jobs import services as jobs
from clinic.jobs.models import Job
from clinic.jobs.registry import Queue
from patients.clinical import stored
from patients.clinical.criteria import Criteria
from patients.models import Patient
from patients.services.changes import changing, lock
from predictions.care.state import load_cares
from predictions.models import ModelVersion, Screening
from predictions.scoring.assess import Assessment, assess_many
from predictions.services import random_check, refresh, versions
from predictions.signals import screenings_scored

_PER_TRANSACTION = 20  # keeps SQLite's one write lock free for the nurses


def score_job(job: Job) -> None:
    if job.queue == Queue.SLOW:
        pacing.wait_for_imports()
    waiting = Screening.objects.filter(job=job).exclude(status=Screening.Status.DONE)
    screenings = list(waiting.select_related("visit", "patient").order_by("pk"))
    active = versions.active_version()
    alike = defaultdict(list)
    for screening in screenings:
        alike[screening.version or active, Criteria(screening.visit.criteria)].append(screening)
    for (version, criteria), group in alike.items():
        found = assess_many(versions.load(version), [stored.from_json(s.observations) for s in group], criteria)
        for screening, assessment in zip(group, found, strict=True):
            _fill(screening, version, assessment)
    rests = pacing.Rests()
    for start in range(0, len(screenings), _PER_TRANSACTION):
        with rests.step(transaction.atomic()):
            _store(screenings[start : start + _PER_TRANSACTION])


def mark_failed(job: Job) -> None:
    screenings = Screening.objects.filter(job=job, status=Screening.Status.PENDING)
    patients = set(screenings.values_list("patient", flat=True))
    lock(patients)
    screenings.update(status=Screening.Status.FAILED)
    refresh.refresh(patients)


def score_again(*, by: User, patient: Patient) -> None:
    """Retry a patient's failed scores, with the model that is active now."""
    with changing(by, Permission.RECORD_CARE, [patient]):
        failed = Screening.objects.filter(patient=patient, status=Screening.Status.FAILED, is_current=True)
        if failed.exists():
            failed.update(status=Screening.Status.PENDING, version=None, job=jobs.enqueue("score"))
            audit.note(by, "screening.retried", patient.uuid)


def _fill(screening: Screening, version: ModelVersion, found: Assessment) -> None:
    screening.status, screening.version, screening.scored_at = Screening.Status.DONE, version, timezone.now()
    screening.not_scored, screening.risk = found.not_scored or "", found.risk
    screening.model_band, screening.band = found.model_band or "", found.band or ""
    screening.inputs, screening.missing = found.inputs, found.missing
    screening.reasons = [[reason.key, reason.contribution] for reason in found.reasons]


def _store(screenings: Sequence[Screening]) -> None:
    owners = {screening.patient_id for screening in screenings}
    lock(owners)
    # Conditional, so that a second delivery changes nothing.
    scored = [
        screening
        for screening in screenings
        if Screening.objects.filter(pk=screening.pk, patient=screening.patient_id)
        .exclude(status=Screening.Status.DONE)
        .update(**{name: getattr(screening, name) for name in Screening.RESULT})
    ]
    if len(scored) < len(screenings):
        waiting = Screening.objects.filter(pk__in=[screening.pk for screening in screenings])
        if waiting.exclude(status=Screening.Status.DONE).exists():
            raise RuntimeError("A patient was merged while being scored; the job will be tried again.")
    audit.record(None, "screening.scored", scored)
    cares = load_cares(owners)
    if random_check.cancel_obsolete(cares) | random_check.draw(cares):
        cares = load_cares(owners)
    refresh.renew(cares)
    screenings_scored.send(Screening, screenings=scored)
