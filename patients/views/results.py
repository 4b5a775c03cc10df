from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse
from django.utils.translation import gettext as _

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.web.forms import posted, submit
from patients.forms.results import NO_CAVEATS, CorrectResultForm, ResultForm
from patients.models import LabOrder, LabResult, LabTest, Patient
from patients.record import load_record
from patients.services import measuring, results
from patients.services.changes import require_can_retire
from patients.views import lookup
from patients.views.pages import ask_reason, measured_page, patient_form


@requires(Permission.RECORD_CARE)
def enter(request: Request, order: UUID) -> HttpResponse:
    found = lookup.row(request, LabOrder, order)
    return _enter(request, found.patient, found.test, found)


@requires(Permission.RECORD_CARE)
def enter_unordered(request: Request, patient: UUID, test: str) -> HttpResponse:
    if test not in LabTest.values:
        raise Http404
    return _enter(request, lookup.patient(request, patient), test, None)


def _enter(request: Request, patient: Patient, test: str, order: LabOrder | None) -> HttpResponse:
    record, facility = load_record(patient), request.user.facility
    order = order or next((booked for booked in record.open_orders if booked.test == test), None)
    initial = {"pregnant": record.may_be_pregnant(facility.today())}
    form = ResultForm(posted(request), patient=patient, facility=facility, test=test, order=order, initial=initial)

    def save() -> str:
        return results.record_results(by=request.user, entries=[form.entry()])[0].get_absolute_url()

    return submit(request, form, save) or _form_page(
        request, form, _("Result: %(test)s"), earlier=order and record.result_of(order)
    )


@requires(Permission.VIEW_PATIENTS)
def show(request: Request, result: UUID) -> HttpResponse:
    return measured_page(request, LabResult, result, "result")


@requires(Permission.RECORD_CARE)
def correct(request: Request, result: UUID) -> HttpResponse:
    latest = lookup.revisions(request, LabResult, result)[0]
    require_can_retire(request.user, latest)
    initial = {name: getattr(latest, name) for name in ("sample", "device", "meter", "taken_at", "pregnant", "note")}
    form = CorrectResultForm(
        posted(request),
        patient=latest.patient,
        facility=latest.facility,
        test=latest.test,
        known=latest.quantities,
        initial=initial | {"revision": latest.uuid, "caveats": latest.caveats or [NO_CAVEATS]},
    )

    def save() -> str:
        entry = form.replacing(latest, form.entry())
        results.correct_result(by=request.user, result=latest, entry=entry, reason=form.cleaned_data["reason"])
        return latest.get_absolute_url()

    return submit(request, form, save, _("Result corrected.")) or _form_page(
        request, form, _("Correct a result: %(test)s")
    )


@requires(Permission.RECORD_CARE)
def void(request: Request, result: UUID) -> HttpResponse:
    latest = lookup.revisions(request, LabResult, result)[0]
    return ask_reason(
        request,
        latest,
        lambda reason: measuring.void(by=request.user, rows=[latest], reason=reason),
        title=_("Void this result"),
        lead=_("For a result that was someone else's or never taken. Its order opens again; it stays in the history."),
        done=_("Result voided."),
    )


def _form_page(request: Request, form: ResultForm, title: str, **context: Any) -> HttpResponse:
    title %= {"test": LabTest(form.test).label}
    return patient_form(request, form.patient, form, title=title, template="patients/result_form.html", **context)
