from datetime import timedelta
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.web.forms import posted, submit
from patients.forms.results import CloseOrderForm, OrderForm, answered_caveats
from patients.models import LabOrder, LabTest
from patients.record import load_record
from patients.services import orders
from patients.services.changes import changed_meanwhile
from patients.views import lookup
from patients.views.pages import patient_form


@requires(Permission.RECORD_CARE)
def place(request: Request, patient: UUID) -> HttpResponse:
    found = lookup.patient(request, patient)
    if not orders.may_order(request.user):
        raise PermissionDenied
    today, record = found.facility.today(), load_record(found)
    test = LabTest.OGTT if record.may_be_pregnant(today) else LabTest.FASTING
    diagnosis = record.diagnosis.uuid if record.diagnosis else None
    form = OrderForm(posted(request), initial={"test": test, "due": today + timedelta(days=1), "diagnosis": diagnosis})

    def save() -> str:
        data = form.cleaned_data
        if data["diagnosis"] != diagnosis:
            raise changed_meanwhile()
        caveats = answered_caveats(form, data["test"])
        order = orders.order_test(by=request.user, patient=found, test=data["test"], due=data["due"], caveats=caveats)
        return reverse("patients:instructions", args=[order.uuid])

    return submit(request, form, save, _("Test booked.")) or patient_form(
        request, found, form, title=_("Book a test"), button=_("Book")
    )


@requires(Permission.RECORD_CARE)
def close(request: Request, order: UUID) -> HttpResponse:
    found = lookup.row(request, LabOrder, order)
    form = CloseOrderForm(posted(request))

    def save() -> str:
        orders.close_order(by=request.user, order=found, **form.cleaned_data)
        return found.patient.get_absolute_url()

    return submit(request, form, save, _("Order closed.")) or patient_form(
        request,
        found.patient,
        form,
        title=_("Decline or cancel: %(test)s") % {"test": found.get_test_display()},
        lead=_("If the patient is flagged, the flag goes back to the doctor."),
    )


@requires(Permission.VIEW_PATIENTS)
def instructions(request: Request, order: UUID) -> HttpResponse:
    found = lookup.row(request, LabOrder, order)
    return render(request, "patients/instructions.html", {"order": found, "patient": found.patient})
