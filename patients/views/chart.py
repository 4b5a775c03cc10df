from uuid import UUID

import segno
from django.http import HttpResponse
from django.shortcuts import render

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from patients import trends
from patients.models import (
    AlertAction,
    CareStep,
    Diagnosis,
    DoctorRequest,
    DuplicatePair,
    LabOrder,
    LabResult,
    LabTest,
    Visit,
)
from patients.record import load_record
from patients.search.duplicates import pairs_of
from patients.views import lookup


@requires(Permission.VIEW_PATIENTS)
def chart(request: Request, patient: UUID) -> HttpResponse:
    record = load_record(lookup.patient(request, patient))
    context = {
        "patient": record.patient,
        "record": record,
        "tests": LabTest.choices,
        "trends": trends.of_readings(record, request.user.facility),
        "pair": DuplicatePair.objects.filter(pairs_of(record.patient), dismissed=False)
        .select_related("first", "second")
        .first(),
    }
    return render(request, "patients/chart.html", context)


@requires(Permission.VIEW_PATIENTS)
def history(request: Request, patient: UUID) -> HttpResponse:
    """Everything that was ever entered, with what was since taken back."""
    found = lookup.patient(request, patient)
    rows = [
        row
        for model in (Visit, LabResult, LabOrder, Diagnosis, CareStep, AlertAction, DoctorRequest)
        for row in model._default_manager.filter(patient=found).select_related("entered_by", "retired_by")
    ]
    context = {
        "patient": found,
        "rows": [(row._meta.model_name, row) for row in sorted(rows, key=lambda row: row.entered_at, reverse=True)],
        "revisions": found.revisions.select_related("entered_by"),
    }
    return render(request, "patients/history.html", context)


@requires(Permission.VIEW_PATIENTS)
def card(request: Request, patient: UUID) -> HttpResponse:
    found = lookup.patient(request, patient)
    code = segno.make_qr(found.number, error="h").svg_data_uri(scale=4, border=2, light="#fff")
    return render(request, "patients/card.html", {"patient": found, "code": code})
