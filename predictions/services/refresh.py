"""Bring scores, work items and monthly counts into line with patients' rows. Safe to repeat."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import F
from django.db.models.functions import JSONArray, JSONObject

from clinic import prepared
from clinic.jobs import services as jobs
from clinic.jobs.registry import Queue
from patients.clinical import stored
from patients.models import Patient, Source, Visit
from patients.services.changes import lock
from predictions.care.episodes import Cell, tally
from predictions.care.state import Care, Screened, load_cares
from predictions.care.work import build_work_items
from predictions.models import COUNTS, MonthlyCount, PendingRebuild, Screening, Tally, WorkItem
from predictions.signals import care_refreshed

BATCH = 100
_MOST_FOR_QUICK_QUEUE = 20
_ITEM_FIELDS = [field.attname for field in WorkItem._meta.fields if not field.primary_key]

Counts = Mapping[Cell, Counter[str]]


def refresh(ids: Collection[int]) -> None:
    """The caller holds these patients' locks."""
    renew(load_cares(ids))


def renew(cares: Sequence[Care]) -> None:
    _queue_scores(cares)
    _keep_work_items(cares)
    _keep_counts(cares)
    care_refreshed.send(Care, cares=cares)


def finish_pending_rebuild(report_progress: Callable[[int, int], None]) -> None:
    """Run or resume the rebuild that a migration asked for. `report_progress` gets the done and total counts."""
    if not (pending := PendingRebuild.objects.order_by("last_patient_id").first()):
        return
    total, done = Patient.objects.count(), Patient.objects.filter(pk__lte=pending.last_patient_id).count()

    def save_progress(last_patient_id: int, count: int) -> None:
        PendingRebuild.objects.update(last_patient_id=last_patient_id)
        report_progress(done + count, total)

    rebuild(pending.last_patient_id, save_progress)
    PendingRebuild.objects.all().delete()


def rebuild(last: int = 0, on_batch: Callable[[int, int], None] | None = None) -> int:
    """Reproduce the derived tables of the patients whose key is above `last`, and return their number.

    `on_batch` gets the last key and the running count, inside each batch's transaction.
    """
    count = 0
    while ids := list(Patient.objects.filter(pk__gt=last).order_by("pk").values_list("pk", flat=True)[:BATCH]):
        with transaction.atomic():
            lock(ids)
            refresh(ids)
            count, last = count + len(ids), ids[-1]
            if on_batch:
                on_batch(last, count)
    # One statement sees both tables at one moment, and holds no lock. What they differ by stays true as others write.
    negated = JSONArray(JSONArray(*MonthlyCount.CELL), JSONObject(**{name: -F(name) for name in COUNTS}))
    counted = MonthlyCount.objects.values_list(JSONArray(negated), flat=True)
    difference = _sum(Tally.objects.values_list("cells", flat=True).union(counted, all=True).iterator())
    with transaction.atomic():
        _add_to_counts(difference)
    return count


def _queue_scores(cares: Sequence[Care]) -> None:
    current = {s.screening.pk for care in cares for s in care.visits if s.screening}
    for is_current in (True, False):
        stale = [s.pk for care in cares for s in care.screenings if s.is_current != (s.pk in current) == is_current]
        if stale:
            Screening.objects.filter(pk__in=stale).update(is_current=is_current)
    waiting = [(care, screened) for care in cares for screened in care.visits if not screened.screening]
    earlier = _versions_used([screening for care, _ in waiting for screening in care.screenings])
    is_bulk = len(waiting) > _MOST_FOR_QUICK_QUEUE or all(s.visit.source == Source.IMPORT for _, s in waiting)
    # A second visit on the same day is scored by the same model as the first, so that the encounter has one result.
    for encounter in (encounter for care in cares for encounter in care.encounters if encounter[1:]):
        origins = [screened.visit.origin for screened in encounter]
        if version_id := next(filter(None, map(earlier.get, origins)), None):
            earlier |= dict.fromkeys(origins, version_id)
    for start in range(0, len(waiting), BATCH):
        job = jobs.enqueue("score", queue=Queue.SLOW if is_bulk else Queue.QUICK)
        prepared.insert(
            _pending(screened, job.pk, earlier.get(screened.visit.origin))
            for _, screened in waiting[start : start + BATCH]
        )


def _versions_used(screenings: Sequence[Screening]) -> dict[Any, int]:
    """A corrected visit is scored by the model that first scored it, so that a new model never closes a flag."""
    versions = {screening.visit_id: screening.version_id for screening in screenings if screening.version_id}
    if not versions:
        return {}
    return {origin: versions[pk] for pk, origin in Visit.objects.filter(pk__in=versions).values_list("pk", "origin")}


def _pending(screened: Screened, job_id: int, version_id: int | None) -> Screening:
    screened.screening = Screening(
        patient=screened.visit.patient,
        visit=screened.visit,
        basis=screened.basis,
        observations=stored.to_json(screened.observations),
        job_id=job_id,
        version_id=version_id,
    )
    return screened.screening


def _keep_work_items(cares: Sequence[Care]) -> None:
    items = [item for care in cares for item in build_work_items(care)]
    expected = {tuple(getattr(item, name) for name in _ITEM_FIELDS): item for item in items}
    existing = WorkItem.objects.filter(patient__in=[care.patient.pk for care in cares]).values_list("pk", *_ITEM_FIELDS)
    outdated = [row[0] for row in existing if expected.pop(row[1:], None) is None]
    if outdated:
        WorkItem.objects.filter(pk__in=outdated).delete()
    prepared.insert(expected.values())


def _keep_counts(cares: Sequence[Care]) -> None:
    before = dict(Tally.objects.filter(patient__in=[care.patient.pk for care in cares]).values_list("patient", "cells"))
    after = {care.patient.pk: [[list(cell), counts] for cell, counts in sorted(tally(care).items())] for care in cares}
    changed = [pk for pk, cells in after.items() if cells != before.get(pk, [])]
    Tally.objects.bulk_create(
        (Tally(patient_id=pk, cells=after[pk]) for pk in changed),
        update_conflicts=True,
        unique_fields=["patient"],
        update_fields=["cells"],
    )
    difference = _sum(after[pk] for pk in changed)
    for cell, counts in _sum(before.get(pk, []) for pk in changed).items():
        difference[cell].subtract(counts)
    _add_to_counts(difference)


def _sum(tallies: Iterable[Any]) -> defaultdict[Cell, Counter[str]]:
    total: defaultdict[Cell, Counter[str]] = defaultdict(Counter)
    for cells in tallies:
        for cell, counts in cells:
            total[tuple(cell)].update(counts)
    return total


def _add_to_counts(difference: Counts) -> None:
    """One statement, which the ORM cannot write. In one order, so that two writers do not wait for each other."""
    table, cell = MonthlyCount._meta.db_table, ", ".join(MonthlyCount.CELL)
    columns = [connection.ops.quote_name(name) for name in COUNTS]
    marks = ", ".join(["%s"] * (len(MonthlyCount.CELL) + len(columns)))
    sums = ", ".join(f"{column} = {table}.{column} + excluded.{column}" for column in columns)
    insert = f"INSERT INTO {table} ({cell}, {', '.join(columns)}) VALUES ({marks})"
    rows: list[Any] = [
        (*key, *(counts[name] for name in COUNTS)) for key, counts in sorted(difference.items()) if any(counts.values())
    ]
    if rows:
        with connection.cursor() as cursor:
            cursor.executemany(f"{insert} ON CONFLICT ({cell}) DO UPDATE SET {sums}", rows)
