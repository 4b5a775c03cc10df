"""Submission of an `ArrivalForm`, shared by the registration and outreach pages."""

from django.contrib import messages
from django.core.exceptions import NON_FIELD_ERRORS
from django.utils.translation import gettext as _

from clinic.accounts.access import Request
from patients.forms.arrival import ArrivalForm
from patients.models import Visit
from patients.services.visits import record_visits
from patients.views import lookup


def record_arrival(request: Request, form: ArrivalForm) -> Visit:
    """Save the patient and the visit of the valid `form`."""
    visit = record_visits(by=request.user, entries=[form.build_visit_entry(request.user)])[0]
    if form.contact_note:
        message = _("Only %(facility)s can change this patient's contact details, so they are in the visit's note.")
        messages.warning(request, message % {"facility": visit.patient.facility.name})
    return visit


def audit_number_owner(request: Request, form: ArrivalForm) -> None:
    """Audit the read if a question on `form` names the owner of the clinic number. Call it after the rollback."""
    if form.number_owner and form.has_error(NON_FIELD_ERRORS, "confirm"):
        lookup.patient(request, form.number_owner.uuid)
