"""Preview an import, or carry it out a few people at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cache, partial

from django.core.exceptions import ValidationError
from django.db import IntegrityError, connection, transaction
from django.db.models import Max, Model, Sum
from django.utils import timezone

from clinic.accounts import access
from clinic.accounts.models import Facility, User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from clinic.jobs.pacing import Pace
from patients.imports.collector import few_collections
from patients.imports.models import Batch, Import, Upload
from patients.imports.outcome import Finding, Outcome
from patients.imports.people import Person, gather
from patients.imports.planning import Plan, Planner
from patients.imports.rows import as_read, read_rows
from patients.imports.source import Source
from patients.models import Patient
from patients.services import changes
from patients.services.registration import register_patients
from patients.services.results import ResultEntry, record_results
from patients.services.visits import VisitEntry, record_visits, site_named

Progress = Callable[[float], None]

_PREVIEW_ROWS = 1000
_EXAMPLES = 5
_ATTEMPTS = 3


class Overtaken(Exception):
    """Another process has carried this import on, or begun to undo it."""


def last_patient() -> int:
    return int(Patient.objects.aggregate(last=Max("pk"))["last"] or 0)


@few_collections()
def read(by: User, source: Source) -> Planner:
    access.require(by, Permission.RECORD_CARE)
    source.require_usable()
    return Planner(by, gather(read_rows(source, by.facility), source.today), source)


@few_collections()
def preview(by: User, source: Source, progress: Progress = lambda fraction: None) -> Outcome:
    planner, last = read(by, source), last_patient()
    outcome, done = Outcome(headers=planner.headers), 0
    while people := _next(planner.people, done, _PREVIEW_ROWS):
        plan = planner.plan(people, last)
        outcome.add(plan.outcome)
        outcome.examples += [as_read(*each) for each in plan.entries[: _EXAMPLES - len(outcome.examples)]]
        done += len(people)
        progress(done / len(planner.people))
    return outcome.in_file_order()


@few_collections()
def carry_out(run: Import, planner: Planner, pace: Pace, progress: Progress = lambda fraction: None) -> None:
    """From wherever it last stopped. Each person's rows are written together with the note of how far it has got."""
    with pace.running():
        _write_all(run, planner, pace, progress)
    with transaction.atomic():
        if Import.objects.filter(pk=run.pk, stage=Import.Stage.IMPORTING).update(stage=Import.Stage.DONE):
            Upload.objects.filter(run=run).delete()
            audit.note(planner.by, "import.finished", run=str(run.uuid), **run.counts)
    run.refresh_from_db()


def _write_all(run: Import, planner: Planner, pace: Pace, progress: Progress) -> None:
    by, failures, seen = planner.by, 0, _imported_so_far(run)
    while people := _next(planner.people, run.people_done, pace.size):
        plan = planner.plan(people, run.last_patient)
        try:
            with pace.turn(plan.outcome.counts["rows"]):
                # One import of a facility writes at a time, and only what it planned on the records as they are.
                if connection.features.has_select_for_update:  # SQLite has one writer anyway
                    Facility.objects.select_for_update(no_key=True).get(pk=run.facility_id)
                planned_on, seen = seen, _imported_so_far(run)
                is_current = seen == planned_on
                if is_current:
                    _write(by, run, plan, len(people))
        except ValidationError, IntegrityError:  # such as a patient merged since the plan was made
            if (failures := failures + 1) == _ATTEMPTS:
                raise
            continue
        if is_current:
            run.people_done, run.counts, failures = run.people_done + len(people), _counts_after(run, plan), 0
            seen += len(people)
            progress(run.people_done / len(planner.people))


def outcome_of(run: Import) -> Outcome:
    if run.is_draft:
        return Outcome.from_json(run.preview_json) if run.preview_json else Outcome()
    outcome = Outcome()
    for batch in run.batches.exclude(report_json="").defer("written"):
        outcome.add(Outcome.from_json(batch.report_json))
    outcome.counts = Counter(run.counts)
    return outcome.in_file_order()


def _next(people: Sequence[Person], start: int, rows: int) -> Sequence[Person]:
    end = start
    while rows > 0 and end < len(people):
        rows, end = rows - len(people[end].rows), end + 1
    return people[start:end]


def _imported_so_far(run: Import) -> int:
    return int(Import.objects.filter(facility=run.facility_id).aggregate(done=Sum("people_done"))["done"] or 0)


def _counts_after(run: Import, plan: Plan) -> dict[str, int]:
    return dict(Counter(run.counts) + plan.outcome.counts)


def _write(by: User, run: Import, plan: Plan, people: int) -> None:
    unchanged = Import.objects.filter(pk=run.pk, stage=Import.Stage.IMPORTING, people_done=run.people_done)
    if not unchanged.update(people_done=run.people_done + people, counts=_counts_after(run, plan)):
        raise Overtaken
    batch = Batch(run=run, began_at=timezone.now())
    if plan.patients:
        register_patients(by=by, patients=plan.patients)
    patients = [*(row.patient for row in plan.decisions), *(entry.patient for _row, entry in plan.entries)]
    rows: list[Model] = [*plan.patients, *plan.decisions]
    if patients:
        # So that lists and scores follow once. Visits alone need no more than their own service does.
        is_mixed = plan.decisions or plan.outcome.counts["results"]
        with changes.changing(by, Permission.RECORD_CARE, patients) if is_mixed else nullcontext():
            for decision in plan.decisions:
                decision.retired_by = by if decision.retired_at else None
                changes.add(by, "decision.imported", decision)
            rows += _record(by, plan, f"{run.key_prefix}{run.people_done}")
    batch.written = defaultdict(list)
    for written in rows:
        batch.written[written._meta.label].append(written.pk)
    batch.report_json = plan.outcome.to_json() if plan.outcome.has_findings else ""
    batch.save()


def _record(by: User, plan: Plan, key: str) -> list[Model]:
    visits: list[VisitEntry] = []
    results: list[ResultEntry] = []
    site = cache(partial(site_named, by.facility))
    for place, (row, entry) in enumerate(plan.entries):
        entry.source_key = f"{key}.{place}"
        if isinstance(entry, VisitEntry):
            entry.site = site(row.site)
            visits.append(entry)
        else:
            results.append(entry)
    saved = record_visits(by=by, entries=visits) if visits else []
    # What the record already held, such as a pregnancy, can make a danger of a reading that alone was none.
    reported = {finding.line for finding in plan.outcome.dangers}
    rows = (row for row, entry in plan.entries if isinstance(entry, VisitEntry))
    for row, entry, visit in zip(rows, visits, saved, strict=True):
        dangers = "; ".join(alert.finding for alert in visit.alerts if alert.danger)
        if dangers and not (visit.historical or entry.origin or row.line in reported):
            plan.outcome.dangers.append(Finding(row.line, row.name, dangers, str(visit.patient.uuid)))
    return [*saved, *(record_results(by=by, entries=results) if results else ())]
