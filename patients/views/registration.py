from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.web.forms import form_page, posted, submit
from patients.forms.arrival import ArrivalForm
from patients.forms.patient import EditPatientForm
from patients.forms.vitals import usual_meter
from patients.search.terms import phones
from patients.services.changes import require_can_edit_details
from patients.services.registration import edit_patient
from patients.views import lookup
from patients.views.arrivals import audit_number_owner, record_arrival
from patients.views.pages import patient_form


@requires(Permission.RECORD_CARE)
def register(request: Request) -> HttpResponse:
    """With no readings it only registers, as a front desk would."""
    user, searched = request.user, request.POST.get("q")
    initial = {"meter": usual_meter(user)}
    if searched:
        initial["phone" if phones(searched) else "name"] = searched.strip()
    form = ArrivalForm(posted(request) if searched is None else None, facility=user.facility, initial=initial)
    form.focus("sex" if initial.get("name") else "name")

    def save() -> str:
        if form.has_visit:
            return record_arrival(request, form).get_absolute_url()
        patient = form.save_patient(user)
        if not form.cleaned_data["number"]:
            messages.success(request, _("Registered, with no readings yet."))
        return reverse("patients:vitals", args=[patient.uuid])

    if response := submit(request, form, save):
        return response
    audit_number_owner(request, form)
    return form_page(request, form, title=_("New patient"), template="patients/register.html")


@requires(Permission.RECORD_CARE)
def edit(request: Request, patient: UUID) -> HttpResponse:
    found = lookup.patient(request, patient)
    require_can_edit_details(request.user, found)
    form = EditPatientForm(posted(request), patient=found)

    def save() -> str:
        data = form.cleaned_data
        edit_patient(
            by=request.user, patient=found, version=data["version"], changes=form.details(), reason=data["reason"]
        )
        return found.get_absolute_url()

    return submit(request, form, save, _("Details saved.")) or patient_form(
        request, found, form, title=_("Edit details")
    )
