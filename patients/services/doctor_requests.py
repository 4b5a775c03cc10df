from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from patients.models import DoctorRequest, Patient
from patients.services.changes import add, changing, retire


def send_to_doctor(*, by: User, patient: Patient, note: str) -> DoctorRequest:
    """Put `patient` on the doctor's list for today, until a review or a diagnosis settles the request."""
    if not note.strip():
        raise ValidationError({"note": _("Say why the doctor should see the patient.")})
    if patient.died_on:
        raise ValidationError(_("This patient is recorded as dead."))
    with changing(by, Permission.RECORD_CARE, [patient]):
        request = DoctorRequest(patient=patient, facility=by.facility, note=note)
        add(by, "doctor_request.made", request)
    return request


def cancel_doctor_request(*, by: User, request: DoctorRequest, reason: str) -> None:
    with changing(by, Permission.RECORD_CARE, [request.patient]):
        retire(by, "doctor_request.cancelled", [request], reason)
