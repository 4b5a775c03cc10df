"""A facility's records as one table, read a few patients at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Measure, Quantity, Value
from patients.imports import carried, research
from patients.imports import export_format as own
from patients.models import ClinicalRow, LabResult, Measured, Patient, Site, Visit
from patients.record import Record, load_records
from patients.services.results import measure_of

Cells = dict[str, str]
_PATIENTS_AT_ONCE = 200


class Contents(models.TextChoices):
    EVERYTHING = "everything", _("Everything: patients, visits and results")
    PATIENTS = "patients", _("Patients only")
    VISITS = "visits", _("Visits only")
    RESULTS = "results", _("Confirmatory results only")
    RESEARCH = "research", _("For research: no identifiers or exact dates")


@dataclass
class Export:
    headers: Sequence[str]
    rows: Iterator[Sequence[str]]


def export(*, by: User, contents: str, excel_rows: int | None = None) -> Export:
    """Audited before the first row is read. `excel_rows` is the most that the workbook may have, if it is one."""
    access.require(by, Permission.VIEW_PATIENTS)
    # A patient whom another facility has shared is for treating, not for copying.
    patients = Patient.objects.visible_to(by).current().filter(facility=by.facility_id)
    entries = {Contents.PATIENTS: [], Contents.VISITS: [own.VISIT], Contents.RESULTS: [own.RESULT]}.get(
        Contents(contents), [own.VISIT, own.RESULT, *([own.DECISION] if carried.may_carry(by) else [])]
    )
    count, with_patients = patients.count(), contents in (Contents.EVERYTHING, Contents.PATIENTS)
    if excel_rows and _has_more_rows(excel_rows, count if with_patients else 0, patients, entries):
        problem = gettext(
            "This is more than %(rows)s rows, the most for Excel here. Choose CSV, which Excel opens too."
        )
        raise ValidationError(problem % {"rows": f"{excel_rows:,}"})
    audit.note(by, "patients.exported", contents=str(contents), patients=count)
    if contents == Contents.RESEARCH:
        # So that the order says nothing about who came when.
        records = (record for chunk in _chunks(patients, shuffled=True) for record in chunk)
        return _table(research.HEADERS, research.rows(records))
    rows = (row for chunk in _chunks(patients) for row in _rows(chunk, entries, with_patients))
    return _table(own.headers(entries), rows)


def _table(headers: Sequence[str], rows: Iterator[Cells]) -> Export:
    blank = dict.fromkeys(headers, "")
    return Export(headers, (list((blank | row).values()) for row in rows))


def _has_more_rows(most: int, count: int, patients: models.QuerySet[Patient], entries: Sequence[str]) -> bool:
    for rows in _tables(entries):
        if count <= most:
            count += rows.filter(patient__in=patients).order_by()[: most + 1].count()
    return count > most


def _tables(entries: Sequence[str]) -> Iterator[models.QuerySet[Any]]:
    if own.VISIT in entries:
        yield Visit.objects.current()
    if own.RESULT in entries:
        yield LabResult.objects.current()
    if own.DECISION in entries:
        yield from map(carried.standing, carried.KINDS)


def _chunks(patients: models.QuerySet[Patient], *, shuffled: bool = False) -> Iterator[list[Record]]:
    """The keys are read first, since a cursor left open for a slow download would hold up the database."""
    ids = np.fromiter(patients.order_by("pk").values_list("pk", flat=True).iterator(), np.int64)
    if shuffled:
        np.random.default_rng().shuffle(ids)
    for start in range(0, len(ids), _PATIENTS_AT_ONCE):
        wanted = ids[start : start + _PATIENTS_AT_ONCE].tolist()
        still_here = list(patients.filter(pk__in=wanted).values_list("pk", flat=True))
        records = {record.patient.pk: record for record in load_records(still_here)}
        yield [records[pk] for pk in wanted if pk in records]


def _rows(records: Sequence[Record], entries: Sequence[str], with_patients: bool) -> Iterator[Cells]:
    patients = {record.patient.pk: record.patient for record in records}
    kinds = carried.KINDS if own.DECISION in entries else {}
    decisions = defaultdict(list)
    for kind in kinds:
        for decided in carried.standing(kind).filter(patient__in=list(patients)):
            decided.patient = patients[decided.patient_id]
            decisions[decided.patient_id].append(_decision(kind, decided))
    authors = {row.entered_by_id for record in records for row in record.measured if row.entered_by_id}
    names = {user.pk: str(user) for user in User.objects.filter(pk__in=authors)}
    sites = Site.objects.in_bulk({visit.site_id for record in records for visit in record.visits} - {None})
    for record in records:
        if record.patient.erased_at and not record.measured:  # such as what an undone import leaves
            continue
        person, orders = _person(record.patient), {order.pk: order.uuid.hex for order in record.orders}
        if with_patients:
            yield person | {own.ENTRY: own.PATIENT}
        for row in record.measured:
            author = {own.ENTERED_BY: names.get(row.entered_by_id or 0, "")}
            if isinstance(row, Visit) and own.VISIT in entries:
                yield person | author | _measured(row) | _visit(row, sites.get(row.site_id))
            elif isinstance(row, LabResult) and own.RESULT in entries:
                yield person | author | _measured(row, order=orders.get(row.order_id or 0, "")) | _result(row)
        yield from (person | cells for cells in decisions[record.patient.pk])


def _person(patient: Patient) -> Cells:
    return {header: getattr(patient, name) for name, header in own.IDENTITY.items()} | {
        own.IDENTITY["name"]: patient.name or "Erased",
        own.NUMBER: patient.shown_number,
        own.SEX: patient.sex,
        own.BORN: str(patient.birth_date),
        own.ESTIMATED: own.answer(patient.birth_date_estimated),
        own.CONSENT: own.answer(patient.consent_to_call),
        own.DIED: str(patient.died_on or ""),
        own.KEY: str(patient.uuid),
    }


def _measured(row: Measured, **details: str) -> Cells:
    day, clock = row.taken_at.astimezone(row.patient.facility.zone).isoformat(timespec="seconds").split("T")
    exact = {"origin": row.origin.hex, "criteria": row.criteria, "microsecond": row.taken_at.microsecond, **details}
    is_abnormal = row.alerts or (isinstance(row, Visit) and (row.has_symptoms or "ketones" in row.answers))
    if is_abnormal:  # a later entry supersedes an imported abnormal reading, but not a typed one
        exact["source"] = row.source
    return {own.DATE: day, own.TIME: clock, own.METER: row.meter, own.NOTE: row.note, own.DETAILS: own.pack(exact)}


def _visit(visit: Visit, site: Site | None) -> Cells:
    cells = {own.ENTRY: own.VISIT, own.SITE: site.name if site else ""}
    for key, value in visit.observations.items():
        cells |= _value(MEASURES[key].label, MEASURES[key], value)
    return cells


def _result(result: LabResult) -> Cells:
    cells = {own.ENTRY: own.RESULT, own.TEST: result.test, own.SAMPLE: result.sample}
    for part, value in result.quantities.items():
        cells |= _value(own.PARTS[part], MEASURES[measure_of(part)], value)
    return cells | {
        MEASURES["glucose_device"].label: result.device,
        MEASURES["pregnant"].label: own.answer(result.pregnant),
        own.CAVEATS: " ".join(result.caveats),
    }


def _value(header: str, measure: Measure, value: Value) -> Cells:
    if not isinstance(value, Quantity):
        return {header: own.answer(value)}
    return {header: measure.number(value)} | ({own.unit_header(header): value.unit} if len(measure.units) > 1 else {})


def _decision(kind: str, row: ClinicalRow) -> Cells:
    return {
        own.ENTRY: kind,
        own.DATE: str(getattr(row, "date", None) or row.patient.facility.date_of(row.entered_at)),
        own.DECISION: carried.summary(row),
        own.NOTE: row.note,
        own.ENTERED_BY: str(row.entered_by or ""),
        own.DETAILS: own.pack(carried.details_of(kind, row)),
    }
