from collections.abc import Callable
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from clinic.accounts.access import Request
from clinic.web.forms import form_page, posted, submit
from patients.forms.values import ReasonForm
from patients.models import ClinicalRow, Measured, Patient
from patients.record import load_record
from patients.services.changes import require_can_retire
from patients.views import lookup


def patient_form(
    request: Request,
    patient: Patient,
    form: forms.BaseForm,
    *,
    title: str,
    template: str = "patients/form.html",
    **context: Any,
) -> HttpResponse:
    """A form under the patient's banner."""
    return form_page(request, form, title=title, template=template, patient=patient, **context)


def measured_page(request: Request, model: type[Measured], origin: UUID, name: str) -> HttpResponse:
    """A visit or result, with what it replaced. `name` is the template's, and the row's within it."""
    revisions = lookup.revisions(request, model, origin)
    patient = revisions[0].patient
    context = {"patient": patient, "record": load_record(patient), name: revisions[0], "revisions": revisions}
    return render(request, f"patients/{name}.html", context)


def ask_reason(
    request: Request, row: ClinicalRow, action: Callable[[str], None], *, title: str, lead: str, done: str
) -> HttpResponse:
    """Ask for the reason to retire `row`, call `action` with it, and redirect to the chart."""
    require_can_retire(request.user, row)
    patient, form = row.patient, ReasonForm(posted(request))

    def save() -> str:
        action(form.cleaned_data["reason"])
        return patient.get_absolute_url()

    return submit(request, form, save, done) or patient_form(
        request, patient, form, title=title, lead=lead, button=title
    )
