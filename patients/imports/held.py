"""The visits and results that patients already have, so that a row is never entered twice."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date, datetime

from django.utils.translation import gettext as _

from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Quantity, Value
from patients.imports.entries import Entry, content
from patients.imports.models import Import
from patients.imports.rows import Row
from patients.models import LabResult, Patient, Source, Visit
from patients.record import attach_readings
from patients.services.results import measure_of

Held = Visit | LabResult


def load(patients: Collection[Patient], days: Collection[date] | None) -> defaultdict[int, list[Held]]:
    """By patient. Corrected and voided rows count, or a file would bring back the mistake. Undone ones do not."""
    held: defaultdict[int, list[Held]] = defaultdict(list)
    if not patients:
        return held
    undone = {
        run.key_prefix: run.undo_began_at
        for run in Import.objects.exclude(undo_began_at=None).only("uuid", "undo_began_at")
    }
    for model, link in ((Visit, "visit_id"), (LabResult, "result_id")):
        found = model.objects.filter(patient__in=patients).order_by("pk")
        rows = [row for row in (found if days is None else found.filter(date__in=days)) if not _was_undone(row, undone)]
        attach_readings(link, rows)
        for row in rows:
            held[row.patient_id].append(row)
    return held


def _was_undone(row: Held, undone: Mapping[str, datetime | None]) -> bool:
    began = undone.get((row.source_key or "").rpartition(":")[0] + ":")
    return bool(began and row.retired_at and row.retired_at >= began)


def content_of(row: Held) -> frozenset[tuple[str, Value]]:
    if isinstance(row, Visit):
        return frozenset(row.observations.items())
    return frozenset([*row.quantities.items(), ("test", row.test), ("sample", row.sample)])


def is_same(held: Held, row: Row, entry: Entry) -> bool:
    """A file with no dates is the same file on whichever day it is imported again."""
    same_day = held.date == row.day if row.is_dated else held.source == Source.IMPORT
    return same_day and content_of(held) == content(entry)


def is_earlier_form(held: Held, row: Row, entry: Entry) -> bool:
    """Was this row imported before someone edited it? A second reading of the day shares few numbers with the first."""
    if entry.origin:
        return entry.origin == held.origin
    if held.source != Source.IMPORT or held.date != row.day:
        return False
    if row.is_timed and entry.taken_at and abs(held.taken_at - entry.taken_at).total_seconds() >= 60:
        return False
    then, now = dict(content_of(held)), dict(content(entry))
    shared = [key for key in then.keys() & now.keys() if isinstance(now[key], Quantity)]
    equal = sum(then[key] == now[key] for key in shared)
    return then.get("test") == now.get("test") and bool(equal) and equal >= len(shared) / 2


def differences(held: Held, entry: Entry) -> str:
    then, now = dict(content_of(held)), dict(content(entry))
    found = []
    for key in sorted((then.keys() | now.keys()) - {"test", "sample"}):
        if then.get(key) != now.get(key):
            measure = MEASURES[key if key in MEASURES else measure_of(key)]
            shown = [measure.show(values[key]) if key in values else _("nothing") for values in (then, now)]
            found.append(
                _("%(measure)s was %(then)s and is %(now)s")
                % {"measure": measure.name, "then": shown[0], "now": shown[1]}
            )
    return "; ".join(found) or _("its date or sample has changed")
