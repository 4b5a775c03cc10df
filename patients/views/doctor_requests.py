from uuid import UUID

from django.http import HttpResponse
from django.utils.translation import gettext as _

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.web.forms import posted, submit
from patients.forms.care import DoctorRequestForm
from patients.models import DoctorRequest
from patients.services import doctor_requests
from patients.views import lookup
from patients.views.pages import ask_reason, patient_form


@requires(Permission.RECORD_CARE)
def send_to_doctor(request: Request, patient: UUID) -> HttpResponse:
    subject = lookup.patient(request, patient)
    form = DoctorRequestForm(posted(request))

    def save() -> str:
        doctor_requests.send_to_doctor(by=request.user, patient=subject, note=form.cleaned_data["note"])
        return subject.get_absolute_url()

    return submit(request, form, save, _("The patient is on the doctor's list for today.")) or patient_form(
        request, subject, form, title=_("Send to the doctor"), button=_("Send")
    )


@requires(Permission.RECORD_CARE)
def cancel_request(request: Request, doctor_request: UUID) -> HttpResponse:
    row = lookup.row(request, DoctorRequest, doctor_request)
    return ask_reason(
        request,
        row,
        lambda reason: doctor_requests.cancel_doctor_request(by=request.user, request=row, reason=reason),
        title=_("Cancel this request"),
        lead=_("The note leaves the chart and the letter, and the doctor is no longer asked to see the patient."),
        done=_("Request cancelled."),
    )
